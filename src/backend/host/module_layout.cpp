#include "backend/host/module_layout.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>

#include "backend/host/code.hpp"
#include "base/fail.hpp"
#include "base/rounding.hpp"

namespace heddle::host {
namespace {

bool is_defined_here(const ptx::Variable& variable) {
  return variable.linkage != ptx::Linkage::external &&
         (variable.space == ptx::Space::global || variable.space == ptx::Space::constant);
}

}  // namespace

std::uint64_t place_after(std::uint64_t& end, const ptx::Variable& variable) {
  const std::uint64_t offset = round_up(end, variable.effective_alignment());
  // Capped far above every limit, so that a sum of absurd sizes cannot wrap.
  end = std::min(offset + variable.size(), std::uint64_t{1} << 60);
  return offset;
}

ModuleLayout lay_out(const ptx::Module& module, const std::string& file) {
  constexpr std::uint64_t most_constant_bytes = std::uint64_t{64} * 1024;
  ModuleLayout layout;
  for (const ptx::Variable& variable : module.variables) {
    if (!is_defined_here(variable)) continue;
    const bool global = variable.space == ptx::Space::global;
    layout.offsets[variable.name] =
        place_after(global ? layout.global_bytes : layout.constant_bytes, variable);
    if (layout.constant_bytes > most_constant_bytes) {
      fail(ErrorCode::limit_exceeded,
           fmt::format("'{}' brings constant memory to {} bytes, over the limit of {}",
                       variable.name, layout.constant_bytes, most_constant_bytes),
           {.location = Location(file, variable.position.line, variable.position.column)});
    }
  }
  return layout;
}

Bits bits_as(const ptx::Immediate& number, ptx::Type type) {
  using Kind = ptx::Immediate::Kind;
  if (type == ptx::Type::pred) return Bits{number.bits != 0};
  if (kind_of(type) != ptx::TypeKind::floating) return number.bits & low_bits(bits_of(type));
  if (number.kind == Kind::integer) {
    return format_of(type).encode(static_cast<double>(static_cast<std::int64_t>(number.bits)));
  }
  const ptx::Type own = number.kind == Kind::f32 ? ptx::Type::f32 : ptx::Type::f64;
  return own == type ? number.bits : format_of(type).encode(format_of(own).decode(number.bits));
}

void initialise_variables(const ptx::Module& module, const ModuleLayout& layout,
                          std::uint64_t globals, std::uint64_t constants) {
  std::unordered_map<std::string_view, ptx::Space> spaces;
  for (const ptx::Variable& variable : module.variables) spaces[variable.name] = variable.space;
  const auto address_of = [&](const ptx::InitialAddress& address) -> Bits {
    const auto offset = layout.offsets.find(address.symbol.name);
    if (offset == layout.offsets.end()) return 0;  // a function, which no kernel here can call so
    const bool global = spaces.at(address.symbol.name) == ptx::Space::global;
    const std::uint64_t start = global ? globals : address.generic ? constants : window_start;
    return start + offset->second + address.symbol.offset;
  };

  for (const ptx::Variable& variable : module.variables) {
    if (!is_defined_here(variable)) continue;
    auto* next = reinterpret_cast<std::byte*>(address_of({{variable.name}, true}));
    for (const auto& value : variable.initial_values) {
      const auto* number = std::get_if<ptx::Immediate>(&value);
      const Bits bits = number != nullptr ? bits_as(*number, variable.type)
                                          : address_of(std::get<ptx::InitialAddress>(value));
      std::memcpy(next, &bits, size_of(variable.type));
      next += size_of(variable.type);
    }
  }
}

}  // namespace heddle::host
