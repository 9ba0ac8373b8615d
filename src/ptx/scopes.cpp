#include "ptx/scopes.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "ptx/text.hpp"

namespace heddle::ptx {
namespace {

/// The N of every `$N_`, the least last.
std::vector<std::uint64_t> numbers_after_dollars(std::string_view text) {
  constexpr std::size_t npos = std::string_view::npos;
  std::vector<std::uint64_t> numbers;
  for (std::size_t sign = text.find('$'); sign != npos; sign = text.find('$', sign + 1)) {
    const std::size_t end = text.find_first_not_of("0123456789", sign + 1);
    if (end == npos || text[end] != '_') continue;
    if (const auto number = read_whole<std::uint64_t>(text.substr(sign + 1, end - sign - 1)))
      numbers.push_back(*number);
  }
  std::ranges::sort(numbers, std::greater());
  return numbers;
}

}  // namespace

std::string FreshNames::like(std::string_view name) {
  if (last_++ == 0) written_ = numbers_after_dollars(text_);
  for (; !written_.empty() && written_.back() <= last_; written_.pop_back()) {
    if (written_.back() == last_) ++last_;
  }
  return std::string(name).append("$").append(fmt::format_int(last_).c_str()).append("_");
}

void Scopes::open(Position position) {
  constexpr std::size_t deepest = 256;
  if (scopes_.size() == deepest)
    lexer_.fail_at(position, fmt::format("scopes are nested more than {} deep", deepest));
  scopes_.emplace_back();
}

void Scopes::close() {
  Scope scope = std::move(scopes_.back());
  scopes_.pop_back();
  for (LabelUse& use : scope.label_uses) {
    if (const std::uint32_t* label = scope.labels.find(use.name)) {
      use.set(Label{*label});
    } else if (scopes_.empty()) {
      lexer_.fail_at(use.position, "the label " + quoted(use.name) + " is not defined");
    } else {
      scopes_.back().label_uses.push_back(std::move(use));
    }
  }
}

bool Scopes::is_shared(std::string_view name) const {
  if (scopes_.size() > 1) return false;
  const Scope& scope = scopes_.front();
  return int{scope.registers.contains(name)} + int{scope.labels.contains(name)} +
             int{scope.symbols.contains(name)} >
         1;
}

std::string Scopes::flat_name(std::string_view name, bool is_taken) {
  return scopes_.size() == 1 && !is_taken ? std::string(name) : fresh_.like(name);
}

void Scopes::define(Indices& indices, std::string_view name, std::size_t index,
                    Position position) const {
  if (!indices.insert(name, static_cast<std::uint32_t>(index)).second)
    lexer_.fail_at(position, quoted(name) + " is declared twice");
}

std::string Scopes::declare_symbol(std::string_view name, Position position) {
  if (!is_identifier(name)) lexer_.fail_at(position, quoted(name) + " is not a PTX identifier");
  const auto [symbol, is_new] = scopes_.back().symbols.insert(name);
  if (!is_new) lexer_.fail_at(position, quoted(name) + " is declared twice");
  return symbol = flat_name(name, is_shared(name));
}

void Scopes::declare_registers(std::string_view name, Position position, Type type,
                               std::optional<std::uint32_t> count) {
  Scope& scope = scopes_.back();
  define(count ? scope.register_ranges : scope.registers, name, function_.registers.size(),
         position);
  function_.registers.push_back({flat_name(name, !count && is_shared(name)), type, count});
}

void Scopes::declare_vector(std::string_view name, Position position, Type type,
                            std::uint32_t length) {
  define(scopes_.back().vectors, name, function_.registers.size(), position);
  function_.registers.push_back({fresh_.like(name), type, length});
  has_vectors_ = true;
}

Label Scopes::declare_label(const Token& name) {
  const Label label{static_cast<std::uint32_t>(function_.labels.size())};
  define(scopes_.back().labels, name.text, label.index, name.position);
  function_.labels.push_back(flat_name(name.text, is_shared(name.text)));
  return label;
}

std::optional<Label> Scopes::find_label(std::string_view name) const {
  const std::uint32_t* index = scopes_.back().labels.find(name);
  return index == nullptr ? std::nullopt : std::optional(Label{*index});
}

void Scopes::use_label(std::string name, Position position, std::function<void(Label)> set) {
  scopes_.back().label_uses.push_back({std::move(name), position, std::move(set)});
}

std::optional<Register> Scopes::find_register(const Scope& scope, std::string_view name) const {
  constexpr std::size_t most_digits = 10;
  const std::size_t earliest = name.size() - std::min(name.size(), most_digits);
  std::size_t first_digit = name.size();
  while (first_digit > earliest && name[first_digit - 1] >= '0' && name[first_digit - 1] <= '9')
    --first_digit;
  for (std::size_t cut = first_digit; cut < name.size(); ++cut) {
    const std::uint32_t* range = scope.register_ranges.find(name.substr(0, cut));
    if (range == nullptr) continue;
    const std::uint64_t number = *read_whole<std::uint64_t>(name.substr(cut));
    const bool padded = name[cut] == '0' && cut + 1 < name.size();
    if (!padded && number < *function_.registers[*range].count) {
      return Register{*range, static_cast<std::uint32_t>(number)};
    }
  }
  const std::uint32_t* single = scope.registers.find(name);
  if (single == nullptr) return std::nullopt;
  return Register{*single, 0};
}

Element Scopes::resolve(std::string_view name) const {
  for (std::size_t depth = scopes_.size(); depth-- > 0;) {
    const Scope& scope = scopes_[depth];
    if (const auto reg = find_register(scope, name)) return *reg;
    if (const std::string* symbol = scope.symbols.find(name)) return Symbol{*symbol};
  }
  if (name == "_") return Sink{};
  if (name.size() > 2 && name[name.size() - 2] == '.') {
    const std::optional<Group> vector = find_vector(name.substr(0, name.size() - 2));
    const std::size_t place = std::string_view("xyzwrgba").find(name.back());
    if (vector && place != std::string_view::npos && place % 4 < vector->elements.size())
      return vector->elements[place % 4];
  }
  return Symbol{std::string(name)};
}

std::optional<Group> Scopes::find_vector(std::string_view name) const {
  for (std::size_t depth = has_vectors_ ? scopes_.size() : 0; depth-- > 0;) {
    const Scope& scope = scopes_[depth];
    if (find_register(scope, name)) break;
    const std::uint32_t* vector = scope.vectors.find(name);
    if (vector == nullptr) continue;
    Group group;
    group.elements.resize(*function_.registers[*vector].count);
    for (std::uint32_t i = 0; i < group.elements.size(); ++i)
      group.elements[i] = Register{*vector, i};
    return group;
  }
  return std::nullopt;
}

}  // namespace heddle::ptx
