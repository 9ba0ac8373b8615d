#include "backend/host/lower_instruction.hpp"

#include <fmt/format.h>

#include "backend/host/expand.hpp"
#include "backend/host/module_layout.hpp"
#include "base/fail.hpp"
#include "ptx/table.hpp"

namespace heddle::host {
namespace {

using ptx::Modifier;
using ptx::Opcode;
using ptx::Operand;
using ptx::Type;

std::optional<Window> window_of(ptx::Space space) {
  switch (space) {
    case ptx::Space::shared: return Window::shared;
    case ptx::Space::local: return Window::local;
    case ptx::Space::constant: return Window::constant;
    case ptx::Space::param: return Window::param;
    default: return std::nullopt;
  }
}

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

class InstructionLowering {
 public:
  InstructionLowering(const ptx::Instruction& instruction, Bindings& bindings, StepWriter& out)
      : form_(instruction.form),
        operands_(instruction.operands),
        roles_(ptx::roles_for(ptx::row_of(form_), operands_.size())),
        bindings_(bindings),
        out_(out) {}

  void run() {
    switch (form_.opcode()) {
      case Opcode::mov: return lower_move();
      case Opcode::setp: return lower_comparison();
      case Opcode::set: return write_result(expand_set(form_, inputs(), out_));
      case Opcode::dp4a:
      case Opcode::dp2a: return write_result(expand_dot_product(form_, inputs(), out_));
      case Opcode::cvta: return lower_address_conversion();
      case Opcode::isspacep: return lower_space_test();
      case Opcode::ld: return lower_access(Action::load, 1);
      case Opcode::st: return lower_access(Action::store, 0);
      case Opcode::atom: return lower_access(Action::atomic, 1);
      case Opcode::red: return lower_access(Action::atomic, 0);
      case Opcode::addc:
      case Opcode::subc:
      case Opcode::madc: return lower_with_carry();
      case Opcode::bar:
      case Opcode::barrier: return form_.has(Modifier::warp) ? lower_warp() : lower_barrier();
      case Opcode::shfl:
      case Opcode::vote:
      case Opcode::match:
      case Opcode::redux:
      case Opcode::activemask: return lower_warp();
      case Opcode::membar:
      case Opcode::fence: return finish(Action::fence, {});
      case Opcode::trap: return finish(Action::trap, {});
      case Opcode::exit: return finish(Action::exit, {});
      case Opcode::prefetch:
      case Opcode::nanosleep: return;  // both are hints
      default:
        return form_.has(Modifier::cc) ? lower_with_carry() : finish(Action::compute, inputs());
    }
  }

 private:
  [[nodiscard]] Type type_at(std::size_t index) const { return roles_[index]->type_in(form_); }
  [[nodiscard]] bool has_results() const { return !roles_.empty() && roles_[0]->written; }

  Source address_of(const ptx::Symbol& symbol, int bits) {
    const Placement place = bindings_.placement_of(symbol.name);
    const Bits offset = place.offset + symbol.offset;
    if (!place.window) {
      const Source start = out_.query({.kind = Query::Kind::globals}, 64);
      return out_.resize(out_.compute("add.u64", {start, Source::constant(offset)}), 64, bits);
    }
    if (place.window != Window::local && !place.is_dynamic_shared) {
      return Source::constant((window_start + offset) & low_bits(bits));
    }
    const auto kind =
        place.is_dynamic_shared ? Query::Kind::dynamic_shared : Query::Kind::local_frame;
    const Source start = out_.query({.kind = kind}, 32);
    return out_.resize(out_.compute("add.u32", {start, Source::constant(offset & low_bits(32))}),
                       32, bits);
  }

