#include "backend/host/stack.hpp"

#include <algorithm>

#include "backend/host/basic_blocks.hpp"
#include "base/rounding.hpp"

namespace heddle::host {

int piece_bits(const ptx::Variable& formal) {
  if (!formal.count) return std::min(bits_of(formal.type), 64);
  int bytes = static_cast<int>(std::min(formal.effective_alignment(), 8U));
  while (formal.size() % bytes != 0) bytes /= 2;
  return 8 * bytes;
}

std::size_t piece_count(const ptx::Variable& formal) {
  return formal.type == ptx::Type::pred ? 1 : 8 * formal.size() / piece_bits(formal);
}

Stack::Stack(StepWriter& out) : out_(out), top_(make_shared_register(32)) {}

Register Stack::make_shared_register(int bits) {
  return shared_registers_.emplace_back(out_.make_register(bits));
}

Source Stack::take(Source bytes, Source alignment) {
  const auto round_up_to = [&](Source value, Source unit) {
    const Source excess = out_.compute("sub.u32", {unit, Source::constant(1)});
    return out_.compute(
        "and.b32", {out_.compute("add.u32", {value, excess}), out_.compute("not.b32", {excess})});
  };
  const Source start = round_up_to(Source::of(top_), alignment);
  out_.move(top_, round_up_to(out_.compute("add.u32", {start, bytes}), Source::constant(8)));
  const Source end = address_of({.window = Window::local}, stack_bytes, 32, out_);
  out_.trap_if(out_.compute("setp.gt.u32", {Source::of(top_), end}), Trap::stack_overflow);
  return start;
}

Routine& Stack::routine_for(const ptx::Function& function) {
  Routine*& known = by_function_[&function];
  if (known != nullptr) return *known;
  const auto registers_for = [&](const std::vector<ptx::Variable>& formals) {
    std::vector<std::vector<Register>> registers(formals.size());
    for (std::size_t i = 0; i < formals.size(); ++i) {
      if (formals[i].count == 0)
        out_.refuse(ErrorCode::unsupported, "has a variadic function that cannot be inlined");
      if (formals[i].size() > stack_bytes)
        out_.refuse(ErrorCode::limit_exceeded, "passes a parameter that is larger than the stack");
      registers[i].resize(piece_count(formals[i]));
      for (Register& piece : registers[i]) piece = make_shared_register(piece_bits(formals[i]));
    }
    return registers;
  };
  known = &routines_.emplace_back(
      Routine{.function = &function, .call_number = make_shared_register(32)});
  known->arguments = registers_for(function.parameters);
  known->results = registers_for(function.results);
  return *known;
}

void Stack::call(Routine& callee, const ptx::Instruction& place, bool saves_registers) {
  const std::uint32_t step = out_.branch();
  out_.land(step);
  calls_.push_back({step, &callee, &place, saves_registers});
}

void Stack::add_passage(const Call& call, const std::vector<Register>& saved) {
  const auto saved_bits = [&](Register reg) {
    return out_.bits_of(reg) == 1 ? 16 : out_.bits_of(reg);
  };
  std::vector<std::int64_t> offsets(saved.size());
  std::uint64_t bytes = 0;
  for (std::size_t i = 0; i < saved.size(); ++i) {
    const std::uint64_t size = saved_bits(saved[i]) / 8;
    offsets[i] = static_cast<std::int64_t>(round_up(bytes, size));
    bytes = offsets[i] + size;
  }
  const Source room = Source::constant(round_up(bytes, 8));

  out_.set_place(*call.place);
  out_.land(call.step);
  const Register start = saved.empty() ? top_ : take(room, Source::constant(8)).reg();
  for (std::size_t i = 0; i < saved.size(); ++i) {
    Source value = Source::of(saved[i]);
    if (out_.bits_of(saved[i]) == 1)
      value = out_.compute("selp.b16", {Source::constant(1), Source::constant(0), value});
    store_local({.frame = start}, offsets[i], saved_bits(saved[i]), value, out_);
  }
  out_.move(call.callee->call_number, Source::constant(call.callee->returns.size()));
  out_.at(out_.branch()).target = call.callee->entry;

  call.callee->returns.push_back(out_.next_index());
  out_.move(top_, out_.compute("sub.u32", {Source::of(top_), room}));
  for (std::size_t i = 0; i < saved.size(); ++i) {
    Source value = load_local({.frame = top_}, offsets[i], saved_bits(saved[i]), out_);
    if (out_.bits_of(saved[i]) == 1)
      value = out_.compute("setp.ne.b16", {value, Source::constant(0)});
    out_.move(saved[i], value);
  }
  out_.at(out_.branch()).target = call.step + 1;
}

void Stack::link(const Code& code) {
  if (calls_.empty()) return;
  // Each call still seems to do nothing, so what is live after it is what its caller needs.
  const std::vector<BasicBlock> blocks = find_basic_blocks(code);
  for (const Call& call : calls_) {
    std::vector<Register> saved;
    if (call.saves_registers) {
      const auto after =
          std::ranges::lower_bound(blocks, call.step + 1, {}, &BasicBlock::first_step);
      std::ranges::set_difference(after->live_in, shared_registers_, std::back_inserter(saved));
    }
    add_passage(call, saved);
  }
  for (const Routine& routine : routines_) {
    out_.land(routine.exit);
    const std::vector<std::uint32_t> branches =
        out_.branch_by_index(Source::of(routine.call_number), routine.returns.size());
    for (std::size_t i = 0; i < branches.size(); ++i)
      out_.at(branches[i]).target = routine.returns[i];
  }
  out_.add(Action::exit, out_.form("exit"));
}

}  // namespace heddle::host
