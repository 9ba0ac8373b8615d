#include "backend/cpu/object_code.hpp"

#include <cstring>
#include <type_traits>
#include <unordered_map>
#include <utility>

#include "backend/cpu/machine_code.hpp"
#include "base/fail.hpp"

namespace heddle::cpu {
namespace {

struct Writer {
  std::string bytes;

  template <class T>
  void field(const T& value) {
    static_assert(std::is_trivially_copyable_v<T>);
    bytes.append(reinterpret_cast<const char*>(&value), sizeof value);
  }

  template <class T>
  void field(const std::vector<T>& values) {
    field(values.size());
    for (const T& value : values) field(value);
  }
};

struct Reader {
  std::string_view rest;

  std::string_view take(std::size_t count) {
    if (rest.size() < count) fail_internally("a compiled kernel is cut short");
    return std::exchange(rest, rest.substr(count)).substr(0, count);
  }

  template <class T>
  void field(T& value) {
    std::memcpy(static_cast<void*>(&value), take(sizeof value).begin(), sizeof value);
  }

  template <class T>
  void field(std::vector<T>& values) {
    std::size_t count = 0;
    field(count);
    values.resize(count);
    for (T& value : values) field(value);
  }
};

/// Most slots are the same at many points, and would make up half of an entry.
struct SharedSlots {
  std::vector<Slot> distinct;
  std::vector<std::vector<std::uint32_t>> by_point;
};

SharedSlots share_slots(const FrameLayout& frame) {
  SharedSlots shared;
  std::unordered_map<host::Register, std::uint32_t> latest;
  for (const std::vector<Slot>& slots : frame.slots) {
    std::vector<std::uint32_t>& own = shared.by_point.emplace_back(slots.size());
    for (std::size_t i = 0; i < slots.size(); ++i) {
      const auto [known, is_new] = latest.try_emplace(slots[i].reg);
      if (is_new || shared.distinct[known->second] != slots[i]) {
        known->second = static_cast<std::uint32_t>(shared.distinct.size());
        shared.distinct.push_back(slots[i]);
      }
      own[i] = known->second;
    }
  }
  return shared;
}

void spread_slots(const SharedSlots& shared, FrameLayout& frame) {
  for (const std::vector<std::uint32_t>& own : shared.by_point) {
    std::vector<Slot>& slots = frame.slots.emplace_back();
    slots.reserve(own.size());
    for (const std::uint32_t index : own) slots.push_back(shared.distinct.at(index));
  }
}

template <class Kernel, class Slots, class Archive>
void visit_fields(Kernel& kernel, Slots& slots, Archive& archive) {
  archive.field(slots.distinct);
  archive.field(slots.by_point);
  archive.field(kernel.gang);
  archive.field(kernel.frame.bytes);
  archive.field(kernel.points);
  archive.field(kernel.may_fork);
  archive.field(kernel.goes_by_rows);
  archive.field(kernel.notes);
}

}  // namespace

std::string pack(const CompiledKernel& kernel, const std::vector<std::string>& objects) {
  Writer writer;
  const SharedSlots slots = share_slots(kernel.frame);
  visit_fields(kernel, slots, writer);
  for (const std::string& object : objects) {
    writer.field(object.size());
    writer.bytes += object;
  }
  return std::move(writer.bytes);
}

CompiledKernel link(std::string_view packed) {
  Reader reader{packed};
  CompiledKernel kernel;
  SharedSlots slots;
  visit_fields(kernel, slots, reader);
  spread_slots(slots, kernel.frame);
  std::vector<std::string_view> objects;
  while (!reader.rest.empty()) {
    std::size_t size = 0;
    reader.field(size);
    objects.push_back(reader.take(size));
  }
  std::vector<std::string> names;
  for (PointId id = 0; id < kernel.points.size(); ++id) {
    if (kernel.points[id].kind != Point::Kind::hand_over) names.push_back(segment_name(id));
  }
  const MachineCode machine_code = load_machine_code(objects, names);
  auto function = machine_code.functions.begin();
  for (CompiledPoint& point : kernel.points) {
    if (point.kind != Point::Kind::hand_over)
      point.segment = reinterpret_cast<SegmentFunction>(*function++);
  }
  kernel.machine_code = machine_code.owner;
  return kernel;
}

}  // namespace heddle::cpu
