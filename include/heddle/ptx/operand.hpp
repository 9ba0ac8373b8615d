#pragma once

#include <bit>
#include <concepts>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace heddle::ptx {

/// A register of one function: `%r7` is number 7 of the declaration `%r<N>`.
struct Register {
  std::uint32_t declaration = 0;
  std::uint32_t number = 0;
  bool operator==(const Register&) const = default;
};

/// `!p`.
struct Negated {
  Register predicate;
  bool operator==(const Negated&) const = default;
};

/// `r.b0`, `r.h10` or `-r.h1`, in a video instruction.
struct Selection {
  Register whole;
  std::string selector;  ///< without the dot; empty in `-r`
  bool negative = false;
  bool operator==(const Selection&) const = default;
};

struct Immediate {
  enum class Kind : std::uint8_t { integer, f32, f64 };
  Kind kind = Kind::integer;
  std::uint64_t bits = 0;

  Immediate() = default;
  Immediate(Kind value_kind, std::uint64_t value_bits) : kind(value_kind), bits(value_bits) {}
  template <std::integral T>
  Immediate(T value) : bits(static_cast<std::uint64_t>(+value)) {}
  Immediate(float value) : kind(Kind::f32), bits(std::bit_cast<std::uint32_t>(value)) {}
  Immediate(double value) : kind(Kind::f64), bits(std::bit_cast<std::uint64_t>(value)) {}
  bool operator==(const Immediate&) const = default;
};

/// A special register. The x, y and z of each are consecutive.
enum class Special : std::uint8_t {
#define HEDDLE_SPECIAL(name, ...) name,
#include "heddle/ptx/specials.def"
#undef HEDDLE_SPECIAL
};

/// As PTX spells it, such as `%tid.x`.
[[nodiscard]] std::string_view name_of(Special special);
[[nodiscard]] std::optional<Special> special_named(std::string_view name);

/// A variable, parameter or function by name; as a value, its address plus `offset`.
struct Symbol {
  std::string name;
  std::int64_t offset = 0;
  bool operator==(const Symbol&) const = default;
};

/// An index into `Function::labels`.
struct Label {
  std::uint32_t index = 0;
  bool operator==(const Label&) const = default;
};

/// `_`: a result that is thrown away.
struct Sink {
  bool operator==(const Sink&) const = default;
};

using Element = std::variant<Register, Immediate, Special, Symbol, Sink>;

/// `[base + offset]`; with no base, an absolute address.
struct Address {
  std::variant<std::monostate, Register, Symbol> base;
  std::int64_t offset = 0;
  std::vector<Element> coordinates;  ///< of a tile, as in `[map, {x, y}]`
  bool operator==(const Address&) const = default;
};

/// Operands that stand together.
struct Group {
  enum class Kind : std::uint8_t {
    vector,  ///< `{a, b}`
    pair,    ///< `d|p`
    list,    ///< `(a, b)`, in a call
  };
  Kind kind = Kind::vector;
  std::vector<Element> elements;
  bool operator==(const Group&) const = default;
};

using Operand = std::variant<Register, Negated, Immediate, Special, Symbol, Address, Label, Sink,
                             Group, Selection>;

}  // namespace heddle::ptx
