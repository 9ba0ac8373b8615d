#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <type_traits>

#include "heddle/buffer.hpp"
#include "heddle/detail/argument_type.hpp"

namespace heddle::detail {

/// An argument for the length of one call: a value, a view, or with neither the null pointer.
struct BorrowedArgument {
  ArgumentType type;
  const void* value = nullptr;
  const Region* view = nullptr;
};

template <class T>
concept Arithmetic = Element<T> && std::is_arithmetic_v<T> && !std::same_as<T, bool>;

template <Arithmetic To, std::integral From>
constexpr bool holds_exactly(From value) {
  const bool negative = value < From{};
  const auto bits = static_cast<std::uint64_t>(value);
  std::uint64_t magnitude = negative ? 0 - bits : bits;
  if constexpr (std::floating_point<To>) {
    while (magnitude != 0 && magnitude % 2 == 0) magnitude /= 2;
    return magnitude >> std::numeric_limits<To>::digits == 0;
  } else {
    constexpr auto largest = static_cast<std::uint64_t>(std::numeric_limits<To>::max());
    return negative ? std::is_signed_v<To> && magnitude - 1 <= largest : magnitude <= largest;
  }
}

// Not constexpr: a call stops the compiler, which then shows this name.
void the_parameter_cannot_hold_this_integer_exactly();

/// What converts to this is what may be passed for a parameter of type `T`.
template <class T>
class TypedArgument {
 public:
  template <std::same_as<T> Given>
  constexpr TypedArgument(const Given& value) : value_(value) {}

  /// An integer of another type must be a constant. Cast a variable.
  template <std::integral Given>
    requires(Arithmetic<T> && Arithmetic<Given> && !std::same_as<Given, T>)
  consteval TypedArgument(Given constant) : value_(static_cast<T>(constant)) {
    if (!holds_exactly<T>(constant)) the_parameter_cannot_hold_this_integer_exactly();
  }

  [[nodiscard]] BorrowedArgument borrow() const { return {argument_type_of<T>(), &value_}; }

 private:
  T value_;
};

template <class T>
class TypedArgument<T*> {
 public:
  template <class Given>
    requires(std::same_as<Given, std::remove_cv_t<T>> || std::is_void_v<T>)
  TypedArgument(const View<Given>& view) : view_(&view) {}

  // A template, so that a literal 0 is not taken for it.
  TypedArgument(std::same_as<std::nullptr_t> auto /*null*/) {}

  [[nodiscard]] BorrowedArgument borrow() const { return {argument_type_of<T*>(), nullptr, view_}; }

 private:
  const Region* view_ = nullptr;
};

}  // namespace heddle::detail
