#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <unordered_map>

#include "backend/host/meaning.hpp"
#include "heddle/ptx/module.hpp"

namespace heddle::host {

/// Where a module's own global and constant variables lie, each from the start of its space.
struct ModuleLayout {
  std::unordered_map<std::string, std::uint64_t> offsets;
  std::uint64_t global_bytes = 0;
  std::uint64_t constant_bytes = 0;
};

[[nodiscard]] ModuleLayout lay_out(const ptx::Module& module, const std::string& file);

/// Writes the variables' initial values into memory that is all zeros.
void initialise_variables(const ptx::Module& module, const ModuleLayout& layout,
                          std::uint64_t globals, std::uint64_t constants);

/// The number as a value of `type`.
[[nodiscard]] Bits bits_as(const ptx::Immediate& number, ptx::Type type);

/// Moves `end` past `variable`, and gives the variable's offset.
std::uint64_t place_after(std::uint64_t& end, const ptx::Variable& variable);

}  // namespace heddle::host
