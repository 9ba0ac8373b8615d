#include "backend/cpu/object_code.hpp"

#include <cstring>
#include <type_traits>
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

template <class Kernel, class Archive>
void visit_fields(Kernel& kernel, Archive& archive) {
  archive.field(kernel.gang);
  archive.field(kernel.frame.slots);
  archive.field(kernel.frame.bytes);
  archive.field(kernel.points);
  archive.field(kernel.may_fork);
  archive.field(kernel.notes);
}

}  // namespace

std::string pack(const CompiledKernel& kernel, const std::vector<std::string>& objects) {
  Writer writer;
  visit_fields(kernel, writer);
  for (const std::string& object : objects) {
    writer.field(object.size());
    writer.bytes += object;
  }
  return std::move(writer.bytes);
}

CompiledKernel link(std::string_view packed) {
  Reader reader{packed};
  CompiledKernel kernel;
  visit_fields(kernel, reader);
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
