#include "backend/host/order_nodes.hpp"

#include <algorithm>
#include <numeric>
#include <queue>
#include <unordered_map>

namespace heddle::host {
namespace {

using Id = std::uint32_t;
using Ids = std::vector<Id>;

class Ordering {
 public:
  explicit Ordering(std::vector<FlowNode>& nodes) : nodes_(nodes), predecessors_(nodes.size()) {
    for (Id id = 0; id < nodes.size(); ++id) {
      for (const Id successor : nodes[id].successors) predecessors_[successor].push_back(id);
    }
  }

  /// Appends `members`, which are those of `loop` with its back edges gone.
  bool place(const Ids& members, std::optional<Id> loop, int depth) {
    constexpr int deepest = 64;
    if (depth > deepest) return false;
    std::unordered_map<Id, Id> component_of;
    const std::vector<Ids> components = find_components(members, component_of);
    for (const Id component : sort_components(components, component_of)) {
      const Ids& own = components[component];
      if (own.size() == 1 && std::ranges::count(nodes_[own[0]].successors, own[0]) == 0) {
        nodes_[own[0]].loop = loop;
        order.push_back(own[0]);
        continue;
      }
      const auto is_outside = [&](Id id) {
        const auto found = component_of.find(id);
        return found == component_of.end() || found->second != component;
      };
      Ids entries;
      std::ranges::copy_if(own, std::back_inserter(entries), [&](Id id) {
        return std::ranges::any_of(predecessors_[id], is_outside);
      });
      const Id header =
          *std::ranges::min_element(entries, {}, [&](Id id) { return nodes_[id].rank; });
      const auto latch = static_cast<Id>(nodes_.size());
      nodes_.push_back({.successors = {header}, .loop = header});
      nodes_[header].latch = latch;
      nodes_[header].outer_loop = loop;
      nodes_[header].has_side_entry = entries.size() > 1;
      for (const Id id : own) std::ranges::replace(nodes_[id].successors, header, latch);
      if (!place(own, header, depth + 1)) return false;
      order.push_back(latch);
    }
    return true;
  }

  Ids order;

 private:
  /// Tarjan's algorithm, without recursion.
  std::vector<Ids> find_components(const Ids& members,
                                   std::unordered_map<Id, Id>& component_of) const {
    struct Visit {
      Id number = 0;  // from 1
      Id lowest = 0;
      std::size_t next_successor = 0;
    };
    std::unordered_map<Id, Visit> visits;
    for (const Id id : members) visits[id] = {};
    std::vector<Ids> components;
    Ids open;
    Id visited = 0;
    for (const Id root : members) {
      Ids path;
      if (visits[root].number == 0) path.push_back(root);
      while (!path.empty()) {
        const Id id = path.back();
        Visit& visit = visits[id];
        if (visit.number == 0) {
          visit.number = visit.lowest = ++visited;
          open.push_back(id);
        }
        if (visit.next_successor < nodes_[id].successors.size()) {
          const auto next = visits.find(nodes_[id].successors[visit.next_successor]);
          if (next != visits.end() && next->second.number == 0) {
            path.push_back(next->first);
            continue;
          }
          if (next != visits.end() && !component_of.contains(next->first)) {
            visit.lowest = std::min(visit.lowest, next->second.lowest);
          }
          ++visit.next_successor;
          continue;
        }
        path.pop_back();
        if (visit.lowest != visit.number) continue;
        Ids& component = components.emplace_back();
        do {
          component.push_back(open.back());
          component_of[open.back()] = static_cast<Id>(components.size() - 1);
          open.pop_back();
        } while (component.back() != id);
      }
    }
    return components;
  }

  Ids sort_components(const std::vector<Ids>& components,
                      const std::unordered_map<Id, Id>& component_of) const {
    std::vector<Ids> successors(components.size());
    Ids unplaced_predecessors(components.size());
    Ids ranks(components.size(), UINT32_MAX);
    for (Id component = 0; component < components.size(); ++component) {
      for (const Id id : components[component]) {
        ranks[component] = std::min(ranks[component], nodes_[id].rank);
        for (const Id successor : nodes_[id].successors) {
          const auto to = component_of.find(successor);
          if (to == component_of.end() || to->second == component) continue;
          successors[component].push_back(to->second);
          ++unplaced_predecessors[to->second];
        }
      }
    }
    const auto is_later = [&](Id a, Id b) { return ranks[a] > ranks[b]; };
    std::priority_queue<Id, Ids, decltype(is_later)> ready(is_later);
    for (Id component = 0; component < components.size(); ++component) {
      if (unplaced_predecessors[component] == 0) ready.push(component);
    }
    Ids sorted;
    while (!ready.empty()) {
      sorted.push_back(ready.top());
      ready.pop();
      for (const Id successor : successors[sorted.back()]) {
        if (--unplaced_predecessors[successor] == 0) ready.push(successor);
      }
    }
    return sorted;
  }

  std::vector<FlowNode>& nodes_;
  std::vector<Ids> predecessors_;
};

}  // namespace

std::optional<std::vector<std::uint32_t>> order_nodes(std::vector<FlowNode>& nodes) {
  Ids all(nodes.size());
  std::iota(all.begin(), all.end(), 0);
  Ordering ordering(nodes);
  return ordering.place(all, std::nullopt, 0) ? std::optional(ordering.order) : std::nullopt;
}

}  // namespace heddle::host
