#include <algorithm>
#include <map>
#include <unordered_set>

#include "backend/cpu/graph.hpp"

namespace heddle::cpu {
namespace {

using host::Action;
using host::Register;
using Kind = Value::Kind;

/// Walks the nodes in order, carrying along each edge the values of the registers that are live.
class Namer {
 public:
  explicit Namer(Graph& graph)
      : graph_(graph),
        code_(*graph.code),
        current_(code_.register_bits.size()),
        carried_(graph.edges.size()),
        phi_registers_(graph.nodes.size()) {}

  void run() {
    for (Point& point : graph_.points) {
      for (std::uint32_t i = 0; i < point.registers.size(); ++i) {
        point.saved.push_back(
            add({Kind::saved, code_.register_bits[point.registers[i]], point.first_node, i}));
      }
      for (NodeId id = point.first_node; id < point.end_node; ++id) {
        if (id == point.first_node) enter_segment(point);
        name_node(id);
      }
    }
  }

 private:
  ValueId add(const Value& value) {
    graph_.values.push_back(value);
    return static_cast<ValueId>(graph_.values.size() - 1);
  }

  ValueId shared_value(Kind kind, host::Bits constant) {
    const auto [known, is_new] = shared_.try_emplace({kind, constant});
    if (is_new) known->second = add({.kind = kind, .bits = 64, .constant = constant});
    return known->second;
  }

  /// Constants are 64 bits wide; their users take as many bits as they want.
  ValueId value_of(host::Source source) {
    return source.is_register ? current_[source.reg()] : shared_value(Kind::constant, source.value);
  }

  [[nodiscard]] const std::vector<Register>& live_in(NodeId id) const {
    const std::optional<std::uint32_t> block = graph_.nodes[id].block;
    return block ? graph_.blocks[*block].live_in : no_registers_;
  }

  void enter_segment(const Point& point) {
    for (const Register reg : graph_.blocks[point.block].live_in) {
      current_[reg] = shared_value(Kind::undefined, 0);
    }
    for (std::size_t i = 0; i < point.registers.size(); ++i)
      current_[point.registers[i]] = point.saved[i];
  }

  [[nodiscard]] std::unordered_set<Register> written_in_loop(NodeId header) const {
    std::unordered_set<Register> written;
    for (NodeId id = header; id < graph_.nodes[header].latch; ++id) {
      const BasicBlock& block = graph_.blocks[*graph_.nodes[id].block];
      for (std::uint32_t i = block.first_step; i < block.end_step; ++i) {
        written.insert(code_.steps[i].results.begin(), code_.steps[i].results.end());
      }
    }
    return written;
  }

  /// A value that leaves its loop gets a phi too, to keep it while other lanes go round again.
  void merge_edges(NodeId id) {
    Node& node = graph_.nodes[id];
    std::vector<EdgeId> forward;
    std::ranges::copy_if(node.in, std::back_inserter(forward),
                         [&](EdgeId e) { return graph_.edges[e].from < id; });
    const bool is_header = node.loop == id;
    const auto written = is_header ? written_in_loop(id) : std::unordered_set<Register>{};
    const std::vector<Register>& live = live_in(id);
    for (std::size_t i = 0; i < live.size(); ++i) {
      const ValueId first = carried_[forward[0]][i];
      const bool needs_phi =
          node.has_side_entry || written.contains(live[i]) || graph_.leaves_its_loop(first, id) ||
          std::ranges::any_of(forward, [&](EdgeId e) { return carried_[e][i] != first; });
      current_[live[i]] = needs_phi ? add({Kind::phi, code_.register_bits[live[i]], id}) : first;
      if (!needs_phi) continue;
      node.phis.push_back(current_[live[i]]);
      phi_registers_[id].push_back(live[i]);
      for (const EdgeId edge : forward) graph_.edges[edge].arguments.push_back(carried_[edge][i]);
    }
    for (const EdgeId edge : forward) carried_[edge] = {};
  }

  void name_step(const host::Step& step, NodeId id) {
    Node& node = graph_.nodes[id];
    if (step.action == Action::branch) node.condition = value_of(step.sources[0]);
    if (step.action == Action::branch || step.action == Action::barrier ||
        step.action == Action::trap || step.action == Action::exit) {
      return;
    }
    if (step.action == Action::compute && step.form.opcode() == ptx::Opcode::mov) {
      current_[step.results[0]] = value_of(step.sources[0]);
      return;
    }
    Operation operation{.step = &step};
    for (const host::Source source : step.sources) operation.sources.push_back(value_of(source));
    for (const Register reg : step.results) {
      const auto index = static_cast<std::uint32_t>(node.operations.size());
      operation.results.push_back(current_[reg] =
                                      add({Kind::result, code_.register_bits[reg], id, index}));
    }
    node.operations.push_back(std::move(operation));
  }

  std::vector<ValueId> values_of(const std::vector<Register>& registers) const {
    std::vector<ValueId> values(registers.size());
    std::ranges::transform(registers, values.begin(), [&](Register reg) { return current_[reg]; });
    return values;
  }

  void name_node(NodeId id) {
    merge_edges(id);
    Node& node = graph_.nodes[id];
    if (node.stop) {
      // A barrier's result is not among these: it is written when the barrier opens.
      node.stop->values = values_of(live_in(id));
    }
    if (node.ending == Node::Ending::latch) {
      graph_.edges[node.out[0]].arguments = values_of(phi_registers_[*node.loop]);
      return;
    }
    if (node.block && node.ending != Node::Ending::pause) {
      const BasicBlock& block = graph_.blocks[*node.block];
      for (std::uint32_t i = block.first_step; i < block.end_step; ++i)
        name_step(code_.steps[i], id);
    }
    for (const EdgeId edge : node.out) carried_[edge] = values_of(live_in(graph_.edges[edge].to));
  }

  Graph& graph_;
  const host::Code& code_;
  std::vector<ValueId> current_;               // by register
  std::vector<std::vector<ValueId>> carried_;  // by edge
  std::vector<std::vector<Register>> phi_registers_;
  std::vector<Register> no_registers_;
  std::map<std::pair<Kind, host::Bits>, ValueId> shared_;
};

}  // namespace

void name_values(Graph& graph) { Namer(graph).run(); }

}  // namespace heddle::cpu
