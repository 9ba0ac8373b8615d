#include "backend/host/lower.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "backend/host/lower_instruction.hpp"
#include "base/rounding.hpp"
#include "heddle/ptx/signature.hpp"
#include "ptx/check_operands.hpp"

namespace heddle::host {
namespace {

constexpr std::uint64_t most_static_shared_bytes = std::uint64_t{48} * 1024;
constexpr std::uint64_t most_frame_bytes = std::uint64_t{512} * 1024;
constexpr std::size_t deepest_call = 128;

using Placements = std::unordered_map<std::string_view, Placement>;

/// What all the inlined functions of a kernel share.
struct KernelState {
  const ptx::Module& module;
  const ModuleLayout& layout;
  StepWriter out;
  Register carry = out.make_register(1);
  std::vector<const ptx::Function*> callers;
  std::unordered_map<const ptx::Variable*, std::uint64_t> shared_offsets;
  std::uint64_t shared_bytes = 0;
  std::uint32_t dynamic_alignment = 1;
  std::uint64_t frame_bytes = 0;
  std::uint32_t frame_alignment = 4;
};

/// Lowers one copy of a function. Its local variables, and the parameters of the calls that it
/// makes, lie in the thread's frame from `frame_end` on.
class FunctionLowering : Bindings {
 public:
  FunctionLowering(KernelState& kernel, const ptx::Function& function, Placements parameters,
                   std::uint64_t frame_end)
      : kernel_(kernel),
        out_(kernel.out),
        function_(function),
        placements_(std::move(parameters)),
        frame_end_(frame_end) {}

  void run() {
    kernel_.callers.push_back(&function_);
    place_frame_variables();
    const std::size_t return_label = function_.labels.size();
    std::vector<std::uint32_t> label_steps(return_label + 1);
    for (const ptx::Statement& statement : function_.body) {
      if (const auto* mark = std::get_if<ptx::LabelMark>(&statement)) {
        label_steps[mark->label.index] = out_.next_index();
      } else if (const auto* instruction = std::get_if<ptx::Instruction>(&statement)) {
        lower(*instruction);
      }
    }
    label_steps[return_label] = out_.next_index();
    for (const auto& [step, label] : branches_) out_.at(step).target = label_steps[label];
    kernel_.callers.pop_back();
  }

 private:
  void place_frame_variables() {
    for (const ptx::Variable& variable : function_.variables) {
      if (variable.space != ptx::Space::local && variable.space != ptx::Space::param) continue;
      placements_[variable.name] = {Window::local, place_after(frame_end_, variable)};
      kernel_.frame_alignment = std::max(kernel_.frame_alignment, variable.effective_alignment());
    }
    kernel_.frame_bytes = std::max(kernel_.frame_bytes, frame_end_);
  }

  Register register_for(ptx::Register reg) override {
    const auto [entry, is_new] =
        registers_.try_emplace(std::uint64_t{reg.declaration} << 32 | reg.number);
    if (is_new) entry->second = out_.make_register(bits_of(function_.type_of(reg)));
    return entry->second;
  }

  Register carry() override { return kernel_.carry; }

  /// Shared variables take room only if the kernel uses them.
  Placement place_shared(const ptx::Variable& variable) {
    if (variable.linkage == ptx::Linkage::external) {
      kernel_.dynamic_alignment =
          std::max(kernel_.dynamic_alignment, variable.effective_alignment());
      return {.window = Window::shared, .is_dynamic_shared = true};
    }
    const auto [entry, is_new] = kernel_.shared_offsets.try_emplace(&variable);
    if (is_new) entry->second = place_after(kernel_.shared_bytes, variable);
    if (kernel_.shared_bytes > most_static_shared_bytes) {
      out_.refuse(
          ErrorCode::limit_exceeded,
          fmt::format("has {} bytes of static shared memory with '{}', over the limit of {}",
                      kernel_.shared_bytes, variable.name, most_static_shared_bytes));
    }
    return {Window::shared, entry->second};
  }

  Placement placement_of(const std::string& name) override {
    if (const auto known = placements_.find(name); known != placements_.end()) return known->second;
    for (const auto* scope : {&function_.variables, &kernel_.module.variables}) {
      const auto variable = std::ranges::find(*scope, name, &ptx::Variable::name);
      if (variable == scope->end()) continue;
      if (variable->space == ptx::Space::shared)
        return placements_[variable->name] = place_shared(*variable);
      const auto offset = kernel_.layout.offsets.find(name);
      if (scope == &function_.variables || offset == kernel_.layout.offsets.end()) {
        out_.refuse(ErrorCode::unsupported,
                    fmt::format("uses '{}', which is not defined at the top of this module", name));
      }
      const bool constant = variable->space == ptx::Space::constant;
      return placements_[variable->name] = {
                 constant ? std::optional(Window::constant) : std::nullopt, offset->second};
    }
    out_.refuse(
        ErrorCode::unsupported,
        fmt::format("takes the address of the function '{}', which this device cannot do", name));
  }

