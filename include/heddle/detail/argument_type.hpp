#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "heddle/element_type.hpp"

namespace heddle::detail {

/// What is known of an argument, to be compared with a parameter in the PTX.
struct ArgumentType {
  enum class Kind : std::uint8_t { number, pointer, structure };
  Kind kind;
  std::size_t size;
  ElementType element = ElementType::u8;  ///< of a number
};

template <class T>
concept Structure = Storable<T> && (std::is_class_v<T> || std::is_union_v<T>) && !Element<T>;

/// What a kernel can take.
template <class T>
concept KernelParameter = Element<T> || std::is_enum_v<T> || std::is_pointer_v<T> || Structure<T>;

template <KernelParameter T>
constexpr ArgumentType argument_type_of() {
  if constexpr (std::is_enum_v<T>) {
    return argument_type_of<std::underlying_type_t<T>>();
  } else if constexpr (Element<T>) {
    return {ArgumentType::Kind::number, sizeof(T), element_type_of<T>};
  } else if constexpr (std::is_pointer_v<T>) {
    return {ArgumentType::Kind::pointer, sizeof(std::uint64_t)};
  } else {
    return {ArgumentType::Kind::structure, sizeof(T)};
  }
}

}  // namespace heddle::detail
