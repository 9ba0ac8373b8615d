#include <fmt/format.h>

#include <algorithm>

#include "backend/opencl/emit.hpp"
#include "backend/opencl/exchange.hpp"
#include "backend/opencl/strides.hpp"

namespace heddle::opencl {
namespace {

using host::Action;
using host::Source;
using host::Step;
using ptx::Opcode;

/// The sources that a step passes on unscaled, so that it does to an offset what it does to an
/// address. It may be any one of them, or for a selection, both.
std::vector<std::size_t> linear_sources(const Step& step) {
  switch (step.form.opcode()) {
    case Opcode::mov:
    case Opcode::sub: return {0};
    case Opcode::add:
    case Opcode::selp: return {0, 1};
    case Opcode::mad: return {2};
    default: return {};
  }
}

/// The same step, on the bases of its sources.
void emit_base(const Step& step, KernelWriter& out) {
  std::vector<Operand> operands = out.operands(step.sources);
  const std::vector<std::uint32_t> factors = linear_factors(step);
  for (std::size_t i = 0; i < factors.size(); ++i) {
    if (factors[i] == 0 || out.stride(step.sources[i]) == 0) continue;
    const host::Register reg = step.sources[i].reg();
    operands[i] = {
        fmt::format("(({}){})", type_of_width(out.code().register_bits[reg]), out.base(reg))};
  }
  out.line(fmt::format("{} = {};", out.base(step.results[0]),
                       compute_expression(step, operands, out.prelude())));
}

void emit_query(const Step& step, KernelWriter& out) {
  const host::Register result = step.results[0];
  if (out.stride(Source::of(result)) != 0) out.line(out.base(result) + " = 0;");
  out.assign(result, query_expression(step, out));
}

void emit_compute(const Step& step, KernelWriter& out) {
  const host::Register result = step.results[0];
  if (out.stride(Source::of(result)) != 0) emit_base(step, out);
  const std::optional<std::uint32_t> root = out.offset_root(Source::of(result));
  std::vector<std::size_t> offsets = root ? linear_sources(step) : std::vector<std::size_t>();
  std::erase_if(offsets, [&](std::size_t i) { return out.offset_root(step.sources[i]) != root; });
  std::vector<Operand> operands = out.operands(step.sources);
  if (offsets.size() != (step.form.opcode() == Opcode::selp ? 2 : 1))
    return out.assign(result, compute_expression(step, operands, out.prelude()));
  for (const std::size_t i : offsets) operands[i] = {out.variable(step.sources[i].reg())};
  out.line(fmt::format("{} = {};", out.variable(result),
                       compute_expression(step, operands, out.prelude())));
}

void emit_library_call(const Step& step, KernelWriter& out) {
  std::string operands;
  for (std::size_t i = 0; i < 4; ++i)
    operands += (i < step.sources.size() ? out.operand(step.sources[i]).text : "0") + ", ";
  const bool has_arguments = step.callee == host::LibraryCall::print;
  out.line(fmt::format("report_call({}, {}, {}{}, {});", out.reporter(step), out.thread(), operands,
                       out.private_frame(), has_arguments ? out.frame().bytes : 0));
}

void emit_step(const Step& step, KernelWriter& out) {
  switch (step.action) {
    case Action::compute: return emit_compute(step, out);
    case Action::query: return emit_query(step, out);
    case Action::load:
    case Action::store:
    case Action::atomic:
    case Action::async: return emit_access(step, out);
    case Action::fence: return out.line(fmt::format("mem_fence({});", all_memory));
    case Action::call: return emit_library_call(step, out);
    case Action::trap: return out.report(step, Fault::trap);
    default: return;
  }
}

/// `next` is 0 for none.
std::string is_next(NodeId first, NodeId last, KernelWriter& out) {
  out.declare("next", "uint next = 0;");
  return first == last ? fmt::format("next == {}", first)
                       : fmt::format("next >= {} && next <= {}", first, last);
}

std::string goes_round(const Flow& flow, NodeId latch, KernelWriter& out) {
  std::string own = is_next(latch, latch, out);
  const Node& node = flow.nodes[latch];
  if (!node.is_divergent) return own;
  const bool is_by_warp = out.is_flat() && !flow.loops[node.loop.value()].meetings.block;
  return is_by_warp ? any_in_sub_group(own, out) : any_in_block(own, local_memory, out);
}

Parting parting_at(const Flow& flow, const Statement& statement) {
  const Node& node = flow.nodes[statement.node];
  if (!node.is_divergent) return {};
  const Meetings later = statement.later_meetings;
  return {.meets = node.meetings.block ? later.block : later.warp,
          .accesses = node.meetings.order && later.access};
}

void emit(const Flow& flow, const Statement& statement, KernelWriter& out) {
  using enum Statement::Kind;
  const Node& node = flow.nodes[statement.node];
  const std::vector<Step>& all = out.code().steps;
  switch (statement.kind) {
    case steps:
      if (node.meetings.access) note_access(out);
      for (std::uint32_t i = node.first_step; i < node.end_step; ++i) emit_step(all[i], out);
      return;
    case meet: return emit_meeting(all[node.first_step], {}, {}, out);
    case meet_if_next:
      return emit_meeting(all[node.first_step], is_next(statement.node, statement.node, out),
                          parting_at(flow, statement), out);
    case if_true:
    case if_false:
      return out.open(fmt::format("if ({}{})", statement.kind == if_true ? "" : "!",
                                  out.operand(all[node.end_step - 1].sources[0]).text));
    case if_next:
      return out.open(fmt::format("if ({})", is_next(statement.node, statement.last, out)));
    case otherwise: return out.otherwise();
    case loop: return out.open("for (;;)");
    case close: return out.close();
    case set_next: return out.line(fmt::format("next = {};", statement.node));
    case clear_next: return out.line("next = 0;");
    case leave_loop: return out.line("break;");
    case leave_kernel: return out.line("return;");
    case leave_unless_next:
      return out.line(fmt::format("if (!({})) break;", goes_round(flow, statement.node, out)));
  }
}

}  // namespace

void emit_statements(const Flow& flow, std::span<const Statement> statements, KernelWriter& out) {
  for (const Statement& statement : statements) {
    if (const Parting parting = parting_at(flow, statement); parting.any())
      expect_parting(out.code().steps[flow.nodes[statement.node].first_step], parting, out);
  }
  for (const Statement& statement : statements) emit(flow, statement, out);
  report_late_accesses(out);
}

}  // namespace heddle::opencl
