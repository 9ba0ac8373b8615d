#include "heddle/dsl/struct.hpp"

#include "dsl/memory.hpp"

namespace heddle::detail {

Value load_member(const Pointer& pointer, ptx::Type type, CallSite site) {
  return load_from(Tracer::at(site), pointer, type);
}

Pointer load_pointer_member(const Pointer& pointer, CallSite site) {
  Tracer& tracer = Tracer::at(site);
  const Value generic = load_from(tracer, pointer, ptx::Type::u64);
  return {tracer.compute(ptx::Type::u64, "cvta.to.global.u64", {generic}), 0, ptx::Space::global};
}

Pointer item_of(const Pointer& array, const Source& index, std::int64_t stride,
                std::int64_t count) {
  Tracer& tracer = Tracer::at(index.site);
  const Value position = read(tracer, index);
  tracer.check_range(position, 0, count - 1, "an index into this array");
  return advance(array, {position, index.site}, stride);
}

}  // namespace heddle::detail
