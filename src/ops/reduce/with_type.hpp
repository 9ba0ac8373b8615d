#pragma once

#include <cstdint>

#include "heddle/element_type.hpp"

namespace heddle::ops {

/// Calls `function` with a zero of the type that holds `type` in a register.
template <class Function>
auto with_type(ElementType type, const Function& function) {
  switch (type) {
    case ElementType::i8:
    case ElementType::i16:
    case ElementType::i32: return function(std::int32_t{});
    case ElementType::u8:
    case ElementType::u16:
    case ElementType::u32: return function(std::uint32_t{});
    case ElementType::i64: return function(std::int64_t{});
    case ElementType::u64: return function(std::uint64_t{});
    case ElementType::f64: return function(double{});
    default: return function(float{});
  }
}

}  // namespace heddle::ops
