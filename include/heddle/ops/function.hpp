#pragma once

#include <concepts>
#include <functional>
#include <span>
#include <type_traits>
#include <utility>
#include <vector>

#include "heddle/dsl/convert.hpp"
#include "heddle/dsl/dynamic.hpp"

namespace heddle::detail {

/// A `bool` is an element of `u8`.
template <class T>
using Stored = std::conditional_t<std::same_as<T, bool>, std::uint8_t, T>;

}  // namespace heddle::detail

namespace heddle::ops {

/// The type in which the library computes with elements of type `T`.
template <class T>
using Computed = std::conditional_t<detail::ShortFloat<T>, float, T>;

/// A function of the DSL from numbers to a number, which an operation fuses into its kernel.
struct Function {
  std::vector<ElementType> parameters;
  std::function<AnyVal(std::span<const AnyVal>)> body;

  /// From a function that takes a `Val` of each type, and gives a `Val<Result>`.
  template <Element Result, Element... Parameters, class F>
  [[nodiscard]] static Function of(F function) {
    static_assert(std::invocable<const F&, Val<Parameters>...>,
                  "the function takes a Val for each array, and Val<float> for 16-bit floats");
    static_assert(
        std::convertible_to<std::invoke_result_t<const F&, Val<Parameters>...>, Val<Result>>,
        "the function gives a Val of the output's type, and Val<float> for 16-bit floats");
    return {{element_type_of<Parameters>...},
            [function = std::move(function)]([[maybe_unused]] std::span<const AnyVal> values) {
              return [&]<std::size_t... I>(std::index_sequence<I...>) {
                const Val<Result> result = function(
                    cast<Parameters>(values[I].template to<detail::Stored<Parameters>>())...);
                return AnyVal(cast<detail::Stored<Result>>(result));
              }(std::index_sequence_for<Parameters...>());
            }};
  }
};

}  // namespace heddle::ops
