#pragma once

// Numbers in the host's memory whose type is known only at run time.

#include <cstdint>
#include <cstring>

#include "heddle/element_type.hpp"

namespace heddle::detail {

/// Calls `use` with a zero of the C++ type.
auto with_zero_of(ElementType type, const auto& use) {
  switch (type) {
    case ElementType::i8: return use(std::int8_t{});
    case ElementType::i16: return use(std::int16_t{});
    case ElementType::i32: return use(std::int32_t{});
    case ElementType::i64: return use(std::int64_t{});
    case ElementType::u8: return use(std::uint8_t{});
    case ElementType::u16: return use(std::uint16_t{});
    case ElementType::u32: return use(std::uint32_t{});
    case ElementType::u64: return use(std::uint64_t{});
    case ElementType::f16: return use(Half{});
    case ElementType::bf16: return use(BFloat16{});
    case ElementType::f32: return use(0.0f);
    case ElementType::f64: break;
  }
  return use(0.0);
}

[[nodiscard]] inline double load_number(const void* from, ElementType type) {
  return with_zero_of(type, [from](auto number) {
    std::memcpy(&number, from, sizeof number);
    return static_cast<double>(number);
  });
}

/// An integer type must be able to hold the value.
inline void store_number(void* to, ElementType type, double value) {
  with_zero_of(type, [=](auto number) {
    number = static_cast<decltype(number)>(value);
    std::memcpy(to, &number, sizeof number);
  });
}

}  // namespace heddle::detail
