#include "backend/host/lower_function.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include "backend/host/lower_instruction.hpp"

namespace heddle::host {

using ptx::Opcode;

FunctionLowering::FunctionLowering(KernelState& kernel, const ptx::Function& function,
                                   Placements given, Frame& frame, std::uint64_t frame_end)
    : kernel_(kernel),
      out_(kernel.out),
      function_(function),
      placements_(std::move(given)),
      frame_(frame),
      frame_end_(frame_end) {
  for (const auto* list : {&function.results, &function.parameters, &function.variables}) {
    for (const ptx::Variable& variable : *list) {
      const bool is_parameter = variable.space == ptx::Space::param;
      if (variable.space != ptx::Space::local && !is_parameter) continue;
      if (list != &function.variables && placements_.contains(variable.name)) continue;
      if (is_parameter) ++kernel_.parameters;
      std::uint64_t offset = place_after(frame_end_, variable);
      if (!is_parameter && !frame_.start)
        offset = kernel_.set_apart(variable, Window::local, offset);
      placements_[variable.name] = {.window = Window::local,
                                    .offset = offset,
                                    .frame = frame_.start,
                                    .parameter = is_parameter ? kernel_.parameters : 0};
      frame_.alignment = std::max(frame_.alignment, variable.effective_alignment());
      kernel_.local_alignment = std::max(kernel_.local_alignment, variable.effective_alignment());
    }
  }
  frame_.bytes = std::max(frame_.bytes, frame_end_);
}

ptx::Element FunctionLowering::element_for(const ptx::Variable& formal) const {
  if (formal.space != ptx::Space::reg) return ptx::Symbol{formal.name};
  const auto& all = function_.registers;
  const auto own = std::ranges::find(all, formal.name, &ptx::RegisterDeclaration::name);
  return ptx::Register{static_cast<std::uint32_t>(own - all.begin())};
}

void FunctionLowering::receive(const ptx::Variable& parameter, const std::vector<Source>& pieces) {
  write_pieces(element_for(parameter), parameter, pieces);
}

std::vector<Source> FunctionLowering::result(const ptx::Variable& formal) {
  return read_pieces(element_for(formal), formal);
}

void FunctionLowering::run() {
  std::optional<Source> top_at_entry;
  if (moves_the_stack(function_))
    top_at_entry = out_.compute("mov.b32", {Source::of(kernel_.stack.top())});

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
  if (top_at_entry && !function_.is_kernel) out_.move(kernel_.stack.top(), *top_at_entry);
}

Register FunctionLowering::register_for(ptx::Register reg, int half) {
  const auto [entry, is_new] =
      registers_.try_emplace(std::uint64_t{reg.declaration} << 32 | reg.number << 1 | half);
  if (is_new) entry->second = out_.make_register(std::min(bits_of(function_.type_of(reg)), 64));
  return entry->second;
}

/// Shared variables take room only if the kernel uses them.
Placement FunctionLowering::place_shared(const ptx::Variable& variable) {
  constexpr std::uint64_t most_static_bytes = std::uint64_t{48} * 1024;
  if (variable.linkage == ptx::Linkage::external) {
    kernel_.dynamic_alignment = std::max(kernel_.dynamic_alignment, variable.effective_alignment());
    return {.window = Window::shared, .is_dynamic_shared = true};
  }
  const auto [entry, is_new] = kernel_.shared_offsets.try_emplace(&variable);
  if (is_new)
    entry->second =
        kernel_.set_apart(variable, Window::shared, place_after(kernel_.shared_bytes, variable));
  if (kernel_.shared_bytes > most_static_bytes) {
    out_.refuse(ErrorCode::limit_exceeded,
                fmt::format("has {} bytes of static shared memory with '{}', over the limit of {}",
                            kernel_.shared_bytes, variable.name, most_static_bytes));
  }
  return {Window::shared, entry->second};
}

Placement FunctionLowering::placement_of(const std::string& name) {
  if (const auto known = placements_.find(name); known != placements_.end()) return known->second;
  const LinkedModule& module = kernel_.module;
  const ptx::Variable* variable = module.variable(name, &function_);
  if (variable == nullptr)
    return {.offset = module.layout().function_offsets.at(module.function(name)->name)};
  if (variable->space == ptx::Space::shared)
    return placements_[variable->name] = place_shared(*variable);
  const auto offset = module.layout().offsets.find(variable);
  if (offset == module.layout().offsets.end()) {
    out_.refuse(ErrorCode::unsupported,
                fmt::format("uses '{}', which is not defined in this module", name));
  }
  const bool constant = variable->space == ptx::Space::constant;
  return placements_[variable->name] = {constant ? std::optional(Window::constant) : std::nullopt,
                                        offset->second};
}

void FunctionLowering::lower_indexed_branch(const ptx::Instruction& instruction) {
  const std::string& name = std::get<ptx::Symbol>(instruction.operands[1]).name;
  const std::vector<ptx::Label>& labels =
      std::ranges::find(function_.branch_targets, name, &ptx::BranchTargets::name)->labels;
  const Source index = Operands(instruction, *this, out_).inputs()[0];
  out_.trap_if(out_.compute("setp.ge.u32", {index, Source::constant(labels.size())}),
               Trap::unknown_branch);
  const std::vector<std::uint32_t> steps = out_.branch_by_index(index, labels.size());
  for (std::size_t i = 0; i < steps.size(); ++i) branches_.emplace_back(steps[i], labels[i].index);
}

void FunctionLowering::lower_stack_instruction(const ptx::Instruction& instruction) {
  Operands operands(instruction, *this, out_);
  const std::vector<Source> in = operands.inputs();
  const Opcode opcode = instruction.form.opcode();
  const int bits = bits_of(instruction.form.type());
  Stack& stack = kernel_.stack;
  if (opcode == Opcode::stackrestore) return out_.move(stack.top(), out_.resize(in[0], bits, 32));
  Source address = Source::of(stack.top());
  if (opcode == Opcode::alloca) {
    const auto alignment = static_cast<std::uint32_t>(in.size() > 1 ? in[1].value : 8);
    if (!std::has_single_bit(alignment) || alignment > window_start) {
      out_.refuse(ErrorCode::unsupported,
                  fmt::format("asks 'alloca' for an alignment of {}; give a power of two up to {}",
                              alignment, window_start));
    }
    const Source bytes =
        out_.compute(fmt::format("min.u{}", bits), {in[0], Source::constant(stack_bytes + 1)});
    address = stack.take(out_.resize(bytes, bits, 32), Source::constant(alignment));
  }
  operands.write_results({out_.resize(address, 32, bits)});
}

void FunctionLowering::lower(const ptx::Instruction& instruction) {
  out_.set_place(instruction, caller_);
  out_.begin_instruction();
  const std::optional<ptx::Guard>& guard = instruction.guard;
  const Source condition =
      guard ? Source::of(register_for(guard->predicate, 0)) : Source::constant(1);
  const bool runs_on = !guard || !guard->negated;
  const Opcode opcode = instruction.form.opcode();
  if (opcode == Opcode::bra || opcode == Opcode::ret) {
    const std::size_t label = opcode == Opcode::ret
                                  ? function_.labels.size()
                                  : std::get<ptx::Label>(instruction.operands[0]).index;
    branches_.emplace_back(out_.branch(condition, runs_on), label);
    out_.at(branches_.back().first).is_own_branch = true;
    return;
  }
  const std::optional<std::uint32_t> skip =
      guard ? std::optional(out_.branch(condition, !runs_on)) : std::nullopt;
  switch (opcode) {
    case Opcode::call: lower_call(instruction); break;
    case Opcode::brx: lower_indexed_branch(instruction); break;
    case Opcode::alloca:
    case Opcode::stacksave:
    case Opcode::stackrestore: lower_stack_instruction(instruction); break;
    default: lower_instruction(instruction, *this, out_);
  }
  if (skip) out_.land(*skip);
}

}  // namespace heddle::host
