#include "ptx/specials.hpp"

#include <algorithm>
#include <array>

namespace heddle::ptx {
namespace {

struct SpecialText {
  std::string_view spelling;
  int bits;
  int version = 10;
  int target = 10;
};

constexpr auto specials = std::to_array<SpecialText>({
#define HEDDLE_SPECIAL(name, ...) {__VA_ARGS__},
#include "heddle/ptx/specials.def"
#undef HEDDLE_SPECIAL
});

const SpecialText& text_of(Special special) { return specials[static_cast<std::size_t>(special)]; }

}  // namespace

std::string_view name_of(Special special) { return text_of(special).spelling; }

std::optional<Special> special_named(std::string_view name) {
  if (!name.starts_with('%')) return std::nullopt;
  const auto* found = std::ranges::find(specials, name, &SpecialText::spelling);
  if (found == specials.end()) return std::nullopt;
  return static_cast<Special>(found - specials.begin());
}

int bits_of(Special special) { return text_of(special).bits; }

Requirements requirements_of(Special special) {
  return Requirements::of(text_of(special).version, text_of(special).target);
}

std::vector<Special> all_specials() {
  std::vector<Special> all(specials.size());
  for (std::size_t i = 0; i < all.size(); ++i) all[i] = static_cast<Special>(i);
  return all;
}

}  // namespace heddle::ptx
