#include "backend/opencl/translate.hpp"

#include <algorithm>

#include "backend/host/lower.hpp"
#include "backend/opencl/emit.hpp"
#include "backend/opencl/exchange.hpp"
#include "backend/opencl/refusals.hpp"
#include "base/rounding.hpp"

namespace heddle::opencl {
namespace {

/// A register is traced as a whole, so one that also holds data can look like a stored pointer.
Origins trace_addresses(host::Code& code, const ptx::Signature& signature) {
  Origins origins = find_origins(code, signature);
  const auto seems_stored = [&](const host::Step& step) {
    const std::optional<host::Source> address = generic_address(step);
    return address && origins.of(*address).is_foreign;
  };
  if (std::ranges::none_of(code.steps, seems_stored)) return origins;
  split_reused_registers(code);
  return find_origins(code, signature);
}

}  // namespace

std::size_t Translation::local_bytes(std::size_t threads, std::size_t dynamic_bytes) const {
  const std::size_t bytes =
      fixed_local_bytes + dynamic_bytes + local_bytes_per_thread * round_up(threads, 32);
  return round_up(std::max<std::size_t>(bytes, 1), 4);  // a narrow atomic works on its whole word
}

Translation translate(const host::LinkedModule& module, std::string_view kernel,
                      const Abilities& abilities) {
  const auto code = std::make_shared<host::Code>(host::lower(module, kernel));
  const Prelude judge(*code, abilities);
  const Survey survey = survey_functions(module, judge);
  const Frame frame = shorten_stack(*code, survey.stack_bytes);
  remove_dead_steps(*code);
  refuse_reserved_memory(survey, judge);
  fold_constants(*code, module.layout().constant_bytes);
  remove_dead_steps(*code);
  refuse_steps(judge, frame);

  Flow flow = find_flow(*code);
  refuse_waiting_loops(flow, judge);
  find_divergence(*code, flow);
  const Tails tails = cut_tails(flow);
  const bool is_flat = abilities.sub_groups && flow.nodes[0].later_meetings.warp;
  KernelWriter out(*code, abilities, trace_addresses(*code, signature_of(*module.function(kernel))),
                   frame, is_flat);
  emit_statements(flow, find_structure(flow, tails), out);

  const ExchangeRoom room = exchange_room(out);
  std::string source = out.finish(flow.nodes[0].live_in);
  return {.code = code,
          .source = std::move(source),
          .arguments = out.arguments(),
          .is_flat = is_flat,
          .frame_bytes = frame.bytes,
          .fixed_local_bytes = code->static_shared_bytes + room.fixed_bytes,
          .local_bytes_per_thread = room.bytes_per_thread};
}

}  // namespace heddle::opencl
