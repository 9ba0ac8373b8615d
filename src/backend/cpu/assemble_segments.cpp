#include "backend/cpu/assemble_segments.hpp"

#include <algorithm>
#include <atomic>
#include <exception>
#include <system_error>
#include <thread>

#include "backend/cpu/emit_llvm.hpp"
#include "backend/cpu/llvm.hpp"
#include "backend/host/processor.hpp"

namespace heddle::cpu {
namespace {

struct Module {
  std::vector<PointId> points;
  std::size_t weight = 0;
};

std::size_t weight_of_segment(const Graph& graph, const Point& point) {
  std::size_t weight = 0;
  for (NodeId id = point.first_node; id < point.end_node; ++id) {
    const Node& node = graph.nodes[id];
    weight += 1 + node.phis.size();
    for (const Operation& operation : node.operations) weight += weight_of(*operation.step);
  }
  return weight;
}

/// Into modules of about one weight, the heaviest first.
std::vector<Module> deal_segments(const Graph& graph, std::size_t threads) {
  // A module costs as much as a weight of about 10, and memory in proportion to its weight.
  constexpr std::size_t lightest = 24;
  constexpr std::size_t heaviest = 512;
  std::vector<std::pair<std::size_t, PointId>> segments;
  std::size_t total = 0;
  for (PointId id = 0; id < graph.points.size(); ++id) {
    if (graph.points[id].kind == Point::Kind::hand_over) continue;
    total += segments.emplace_back(weight_of_segment(graph, graph.points[id]), id).first;
  }
  std::ranges::sort(segments, std::greater());
  const std::size_t turns = 1 + total / (heaviest * threads);
  std::vector<Module> modules(
      std::clamp<std::size_t>(std::min(turns * threads, total / lightest), 1, segments.size()));
  for (const auto& [weight, point] : segments) {
    std::ranges::pop_heap(modules, std::greater(), &Module::weight);
    modules.back().points.push_back(point);
    modules.back().weight += weight;
    std::ranges::push_heap(modules, std::greater(), &Module::weight);
  }
  std::ranges::sort(modules, std::greater(), &Module::weight);
  return modules;
}

/// Calls `job` with each number below `count`. Throws what the lowest that failed has thrown.
void run_in_parallel(std::size_t count, std::size_t threads,
                     const std::function<void(std::size_t)>& job) {
  std::atomic<std::size_t> next = 0;
  std::vector<std::exception_ptr> failures(count);
  const auto work = [&] {
    const host::StandardFloatingPoint modes;  // constants are folded here
    for (std::size_t i = next++; i < count; i = next++) {
      try {
        job(i);
      } catch (...) {
        failures[i] = std::current_exception();
        next = count;
      }
    }
  };
  {
    std::vector<std::jthread> others;
    while (others.size() + 1 < std::min(threads, count)) {
      try {
        others.emplace_back(work);
      } catch (const std::system_error&) {
        break;  // the threads that there are take all the jobs
      }
    }
    work();
  }
  for (const std::exception_ptr& failure : failures) {
    if (failure) std::rethrow_exception(failure);
  }
}

}  // namespace

Assembly assemble_segments(const Plan& plan, int threads) {
  const std::vector<Module> modules = deal_segments(plan.graph, threads);
  Assembly assembly{std::vector<std::string>(modules.size())};
  std::vector<std::vector<Note>> notes(modules.size());
  run_in_parallel(modules.size(), threads, [&](std::size_t i) {
    assembly.objects[i] = assemble(emit_llvm(plan, modules[i].points, &notes[i]), host_processor());
  });
  for (const std::vector<Note>& own : notes)
    assembly.notes.insert(assembly.notes.end(), own.begin(), own.end());
  return assembly;
}

}  // namespace heddle::cpu
