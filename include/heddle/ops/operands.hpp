#pragma once

// What a plan hands to a kernel. A kernel is a function that captures nothing, so these operands
// are all that can shape it, and it is cached under their fixed parts.

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "heddle/argument.hpp"
#include "heddle/ops/binding.hpp"

namespace heddle::detail {
struct OperandsAccess;
}

namespace heddle::ops {

/// An integer of a plan. A *fixed* one becomes a constant of the kernel, and any other a parameter.
/// Arithmetic gives a fixed result from fixed operands.
class Size {
 public:
  /// An `int`, such as a tile's width, or a `bool` is fixed.
  template <class T>
    requires std::same_as<T, int> || std::same_as<T, bool>
  constexpr Size(T constant) : Size(constant, true) {}
  [[nodiscard]] static constexpr Size fixed(std::int64_t value) { return {value, true}; }
  [[nodiscard]] static constexpr Size variable(std::int64_t value) { return {value, false}; }

  [[nodiscard]] constexpr std::int64_t value() const { return value_; }
  [[nodiscard]] constexpr bool is_fixed() const { return is_fixed_; }
  /// `other`, if that is fixed and equal: `Size::variable(stride).or_fixed(1)`.
  [[nodiscard]] constexpr Size or_fixed(Size other) const {
    return other.is_fixed_ && other.value_ == value_ ? other : *this;
  }
  /// Whether a kernel may count on whole tiles, and leave out its bounds checks.
  [[nodiscard]] constexpr bool is_fixed_multiple_of(std::int64_t tile) const {
    return is_fixed_ && value_ % tile == 0;
  }
  /// The number of tiles that cover it.
  [[nodiscard]] constexpr Size tiles_of(Size tile) const { return (*this + tile - 1) / tile; }

  friend constexpr Size operator+(Size a, Size b) { return of(a.value_ + b.value_, a, b); }
  friend constexpr Size operator-(Size a, Size b) { return of(a.value_ - b.value_, a, b); }
  friend constexpr Size operator*(Size a, Size b) { return of(a.value_ * b.value_, a, b); }
  friend constexpr Size operator/(Size a, Size b) { return of(a.value_ / b.value_, a, b); }

 private:
  constexpr Size(std::int64_t value, bool is_fixed) : value_(value), is_fixed_(is_fixed) {}
  static constexpr Size of(std::int64_t value, Size a, Size b) {
    return {value, a.is_fixed_ && b.is_fixed_};
  }

  std::int64_t value_;
  bool is_fixed_;
};

/// A floating-point number of a plan, likewise.
struct Number {
  double value = 0;
  bool is_fixed = false;
  ElementType type = ElementType::f64;  ///< in the kernel: f32 or f64
};

/// An argument, scratch memory or a table, as a plan sees it: without its contents. A plan may
/// change the shape, strides and offset, to name other elements within the same span of memory.
struct Array : Layout {
  std::vector<std::int64_t> strides;  ///< in elements
  std::int64_t offset = 0;            ///< in elements
  std::string name;
  std::size_t memory = 0;            ///< which of the plan's
  std::size_t memory_alignment = 0;  ///< in bytes, at offset 0

  [[nodiscard]] int rank() const { return static_cast<int>(shape.size()); }
  [[nodiscard]] std::int64_t size() const;
  [[nodiscard]] bool is_contiguous() const;
  /// Whether the first element's address is a multiple of so many bytes, up to 256.
  [[nodiscard]] bool is_aligned(std::size_t bytes) const;
  /// The same elements of a contiguous array, in another shape.
  [[nodiscard]] Array reshape(std::vector<std::int64_t> extents) const;
  /// `a (f32 [3, 4])`, for messages.
  [[nodiscard]] std::string to_string() const;
};

/// An argument that is made from an array's view at each dispatch, such as a tensor map. The kernel
/// declares it itself, by `next_parameter` with the operand's name.
struct Derived {
  Array array;
  std::function<Argument(const AnyView&)> make;
  std::string summary;  ///< for whoever launches the emitted PTX
};

struct Operand {
  std::string name;
  std::variant<Size, Number, Array, Function, Derived> value;
};

/// The operands, as the kernel sees them while it is traced.
class Operands {
 public:
  [[nodiscard]] Dim3 block() const { return block_; }
  [[nodiscard]] bool has(std::string_view name) const;

  [[nodiscard]] AnyPtr array(std::string_view name) const;
  [[nodiscard]] Val<std::int64_t> size(std::string_view name) const;
  template <class T>
  [[nodiscard]] Val<T> number(std::string_view name) const {
    return any_number(name).template to<T>();
  }
  [[nodiscard]] const Function& function(std::string_view name) const;

  /// The value of a size or a number, if it is fixed.
  [[nodiscard]] std::optional<std::int64_t> known_size(std::string_view name) const;
  [[nodiscard]] std::optional<double> known_number(std::string_view name) const;
  /// Of a size that is always fixed.
  [[nodiscard]] int constant(std::string_view name) const;
  [[nodiscard]] bool flag(std::string_view name) const { return constant(name) != 0; }

 private:
  friend detail::OperandsAccess;

  /// Declares a parameter for each array, and for each size and number that is not fixed.
  Operands(std::span<const Operand> operands, Dim3 block);

  [[nodiscard]] std::size_t index_of(std::string_view name) const;
  [[nodiscard]] AnyVal any_number(std::string_view name) const;

  std::span<const Operand> operands_;
  Dim3 block_;
  std::vector<std::variant<std::monostate, AnyVal, AnyPtr>> traced_;
};

}  // namespace heddle::ops
