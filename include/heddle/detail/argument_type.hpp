#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "heddle/element_type.hpp"

namespace heddle {
class TensorMap;
}

namespace heddle::detail {

inline constexpr std::size_t tensor_map_bytes = 128;
inline constexpr std::size_t tensor_map_alignment = 64;

/// What is known of an argument, to be compared with a parameter in the PTX.
struct ArgumentType {
  enum class Kind : std::uint8_t { number, pointer, structure, tensor_map };
  Kind kind;
  std::size_t size;
  ElementType element = ElementType::u8;  ///< of a number
};

template <class T>
concept Structure = Storable<T> && (std::is_class_v<T> || std::is_union_v<T>) && !Element<T>;

/// What a kernel can take.
template <class T>
concept KernelParameter = std::same_as<T, TensorMap> || Element<T> || std::is_enum_v<T> ||
                          std::is_pointer_v<T> || Structure<T>;

template <KernelParameter T>
constexpr ArgumentType argument_type_of() {
  if constexpr (std::same_as<T, TensorMap>) {
    return {ArgumentType::Kind::tensor_map, tensor_map_bytes};
  } else if constexpr (std::is_enum_v<T>) {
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
