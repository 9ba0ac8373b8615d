#include "backend/host/operands.hpp"

#include <algorithm>

#include "backend/host/linked_module.hpp"
#include "backend/host/lower_special.hpp"
#include "ptx/specials.hpp"

namespace heddle::host {
namespace {

using ptx::Operand;
using ptx::Type;

/// The members of a group, or the one operand.
std::vector<Operand> elements_of(const Operand& operand) {
  const auto* group = std::get_if<ptx::Group>(&operand);
  if (group == nullptr) return {operand};
  std::vector<Operand> elements;
  elements.reserve(group->elements.size());
  for (const ptx::Element& element : group->elements) {
    std::visit([&](const auto& held) { elements.emplace_back(held); }, element);
  }
  return elements;
}

}  // namespace

Operands::Operands(const ptx::Instruction& instruction, Bindings& bindings, StepWriter& out)
    : form_(instruction.form),
      operands_(instruction.operands),
      roles_(ptx::roles_of(form_, operands_.size())),
      bindings_(bindings),
      out_(out) {}

const ptx::Address& Operands::address() const {
  return std::get<ptx::Address>(operands_[roles_[0]->written ? 1 : 0]);
}

Type Operands::element_type(std::size_t index) const {
  const Type type = roles_[index]->type_in(form_);
  const auto* group = std::get_if<ptx::Group>(&operands_[index]);
  // A descriptor may stand for a fragment, and a predicate for a length.
  if (group == nullptr && roles_[index]->kind == ptx::Role::Kind::fragment) return Type::b64;
  const auto* reg = std::get_if<ptx::Register>(&operands_[index]);
  if (roles_[index]->may_be_predicate && reg != nullptr &&
      out_.bits_of(bindings_.register_for(*reg, 0)) == 1)
    return Type::pred;
  if (group == nullptr || !roles_[index]->may_pack) return type;
  return type_of(ptx::TypeKind::bits, bits_of(type) / static_cast<int>(group->elements.size()));
}

Source Operands::read(const Operand& operand, Type type) {
  const int bits = bits_of(type);
  if (const auto* reg = std::get_if<ptx::Register>(&operand)) {
    const Register own = bindings_.register_for(*reg, 0);
    return out_.resize(Source::of(own), out_.bits_of(own), bits);
  }
  if (const auto* number = std::get_if<ptx::Immediate>(&operand))
    return Source::constant(bits_as(*number, type));
  if (const auto* negated = std::get_if<ptx::Negated>(&operand))
    return out_.compute("not.pred", {read(negated->predicate, type)});
  if (const auto* special = std::get_if<ptx::Special>(&operand))
    return out_.resize(read_special(*special, out_), bits_of(*special), bits);
  if (const auto* selection = std::get_if<ptx::Selection>(&operand))
    return read(selection->whole, type);
  const auto& symbol = std::get<ptx::Symbol>(operand);
  return address_of(bindings_.placement_of(symbol.name), symbol.offset, bits, out_);
}

std::vector<Source> Operands::input(std::size_t index) {
  std::vector<Source> sources;
  const Type type = element_type(index);
  for (const Operand& element : elements_of(operands_[index])) {
    sources.push_back(read(element, type == Type::b128 ? Type::b64 : type));
    if (type == Type::b128)
      sources.push_back(Source::of(bindings_.register_for(std::get<ptx::Register>(element), 1)));
  }
  return sources;
}

std::vector<Source> Operands::inputs() {
  std::vector<Source> sources;
  for (std::size_t i = 0; i < operands_.size(); ++i) {
    const ptx::Role& role = *roles_[i];
    if (role.written || role.kind == ptx::Role::Kind::address ||
        role.kind == ptx::Role::Kind::targets ||
        role.presence == ptx::Role::Presence::with_cache_hint) {
      continue;
    }
    std::ranges::copy(input(i), std::back_inserter(sources));
  }
  return sources;
}

std::vector<Operands::Target> Operands::targets() {
  std::vector<Target> all;
  if (roles_.empty() || !roles_[0]->written) return all;
  for (const Operand& element : elements_of(operands_[0])) {
    const Type type = !all.empty() && roles_[0]->may_pair ? Type::pred : element_type(0);
    const auto* selection = std::get_if<ptx::Selection>(&element);
    const auto* reg =
        selection != nullptr ? &selection->whole : std::get_if<ptx::Register>(&element);
    for (int half = 0; half < (type == Type::b128 ? 2 : 1); ++half) {
      all.push_back(
          {reg != nullptr ? std::optional(bindings_.register_for(*reg, half)) : std::nullopt,
           type == Type::b128 ? Type::b64 : type});
    }
  }
  return all;
}

void Operands::write(const Target& target, Source value) {
  if (!target.reg) return;
  const bool is_signed = kind_of(target.type) == ptx::TypeKind::signed_integer;
  out_.move(*target.reg,
            out_.resize(value, bits_of(target.type), out_.bits_of(*target.reg), is_signed));
}

void Operands::write_results(const std::vector<Source>& values) {
  const std::vector<Target> all = targets();
  for (std::size_t i = 0; i < all.size(); ++i) write(all[i], values[i]);
}

void Operands::finish(Action action, std::vector<Source> sources, std::optional<Window> window,
                      std::int64_t offset) {
  const std::vector<Target> all = targets();
  std::vector<Register> results(all.size());
  std::ranges::transform(all, results.begin(), [&](const Target& target) {
    const int bits = bits_of(target.type);
    return target.reg && out_.bits_of(*target.reg) == bits ? *target.reg : out_.make_register(bits);
  });
  Step& step = out_.add(action, form_, results, std::move(sources));
  step.window = window;
  step.offset = offset;
  for (std::size_t i = 0; i < all.size(); ++i) {
    if (all[i].reg != results[i]) write(all[i], Source::of(results[i]));
  }
}

}  // namespace heddle::host
