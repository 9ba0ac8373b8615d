#pragma once

#include <concepts>
#include <cstddef>
#include <type_traits>

#include "heddle/buffer.hpp"
#include "heddle/detail/argument_type.hpp"
#include "heddle/detail/exact_literal.hpp"
#include "heddle/tensor_map.hpp"

namespace heddle::detail {

/// An argument for the length of one call: a value, a view, or with neither the null pointer. A
/// tensor map has both.
struct BorrowedArgument {
  ArgumentType type;
  const void* value = nullptr;
  const Region* view = nullptr;
};

template <class T>
concept Arithmetic = Element<T> && std::is_arithmetic_v<T> && !std::same_as<T, bool>;

/// What converts to this is what may be passed for a parameter of type `T`.
template <class T>
class TypedArgument {
 public:
  template <std::same_as<T> Given>
  constexpr TypedArgument(const Given& value) : value_(value) {}

  /// An integer of another type must be a constant. Cast a variable.
  template <std::integral Given>
    requires(Arithmetic<T> && Arithmetic<Given> && !std::same_as<Given, T>)
  consteval TypedArgument(Given constant) : value_(exact_literal<T>(constant)) {}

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

template <>
class TypedArgument<TensorMap> {
 public:
  TypedArgument(const TensorMap& map) : map_(&map) {}

  [[nodiscard]] BorrowedArgument borrow() const {
    return {argument_type_of<TensorMap>(), map_->bytes().data(), &map_->view()};
  }

 private:
  const TensorMap* map_;
};

}  // namespace heddle::detail
