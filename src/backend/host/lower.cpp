#include "backend/host/lower.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "backend/host/lower_function.hpp"
#include "base/fail.hpp"
#include "base/rounding.hpp"
#include "heddle/ptx/signature.hpp"

namespace heddle::host {
namespace {

constexpr std::uint64_t most_frame_bytes = std::uint64_t{512} * 1024;

/// An atomic whose result nothing reads cannot be part of a wait.
void drop_unread_atomic_results(Code& code) {
  std::vector<bool> is_read(code.register_bits.size());
  for (const Step& step : code.steps) {
    for (const Source source : step.sources) {
      if (source.is_register) is_read[source.reg()] = true;
    }
  }
  for (Step& step : code.steps) {
    if (step.action == Action::atomic &&
        std::ranges::none_of(step.results, [&](Register reg) { return is_read[reg]; }))
      step.results.clear();
  }
}

}  // namespace

std::uint64_t KernelState::set_apart(const ptx::Variable& variable, Window window,
                                     std::uint64_t offset) {
  // The rest stay in slot 0, where they are checked as one.
  const std::uint32_t most_slots = window == Window::param   ? 4000
                                   : window == Window::local ? 256
                                                             : 250;
  std::uint32_t& slot = slots[static_cast<std::size_t>(window)];
  if (module.packing() == Packing::dense || slot == most_slots) return offset;
  ++slot;
  // The low bits stay, since alignment and the banks of shared memory depend on them.
  const std::uint64_t moved = (std::uint64_t{4} * slot + 1) * (1U << (slot_bits - 2)) + offset;
  extents.push_back({variable.name, window, static_cast<std::uint32_t>(window_start + moved),
                     static_cast<std::uint32_t>(offset),
                     static_cast<std::uint32_t>(variable.size())});
  return moved;
}

void KernelState::require_readable(const ptx::Function& function) const {
  if (const InputError* fault = module.fault_of(function))
    out.refuse(fault->code(), "cannot be loaded: " + fault->cause(),
               {.location = fault->location(), .remedy = fault->remedy()});
}

Code lower(const LinkedModule& module, std::string_view name) {
  const ptx::Function& kernel = *module.function(name);
  const ptx::Signature signature = signature_of(kernel);
  Code code{.name = kernel.name,
            .argument_bytes = static_cast<std::uint32_t>(signature.argument_bytes),
            .is_debug = module.is_debug(),
            .has_remote_addresses = module.has_remote_addresses(),
            .file = module.file(),
            .source_files = module.module().files};
  code.steps.reserve(kernel.body.size() + kernel.body.size() / 4 + 16);
  CallGraph calls(module, kernel);
  KernelState state{module, std::move(calls), StepWriter(code)};
  StepWriter& out = state.out;
  const ptx::Instruction entry{.form = ptx::Form("exit"), .position = kernel.position};
  out.set_place(entry);
  state.require_readable(kernel);
  if (module.module().address_size != 64)
    out.refuse(ErrorCode::unsupported, "has 32-bit addresses; give it '.address_size 64'");

  FunctionLowering::Placements parameters;
  for (std::size_t i = 0; i < kernel.parameters.size(); ++i) {
    parameters[kernel.parameters[i].name] = {
        Window::param,
        state.set_apart(kernel.parameters[i], Window::param, signature.parameters[i].offset)};
  }
  const bool has_stack = state.calls.needs_stack();
  if (has_stack) {
    out.move(state.stack.top(), out.query({.kind = Query::Kind::local_frame}, 32));
    state.local_alignment = 8;
  }
  Frame frame{.owner = kernel};
  // The cache line more keeps the threads' stacks out of one another's cache sets.
  FunctionLowering(state, kernel, std::move(parameters), frame, has_stack ? stack_bytes + 64 : 0)
      .run();
  out.set_place(entry);
  out.add(Action::exit, entry.form);
  for (std::size_t done = 0; done != state.stack.routines().size(); done += 1)
    lower_routine(state, state.stack.routines()[done]);
  promote_parameters(out);
  state.stack.link(code);
  drop_unread_atomic_results(code);

  const std::uint64_t frame_bytes = round_up(frame.bytes, state.local_alignment);
  if (frame_bytes > most_frame_bytes) {
    out.set_place(entry);
    out.refuse(ErrorCode::limit_exceeded,
               fmt::format("has {} bytes of local memory for each thread, over the limit of {}",
                           frame_bytes, most_frame_bytes));
  }
  code.frame_bytes = static_cast<std::uint32_t>(frame_bytes);
  code.static_shared_bytes =
      static_cast<std::uint32_t>(round_up(state.shared_bytes, state.dynamic_alignment));
  code.extents = std::move(state.extents);
  code.has_routines = !state.stack.routines().empty();
  return code;
}

}  // namespace heddle::host
