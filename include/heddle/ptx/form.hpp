#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "heddle/location.hpp"
#include "heddle/ptx/types.hpp"

namespace heddle::detail {
struct FormAccess;
}

namespace heddle::ptx {

enum class Opcode : std::uint8_t {
#define HEDDLE_INSTRUCTION(name, ...) name,
#include "heddle/ptx/instructions.def"
#undef HEDDLE_INSTRUCTION
};

enum class Modifier : std::uint8_t {
#define HEDDLE_MODIFIER(name, ...) name,
#include "heddle/ptx/modifiers.def"
#undef HEDDLE_MODIFIER
};

/// As in `.m16n8k16`: A is m by k, and B is k by n. `.m8n8` has a `k` of 0.
struct MatrixShape {
  std::uint16_t m = 0;
  std::uint16_t n = 0;
  std::uint16_t k = 0;
  bool operator==(const MatrixShape&) const = default;
};

/// An opcode with its modifiers and types, such as `fma.rn.f32`. It is always one that the
/// instruction table has.
class Form {
 public:
  /// Modifiers may come in any order. Throws `InputError` for a form that the table lacks.
  explicit Form(std::string_view spelling, const Location& location = {});

  [[nodiscard]] Opcode opcode() const { return opcode_; }
  [[nodiscard]] bool has(Modifier modifier) const {
    const auto bit = static_cast<unsigned>(modifier);
    return (modifiers_[bit / 64] >> (bit % 64) & 1) != 0;
  }
  /// The first type: for `cvt`, that of the result.
  [[nodiscard]] Type type() const { return types_[0]; }
  /// The second type: for `cvt`, that of the source.
  [[nodiscard]] Type second_type() const { return types_[1]; }
  /// The third type: for a video instruction, that of its second source.
  [[nodiscard]] Type third_type() const { return types_[2]; }
  /// The fourth type: for `mma`, that of C.
  [[nodiscard]] Type fourth_type() const { return types_[3]; }
  /// All zeros, unless it is a matrix instruction.
  [[nodiscard]] MatrixShape shape() const { return shape_; }
  /// Generic for a copy, which names two.
  [[nodiscard]] Space space() const;
  /// 1, 2, 4 or 8.
  [[nodiscard]] int vector_size() const;
  /// The spelling, with modifiers in the table's order.
  [[nodiscard]] std::string to_string() const;

  bool operator==(const Form&) const = default;

 private:
  friend detail::FormAccess;

  std::array<std::uint64_t, 4> modifiers_{};
  Opcode opcode_{};
  std::uint8_t row_ = 0;  ///< which of the opcode's forms in the table this is
  std::array<Type, 4> types_{};
  MatrixShape shape_;
};

}  // namespace heddle::ptx
