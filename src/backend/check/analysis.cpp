#include "backend/check/analysis.hpp"

#include <algorithm>
#include <unordered_map>

#include "backend/check/parameter_names.hpp"
#include "backend/host/basic_blocks.hpp"
#include "backend/host/order_nodes.hpp"
#include "base/fail.hpp"

namespace heddle::check {
namespace {

using host::Action;
using host::Code;
using host::Source;
using host::Step;
using ptx::Modifier;

/// The basic blocks, with each warp step that may have to wait as a node of its own.
std::vector<Node> cut_into_nodes(const Code& code) {
  const std::vector<host::BasicBlock> blocks = host::find_basic_blocks(code);
  std::vector<Node> nodes(blocks.size());
  for (std::size_t id = 0; id < blocks.size(); ++id) {
    const host::BasicBlock& block = blocks[id];
    const Step& first = code.steps[block.first_step];
    nodes[id] = {first.action == Action::barrier ? Node::Kind::barrier : Node::Kind::plain,
                 block.first_step, block.end_step, block.successors};
    if (first.action != Action::warp || first.form.opcode() == ptx::Opcode::activemask) continue;
    nodes[id] = {Node::Kind::warp_step,
                 block.first_step,
                 block.first_step + 1,
                 {static_cast<std::uint32_t>(nodes.size())}};
    nodes.push_back({Node::Kind::plain, block.first_step + 1, block.end_step, block.successors});
  }
  return nodes;
}

std::vector<Node> find_nodes(const Code& code) {
  const std::vector<Node> cut = cut_into_nodes(code);
  // Only what can be reached, behind an entry of its own, since the first step may be in a loop.
  std::vector<Node> nodes(1);
  std::vector<host::FlowNode> flow(1);
  std::vector<std::uint32_t> ids(cut.size());
  nodes[0].successors = {0};
  for (std::size_t id = 0; id < nodes.size(); ++id) {
    for (const std::uint32_t successor : std::vector(nodes[id].successors)) {
      if (ids[successor] == 0) {
        ids[successor] = static_cast<std::uint32_t>(nodes.size());
        nodes.push_back(cut[successor]);
        flow.push_back({.rank = cut[successor].first_step + 1});
      }
      flow[id].successors.push_back(ids[successor]);
    }
  }
  const std::optional<std::vector<std::uint32_t>> order = host::order_nodes(flow);
  if (!order) {
    fail(ErrorCode::limit_exceeded,
         "kernel '" + code.name + "' has loops that are nested too deep for 'check'",
         {.location = Location(code.file)});
  }

  std::vector<std::uint32_t> places(flow.size());
  for (std::uint32_t place = 0; place < places.size(); ++place) places[(*order)[place]] = place;
  std::vector<Node> ordered(flow.size());
  std::vector<std::uint32_t> polls_before(flow.size() + 1);
  for (std::size_t place = 0; place < ordered.size(); ++place) {
    const std::uint32_t id = (*order)[place];
    Node& node = ordered[place];
    if (id < nodes.size()) node = nodes[id];
    node.successors = flow[id].successors;
    for (std::uint32_t& successor : node.successors) successor = places[successor];
    const auto steps =
        std::span(code.steps).subspan(node.first_step, node.end_step - node.first_step);
    polls_before[place + 1] =
        polls_before[place] + (std::ranges::any_of(steps, &Step::polls) ? 1 : 0);
    if (id < nodes.size()) continue;
    const std::uint32_t header = node.successors[0];
    node.kind =
        polls_before[place] > polls_before[header] ? Node::Kind::polling_latch : Node::Kind::latch;
    node.first_step = node.end_step = ordered[header].first_step;
  }
  return ordered;
}

/// Which steps write each register.
class Writers {
 public:
  explicit Writers(const Code& code) : steps_(code.register_bits.size()) {
    for (const Step& step : code.steps) {
      for (const host::Register reg : step.results) steps_[reg].push_back(&step);
    }
  }