  Source read(const Operand& operand, Type type) {
    const int bits = bits_of(type);
    if (const auto* reg = std::get_if<ptx::Register>(&operand)) {
      const Register own = bindings_.register_for(*reg);
      return out_.resize(Source::of(own), out_.bits_of(own), bits);
    }
    if (const auto* number = std::get_if<ptx::Immediate>(&operand)) {
      return Source::constant(bits_as(*number, type));
    }
    if (const auto* negated = std::get_if<ptx::Negated>(&operand)) {
      return out_.compute("not.pred", {read(negated->predicate, type)});
    }
    if (const auto* special = std::get_if<ptx::Special>(&operand)) {
      const bool wide = *special == ptx::Special::clock64 || *special == ptx::Special::globaltimer;
      const int own_bits = wide ? 64 : 32;
      return out_.resize(out_.query({.special = *special}, own_bits), own_bits, bits);
    }
    return address_of(std::get<ptx::Symbol>(operand), bits);
  }

  Source input(std::size_t index) { return read(operands_[index], type_at(index)); }

  /// Every value that the instruction reads, apart from an address.
  std::vector<Source> inputs() {
    std::vector<Source> sources;
    for (std::size_t i = has_results() ? 1 : 0; i < operands_.size(); ++i) {
      if (roles_[i]->kind == ptx::Role::Kind::address) continue;
      for (const Operand& element : elements_of(operands_[i]))
        sources.push_back(read(element, type_at(i)));
    }
    return sources;
  }

  void write(const Operand& operand, Source value, Type type) {
    const auto* reg = std::get_if<ptx::Register>(&operand);
    if (reg == nullptr) return;
    const Register own = bindings_.register_for(*reg);
    const bool is_signed = kind_of(type) == ptx::TypeKind::signed_integer;
    out_.move(own, out_.resize(value, bits_of(type), out_.bits_of(own), is_signed));
  }

  void write_result(Source value) { write(operands_[0], value, type_at(0)); }

  /// Adds the instruction's own step, and writes its results to the first operand.
  void finish(Action action, std::vector<Source> sources, std::optional<Window> window = {},
              std::int64_t offset = 0) {
    const std::vector<Operand> targets =
        has_results() ? elements_of(operands_[0]) : std::vector<Operand>{};
    const auto type = [&](std::size_t i) {
      return i == 1 && roles_[0]->may_pair ? Type::pred : type_at(0);
    };
    std::vector<Register> results;
    std::vector<std::size_t> indirect;
    for (std::size_t i = 0; i < targets.size(); ++i) {
      const auto* reg = std::get_if<ptx::Register>(&targets[i]);
      if (reg != nullptr && out_.bits_of(bindings_.register_for(*reg)) == bits_of(type(i))) {
        results.push_back(bindings_.register_for(*reg));
      } else {
        results.push_back(out_.make_register(bits_of(type(i))));
        indirect.push_back(i);
      }
    }
    Step& step = out_.add(action, form_, results, std::move(sources));
    step.window = window;
    step.offset = offset;
    for (const std::size_t i : indirect) write(targets[i], Source::of(results[i]), type(i));
  }

  void lower_move() {
    const std::vector<Operand> targets = elements_of(operands_[0]);
    const std::vector<Operand> parts = elements_of(operands_[1]);
    if (targets.size() == 1 && parts.size() == 1) return finish(Action::compute, inputs());

    const int bits = bits_of(form_.type());
    const int part_bits = bits / static_cast<int>(targets.size() * parts.size());
    const Type part_type = type_of(ptx::TypeKind::bits, part_bits);
    const auto shift = [&](std::string_view mnemonic, Source value, std::size_t part) {
      if (part == 0) return value;
      return out_.compute(fmt::format("{}.b{}", mnemonic, bits),
                          {value, Source::constant(part * part_bits)});
    };
    if (parts.size() == 1) {
      const Source whole = input(1);
      for (std::size_t i = 0; i < targets.size(); ++i) {
        write(targets[i], out_.resize(shift("shr", whole, i), bits, part_bits), part_type);
      }
      return;
    }
    Source whole;
    for (std::size_t i = 0; i < parts.size(); ++i) {
      const Source part = shift("shl", out_.resize(read(parts[i], part_type), part_bits, bits), i);
      whole = i == 0 ? part : out_.compute(fmt::format("or.b{}", bits), {whole, part});
    }
    write(targets[0], whole, form_.type());
  }

