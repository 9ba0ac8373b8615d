#include "cli/numbers.hpp"

#include <fmt/core.h>

#include <bit>
#include <cfenv>
#include <charconv>
#include <cmath>
#include <cstdlib>
#include <limits>
#include <optional>
#include <string>

#include "base/fail.hpp"
#include "base/float_format.hpp"

namespace heddle::cli {
namespace {

[[noreturn]] void refuse(std::string_view what, std::string_view text, std::string_view wanted) {
  fail(ErrorCode::invalid_argument, fmt::format("{}: '{}' is not {}", what, text, wanted));
}

std::optional<std::uint64_t> parse_digits(std::string_view text, int base) {
  std::uint64_t value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value, base);
  if (error != std::errc{} || end != text.data() + text.size()) return std::nullopt;
  return value;
}

std::optional<std::uint64_t> parse_magnitude(std::string_view text) {
  const bool is_hexadecimal = text.starts_with("0x") || text.starts_with("0X");
  return is_hexadecimal ? parse_digits(text.substr(2), 16) : parse_digits(text, 10);
}

template <class T>
std::uint64_t integer_bits(std::string_view text, std::string_view what) {
  using Limits = std::numeric_limits<T>;
  const bool negative = text.starts_with('-');
  const std::optional<std::uint64_t> magnitude =
      parse_magnitude(text.substr(negative || text.starts_with('+') ? 1 : 0));
  const std::uint64_t most = Limits::max();
  const std::uint64_t most_negative = Limits::is_signed ? most + 1 : 0;
  if (!magnitude || *magnitude > (negative ? most_negative : most)) {
    refuse(what, text, fmt::format("a whole number from {} to {}", +Limits::min(), most));
  }
  return negative ? 0 - *magnitude : *magnitude;
}

/// The command never leaves the C locale, so the decimal point is always a dot.
double parse_double(std::string_view text, int rounding, std::string_view what) {
  const std::string terminated(text);
  char* end = nullptr;
  const int old_rounding = std::fegetround();
  std::fesetround(rounding);
  const double value = std::strtod(terminated.c_str(), &end);
  std::fesetround(old_rounding);
  if (text.empty() || *end != '\0') refuse(what, text, "a number such as 2.5 or 1e-3");
  return value;
}

/// Of the two doubles around an inexact value, the odd one. It is never a tie of a narrower
/// format, so rounding it again gives what rounding the text itself would.
double parse_rounding_to_odd(std::string_view text, std::string_view what) {
  const double below = parse_double(text, FE_DOWNWARD, what);
  const bool is_odd = (std::bit_cast<std::uint64_t>(below) & 1) != 0;
  return is_odd ? below : parse_double(text, FE_UPWARD, what);
}

std::uint64_t floating_bits(std::string_view text, FloatFormat format, std::string_view what) {
  const double odd = parse_rounding_to_odd(text, what);
  const bool is_narrower = format.fraction_bits < f64_format.fraction_bits;
  const std::uint64_t bits =
      format.encode(is_narrower ? odd : parse_double(text, FE_TONEAREST, what));
  if (std::isinf(format.decode(bits)) && !std::isinf(odd)) {
    const double most = format.decode(format.infinity() - 1);
    refuse(what, text, fmt::format("a number from {:g} to {:g}, or inf", -most, most));
  }
  return bits;
}

std::uint64_t scalar_bits(std::string_view text, ElementType type, std::string_view what) {
  switch (type) {
    case ElementType::i8: return integer_bits<std::int8_t>(text, what);
    case ElementType::i16: return integer_bits<std::int16_t>(text, what);
    case ElementType::i32: return integer_bits<std::int32_t>(text, what);
    case ElementType::i64: return integer_bits<std::int64_t>(text, what);
    case ElementType::u8: return integer_bits<std::uint8_t>(text, what);
    case ElementType::u16: return integer_bits<std::uint16_t>(text, what);
    case ElementType::u32: return integer_bits<std::uint32_t>(text, what);
    case ElementType::u64: return integer_bits<std::uint64_t>(text, what);
    case ElementType::f16: return floating_bits(text, f16_format, what);
    case ElementType::bf16: return floating_bits(text, bf16_format, what);
    case ElementType::f32: return floating_bits(text, f32_format, what);
    case ElementType::f64: break;
  }
  return floating_bits(text, f64_format, what);
}

}  // namespace

std::uint64_t parse_count(std::string_view text, std::uint64_t least, std::uint64_t most,
                          std::string_view what) {
  const std::optional<std::uint64_t> count = parse_magnitude(text);
  if (!count || *count < least || *count > most) {
    refuse(what, text, fmt::format("a whole number from {} to {}", least, most));
  }
  return *count;
}

std::vector<std::size_t> parse_extents(std::string_view text, char separator, std::uint64_t most,
                                       std::string_view what) {
  std::vector<std::size_t> extents;
  for (std::size_t start = 0; start <= text.size();) {
    const std::string_view digits = text.substr(start, text.find(separator, start) - start);
    const std::optional<std::uint64_t> extent = parse_digits(digits, 10);
    if (!extent || *extent > most) {
      refuse(what, text,
             fmt::format("whole numbers up to {} with '{}' between them", most, separator));
    }
    extents.push_back(*extent);
    start += digits.size() + 1;
  }
  return extents;
}

double parse_positive(std::string_view text, std::string_view what) {
  const double value = parse_double(text, FE_TONEAREST, what);
  if (!std::isfinite(value) || value <= 0) refuse(what, text, "a finite number above 0");
  return value;
}

std::vector<std::byte> parse_scalar(std::string_view text, ElementType type,
                                    std::string_view what) {
  const std::uint64_t bits = scalar_bits(text, type, what);
  std::vector<std::byte> bytes(size_of(type));
  for (std::size_t i = 0; i < bytes.size(); ++i) bytes[i] = static_cast<std::byte>(bits >> (8 * i));
  return bytes;
}

}  // namespace heddle::cli
