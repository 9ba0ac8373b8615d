#include "backend/cpu/compile.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <fstream>

#include "backend/cpu/access.hpp"
#include "backend/cpu/assemble_segments.hpp"
#include "backend/cpu/choose_gang.hpp"
#include "backend/cpu/emit_llvm.hpp"
#include "backend/cpu/llvm.hpp"
#include "backend/cpu/object_code.hpp"
#include "backend/host/interpreter.hpp"
#include "backend/host/processor.hpp"
#include "backend/host/queue.hpp"
#include "base/disk_cache.hpp"
#include "base/environment.hpp"
#include "base/fail.hpp"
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
const char* dump_folder() { return std::getenv("HEDDLE_DUMP_DIR"); }

/// Tests set it low, to have short kernels cut as long ones are.
std::uint32_t chunk_size() {
  const std::string text = environment("HEDDLE_CHUNK_SIZE");
  if (text.empty()) return usual_chunk_size;
  std::uint32_t size = 0;
  const char* end = text.data() + text.size();
  if (std::from_chars(text.data(), end, size).ptr != end || size == 0) {
    fail(ErrorCode::invalid_argument, fmt::format("HEDDLE_CHUNK_SIZE is '{}'", text),
         {.remedy = "Give a whole number above 0, or unset it."});
  }
  return size;
}

/// As one module, however many the kernel is compiled as.
void dump(const Plan& plan, const char* folder) {
  const std::string stem = fmt::format("{}/{}", folder, plan.graph.code->name);
  const std::string ir = emit_llvm(plan);
  std::error_code ignored;
  std::filesystem::create_directories(std::filesystem::path(stem).parent_path(), ignored);
  std::ofstream(stem + ".ll", std::ios::binary) << ir;
  std::ofstream(stem + ".o", std::ios::binary) << assemble(ir, host_processor());
}

/// LLVM would take many seconds over these. Whoever asks for a debug build wants an answer soon,
/// and lanes gain little from one another in a tangle of calls.
std::optional<Obstacle> not_worth_compiling(const host::Code& code) {
  constexpr std::size_t most_steps = 30'000;
  if (code.steps.size() <= most_steps || !(code.is_debug || code.has_routines)) return std::nullopt;
  return Obstacle{code.is_debug ? "it is a large debug build"
                                : "it is large, and has calls that cannot be inlined"};
}

// A cache entry starts with one of these.
constexpr char packed_mark = 'P';
constexpr char obstacle_mark = 'O';

/// Gives a cache entry.
std::string compile(const KernelSource& source, Dim3 block, host::Reach reach) {
  if (const auto obstacle = not_worth_compiling(*source.code))
    return obstacle_mark + obstacle->reason;
  const host::StandardFloatingPoint modes;  // constants are folded here
  const auto outcome =
      make_plan(*source.code, block, source.options.gang_width, reach, chunk_size());
  if (const auto* obstacle = std::get_if<Obstacle>(&outcome))
    return obstacle_mark + obstacle->reason;
  const Plan& plan = std::get<Plan>(outcome);
  const Graph& graph = plan.graph;
  if (const char* folder = dump_folder()) dump(plan, folder);
  Assembly assembly = assemble_segments(plan, host::thread_count());

  CompiledKernel kernel{.gang = plan.gang, .frame = plan.frame, .notes = std::move(assembly.notes)};
  kernel.goes_by_rows = plan.goes_by_rows;
  kernel.points.reserve(graph.points.size());
  for (const Point& point : graph.points)
    kernel.points.push_back({point.kind, graph.blocks[point.block].first_step, point.turn});
  for (const NodeLanes& node : plan.facts.nodes) {
    kernel.may_fork = kernel.may_fork || (node.may_stop && any_will_run(graph, node.waiting));
  }
  return packed_mark + pack(kernel, assembly.objects);
}