  void lower_comparison() {
    const std::vector<Operand> targets = elements_of(operands_[0]);
    const std::vector<Source> sources = inputs();
    const bool is_packed = form_.type() == Type::f16x2 || form_.type() == Type::bf16x2;
    if (targets.size() == 1 && sources.size() == 2 && !is_packed)
      return finish(Action::compute, sources);
    const std::vector<Source> results = expand_setp(form_, sources, out_);
    for (std::size_t i = 0; i < targets.size(); ++i) write(targets[i], results[i], Type::pred);
  }

  void lower_with_carry() { write_result(expand_carry(form_, inputs(), bindings_.carry(), out_)); }

  void lower_address_conversion() {
    Source address = input(1);
    if (const std::optional<Window> window = window_of(form_.space())) {
      const Source base = out_.query({.kind = Query::Kind::window_base, .window = *window}, 64);
      address = out_.compute(form_.has(Modifier::to) ? "sub.u64" : "add.u64", {address, base});
    }
    write_result(address);
  }

  Source is_in(Window window, Source address) {
    const Source base = out_.query({.kind = Query::Kind::window_base, .window = window}, 64);
    const Source size = out_.query({.kind = Query::Kind::window_size, .window = window}, 64);
    const Source start = out_.compute("add.u64", {base, Source::constant(window_start)});
    return out_.compute("setp.lt.u64", {out_.compute("sub.u64", {address, start}), size});
  }

  void lower_space_test() {
    const Source address = input(1);
    if (const std::optional<Window> window = window_of(form_.space())) {
      return write_result(is_in(*window, address));
    }
    Source elsewhere = Source::constant(0);
    for (const Window window : {Window::shared, Window::local, Window::constant}) {
      elsewhere = out_.compute("or.pred", {elsewhere, is_in(window, address)});
    }
    write_result(out_.compute("not.pred", {elsewhere}));
  }

  void lower_access(Action action, std::size_t address_index) {
    const auto& address = std::get<ptx::Address>(operands_[address_index]);
    const auto* symbol = std::get_if<ptx::Symbol>(&address.base);
    const std::optional<Window> window =
        symbol != nullptr ? bindings_.placement_of(symbol->name).window : window_of(form_.space());
    if (action != Action::load && (window == Window::param || window == Window::constant)) {
      out_.refuse(ErrorCode::invalid_ptx, "writes to memory that is read-only");
    }
    const Type type = window ? Type::u32 : Type::u64;
    Source base = Source::constant(0);
    if (symbol != nullptr) base = read(*symbol, type);
    if (const auto* reg = std::get_if<ptx::Register>(&address.base)) base = read(*reg, type);
    std::vector<Source> sources = inputs();
    sources.insert(sources.begin(), base);
    finish(action, std::move(sources), window, address.offset);
  }

  void lower_barrier() {
    std::vector<Source> sources = inputs();
    if (!form_.has(Modifier::red)) sources.push_back(Source::constant(0));
    if (sources.size() == 2) sources.insert(sources.begin() + 1, Source::constant(0));
    if (!sources[0].is_register && sources[0].value > 15) {
      out_.refuse(ErrorCode::invalid_ptx, "uses a barrier other than 0 to 15");
    }
    if (!has_results()) return finish(Action::barrier, std::move(sources));
    // A register of its own, so that a waiting thread holds both its vote and room for the result.
    const Register result = out_.make_register(bits_of(form_.type()));
    out_.add(Action::barrier, form_, {result}, std::move(sources));
    write_result(Source::of(result));
  }

  void lower_warp() {
    std::vector<Source> sources = inputs();
    const Source members = sources.empty() ? Source::constant(0) : sources.back();
    if (!sources.empty()) sources.pop_back();
    sources.resize(member_mask_source, Source::constant(0));
    sources.push_back(members);
    finish(Action::warp, std::move(sources));
  }

  const ptx::Form& form_;
  const std::vector<Operand>& operands_;
  std::vector<const ptx::Role*> roles_;
  Bindings& bindings_;
  StepWriter& out_;
};

}  // namespace

void lower_instruction(const ptx::Instruction& instruction, Bindings& bindings, StepWriter& out) {
  InstructionLowering(instruction, bindings, out).run();
}

}  // namespace heddle::host
