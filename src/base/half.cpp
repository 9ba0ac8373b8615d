#include "heddle/half.hpp"

#include "base/float_format.hpp"

namespace heddle {

Half::Half(double number) : bits(static_cast<std::uint16_t>(f16_format.encode(number))) {}

Half::operator float() const { return static_cast<float>(f16_format.decode(bits)); }

BFloat16::BFloat16(double number) : bits(static_cast<std::uint16_t>(bf16_format.encode(number))) {}

BFloat16::operator float() const { return static_cast<float>(bf16_format.decode(bits)); }

}  // namespace heddle
