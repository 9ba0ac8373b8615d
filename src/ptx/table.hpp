#pragma once

// The instruction table of heddle/ptx/instructions.def, in the shape that its readers want.

#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "heddle/ptx/form.hpp"

namespace heddle::ptx {

/// One place in a spelling, which takes one of its modifiers or one of its types.
struct ModifierGroup {
  std::vector<Modifier> modifiers;
  std::vector<Type> types;
  bool optional = false;
};

struct Role {
  enum class Kind { fixed, first_type, second_type, wide_type, address, label, call };
  Kind kind = Kind::fixed;
  Type fixed_type = Type::pred;
  bool written = false;
  bool optional = false;
  bool may_negate = false;
  bool immediate_only = false;
  bool may_be_wider = false;
  bool per_element = false;
  bool may_be_symbol = false;
  bool may_be_special = false;
  bool may_pack = false;
  bool may_pair = false;

  [[nodiscard]] Type type_in(const Form& form) const;
};

struct Row {
  std::vector<ModifierGroup> groups;
  std::vector<Role> roles;
  Version version;
  int target = 0;
};

[[nodiscard]] std::optional<Opcode> opcode_named(std::string_view mnemonic);
[[nodiscard]] std::optional<Modifier> modifier_named(std::string_view spelling);
[[nodiscard]] std::string_view name_of(Opcode opcode);
[[nodiscard]] std::string_view name_of(Modifier modifier);

[[nodiscard]] std::span<const Row> rows_of(Opcode opcode);
[[nodiscard]] const Row& row_of(const Form& form);
/// Every opcode, in the table's order.
[[nodiscard]] std::vector<Opcode> all_opcodes();

/// The role of each of `count` operands, leaving out optional ones as needed. Empty where the row
/// takes no such number.
[[nodiscard]] std::vector<const Role*> roles_for(const Row& row, std::size_t count);

/// The pieces of `text` between separators, without empty ones.
[[nodiscard]] std::vector<std::string_view> split(std::string_view text, char separator);

}  // namespace heddle::ptx
