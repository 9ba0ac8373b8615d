#include "ptx/scopes.hpp"

#include <fmt/format.h>

#include "ptx/text.hpp"

namespace heddle::ptx {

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
    if (const auto label = scope.labels.find(use.name); label != scope.labels.end()) {
      use.set(Label{label->second});
    } else if (scopes_.empty()) {
      lexer_.fail_at(use.position, "the label " + quoted(use.name) + " is not defined");
    } else {
      scopes_.back().label_uses.push_back(std::move(use));
    }
  }
}

std::string Scopes::flat_name(std::string_view name, std::string_view ending) {
  std::string flat(name);
  if (scopes_.size() == 1 && taken_.insert(flat + std::string(ending)).second) return flat;
  do {
    flat = fmt::format("{}${}_", name, ++renamed_);
  } while (!taken_.insert(flat + std::string(ending)).second);
  return flat;
}

void Scopes::define(Indices& indices, std::string_view name, std::size_t index,
                    Position position) const {
  if (!indices.emplace(name, static_cast<std::uint32_t>(index)).second)
    lexer_.fail_at(position, quoted(name) + " is declared twice");
}

std::string Scopes::declare_symbol(std::string_view name, Position position) {
  if (!is_identifier(name)) lexer_.fail_at(position, quoted(name) + " is not a PTX identifier");
  const auto [symbol, is_new] = scopes_.back().symbols.try_emplace(std::string(name));
  if (!is_new) lexer_.fail_at(position, quoted(name) + " is declared twice");
  return symbol->second = flat_name(name);
}

void Scopes::declare_registers(std::string_view name, Position position, Type type,
                               std::optional<std::uint32_t> count) {
  Scope& scope = scopes_.back();
  define(count ? scope.register_ranges : scope.registers, name, function_.registers.size(),
         position);
  function_.registers.push_back({flat_name(name, count ? "<>" : ""), type, count});
}

void Scopes::declare_vector(std::string_view name, Position position, Type type,
                            std::uint32_t length) {
  define(scopes_.back().vectors, name, function_.registers.size(), position);
  function_.registers.push_back({flat_name(std::string(name) + '$', "<>"), type, length});
  has_vectors_ = true;
}

Label Scopes::declare_label(const Token& name) {
  const Label label{static_cast<std::uint32_t>(function_.labels.size())};
  define(scopes_.back().labels, name.text, label.index, name.position);
  function_.labels.push_back(flat_name(name.text));
  return label;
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
    const auto range = scope.register_ranges.find(name.substr(0, cut));
    if (range == scope.register_ranges.end()) continue;
    const std::uint64_t number = *read_whole<std::uint64_t>(name.substr(cut));
    const bool padded = name[cut] == '0' && cut + 1 < name.size();
    if (!padded && number < *function_.registers[range->second].count) {
      return Register{range->second, static_cast<std::uint32_t>(number)};
    }
  }
  const auto single = scope.registers.find(name);
  if (single == scope.registers.end()) return std::nullopt;
  return Register{single->second, 0};
}

Element Scopes::resolve(std::string_view name) const {
  for (std::size_t depth = scopes_.size(); depth-- > 0;) {
    const Scope& scope = scopes_[depth];
    if (const auto reg = find_register(scope, name)) return *reg;
    const auto symbol = scope.symbols.find(std::string(name));
    if (symbol != scope.symbols.end()) return Symbol{symbol->second};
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
    const auto vector = scope.vectors.find(name);
    if (vector == scope.vectors.end()) continue;
    Group group;
    group.elements.resize(*function_.registers[vector->second].count);
    for (std::uint32_t i = 0; i < group.elements.size(); ++i)
      group.elements[i] = Register{vector->second, i};
    return group;
  }
  return std::nullopt;
}

}  // namespace heddle::ptx
