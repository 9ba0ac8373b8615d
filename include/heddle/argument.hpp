#pragma once

#include <concepts>
#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "heddle/buffer.hpp"
#include "heddle/detail/argument_type.hpp"
#include "heddle/tensor_map.hpp"

namespace heddle {

/// An argument of an `AnyKernel`. It holds a copy of its value, or keeps its view alive.
class Argument {
 public:
  template <class T>
    requires(Element<T> || std::is_enum_v<T>)
  Argument(T number)
      : Argument(detail::argument_type_of<T>(), std::as_bytes(std::span(&number, 1))) {}

  /// A pointer to the first element of a buffer or a contiguous view.
  template <std::derived_from<detail::Region> AView>
  Argument(const AView& view) : type_(detail::argument_type_of<void*>()), view_(view) {}

  Argument(std::same_as<std::nullptr_t> auto /*null*/) : type_(detail::argument_type_of<void*>()) {}

  Argument(const TensorMap& map);

  /// For the parameter of that name: `{"alpha", 2.5f}`. These follow the arguments by position.
  Argument(std::string name, Argument value) : Argument(std::move(value)) {
    name_ = std::move(name);
  }

  /// A number whose type is known only at run time. `bytes` has the size of that type.
  [[nodiscard]] static Argument number(ElementType type, std::span<const std::byte> bytes,
                                       CallSite site = CallSite::here());

  /// A struct by value, from its bytes.
  [[nodiscard]] static Argument structure(std::span<const std::byte> bytes);

  template <detail::Structure T>
    requires(!std::convertible_to<T, std::span<const std::byte>>)
  [[nodiscard]] static Argument structure(const T& value) {
    return structure(std::span<const std::byte>(std::as_bytes(std::span(&value, 1))));
  }

 private:
  friend detail::Access;
  Argument(detail::ArgumentType type, std::span<const std::byte> bytes);

  std::optional<std::string> name_;
  detail::ArgumentType type_;
  std::vector<std::byte> bytes_;
  std::optional<detail::Region> view_;
};

}  // namespace heddle