  void inline_call(const ptx::Instruction& call) {
    const ptx::CallParts parts = *ptx::parts_of_call(call);
    const ptx::Function& callee = *kernel_.module.find(parts.callee->name);
    const auto refuse = [&](std::string_view how) {
      out_.refuse(ErrorCode::unsupported,
                  fmt::format("calls '{}' {}, which this device cannot do", callee.name, how));
    };
    if (!callee.has_body) refuse("from outside the module");
    if (std::ranges::count(kernel_.callers, &callee) > 0) refuse("recursively");
    if (kernel_.callers.size() == deepest_call) refuse(fmt::format("{} calls deep", deepest_call));

    // The callee's parameters are the caller's variables, under other names.
    Placements parameters;
    const auto bind = [&](const std::vector<ptx::Variable>& formals, const ptx::Group* actuals) {
      for (std::size_t i = 0; i < formals.size(); ++i) {
        parameters[formals[i].name] =
            placement_of(std::get<ptx::Symbol>(actuals->elements[i]).name);
      }
    };
    bind(callee.results, parts.results);
    bind(callee.parameters, parts.arguments);
    FunctionLowering(kernel_, callee, std::move(parameters), frame_end_).run();
  }

  void lower(const ptx::Instruction& instruction) {
    out_.set_place(instruction);
    const std::optional<ptx::Guard>& guard = instruction.guard;
    const Source condition =
        guard ? Source::of(register_for(guard->predicate)) : Source::constant(1);
    const bool runs_on = !guard || !guard->negated;
    const ptx::Opcode opcode = instruction.form.opcode();
    if (opcode == ptx::Opcode::bra || opcode == ptx::Opcode::ret) {
      const std::size_t label = opcode == ptx::Opcode::ret
                                    ? function_.labels.size()
                                    : std::get<ptx::Label>(instruction.operands[0]).index;
      branches_.emplace_back(out_.branch(condition, runs_on), label);
      return;
    }
    const std::optional<std::uint32_t> skip =
        guard ? std::optional(out_.branch(condition, !runs_on)) : std::nullopt;
    if (opcode == ptx::Opcode::call) {
      inline_call(instruction);
    } else {
      lower_instruction(instruction, *this, out_);
    }
    if (skip) out_.at(*skip).target = out_.next_index();
  }

  KernelState& kernel_;
  StepWriter& out_;
  const ptx::Function& function_;
  Placements placements_;
  std::uint64_t frame_end_;
  std::unordered_map<std::uint64_t, Register> registers_;
  std::vector<std::pair<std::uint32_t, std::size_t>> branches_;  // a step, and its label
};

/// An atomic whose result nothing reads cannot be part of a wait.
void drop_unread_atomic_results(Code& code) {
  std::vector<bool> is_read(code.register_bits.size());
  for (const Step& step : code.steps) {
    for (const Source source : step.sources) {
      if (source.is_register) is_read[source.reg()] = true;
    }
  }
  for (Step& step : code.steps) {
    if (step.action == Action::atomic && step.polls() && !is_read[step.results[0]])
      step.results.clear();
  }
}

}  // namespace

Code lower(const ptx::Module& module, const ModuleLayout& layout, const ptx::Function& kernel,
           const std::string& file) {
  const ptx::Signature signature = signature_of(kernel);
  Code code{.name = kernel.name,
            .argument_bytes = static_cast<std::uint32_t>(signature.argument_bytes),
            .file = file,
            .source_files = module.files};
  KernelState state{module, layout, StepWriter(code)};
  const ptx::Instruction entry{.form = ptx::Form("exit"), .position = kernel.position};
  state.out.set_place(entry);
  if (module.address_size != 64) {
    state.out.refuse(ErrorCode::unsupported, "has 32-bit addresses; give it '.address_size 64'");
  }

  Placements parameters;
  for (std::size_t i = 0; i < kernel.parameters.size(); ++i) {
    parameters[kernel.parameters[i].name] = {Window::param, signature.parameters[i].offset};
  }
  FunctionLowering(state, kernel, std::move(parameters), 0).run();
  state.out.set_place(entry);
  state.out.add(Action::exit, entry.form);
  drop_unread_atomic_results(code);

  const std::uint64_t frame_bytes = round_up(state.frame_bytes, state.frame_alignment);
  if (frame_bytes > most_frame_bytes) {
    state.out.refuse(
        ErrorCode::limit_exceeded,
        fmt::format("has {} bytes of local memory for each thread, over the limit of {}",
                    frame_bytes, most_frame_bytes));
  }
  code.frame_bytes = static_cast<std::uint32_t>(frame_bytes);
  code.static_shared_bytes =
      static_cast<std::uint32_t>(round_up(state.shared_bytes, state.dynamic_alignment));
  return code;
}

}  // namespace heddle::host
