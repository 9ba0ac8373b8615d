#include "backend/cpu/compile.hpp"

#include <fmt/format.h>

#include <cstdio>
#include <cstdlib>
#include <fstream>

#include "backend/cpu/choose_gang.hpp"
#include "backend/cpu/emit_llvm.hpp"
#include "backend/cpu/gang_block.hpp"
#include "backend/cpu/llvm.hpp"
#include "backend/host/interpreter.hpp"
#include "backend/host/processor.hpp"
#include "base/rounding.hpp"
#include "heddle/error.hpp"

namespace heddle::cpu {
namespace {

/// Warns the first time that it finds none.
bool has_llvm() {
  static const bool found = [] {
    try {
      require_llvm();
      return true;
    } catch (const UnavailableError& error) {
      fmt::print(stderr,
                 "heddle: warning: the cpu device will interpret kernels, which is slow: {}\n",
                 error.what());
      return false;
    }
  }();
  return found;
}

const host::Step* find_partial_barrier(const host::Code& code, Dim3 block) {
  for (const host::Step& step : code.steps) {
    if (step.action != host::Action::barrier) continue;
    const host::Source threads = step.sources[1];
    const bool is_for_all =
        threads.value == 0 || threads.value == round_up(block.count(), host::warp_size);
    if (threads.is_register || !is_for_all || step.form.has(ptx::Modifier::arrive)) return &step;
  }
  return nullptr;
}

/// For those who work on the compiler.
void dump(const std::string& file, std::string_view contents) {
  if (const char* folder = std::getenv("HEDDLE_DUMP_DIR")) {
    std::ofstream(fmt::format("{}/{}", folder, file), std::ios::binary) << contents;
  }
}

CompiledKernel compile(const Plan& plan) {
  const Graph& graph = plan.graph;
  const std::string ir = emit_llvm(plan);
  dump(graph.code->name + ".ll", ir);
  const std::string object = assemble(ir, host_processor());
  dump(graph.code->name + ".o", object);
  const auto machine_code = std::make_shared<MachineCode>(object);

  CompiledKernel kernel{.gang = plan.gang, .frame = plan.frame, .machine_code = machine_code};
  for (PointId id = 0; id < graph.points.size(); ++id) {
    const Point& point = graph.points[id];
    void* segment =
        point.kind == Point::Kind::hand_over ? nullptr : machine_code->function(segment_name(id));
    kernel.points.push_back({point.kind, graph.blocks[point.block].first_step,
                             reinterpret_cast<SegmentFunction>(segment)});
  }
  for (const NodeLanes& node : plan.facts.nodes) {
    kernel.may_fork = kernel.may_fork || (node.may_stop && any_will_run(graph, node.waiting));
  }
  return kernel;
}

}  // namespace

std::variant<Plan, Obstacle> make_plan(const host::Code& code, Dim3 block, int width_hint) {
  if (const host::Step* barrier = find_partial_barrier(code, block)) {
    return Obstacle{code.location_of(*barrier).to_string() +
                    ": this barrier is for a part of the block"};
  }
  std::optional<Graph> graph = split_at_barriers(code);
  if (!graph)
    return Obstacle{"it has too many conditional barriers, or loops that are nested too deep"};
  name_values(*graph);
  const Gang gang = choose_gang(*graph, block, width_hint);
  LaneFacts facts = classify_lanes(*graph, gang);
  FrameLayout frame = lay_out_frames(*graph, facts, gang);
  const int unrolling_depth = choose_unrolling_depth(*graph, facts, gang);
  return Plan{std::move(*graph), gang, std::move(facts), std::move(frame), unrolling_depth};
}

std::shared_ptr<host::Executable> prepare_kernel(
    const std::shared_ptr<const host::Code>& code,
    const std::shared_ptr<const host::ModuleMemory>& module, Dim3 block,
    const LoadOptions& options) {
  const auto interpreted = [&](std::string reason) {
    return host::make_interpreted(code, module, block, std::move(reason));
  };
  if (options.interpret) return interpreted("the load options ask for it");
  if (!has_llvm()) return interpreted("LLVM was not found");
  const host::StandardFloatingPoint modes;  // constants are folded here
  const std::variant<Plan, Obstacle> outcome = make_plan(*code, block, options.gang_width);
  if (const auto* obstacle = std::get_if<Obstacle>(&outcome)) return interpreted(obstacle->reason);
  return make_compiled(code, module, compile(std::get<Plan>(outcome)));
}

}  // namespace heddle::cpu
