#include "backend/opencl/refusals.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "backend/host/call_graph.hpp"
#include "backend/opencl/report.hpp"

namespace heddle::opencl {
namespace {

using host::Action;
using host::Step;
using ptx::Modifier;
using ptx::Opcode;

[[noreturn]] void refuse(const ptx::Instruction& instruction, std::string_view reason,
                         const Prelude& prelude) {
  prelude.refuse({.action = Action::trap,
                  .form = instruction.form,
                  .text_line = instruction.position.line,
                  .source = instruction.source},
                 reason);
}

void refuse_instruction(const ptx::Instruction& instruction, const Prelude& prelude) {
  const Opcode opcode = instruction.form.opcode();
  if (opcode >= Opcode::alloca && opcode <= Opcode::stackrestore)
    refuse(instruction, "needs a stack", prelude);
  if (opcode == Opcode::mapa || opcode == Opcode::barrier_cluster)
    refuse(instruction, "needs clusters", prelude);
  if (instruction.form.shape() != ptx::MatrixShape{} || opcode == Opcode::wgmma)
    refuse(instruction, "needs tensor cores", prelude);
  if (opcode == Opcode::mbarrier || opcode == Opcode::cp_async_arrive ||
      opcode == Opcode::st_async || opcode == Opcode::red_async)
    refuse(instruction, "needs barriers in memory", prelude);
}

bool is_reserved_offset(const ptx::Operand& operand) {
  const auto* special = std::get_if<ptx::Special>(&operand);
  return special != nullptr && *special >= ptx::Special::reserved_smem_offset_begin &&
         *special <= ptx::Special::reserved_smem_offset_1;
}

bool orders_other_blocks(const Step& step) {
  using enum Modifier;
  const ptx::Form& form = step.form;
  const bool orders = step.action == Action::fence
                          ? !form.has(proxy)
                          : form.has(acquire) || form.has(release) || form.has(acq_rel);
  return orders && !form.has(cta) && !form.has(cluster) && step.window != host::Window::shared;
}

void refuse_call(const Step& step, const Prelude& prelude, Frame frame) {
  using enum host::LibraryCall;
  if (step.callee == allocate || step.callee == release)
    prelude.refuse(step, "is of 'malloc' or 'free', and it has no heap");
  if (step.callee != print) return;
  if (frame.start != host::window_start || frame.bytes > most_frame_bytes) {
    prelude.refuse(step, fmt::format("is of 'printf', in a kernel with calls that are not inlined "
                                     "or over {} bytes of local memory",
                                     most_frame_bytes));
  }
  const auto reads_result = [&](const Step& other) {
    return std::ranges::any_of(other.sources, [&](host::Source source) {
      return source.is_register && source.reg() == step.results[0];
    });
  };
  if (std::ranges::any_of(prelude.code().steps, reads_result))
    prelude.refuse(step, "is of 'printf', whose result it cannot give");
}

/// Of an atomic, such as `atomicAdd(p, 0)`.
bool only_reads(const Step& step) {
  using enum Modifier;
  const host::Source operand = step.sources[1];
  if (operand.is_register) return false;
  if (step.form.has(and_)) return operand.value == host::low_bits(bits_of(step.form.type()));
  return operand.value == 0 && (step.form.has(add) || step.form.has(or_) || step.form.has(xor_));
}

/// The poll of a loop in which nothing changes from one turn to the next but what it polls.
const Step* find_wait(const Flow& flow, const Loop& loop, const host::Code& code) {
  const Step* poll = nullptr;
  std::set<host::Register> written;
  for (NodeId id = loop.header; id <= loop.latch; ++id) {
    for (std::uint32_t i = flow.nodes[id].first_step; i < flow.nodes[id].end_step; ++i) {
      const Step& step = code.steps[i];
      const auto is_fresh = [&](host::Source source) {
        return source.is_register && written.contains(source.reg());
      };
      const bool is_lock =
          step.action == Action::atomic &&
          std::ranges::none_of(std::span(step.sources).subspan(1), is_fresh) &&
          (step.form.has(Modifier::cas) || step.form.has(Modifier::exch) || only_reads(step));
      if (step.action == Action::store || step.action == Action::barrier ||
          (step.action == Action::atomic && !is_lock))
        return nullptr;
      if (is_lock || (step.action == Action::load && step.is_ordered())) poll = &step;
      written.insert(step.results.begin(), step.results.end());
    }
  }
  const auto is_written = [&](host::Register reg) { return written.contains(reg); };
  return std::ranges::any_of(flow.nodes[loop.header].live_in, is_written) ? nullptr : poll;
}

}  // namespace

Survey survey_functions(const host::LinkedModule& module, const Prelude& prelude) {
  const ptx::Function& kernel = *module.function(prelude.code().name);
  const host::CallGraph calls(module, kernel);
  Survey survey;
  std::set<const ptx::Function*> seen = {&kernel};
  for (std::vector<const ptx::Function*> work = {&kernel}; !work.empty();) {
    const ptx::Function& function = *work.back();
    work.pop_back();
    for (const auto* list : {&function.results, &function.parameters, &function.variables}) {
      for (const ptx::Variable& variable : *list) {
        const bool is_own =
            variable.space == ptx::Space::local || variable.space == ptx::Space::param;
        if (is_own && &function != &kernel)
          survey.stack_bytes +=
              variable.size() + std::uint64_t{2} * variable.effective_alignment() + 16;
      }
    }
    for (const ptx::Statement& statement : function.body) {
      const auto* instruction = std::get_if<ptx::Instruction>(&statement);
      if (instruction == nullptr) continue;
      refuse_instruction(*instruction, prelude);
      if (std::ranges::any_of(instruction->operands, is_reserved_offset))
        survey.reserved_lines.insert(instruction->position.line);
      if (instruction->form.opcode() != Opcode::call) continue;
      for (const ptx::Function* callee :
           module.targets_of(ptx::parts_of_call(*instruction).value(), function)) {
        if (calls.may_come_back(function, *callee)) refuse(*instruction, "is recursive", prelude);
        if (seen.insert(callee).second) work.push_back(callee);
      }
    }
  }
  return survey;
}

void refuse_reserved_memory(const Survey& survey, const Prelude& prelude) {
  for (const Step& step : prelude.code().steps) {
    if (survey.reserved_lines.contains(step.text_line))
      prelude.refuse(step, "is for reserved shared memory, as tiles of several warps use it");
  }
}

void refuse_steps(const Prelude& prelude, Frame frame) {
  for (const Step& step : prelude.code().steps) {
    if (step.action == Action::async && step.form.opcode() != Opcode::cp_async)
      prelude.refuse(step, "needs bulk copies");
    if (step.action == Action::barrier &&
        (step.form.has(Modifier::arrive) || step.sources[1].is_register ||
         step.sources[1].value != 0))
      prelude.refuse(step, "is a barrier for part of a block");
    if (orders_other_blocks(step))
      prelude.refuse(step, "orders memory between blocks, which OpenCL 1.2 does not");
    if (step.action == Action::call) refuse_call(step, prelude, frame);
  }
}

void refuse_waiting_loops(const Flow& flow, const Prelude& prelude) {
  for (const Loop& loop : flow.loops) {
    if (const Step* poll = find_wait(flow, loop, prelude.code()))
      prelude.refuse(*poll, "waits in a loop for another thread, which might never run");
  }
}

}  // namespace heddle::opencl
