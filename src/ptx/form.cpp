#include "heddle/ptx/form.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/fail.hpp"
#include "ptx/table.hpp"
#include "ptx/text.hpp"

namespace heddle::ptx {
namespace {

template <class T>
bool contains(const std::vector<T>& choices, T value) {
  return std::ranges::find(choices, value) != choices.end();
}

/// Types must come in the row's order; modifiers may come in any.
bool fits(const Row& row, const std::vector<Modifier>& modifiers, const std::vector<Type>& types,
          const std::vector<MatrixShape>& shapes) {
  std::size_t types_taken = 0;
  std::size_t modifiers_taken = 0;
  std::size_t shapes_taken = 0;
  for (const ModifierGroup& group : row.groups) {
    if (!group.types.empty()) {
      if (types_taken == types.size() || !contains(group.types, types[types_taken])) return false;
      ++types_taken;
    } else if (!group.shapes.empty()) {
      if (shapes.empty() || !contains(group.shapes, shapes[0])) return false;
      ++shapes_taken;
    } else if (std::ranges::any_of(modifiers,
                                   [&](auto m) { return contains(group.modifiers, m); })) {
      ++modifiers_taken;
    } else if (!group.optional) {
      return false;
    }
  }
  return types_taken == types.size() && modifiers_taken == modifiers.size() &&
         shapes_taken == shapes.size();
}

/// The words of a spelling. The mnemonic, and a modifier of two words, each count as one.
std::vector<std::string_view> words_of(std::string_view spelling) {
  std::vector<std::string_view> words = split(spelling, '.');
  const auto join = [&](std::size_t first, std::size_t last) {
    return std::string_view(words[first].begin(), words[last].end());
  };
  constexpr std::size_t longest_mnemonic = 5;
  for (std::size_t count = std::min(words.size(), longest_mnemonic); count > 1; --count) {
    if (!opcode_named(join(0, count - 1))) continue;
    words[0] = join(0, count - 1);
    words.erase(words.begin() + 1, words.begin() + static_cast<std::ptrdiff_t>(count));
    break;
  }
  for (std::size_t i = 1; i + 1 < words.size(); ++i) {
    if (!modifier_named(join(i, i + 1))) continue;
    words[i] = join(i, i + 1);
    words.erase(words.begin() + static_cast<std::ptrdiff_t>(i) + 1);
  }
  return words;
}

/// A form of `opcode` that has these types, for someone whose modifiers are wrong.
std::string suggest(Opcode opcode, const std::vector<Type>& types) {
  for (const Row& row : rows_of(opcode)) {
    Row narrowed = row;
    std::size_t taken = 0;
    bool matches = true;
    for (ModifierGroup& group : narrowed.groups) {
      if (group.types.empty()) continue;
      matches = matches && taken < types.size() && contains(group.types, types[taken]);
      if (matches) group.types = {types[taken++]};
    }
    if (matches && taken == types.size()) return "One form is " + describe(opcode, narrowed);
  }
  return "None has these types.";
}

void refuse_if_missing(std::string_view spelling, const Location& location) {
  const std::string dotted = std::string(spelling) + '.';
  for (const MissingFamily& family : missing_families()) {
    for (const std::string_view beginning : split(family.beginnings, ' ')) {
      if (!dotted.starts_with(std::string(beginning) + '.')) continue;
      fail(ErrorCode::unsupported,
           fmt::format("{} is one of the {} instructions, which only an NVIDIA GPU can run",
                       quoted(spelling), family.description),
           {.location = location});
    }
  }
}

/// The rules that hold across the rows of the memory instructions.
std::optional<std::string_view> broken_rule(const Form& form) {
  using enum Modifier;
  const bool may_be_global = form.space() == Space::generic || form.space() == Space::global;
  const auto is_for_global = [](Modifier m) { return m >= evict_normal && m <= cache_hint; };
  if (!may_be_global && std::ranges::any_of(modifiers_of(form), is_for_global))
    return "its cache hints are for global memory";

  const int n = form.shape().n;
  if (form.opcode() == Opcode::wgmma_mma && form.type() == Type::s32 && n > 32 && n % 16 != 0)
    return "with integers, an N over 32 is a multiple of 16";

  const bool is_access = form.opcode() == Opcode::ld || form.opcode() == Opcode::st;
  const int element_bits = bits_of(form.type());
  const int bits = form.vector_size() * element_bits;
  if (is_access && may_be_global && bits == 256 && element_bits < 128) return std::nullopt;
  if (bits > 128)
    return "only 'ld' and 'st' on global memory take over 128 bits, and they take 256";
  if (is_access && (form.has(v8) || form.has(level_2_normal) || form.has(level_2_first) ||
                    form.has(level_2_last))) {
    return "'.v8' and L2 eviction priorities are for vectors of 256 bits";
  }
  return std::nullopt;
}

}  // namespace

Form::Form(std::string_view spelling, const Location& location) {
  const auto refuse = [&](const std::string& cause, std::string remedy = {}) {
    refuse_if_missing(spelling, location);
    fail(ErrorCode::invalid_ptx, cause, {.location = location, .remedy = std::move(remedy)});
  };
  const std::vector<std::string_view> words = words_of(spelling);
  const std::optional<Opcode> opcode = words.empty() ? std::nullopt : opcode_named(words.front());
  if (!opcode || spelling.starts_with('.') || spelling.ends_with('.') ||
      spelling.find("..") != std::string_view::npos) {
    refuse(fmt::format("unknown or unsupported instruction {}", quoted(spelling)));
  }
  opcode_ = *opcode;

  std::vector<Modifier> modifiers;
  std::vector<Type> types;
  std::vector<MatrixShape> shapes;
  for (const std::string_view word : std::span(words).subspan(1)) {
    if (const auto type = type_named(word)) {
      types.push_back(*type);
    } else if (const auto modifier = modifier_named(word)) {
      modifiers.push_back(*modifier);
      const auto bit = static_cast<unsigned>(*modifier);
      modifiers_[bit / 64] |= std::uint64_t{1} << (bit % 64);
    } else if (const auto shape = shape_named(word)) {
      shapes.push_back(*shape);
      shape_ = *shape;
    } else {
      refuse(
          fmt::format("unknown or unsupported modifier {} in {}", quoted(word), quoted(spelling)));
    }
  }

  const std::span<const Row> rows = rows_of(opcode_);
  const auto row =
      std::ranges::find_if(rows, [&](auto& r) { return fits(r, modifiers, types, shapes); });
  if (row == rows.end()) {
    refuse(fmt::format("{} is not a form of '{}' that Heddle knows", quoted(spelling),
                       name_of(opcode_)),
           suggest(opcode_, types));
  }
  row_ = static_cast<std::uint8_t>(row - rows.begin());
  std::ranges::copy(types, types_.begin());
  if (const auto rule = broken_rule(*this))
    refuse(fmt::format("{} is not valid: {}", quoted(spelling), *rule));
}

Space Form::space() const {
  using enum Modifier;
  if (has(global)) return Space::global;
  if (has(shared) || has(shared_cta) || has(shared_cluster)) return Space::shared;
  if (has(local)) return Space::local;
  if (has(const_)) return Space::constant;
  if (has(param) || has(param_entry) || has(param_func)) return Space::param;
  return Space::generic;
}

int Form::vector_size() const {
  if (has(Modifier::v8)) return 8;
  if (has(Modifier::v4)) return 4;
  return has(Modifier::v2) ? 2 : 1;
}

std::string Form::to_string() const {
  std::string text(name_of(opcode_));
  std::size_t types_taken = 0;
  for (const ModifierGroup& group : row_of(*this).groups) {
    if (!group.types.empty()) (text += '.') += name_of(types_[types_taken++]);
    if (!group.shapes.empty()) (text += '.') += name_of(shape_);
    for (const Modifier modifier : group.modifiers) {
      if (has(modifier)) (text += '.') += name_of(modifier);
    }
  }
  return text;
}

}  // namespace heddle::ptx
