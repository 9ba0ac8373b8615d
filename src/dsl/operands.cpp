#include "dsl/operands.hpp"

#include <fmt/core.h>

namespace heddle::detail {

using ptx::Type;

ptx::Group vector_of(Tracer& tracer, std::span<const Value> values) {
  ptx::Group group;
  group.elements.reserve(values.size());
  for (const Value value : values) group.elements.emplace_back(tracer.in_register(value));
  return group;
}

void expect_space(const Tracer& tracer, const Pointer& pointer, ptx::Space space,
                  std::string_view what) {
  if (pointer.space == space) return;
  tracer.refuse(fmt::format("{} must be in {} memory, but is in {} memory", what,
                            ptx::name_of(space), ptx::name_of(pointer.space)));
}

ptx::Address address_in(Tracer& tracer, const Pointer& pointer, ptx::Space space, int size,
                        std::string_view what) {
  expect_space(tracer, pointer, space, what);
  return address(tracer, pointer, size);
}

ptx::Address remote_address(Tracer& tracer, const Pointer& pointer, Value rank) {
  expect_space(tracer, pointer, ptx::Space::shared, "what another block shares");
  tracer.check_range(rank, 0, 15, "a block's rank in its cluster");
  const Value mapped =
      tracer.compute(Type::u32, "mapa.shared::cluster.u32", {whole_address(tracer, pointer), rank});
  return {tracer.in_register(mapped), 0};
}

ptx::Immediate pending_groups(const Tracer& tracer, int pending) {
  tracer.check_range(constant(pending), 0, 63, "the number of pending groups");
  return pending;
}

std::string_view multiplicand_name(Type type) {
  return type == Type::f32 ? "tf32" : ptx::name_of(type);
}

Type sum_type(Type multiplicand) {
  if (!is_floating(multiplicand)) return Type::s32;
  return multiplicand == Type::f64 ? Type::f64 : Type::f32;
}

}  // namespace heddle::detail