CacheKey key_for(const KernelSource& source, Dim3 block, host::Reach reach) {
  const Processor& processor = host_processor();
  CacheKey key("cpu");
  key.add(source.text_digest)
      .add(source.code->file)
      .add(source.code->name)
      .add(block.x)
      .add(block.y)
      .add(block.z);
  key.add(source.options.gang_width).add(static_cast<std::int64_t>(reach)).add(llvm_identity());
  key.add(chunk_size());
  return key.add(processor.triple).add(processor.name).add(processor.features);
}

/// The blocks at which some lanes of a gang may yield or pause without the others, if warp steps
/// could have to wait for them.
std::vector<std::uint32_t> find_partings(const Graph& graph, const LaneFacts& facts) {
  std::vector<std::uint32_t> partings;
  if (std::ranges::none_of(graph.points, &Point::is_at_warp_step)) return partings;
  for (PointId id = 0; id < graph.points.size(); ++id) {
    const Point::Kind kind = graph.points[id].kind;
    if ((kind == Point::Kind::yield || kind == Point::Kind::pause) && !facts.points[id].is_whole)
      partings.push_back(graph.points[id].block);
  }
  return partings;
}

}  // namespace

std::variant<Plan, Obstacle> make_plan(const host::Code& code, Dim3 block, int width_hint,
                                       host::Reach reach, std::uint32_t chunk_size) {
  if (code.spans_cluster) return Obstacle{"its blocks work together in clusters"};
  if (const host::Step* barrier = find_partial_barrier(code, block)) {
    if (barrier->form.opcode() == ptx::Opcode::wgmma)
      return Obstacle{"it has 'wgmma' in a block of more than four warps"};
    return Obstacle{code.location_of(*barrier).to_string() +
                    ": this barrier is for a part of the block"};
  }
  Chunks chunks;
  std::optional<Graph> graph;
  // Segments copy what they share, but only within a chunk.
  for (std::uint32_t size = chunk_size; !graph && size > 0; size /= 4) {
    chunks = cut_into_chunks(code, size);
    if (block.count() > host::warp_size) mark_sweeps(code, chunks);
    graph = split_at_barriers(code, chunks);
  }
  if (!graph) return Obstacle{"its loops are nested too deep"};
  name_values(*graph);
  ThreadValues threads(code, block);
  const Gang gang = choose_gang(*graph, threads, block, width_hint);
  LaneFacts facts = classify_lanes(*graph, gang);
  const std::vector<std::uint32_t> partings = find_partings(*graph, facts);
  if (auto with_meetings =
          partings.empty() ? std::nullopt : split_at_barriers(code, chunks, partings)) {
    graph = std::move(with_meetings);
    name_values(*graph);
    facts = classify_lanes(*graph, gang);
  }
  merge_accesses(*graph, facts);
  FrameLayout frame = lay_out_frames(*graph, facts, gang);
  KnownLanes known = threads.in_gangs(*graph, facts, gang);
  const int unrolling_depth = choose_unrolling_depth(*graph, facts, known, gang);
  const bool by_rows = gains_by_rows(*graph, facts, block);
  return Plan{std::move(*graph), gang,  std::move(facts), std::move(frame),
              unrolling_depth,   reach, std::move(known), by_rows};
}

std::shared_ptr<host::Executable> prepare_kernel(const KernelSource& source, Dim3 block,
                                                 host::Reach reach) {
  const auto interpreted = [&](std::string reason) {
    return host::make_interpreted(source.code, source.module, block, std::move(reason));
  };
  if (source.options.interpret) return interpreted("the load options ask for it");
  if (llvm_has_shut_down()) return interpreted("the process is exiting");
  if (!has_llvm()) return interpreted("LLVM was not found");

  const DiskCache cache = DiskCache::from_environment();
  const CacheKey key = key_for(source, block, reach);
  std::optional<std::string> entry = dump_folder() == nullptr ? cache.find(key) : std::nullopt;
  if (!entry) cache.store(key, entry.emplace(compile(source, block, reach)));
  if (entry->starts_with(obstacle_mark)) return interpreted(entry->substr(1));
  return make_compiled(source.code, source.module, link(std::string_view(*entry).substr(1)));
}

}  // namespace heddle::cpu
