#include <fmt/format.h>

#include <algorithm>

#include "backend/host/lower_function.hpp"
#include "backend/host/lower_special.hpp"

namespace heddle::host {
namespace {

struct LibraryFunction {
  std::string_view name;
  LibraryCall call;
  std::vector<int> parameter_bits;
  std::vector<int> result_bits;
};

std::vector<int> widths_of(const std::vector<ptx::Variable>& formals) {
  std::vector<int> widths(formals.size());
  std::ranges::transform(formals, widths.begin(), [](const ptx::Variable& formal) {
    return formal.count ? 0 : bits_of(formal.type);
  });
  return widths;
}

std::optional<LibraryCall> library_call_for(const ptx::Function& function) {
  const std::array<LibraryFunction, 5> library = {{
      {"vprintf", LibraryCall::print, {64, 64}, {32}},
      {"__assertfail", LibraryCall::note_assertion, {64, 64, 32, 64, 64}, {}},
      {"malloc", LibraryCall::allocate, {64}, {64}},
      {"__cuda_syscall_aligned_malloc", LibraryCall::allocate, {64, 64}, {64}},
      {"free", LibraryCall::release, {64}, {}},
  }};
  for (const LibraryFunction& known : library) {
    if (known.name == function.name && known.parameter_bits == widths_of(function.parameters) &&
        known.result_bits == widths_of(function.results)) {
      return known.call;
    }
  }
  return std::nullopt;
}

std::vector<Source> sources_of(const std::vector<Register>& registers) {
  std::vector<Source> sources(registers.size());
  std::ranges::transform(registers, sources.begin(), Source::of);
  return sources;
}

void move_all(const std::vector<Register>& to, const std::vector<Source>& from, StepWriter& out) {
  for (std::size_t i = 0; i < to.size(); ++i) out.move(to[i], from[i]);
}

}  // namespace

std::vector<Source> FunctionLowering::read_pieces(const ptx::Element& actual,
                                                  const ptx::Variable& formal) {
  std::vector<Source> pieces(piece_count(formal));
  const int bits = piece_bits(formal);
  for (int i = 0; i < std::ssize(pieces); ++i) {
    if (const auto* symbol = std::get_if<ptx::Symbol>(&actual)) {
      pieces[i] = load_local(placement_of(symbol->name), std::int64_t{i} * bits / 8, bits, out_);
    } else if (const auto* reg = std::get_if<ptx::Register>(&actual)) {
      pieces[i] = Source::of(register_for(*reg, i));
    } else {
      pieces[i] = Source::constant(bits_as(std::get<ptx::Immediate>(actual), formal.type));
    }
  }
  return pieces;
}

void FunctionLowering::write_pieces(const ptx::Element& actual, const ptx::Variable& formal,
                                    const std::vector<Source>& pieces) {
  const int bits = piece_bits(formal);
  for (int i = 0; i < std::ssize(pieces); ++i) {
    if (const auto* symbol = std::get_if<ptx::Symbol>(&actual)) {
      store_local(placement_of(symbol->name), std::int64_t{i} * bits / 8, bits, pieces[i], out_);
    } else if (const auto* reg = std::get_if<ptx::Register>(&actual)) {
      out_.move(register_for(*reg, i), pieces[i]);
    }
  }
}

/// A call through a pointer compares it with the address of each function that it could be.
void FunctionLowering::lower_call(const ptx::Instruction& call) {
  const ptx::CallParts parts = *ptx::parts_of_call(call);
  for (const std::span<const ptx::Element> list : {parts.results, parts.arguments}) {
    for (const ptx::Element& actual : list) {
      const auto* symbol = std::get_if<ptx::Symbol>(&actual);
      if (symbol != nullptr && placement_of(symbol->name).window != Window::local)
        out_.refuse(ErrorCode::invalid_ptx, "hands one of its own parameters to a call");
    }
  }
  const std::vector<const ptx::Function*> targets = kernel_.module.targets_of(parts, function_);
  if (parts.targets == nullptr) return call_function(call, *targets[0]);

  const Register pointer = register_for(std::get<ptx::Register>(*parts.callee), 0);
  const int bits = out_.bits_of(pointer);
  std::vector<std::uint32_t> ends;
  ends.reserve(targets.size());
  for (const ptx::Function* callee : targets) {
    const Placement place{.offset = kernel_.module.layout().function_offsets.at(callee->name)};
    const Source differs = out_.compute(fmt::format("setp.ne.b{}", bits),
                                        {Source::of(pointer), address_of(place, 0, bits, out_)});
    const std::uint32_t next = out_.branch(differs);
    call_function(call, *callee);
    out_.set_place(call, caller_);
    ends.push_back(out_.branch());
    out_.land(next);
  }
  out_.trap(Trap::unknown_function);
  for (const std::uint32_t end : ends) out_.land(end);
}

void FunctionLowering::call_function(const ptx::Instruction& call, const ptx::Function& callee) {
  kernel_.require_readable(callee);
  const ptx::CallParts parts = *ptx::parts_of_call(call);
  if (!callee.has_body) return call_library(parts, callee);
  kernel_.calls.is_routine(callee) ? call_routine(call, callee) : call_inline(parts, callee);
}

void FunctionLowering::call_inline(const ptx::CallParts& call, const ptx::Function& callee) {
  // Where it can, the callee uses the caller's variables under other names.
  Placements shared;
  const auto share = [&](const std::vector<ptx::Variable>& formals,
                         std::span<const ptx::Element> actuals) {
    for (std::size_t i = 0; i < formals.size(); ++i) {
      const auto* symbol = std::get_if<ptx::Symbol>(&actuals[i]);
      if (symbol != nullptr && formals[i].space == ptx::Space::param)
        shared[formals[i].name] = placement_of(symbol->name);
    }
  };
  share(callee.results, call.results);
  share(callee.parameters, call.arguments);

  FunctionLowering copy(kernel_, callee, shared, frame_, frame_end_);
  for (std::size_t i = 0; i < callee.parameters.size(); ++i) {
    const ptx::Variable& formal = callee.parameters[i];
    if (!shared.contains(formal.name)) copy.receive(formal, read_pieces(call.arguments[i], formal));
  }
  copy.run();
  for (std::size_t i = 0; i < callee.results.size(); ++i) {
    const ptx::Variable& formal = callee.results[i];
    if (!shared.contains(formal.name)) write_pieces(call.results[i], formal, copy.result(formal));
  }
}

void FunctionLowering::call_routine(const ptx::Instruction& call, const ptx::Function& callee) {
  const ptx::CallParts parts = *ptx::parts_of_call(call);
  Routine& routine = kernel_.stack.routine_for(callee);
  for (std::size_t i = 0; i < callee.parameters.size(); ++i)
    move_all(routine.arguments[i], read_pieces(parts.arguments[i], callee.parameters[i]), out_);
  kernel_.stack.call(routine, call, kernel_.calls.may_come_back(frame_.owner, callee));
  for (std::size_t i = 0; i < callee.results.size(); ++i)
    write_pieces(parts.results[i], callee.results[i], sources_of(routine.results[i]));
}

void FunctionLowering::call_library(const ptx::CallParts& call, const ptx::Function& callee) {
  const std::optional<LibraryCall> which = library_call_for(callee);
  if (!which) {
    out_.refuse(ErrorCode::unsupported,
                fmt::format("calls '{}', which is not defined in this module", callee.name));
  }
  std::vector<Source> in(callee.parameters.size());
  for (std::size_t i = 0; i < in.size(); ++i) {
    const ptx::Variable& formal = callee.parameters[i];
    in[i] = out_.resize(read_pieces(call.arguments[i], formal)[0], bits_of(formal.type), 64);
  }
  if (which == LibraryCall::note_assertion)
    in = {in[0], in[1], in[2], out_.resize(read_thread_number(out_), 32, 64)};

  const Register answer = out_.make_register(64);
  out_.add(Action::call, out_.form("call"), {answer}, std::move(in)).callee = *which;
  if (which == LibraryCall::note_assertion) return out_.trap(Trap::assertion);
  if (which == LibraryCall::release) {
    return out_.trap_if(out_.compute("setp.eq.b64", {Source::of(answer), Source::constant(0)}),
                        Trap::unknown_allocation);
  }
  const ptx::Variable& formal = callee.results[0];
  write_pieces(call.results[0], formal,
               {out_.resize(Source::of(answer), 64, bits_of(formal.type))});
}

void lower_routine(KernelState& kernel, Routine& routine) {
  StepWriter& out = kernel.out;
  const ptx::Function& function = *routine.function;
  const ptx::Instruction place{.form = out.form("ret"), .position = function.position};
  out.set_place(place);
  routine.entry = out.next_index();
  const Source call_number = out.compute("mov.b32", {Source::of(routine.call_number)});
  const Source top_at_entry = out.compute("mov.b32", {Source::of(kernel.stack.top())});
  // The frame's size and alignment are filled in below.
  const std::uint32_t size_step = out.next_index();
  const Source size = out.compute("mov.b32", {Source::constant(0)});
  const Source alignment = out.compute("mov.b32", {Source::constant(0)});
  Frame frame{.owner = function, .start = kernel.stack.take(size, alignment).reg()};

  FunctionLowering body(kernel, function, {}, frame, 0);
  for (std::size_t i = 0; i < function.parameters.size(); ++i)
    body.receive(function.parameters[i], sources_of(routine.arguments[i]));
  body.run();
  out.set_place(place);
  for (std::size_t i = 0; i < function.results.size(); ++i)
    move_all(routine.results[i], body.result(function.results[i]), out);
  out.move(kernel.stack.top(), top_at_entry);
  out.move(routine.call_number, call_number);
  routine.exit = out.branch();
  out.land(routine.exit);
  out.add(Action::exit, out.form("exit"));

  out.at(size_step).sources[0].value = std::min<std::uint64_t>(frame.bytes, stack_bytes + 1);
  out.at(size_step + 1).sources[0].value = frame.alignment;
}

}  // namespace heddle::host
