#include "heddle/dsl/module_data.hpp"

#include <fmt/core.h>

#include <cstring>

#include "dsl/memory.hpp"
#include "ptx/text.hpp"

namespace heddle::detail {
namespace {

using ptx::Space;
using ptx::Type;

constexpr std::uint32_t vector_alignment = 16;

Pointer declare(Tracer& tracer, const ptx::Variable& variable) {
  const ptx::Symbol symbol = tracer.code().module_variable(variable, tracer.site());
  const auto bytes = static_cast<std::int64_t>(variable.size());
  return {tracer.make_array(Type::u64, {symbol, bytes}), 0, variable.space};
}

void check_length(const Tracer& tracer, std::int64_t count) {
  if (count < 1 || count > std::int64_t{1} << 40) {
    tracer.refuse(fmt::format("an array cannot have a length of {}", count));
  }
}

}  // namespace

Pointer declare_data(Tracer& tracer, Space space, int item_bytes,
                     std::span<const std::byte> bytes) {
  // Should two hashes ever agree, the builder refuses the second variable.
  const std::size_t hash =
      std::hash<std::string_view>()({reinterpret_cast<const char*>(bytes.data()), bytes.size()});
  ptx::Variable variable{.name = fmt::format("{}{}${:x}", ptx::name_of(space), item_bytes, hash),
                         .space = space,
                         .type = ptx::type_of(ptx::TypeKind::bits, 8 * item_bytes),
                         .count = bytes.size() / item_bytes,
                         .alignment = vector_alignment,
                         .linkage = ptx::Linkage::weak};
  for (std::size_t start = 0; start < bytes.size(); start += item_bytes) {
    std::uint64_t item = 0;
    std::memcpy(&item, &bytes[start], item_bytes);
    variable.initial_values.emplace_back(ptx::Immediate(item));
  }
  return declare(tracer, variable);
}

Pointer declare_table(Type type, std::span<const std::byte> bytes, CallSite site) {
  Tracer& tracer = Tracer::at(site);
  check_length(tracer, std::ssize(bytes));
  return declare_data(tracer, Space::constant, ptx::size_of(type), bytes);
}

Pointer declare_named_array(Space space, Type type, std::string_view name, std::int64_t count,
                            CallSite site) {
  Tracer& tracer = Tracer::at(site);
  check_length(tracer, count);
  if (!ptx::is_identifier(name) || name.find_first_of("%$") != std::string_view::npos) {
    tracer.refuse(ptx::quoted(name) + " cannot name an array of the module",
                  "Use letters, digits and underscores, and start with a letter.");
  }
  return declare(tracer, {.name = std::string(name),
                          .space = space,
                          .type = stored_type(type),
                          .count = static_cast<std::uint64_t>(count),
                          .alignment = vector_alignment,
                          .linkage = ptx::Linkage::visible});
}

}  // namespace heddle::detail
