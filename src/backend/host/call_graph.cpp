#include "backend/host/call_graph.hpp"

#include <algorithm>

namespace heddle::host {

bool moves_the_stack(const ptx::Function& function) {
  return std::ranges::any_of(function.body, [](const ptx::Statement& statement) {
    using enum ptx::Opcode;
    const auto* instruction = std::get_if<ptx::Instruction>(&statement);
    return instruction != nullptr && instruction->form.opcode() >= alloca &&
           instruction->form.opcode() <= stackrestore;
  });
}

CallGraph::CallGraph(const LinkedModule& module, const ptx::Function& kernel) {
  index_of(kernel);
  for (std::size_t caller = 0; caller < nodes_.size(); ++caller) {
    const ptx::Function& function = *nodes_[caller].function;
    needs_stack_ = needs_stack_ || moves_the_stack(function);
    for (const ptx::Statement& statement : function.body) {
      const auto* call = std::get_if<ptx::Instruction>(&statement);
      if (call == nullptr || call->form.opcode() != ptx::Opcode::call) continue;
      for (const ptx::Function* target : module.targets_of(*ptx::parts_of_call(*call), function)) {
        const std::size_t callee = index_of(*target);
        nodes_[caller].callees.push_back(callee);
        nodes_[callee].callers.push_back(caller);
      }
    }
  }
  const std::vector<std::size_t> order = callees_first();
  find_cycles(order);
  choose_routines(order);
}

bool CallGraph::is_routine(const ptx::Function& function) const {
  return nodes_[indices_.at(&function)].is_routine;
}

bool CallGraph::may_come_back(const ptx::Function& caller, const ptx::Function& callee) const {
  return nodes_[indices_.at(&caller)].cycle == nodes_[indices_.at(&callee)].cycle;
}

std::size_t CallGraph::index_of(const ptx::Function& function) {
  const auto [entry, is_new] = indices_.try_emplace(&function, nodes_.size());
  if (is_new) nodes_.push_back({.function = &function});
  return entry->second;
}

std::vector<std::size_t> CallGraph::callees_first() const {
  std::vector<std::size_t> order;
  std::vector<std::size_t> next_call(nodes_.size());
  std::vector<bool> is_seen(nodes_.size());
  std::vector<std::size_t> path = {0};
  while (!path.empty()) {
    const std::size_t id = path.back();
    is_seen[id] = true;
    if (next_call[id] == nodes_[id].callees.size()) {
      order.push_back(id);
      path.pop_back();
      continue;
    }
    const std::size_t callee = nodes_[id].callees[next_call[id]++];
    if (!is_seen[callee]) path.push_back(callee);
  }
  return order;
}

/// Kosaraju's algorithm.
void CallGraph::find_cycles(const std::vector<std::size_t>& order) {
  for (std::size_t place = order.size(); place > 0; --place) {
    std::vector<std::size_t> work = {order[place - 1]};
    while (!work.empty()) {
      Node& node = nodes_[work.back()];
      work.pop_back();
      if (node.cycle != 0) continue;
      node.cycle = place;
      work.insert(work.end(), node.callers.begin(), node.callers.end());
    }
  }
}

void CallGraph::choose_routines(const std::vector<std::size_t>& order) {
  constexpr std::size_t most_copied_statements = 8000;
  constexpr std::size_t deepest = 64;
  // What inlining each function adds to its caller.
  std::vector<std::size_t> sizes(nodes_.size());
  std::vector<std::size_t> depths(nodes_.size());
  for (const std::size_t id : order) {
    Node& node = nodes_[id];
    std::size_t size = node.function->body.size();
    std::size_t depth = 1;
    for (const std::size_t callee : node.callees) {
      node.is_routine = node.is_routine || nodes_[callee].cycle == node.cycle;
      size += sizes[callee];
      depth = std::max(depth, depths[callee] + 1);
    }
    if (node.callers.empty()) continue;
    node.is_routine = node.is_routine || depth > deepest ||
                      size * (node.callers.size() - 1) > most_copied_statements;
    needs_stack_ = needs_stack_ || node.is_routine;
    if (node.is_routine) continue;
    sizes[id] = size;
    depths[id] = depth;
  }
}

}  // namespace heddle::host
