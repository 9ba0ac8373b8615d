#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <unordered_map>

#include "backend/host/code.hpp"
#include "ptx/check_operands.hpp"
#include "ptx/partial_module.hpp"

namespace heddle::host {

/// Where a module's global and constant variables lie, each from the start of its space. A function
/// whose address is taken has a place among the globals, so that no other module's shares it.
struct ModuleLayout {
  std::unordered_map<const ptx::Variable*, std::uint64_t> offsets;
  std::unordered_map<std::string_view, std::uint64_t> function_offsets;
  std::uint64_t global_bytes = 0;
  std::uint64_t constant_bytes = 0;
  std::uint64_t dense_constant_bytes = 0;  ///< without the gaps of `Packing::apart`
};

/// A module as the host devices load it, with its names resolved and its variables laid out.
class LinkedModule {
 public:
  LinkedModule(std::string_view text, std::string file, Packing packing = Packing::dense);
  LinkedModule(const LinkedModule&) = delete;
  LinkedModule& operator=(const LinkedModule&) = delete;
  ~LinkedModule() = default;

  [[nodiscard]] const std::string& file() const { return file_; }
  [[nodiscard]] const ptx::Module& module() const { return parsed_.module; }
  [[nodiscard]] bool is_debug() const { return parsed_.is_debug; }
  /// Whether it has a `mapa`.
  [[nodiscard]] bool has_remote_addresses() const { return has_remote_addresses_; }
  [[nodiscard]] Packing packing() const { return packing_; }
  [[nodiscard]] const ModuleLayout& layout() const { return layout_; }
  /// Why the function could not be read; null if it could.
  [[nodiscard]] const InputError* fault_of(const ptx::Function& function) const;

  // These give null for a name that is not declared.
  /// Its definition if it has one, through any alias.
  [[nodiscard]] const ptx::Function* function(std::string_view name) const;
  [[nodiscard]] const ptx::Variable* variable(std::string_view name,
                                              const ptx::Function* scope = nullptr) const;

  /// Every function that the call may reach.
  [[nodiscard]] std::vector<const ptx::Function*> targets_of(const ptx::CallParts& call,
                                                             const ptx::Function& caller) const;

  /// Writes the variables' initial values into memory that is all zeros.
  void initialise_variables(std::uint64_t globals, std::uint64_t constants) const;

 private:
  void lay_out(const ptx::Variable& variable);
  void note_address(std::string_view name);
  template <class Visit>
  void for_each_variable(Visit visit) const;

  std::string file_;
  Packing packing_;
  ptx::PartialModule parsed_;
  std::unordered_map<std::string_view, const ptx::Function*> functions_;
  // By function, and those of the module under null.
  std::unordered_map<const ptx::Function*,
                     std::unordered_map<std::string_view, const ptx::Variable*>>
      variables_;
  std::vector<const ptx::Function*> addressed_;  // in the order of their places
  ModuleLayout layout_;
  bool has_remote_addresses_ = false;
};

/// The number as a value of `type`.
[[nodiscard]] Bits bits_as(const ptx::Immediate& number, ptx::Type type);

/// Moves `end` past `variable`, and gives the variable's offset.
std::uint64_t place_after(std::uint64_t& end, const ptx::Variable& variable);

}  // namespace heddle::host