  /// The registers whose values reach `starts` through the steps that `passes` admits.
  template <class Passes>
  [[nodiscard]] std::vector<host::Register> trace_back(std::vector<Source> starts,
                                                       Passes passes) const {
    std::vector<host::Register> found;
    std::vector<bool> is_found(steps_.size());
    while (!starts.empty()) {
      const Source source = starts.back();
      starts.pop_back();
      if (!source.is_register || is_found[source.reg()]) continue;
      is_found[source.reg()] = true;
      found.push_back(source.reg());
      for (const Step* step : steps_[source.reg()]) {
        if (passes(*step)) starts.insert(starts.end(), step->sources.begin(), step->sources.end());
      }
    }
    return found;
  }

  [[nodiscard]] const std::vector<const Step*>& of(host::Register reg) const { return steps_[reg]; }

  /// Whether the two are one register, or are computed alike.
  [[nodiscard]] bool are_alike(Source a, Source b, int depth = 32) const {
    if (a.is_register == b.is_register && a.value == b.value) return true;
    const Step* first = only_writer(a);
    const Step* second = only_writer(b);
    if (depth <= 0) return false;
    if (is_move(first)) return are_alike(first->sources[0], b, depth - 1);
    if (is_move(second)) return are_alike(a, second->sources[0], depth - 1);
    if (first == nullptr || second == nullptr || first->form != second->form) return false;
    if (first->action == Action::query)
      return first->query.kind == second->query.kind &&
             first->query.special == second->query.special;
    return first->action == Action::compute &&
           std::ranges::equal(first->sources, second->sources,
                              [&](Source x, Source y) { return are_alike(x, y, depth - 4); });
  }

  static bool is_move(const Step* step) {
    if (step == nullptr || step->action != Action::compute) return false;
    const ptx::Form& form = step->form;
    const auto is_whole = [](ptx::Type type) { return kind_of(type) != ptx::TypeKind::floating; };
    // A call's arguments are passed by conversions.
    return form.opcode() == ptx::Opcode::mov ||
           (form.opcode() == ptx::Opcode::cvt && is_whole(form.type()) &&
            is_whole(form.second_type()));
  }

 private:
  [[nodiscard]] const Step* only_writer(Source source) const {
    return source.is_register && steps_[source.reg()].size() == 1 ? steps_[source.reg()][0]
                                                                  : nullptr;
  }

