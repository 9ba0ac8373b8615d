#pragma once

// The instruction table of heddle/ptx/instructions.def, in the shape that its readers want.

#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "heddle/ptx/form.hpp"
#include "ptx/fragments.hpp"
#include "ptx/requirements.hpp"

namespace heddle::ptx {

/// One place in a spelling, which takes one of its modifiers, types or shapes.
struct ModifierGroup {
  std::vector<Modifier> modifiers;
  std::vector<Type> types;
  std::vector<MatrixShape> shapes;
  bool optional = false;
};

struct Role {
  enum class Kind {
    fixed,
    first_type,
    second_type,
    wide_type,
    fragment,
    address,
    label,
    targets,
    call
  };
  enum class Presence { always, optional, with_logic, with_cache_hint, with_multicast };
  enum class Selector { none, part, halves, bytes };
  Kind kind = Kind::fixed;
  Type fixed_type = Type::pred;
  Presence presence = Presence::always;
  Selector selector = Selector::none;
  Matrix matrix = Matrix::d;  ///< of a fragment
  bool has_coordinates = false;
  bool may_be_predicate = false;
  bool written = false;
  bool may_negate = false;
  bool immediate_only = false;
  bool may_be_wider = false;
  bool per_element = false;
  bool may_be_symbol = false;
  bool may_be_special = false;
  bool may_pack = false;
  bool may_pair = false;
  bool may_be_negative = false;

  [[nodiscard]] Type type_in(const Form& form) const;
};

struct Row {
  std::vector<ModifierGroup> groups;
  std::vector<Role> roles;
  Requirements requirements;
};

/// Instructions of the ISA that the table lacks.
struct MissingFamily {
  std::string_view description;
  std::string_view beginnings;  ///< of their spellings, with spaces between
};

[[nodiscard]] std::optional<Opcode> opcode_named(std::string_view mnemonic);
[[nodiscard]] std::optional<Modifier> modifier_named(std::string_view spelling);
[[nodiscard]] std::optional<MatrixShape> shape_named(std::string_view spelling);
[[nodiscard]] std::string name_of(MatrixShape shape);
[[nodiscard]] std::string_view name_of(Opcode opcode);
[[nodiscard]] std::string_view name_of(Modifier modifier);

[[nodiscard]] std::span<const Row> rows_of(Opcode opcode);
[[nodiscard]] const Row& row_of(const Form& form);
/// Every opcode, in the table's order.
[[nodiscard]] std::vector<Opcode> all_opcodes();

[[nodiscard]] std::vector<Modifier> modifiers_of(const Form& form);
[[nodiscard]] Requirements requirements_of(Modifier modifier);
[[nodiscard]] std::span<const MissingFamily> missing_families();

/// Its spellings, as in `add{.ftz}.f32|f64`.
[[nodiscard]] std::string describe(Opcode opcode, const Row& row);

/// The role of each operand that the form can have.
[[nodiscard]] std::vector<const Role*> roles_of(const Form& form);
/// Without the optional ones, unless there are `count` with them.
[[nodiscard]] std::vector<const Role*> roles_of(const Form& form, std::size_t count);

/// The pieces of `text` between separators, without empty ones.
[[nodiscard]] std::vector<std::string_view> split(std::string_view text, char separator);

}  // namespace heddle::ptx
