#include "heddle/explain.hpp"

#include <fmt/format.h>

#include "backend/cpu/slow_lines.hpp"
#include "base/source_name.hpp"
#include "heddle/kernel.hpp"
#include "runtime/access.hpp"

namespace heddle {
namespace {

using Path = ExecutionPlan::Path;

std::string how_it_runs(const ExecutionPlan& plan) {
  if (plan.path == Path::native) return "natively, as its driver compiles it";
  if (plan.path == Path::interpreter) return "in the interpreter: " + plan.reason;
  std::string words =
      plan.gang_width == 1
          ? "as compiled code, one thread at a time, which is chosen where vectors would not pay"
          : fmt::format("as vector code, in gangs of {} threads", plan.gang_width);
  return plan.reason.empty() ? words : words + "; " + plan.reason;
}

/// A file's name may hold anything, and must not break a line or steer a terminal.
std::string as_one_line(std::string_view text) {
  std::string line;
  for (const char character : text) {
    const auto byte = static_cast<unsigned char>(character);
    line += byte < ' ' || byte == 0x7f ? fmt::format("\\x{:02x}", byte) : std::string(1, character);
  }
  return line + '\n';
}

}  // namespace

std::string_view name_of(SlowKind kind) {
  switch (kind) {
    case SlowKind::gather: return "gather";
    case SlowKind::scatter: return "scatter";
    case SlowKind::lane_by_lane: return "lane-by-lane";
    case SlowKind::call_out: break;
  }
  return "call-out";
}

std::string Explanation::to_string() const {
  std::string text = as_one_line(summary);
  for (const SlowLine& line : lines) {
    text += as_one_line(
        fmt::format("{}: {}: {} ({} instruction{}{}). {}", line.location.to_string(),
                    name_of(line.kind), fmt::join(line.instructions, ", "), line.count,
                    line.count == 1 ? "" : "s", line.is_in_loop ? ", in a loop" : "", line.remedy));
  }
  if (plan.path == Path::vector && lines.empty())
    text += "no line became a gather, a scatter, a loop over lanes or a call\n";
  return text;
}

Explanation explain(const AnyKernel& kernel, Dim3 block, CallSite site) {
  Explanation explanation;
  explanation.plan = kernel.prepare(block, site);
  const detail::LoadedKernel& loaded = detail::Access::unwrap(kernel);
  explanation.summary = fmt::format("kernel '{}' runs on {} {}", source_name(kernel.name()),
                                    loaded.device.info().id, how_it_runs(explanation.plan));
  if (explanation.plan.path == Path::vector)
    explanation.lines = cpu::slow_lines_of(*loaded.kernel, block);
  return explanation;
}

}  // namespace heddle