  std::vector<std::vector<const Step*>> steps_;
};

AccessKind kind_of_access(const Step& step) {
  if (step.action == Action::atomic) return AccessKind::update;
  const bool reads = step.action == Action::load;
  if (step.form.has(Modifier::volatile_))
    return reads ? AccessKind::volatile_read : AccessKind::volatile_write;
  if (step.is_ordered()) return reads ? AccessKind::strong_read : AccessKind::strong_write;
  return reads ? AccessKind::read : AccessKind::write;
}

/// Whether a store between the two steps writes what the load read.
bool is_stored_before(const Writers& writers, const Step& load, const Step& swap) {
  const auto moves = [](const Step& step) { return Writers::is_move(&step); };
  for (const Step* step = &load; step < &swap; ++step) {
    if (step->action != Action::store || step->form.space() != ptx::Space::global) continue;
    const auto stored = writers.trace_back({step->sources.begin() + 1, step->sources.end()}, moves);
    if (std::ranges::count(stored, load.results[0]) > 0) return true;
  }
  return false;
}

/// A plain read that gives a compare-and-swap on its address the first guess counts as atomic.
void mark_seeds(const Code& code, const Writers& writers, std::vector<AccessKind>& kinds) {
  for (const Step& swap : code.steps) {
    if (swap.action != Action::atomic || !swap.form.has(Modifier::cas)) continue;
    const auto moves = [](const Step& step) { return Writers::is_move(&step); };
    for (const host::Register reg : writers.trace_back({swap.sources[1]}, moves)) {
      for (const Step* load : writers.of(reg)) {
        AccessKind& kind = kinds[load - code.steps.data()];
        if (load->action == Action::load && kind == AccessKind::read &&
            load->offset == swap.offset && writers.are_alike(load->sources[0], swap.sources[0]) &&
            !is_stored_before(writers, *load, swap)) {
          kind = AccessKind::strong_read;
        }
      }
    }
  }
}

std::vector<host::Register> find_steering(const Code& code, const Writers& writers) {
  std::vector<Source> starts;
  for (const Step& step : code.steps) {
    if (step.action == Action::compute || step.sources.empty()) continue;
    const auto end = step.action == Action::store ? step.sources.begin() + 1 : step.sources.end();
    starts.insert(starts.end(), step.sources.begin(), end);
  }
  return writers.trace_back(std::move(starts), [](const Step&) { return true; });
}

std::vector<bool> find_used_results(const Code& code) {
  std::vector<bool> is_read(code.register_bits.size());
  for (const Step& step : code.steps) {
    for (const Source& source : step.sources) {
      if (source.is_register) is_read[source.reg()] = true;
    }
  }
  std::vector<bool> used;
  used.reserve(code.steps.size());
  for (const Step& step : code.steps)
    used.push_back(std::ranges::any_of(step.results,
                                       [&](host::Register reg) -> bool { return is_read[reg]; }));
  return used;
}

/// Compilers give line 0 to what they have moved up. It is most likely of the next line that is
/// named.
void fill_in_lines(Code& code) {
  for (std::size_t index = code.steps.size(); index-- > 1;) {
    auto& source = code.steps[index - 1].source;
    if (source.line == 0 && code.source_files.contains(source.file) &&
        code.steps[index].source.line != 0)
      source = code.steps[index].source;
  }
}

bool gives_fine_order(const Step& step) {
  const auto is_constant = [&](std::size_t i, host::Bits value) {
    return !step.sources[i].is_register && step.sources[i].value == value;
  };
  if (step.action == Action::barrier) return !is_constant(1, 0);
  if (step.action == Action::async)
    return step.form.opcode() != ptx::Opcode::cp_async && !step.only_orders();
  if (step.form.has(Modifier::warp)) return !is_constant(host::member_mask_source, UINT32_MAX);
  return step.action == Action::fence || step.form.has(Modifier::acquire) ||
         step.form.has(Modifier::release) || step.form.has(Modifier::acq_rel) ||
         step.form.has(Modifier::volatile_);
}

std::vector<Row> pool_constants(Code& code) {
  std::vector<Row> rows(1);  // zeros, which also stand for the sources that a step lacks
  std::unordered_map<host::Bits, std::size_t> indices = {{0, 0}};
  for (Step& step : code.steps) {
    for (Source& source : step.sources) {
      if (source.is_register) continue;
      const auto [entry, is_new] = indices.try_emplace(source.value, rows.size());
      if (is_new) rows.emplace_back().fill(source.value);
      source.value = entry->second;
    }
  }
  return rows;
}

}  // namespace

AnalysedKernel analyse(Code code, ptx::Signature signature,
                       std::shared_ptr<const Sources> sources) {
  AnalysedKernel kernel{.signature = std::move(signature), .sources = std::move(sources)};
  name_parameters(kernel.signature, code, *kernel.sources);
  kernel.nodes = find_nodes(code);
  kernel.lane_functions.reserve(code.steps.size());
  kernel.access_kinds.reserve(code.steps.size());
  for (const Step& step : code.steps) {
    kernel.lane_functions.push_back(step.action == Action::compute ? lane_function_for(step.form)
                                                                   : nullptr);
    kernel.access_kinds.push_back(kind_of_access(step));
  }
  const Writers writers(code);
  mark_seeds(code, writers, kernel.access_kinds);
  fill_in_lines(code);
  kernel.has_used_result = find_used_results(code);
  kernel.steering = find_steering(code, writers);
  kernel.has_fine_order = std::ranges::any_of(code.steps, gives_fine_order);
  kernel.waits_only_in_cluster =
      !code.polls_memory() && std::ranges::any_of(code.steps, [](const Step& step) {
        return step.action == Action::async && step.polls();
      });
  kernel.constants = pool_constants(code);
  kernel.code = std::move(code);
  return kernel;
}

}  // namespace heddle::check
