// Where the threads of a block may part. To say "may" without need only costs time.

#include <algorithm>
#include <set>
#include <utility>

#include "backend/opencl/flow.hpp"

namespace heddle::opencl {
namespace {

using host::Action;
using host::Step;

/// Whether its results can differ between threads that give it the same sources.
bool differs(const Step& step) {
  using enum ptx::Special;
  switch (step.action) {
    case Action::compute:
    case Action::barrier: return false;
    case Action::query: {
      const ptx::Special special = step.query.special;
      return step.query.kind == host::Query::Kind::special &&
             (special <= tid_z || (special >= laneid && special <= lanemask_gt));
    }
    // Warps need not agree on memory that another block is writing.
    case Action::load:
      return step.window != host::Window::param && step.window != host::Window::constant &&
             !step.form.has(ptx::Modifier::nc);
    default: return true;
  }
}

/// Marks what lies between a branch and the place where all its threads have come together again.
void mark_after(NodeId branch, Flow& flow) {
  const std::vector<NodeId>& sides = flow.nodes[branch].successors;
  std::set<NodeId> waiting(sides.begin(), sides.end());
  while (waiting.size() > 1) {
    NodeId first = *waiting.begin();
    NodeId last = first;
    // A loop is taken whole if only some threads enter it, or only some go round again.
    for (auto index = flow.nodes[first].loop; index; index = flow.loops[*index].outer) {
      const Loop& loop = flow.loops[*index];
      if (loop.contains(branch) && *waiting.begin() != loop.latch) break;
      first = loop.header;
      last = loop.latch;
    }
    for (NodeId id = first; id <= last; ++id) {
      flow.nodes[id].is_divergent = true;
      waiting.insert(flow.nodes[id].successors.begin(), flow.nodes[id].successors.end());
    }
    waiting.erase(waiting.begin(), waiting.upper_bound(last));
  }
}

}  // namespace

void find_divergence(const host::Code& code, Flow& flow) {
  std::vector<bool> varies(code.register_bits.size());
  const auto is_varying = [&](host::Source source) {
    return source.is_register && varies[source.reg()];
  };
  std::vector<bool> has_parted(flow.nodes.size());
  for (bool has_changed = true; std::exchange(has_changed, false);) {
    for (NodeId id = 0; id < flow.nodes.size(); ++id) {
      const Node& node = flow.nodes[id];
      for (std::uint32_t i = node.first_step; i < node.end_step; ++i) {
        const Step& step = code.steps[i];
        const bool passes_on =
            step.action != Action::barrier && std::ranges::any_of(step.sources, is_varying);
        if (!node.is_divergent && !differs(step) && !passes_on) continue;
        for (const host::Register reg : step.results) {
          has_changed = has_changed || !varies[reg];
          varies[reg] = true;
        }
      }
      if (node.successors.size() < 2 || node.is_divergent || has_parted[id] ||
          !is_varying(code.steps[node.end_step - 1].sources[0]))
        continue;
      mark_after(id, flow);
      has_parted[id] = true;
      has_changed = true;
    }
  }
}

}  // namespace heddle::opencl
