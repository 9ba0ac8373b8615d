#include "backend/host/initial_values.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>

#include "base/fail.hpp"

namespace heddle::host {

void write_initial_values(const LinkedModule& module, VariableSpace globals,
                          VariableSpace constants) {
  const ModuleLayout& layout = module.layout();
  const auto address_of = [&](const ptx::Variable& variable, bool generic) -> Bits {
    const auto offset = layout.offsets.find(&variable);
    if (offset == layout.offsets.end()) {
      fail(ErrorCode::unsupported,
           fmt::format("a variable starts as the address of '{}', which is not global or constant "
                       "memory of this module",
                       variable.name),
           {.location = Location(module.file(), variable.position.line, variable.position.column)});
    }
    const bool global = variable.space == ptx::Space::global;
    return (global ? globals.address : generic ? constants.address : window_start) + offset->second;
  };
  const auto value_of = [&](const ptx::InitialAddress& address, const ptx::Function* scope) {
    const std::string& name = address.symbol.name;
    const ptx::Variable* named = module.variable(name, scope);
    const Bits whole =
        address.symbol.offset +
        (named != nullptr
             ? address_of(*named, address.generic)
             : globals.address + layout.function_offsets.at(module.function(name)->name));
    return address.byte ? whole >> (8 * *address.byte) & 0xff : whole;
  };
  const auto write = [&](const ptx::Variable& variable, const ptx::Function* scope) {
    const auto offset = layout.offsets.find(&variable);
    if (offset == layout.offsets.end()) return;
    std::byte* next =
        (variable.space == ptx::Space::global ? globals : constants).contents + offset->second;
    for (const auto& value : variable.initial_values) {
      const auto* number = std::get_if<ptx::Immediate>(&value);
      const Bits bits = number != nullptr ? bits_as(*number, variable.type)
                                          : value_of(std::get<ptx::InitialAddress>(value), scope);
      std::memcpy(next, &bits, std::min<std::size_t>(size_of(variable.type), sizeof bits));
      next += size_of(variable.type);
    }
  };

  for (const ptx::Variable& variable : module.module().variables) write(variable, nullptr);
  for (const ptx::Function& function : module.module().functions) {
    for (const ptx::Variable& variable : function.variables) write(variable, &function);
  }
}

}  // namespace heddle::host
