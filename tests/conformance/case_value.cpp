#include "conformance/case_value.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdlib>
#include <stdexcept>

namespace heddle::test {
namespace {

constexpr std::array<RegisterKind, 10> kinds = {{
    {"p", "pred", 1},
    {"h", "b16", 16},
    {"r", "b32", 32},
    {"l", "b64", 64},
    {"f", "f32", 32, f32_format},
    {"d", "f64", 64, f64_format},
    {"hf", "b16", 16, f16_format},
    {"bf", "b16", 16, bf16_format},
    {"hf2", "b32", 32, f16_format, true},
    {"bf2", "b32", 32, bf16_format, true},
}};

std::uint64_t mask_of(int bits) { return ~std::uint64_t{0} >> (64 - bits); }

void require(bool condition, const std::string& text) {
  if (!condition) throw std::invalid_argument("'" + text + "' is no value for its register");
}

double real_number(const std::string& text) {
  char* end = nullptr;
  const double number = std::strtod(text.c_str(), &end);
  require(!text.empty() && *end == '\0', text);
  return number;
}

std::uint64_t integer(const std::string& text, int bits) {
  char* end = nullptr;
  const std::uint64_t number = std::strtoull(text.c_str(), &end, 0);
  const bool fits = (text.starts_with('-') ? ~number : number) <= mask_of(bits);
  require(!text.empty() && *end == '\0' && fits, text);
  return number & mask_of(bits);
}

std::uint64_t float_bits(const FloatFormat& format, const std::string& text) {
  if (text.starts_with('-')) return float_bits(format, text.substr(1)) | format.sign_bit();
  if (text.ends_with('+')) return float_bits(format, text.substr(0, text.size() - 1)) + 1;
  if (text.ends_with('-')) return float_bits(format, text.substr(0, text.size() - 1)) - 1;
  const std::uint64_t smallest_normal = std::uint64_t{1} << format.fraction_bits;
  if (text == "nan") return format.infinity() | smallest_normal / 2;
  if (text == "max") return format.infinity() - 1;
  if (text == "min") return smallest_normal;
  if (text == "tiny") return 1;
  if (text.starts_with("0x") && text.find('p') == std::string::npos)
    return integer(text, 1 + format.exponent_bits + format.fraction_bits);
  const double number = real_number(text);
  const std::uint64_t bits = format.encode(number);
  require(format.decode(bits) == number, text);
  return bits;
}

bool float_matches(const FloatFormat& format, const std::string& expected, std::uint64_t bits) {
  if (expected == "_") return true;
  if (expected == "nan") return std::isnan(format.decode(bits));
  const std::vector<std::string> parts = split(expected, '~');
  if (parts.size() == 1) return bits == float_bits(format, expected);
  const double centre = real_number(parts[0]);
  if (!expected.ends_with('u'))
    return std::fabs(format.decode(bits) - centre) <= real_number(parts[1]);
  const std::uint64_t nearest = format.encode(centre);
  return std::max(bits, nearest) - std::min(bits, nearest) <= std::stoull(parts[1]);
}

std::vector<std::string> halves_of(const std::string& text) {
  std::vector<std::string> halves = split(text, ':');
  require(halves.size() == 2, text);
  return halves;
}

}  // namespace

const RegisterKind* kind_named(std::string_view prefix) {
  const auto* kind = std::ranges::find(kinds, prefix, &RegisterKind::prefix);
  return kind == kinds.end() ? nullptr : kind;
}

std::vector<std::string> split(std::string_view text, char separator) {
  std::vector<std::string> pieces;
  for (std::size_t start = 0; start <= text.size();) {
    const std::size_t end = std::min(text.find(separator, start), text.size());
    std::string_view piece = text.substr(start, end - start);
    while (piece.starts_with(' ')) piece.remove_prefix(1);
    while (piece.ends_with(' ')) piece.remove_suffix(1);
    pieces.emplace_back(piece);
    start = end + 1;
  }
  return pieces;
}

std::vector<std::string> items_of(std::string_view list) {
  std::vector<std::string> items;
  for (const std::string& item : split(list, ',')) {
    if (const std::size_t star = item.find('*'); star != std::string::npos) {
      items.insert(items.end(), std::stoul(item.substr(star + 1)), item.substr(0, star));
    } else if (const std::size_t dots = item.find(".."); dots != std::string::npos) {
      const int first = std::stoi(item);
      const int last = std::stoi(item.substr(dots + 2));
      const int step = first < last ? 1 : -1;
      for (int i = first; i != last + step; i += step) items.push_back(std::to_string(i));
    } else {
      items.push_back(item);
    }
  }
  return items;
}

std::uint64_t bits_of(const RegisterKind& kind, const std::string& text) {
  if (!kind.format) return integer(text, kind.bits);
  if (!kind.is_pair) return float_bits(*kind.format, text);
  const std::vector<std::string> halves = halves_of(text);
  return float_bits(*kind.format, halves[0]) << 16 | float_bits(*kind.format, halves[1]);
}

bool matches(const RegisterKind& kind, const std::string& expected, std::uint64_t bits) {
  if (expected == "_") return true;
  if (expected == "unwritten") return bits == unwritten >> (64 - 8 * kind.bytes());
  if (!kind.format) return bits == integer(expected, kind.bits);
  if (!kind.is_pair) return float_matches(*kind.format, expected, bits);
  const std::vector<std::string> halves = halves_of(expected);
  return float_matches(*kind.format, halves[0], bits >> 16) &&
         float_matches(*kind.format, halves[1], bits & 0xffff);
}

}  // namespace heddle::test
