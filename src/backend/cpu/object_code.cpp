#include "backend/cpu/object_code.hpp"

#include <cstring>
#include <type_traits>

#include "backend/cpu/llvm.hpp"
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

  template <class T>
  void field(T& value) {
    if (rest.size() < sizeof value) fail_internally("a compiled kernel is cut short");
    std::memcpy(static_cast<void*>(&value), rest.substr(0, sizeof value).begin(), sizeof value);
    rest.remove_prefix(sizeof value);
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

std::string pack(const CompiledKernel& kernel, std::string_view object_file) {
  Writer writer;
  visit_fields(kernel, writer);
  return writer.bytes.append(object_file);
}

CompiledKernel link(std::string_view packed) {
  Reader reader{packed};
  CompiledKernel kernel;
  visit_fields(kernel, reader);
  const auto machine_code = std::make_shared<MachineCode>(reader.rest);
  for (PointId id = 0; id < kernel.points.size(); ++id) {
    CompiledPoint& point = kernel.points[id];
    if (point.kind == Point::Kind::hand_over) continue;
    point.segment = reinterpret_cast<SegmentFunction>(machine_code->function(segment_name(id)));
  }
  kernel.machine_code = machine_code;
  return kernel;
}

}  // namespace heddle::cpu
