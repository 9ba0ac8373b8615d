#include "backend/opencl/structure.hpp"

#include <algorithm>
#include <map>
#include <utility>

namespace heddle::opencl {
namespace {

using enum Statement::Kind;

/// The nodes that threads may be bound for, each with the number of edges that have led there.
using Bound = std::map<NodeId, std::uint32_t>;

void add_to(Bound& all, const Bound& more) {
  for (const auto& [node, edges] : more) all[node] += edges;
}

/// A node, or a whole loop.
struct Item {
  NodeId first = 0;
  NodeId last = 0;
  std::optional<std::uint32_t> loop;
};

/// A block of the text that is being written. It takes each item that only it leads to.
struct Region {
  std::optional<std::uint32_t> loop;  ///< the innermost around it
  Bound* exits = nullptr;             ///< of that loop, if it is left with `break`
  bool is_whole = true;               ///< all threads of the block are in it, or none
  bool has_idlers = false;            ///< threads that are bound for none of `bound`
  Meetings later_for_idlers;
  int depth = 0;
  Bound bound;
};

/// Compilers limit the nesting of braces, and a long chain of `else if` would pass that.
constexpr int deepest = 40;

/// Of meetings in conditions.
enum class Nesting : std::uint8_t { where_uniform, nowhere };

/// PoCL copies all that follows a condition around a barrier, so its work doubles with each.
bool has_too_many_copies(const std::vector<Statement>& statements) {
  constexpr int most_copies = 24;
  struct Block {
    bool is_condition;
    bool has_meeting = false;
  };
  std::vector<Block> open;
  int copies = 0;
  int ways = 1;
  for (const Statement& statement : statements) {
    const Statement::Kind kind = statement.kind;
    if (kind == if_true || kind == if_false || kind == if_next || kind == loop) {
      open.push_back({.is_condition = kind != loop});
    } else if (kind == close) {
      if (open.back().is_condition && open.back().has_meeting)
        ways = std::min(2 * ways, 2 * most_copies);
      open.pop_back();
    } else if (kind == meet || kind == meet_if_next) {
      for (Block& block : open) block.has_meeting = true;
      copies += ways - 1;
      if (copies > most_copies) return true;
    }
  }
  return false;
}

class Structuring {
 public:
  Structuring(const Flow& flow, const Tails& tails, Nesting nesting, NodeId entry = 0)
      : flow_(flow),
        tails_(tails),
        entry_(entry),
        nesting_(nesting),
        edges_to_node_(flow.nodes.size()),
        edges_to_loop_(flow.loops.size()),
        is_tested_(flow.nodes.size()) {
    for (const NodeId id : reachable_from(entry, flow)) {
      for (const NodeId to : flow.nodes[id].successors) {
        ++edges_to_node_[to];
        for (auto loop = flow.nodes[to].loop; loop && !flow.loops[*loop].contains(id);
             loop = flow.loops[*loop].outer)
          ++edges_to_loop_[*loop];
      }
    }
  }

  std::vector<Statement> run() {
    Region kernel{.bound = {{entry_, 0}}};
    add(set_next, entry_);
    fill(kernel);
    return without_needless();
  }

 private:
  void add(Statement::Kind kind, NodeId node = 0) { statements_.push_back({kind, node}); }

  void open_if_next(NodeId first, NodeId last) { statements_.push_back({if_next, first, last}); }

  [[nodiscard]] bool is_inside(const Region& region, NodeId node) const {
    if (!region.loop) return node != flow_.exit();
    return flow_.loops[*region.loop].header <= node && node < flow_.loops[*region.loop].latch;
  }

  [[nodiscard]] Item item_of(const Region& region, NodeId node) const {
    Item item{node, node};
    for (auto loop = flow_.nodes[node].loop; loop && loop != region.loop;
         loop = flow_.loops[*loop].outer)
      item = {flow_.loops[*loop].header, flow_.loops[*loop].latch, loop};
    return item;
  }

  [[nodiscard]] bool has_meeting(const Item& item) const {
    return (item.loop ? flow_.loops[*item.loop].meetings : flow_.nodes[item.first].meetings).any();
  }

  [[nodiscard]] std::uint32_t edges_to(const Item& item) const {
    return item.loop ? edges_to_loop_[*item.loop] : edges_to_node_[item.first];
  }

  /// Whether a block that begins with the item would have all threads or none.
  [[nodiscard]] bool keeps_whole(const Region& region, const Item& item) const {
    return nesting_ == Nesting::where_uniform && region.is_whole &&
           !flow_.nodes[item.first].is_divergent;
  }

  [[nodiscard]] std::optional<Item> ready_item(const Region& region) const {
    for (auto at = region.bound.begin(); at != region.bound.end();) {
      if (!is_inside(region, at->first)) {
        ++at;
        continue;
      }
      const Item item = item_of(region, at->first);
      std::uint32_t edges = 0;
      for (; at != region.bound.end() && at->first <= item.last; ++at) edges += at->second;
      if (edges == edges_to(item) && (region.is_whole || !has_meeting(item))) return item;
    }
    return std::nullopt;
  }

  [[nodiscard]] Region inside(const Region& region, const Item& first) const {
    return {.loop = region.loop,
            .exits = region.exits,
            .is_whole = keeps_whole(region, first),
            .depth = region.depth + 1};
  }

  void fill(Region& region) {
    while (const std::optional<Item> item = ready_item(region)) take(region, *item);
  }

  /// Writes the item, and what only it leads to, as the contents of a block.
  void nest(Region& region, const Item& item, const Bound& entries) {
    Region inner = inside(region, item);
    write(inner, item, entries);
    if (inner.depth < deepest) fill(inner);
    add_to(region.bound, inner.bound);
  }

  [[nodiscard]] Meetings later_for_others(const Region& region) const {
    Meetings later = region.later_for_idlers;
    for (const auto& [node, edges] : region.bound) later.add(flow_.nodes[node].later_meetings);
    return later;
  }

  void take(Region& region, const Item& item) {
    const auto first = region.bound.lower_bound(item.first);
    const auto end = region.bound.upper_bound(item.last);
    const Bound entries(first, end);
    region.bound.erase(first, end);
    const bool is_certain = region.bound.empty() && !region.has_idlers;
    const bool is_in_step = has_meeting(item) && !keeps_whole(region, item);
    if (item.loop && is_in_step) return write_loop_in_step(region, *item.loop, entries);
    if (is_certain) return write(region, item, entries);

    for (const auto& [node, edges] : entries) is_tested_[node] = true;
    if (is_in_step) {
      statements_.push_back(
          {.kind = meet_if_next, .node = item.first, .later_meetings = later_for_others(region)});
      has_met_ = true;
    }
    open_if_next(entries.begin()->first, entries.rbegin()->first);
    nest(region, item, entries);
    add(close);
  }

  /// Every thread that comes here is bound for the item.
  void write(Region& region, const Item& item, const Bound& entries) {
    if (item.loop) return write_loop(region, *item.loop, entries);
    const NodeId id = item.first;
    const Node& node = flow_.nodes[id];
    if (node.meetings.any() && !std::exchange(has_met_, false)) add(meet, id);
    add(clear_next, id);
    add(steps, id);
    if (node.successors.size() == 1) return go(region, node.successors[0]);

    if (const auto tail = tails_.find(id); tail != tails_.end())
      return write_tail(region, id, tail->second);

    for (const bool side : {true, false}) {
      if (!is_jump(region, node.successors[side ? 0 : 1])) continue;
      add(side ? if_true : if_false, id);
      go(region, node.successors[side ? 0 : 1]);
      add(close);
      return go(region, node.successors[side ? 1 : 0]);
    }
    const bool first_side =
        may_nest(region, node.successors[0]) &&
        (node.successors[0] < node.successors[1] || !may_nest(region, node.successors[1]));
    add(first_side ? if_true : if_false, id);
    write_side(region, node.successors[first_side ? 0 : 1]);
    add(otherwise);
    write_side(region, node.successors[first_side ? 1 : 0]);
    add(close);
  }

  void write_tail(Region& region, NodeId branch, Tail tail) {
    add(tail.side ? if_true : if_false, branch);
    tails_before_[statements_.size()] = Structuring(flow_, tails_, nesting_, tail.entry).run();
    go(region, flow_.exit());
    add(otherwise);
    write_side(region, flow_.nodes[branch].successors[tail.side ? 1 : 0]);
    add(close);
  }

  [[nodiscard]] bool may_nest(const Region& region, NodeId to) const {
    if (!is_inside(region, to) || region.depth >= deepest) return false;
    const Item item = item_of(region, to);
    return edges_to(item) == 1 && (!has_meeting(item) || keeps_whole(region, item));
  }

  void write_side(Region& region, NodeId to) {
    if (!may_nest(region, to)) return go(region, to);
    nest(region, item_of(region, to), {{to, 1}});
  }

  [[nodiscard]] bool may_return(NodeId to) const {
    return to == flow_.exit() && !flow_.nodes[0].later_meetings.any();
  }

  [[nodiscard]] bool is_jump(const Region& region, NodeId to) const {
    return may_return(to) ||
           (region.exits != nullptr && region.loop && !flow_.loops[*region.loop].contains(to));
  }

  void go(Region& region, NodeId to) {
    if (may_return(to)) return add(leave_kernel);
    add(set_next, to);
    const bool jumps = is_jump(region, to);
    if (jumps) add(leave_loop);
    ++(jumps ? *region.exits : region.bound)[to];
  }

  /// After a loop, sends its threads on. Some may have to leave the next loop too.
  void go_on(Region& region, const Bound& exits) {
    for (const auto& [to, edges] : exits) {
      const bool jumps = is_jump(region, to);
      (jumps ? *region.exits : region.bound)[to] += edges;
      if (!jumps) continue;
      is_tested_[to] = true;
      open_if_next(to, to);
      add(leave_loop);
      add(close);
    }
  }

  void write_loop(Region& region, std::uint32_t index, const Bound& entries) {
    const NodeId header = flow_.loops[index].header;
    Bound exits;
    Region body{.loop = index,
                .exits = &exits,
                .is_whole = keeps_whole(region, {.first = header}),
                .depth = region.depth + 1,
                .bound = entries};
    ++body.bound[header];
    add(loop);
    fill(body);
    if (entries.size() > 1 || !entries.contains(header)) add(set_next, header);
    add(close);
    go_on(region, exits);
  }

  /// All threads go round for as long as any has work in the loop.
  void write_loop_in_step(Region& region, std::uint32_t index, const Bound& entries) {
    const Loop& own = flow_.loops[index];
    Region body{.loop = index,
                .has_idlers = flow_.nodes[own.header].is_divergent || region.has_idlers ||
                              !region.bound.empty(),
                .later_for_idlers = later_for_others(region),
                .depth = region.depth + 1,
                .bound = entries};
    ++body.bound[own.header];
    for (NodeId id = own.header; id <= own.latch; ++id) {
      for (const NodeId to : flow_.nodes[id].successors) {
        if (!own.contains(to)) body.later_for_idlers.add(flow_.nodes[to].later_meetings);
      }
    }
    add(loop);
    fill(body);
    is_tested_[own.latch] = true;
    add(leave_unless_next, own.latch);
    open_if_next(own.latch, own.latch);
    add(clear_next, own.latch);
    add(set_next, own.header);
    add(close);
    add(close);
    body.bound.erase(own.latch);
    go_on(region, body.bound);
  }

  /// `next` is 0 unless a thread is bound for a node that some condition names.
  [[nodiscard]] std::vector<Statement> without_needless() const {
    std::vector<Statement> kept;
    for (std::size_t i = 0; i < statements_.size(); ++i) {
      if (const auto tail = tails_before_.find(i); tail != tails_before_.end())
        kept.insert(kept.end(), tail->second.begin(), tail->second.end());
      const Statement& statement = statements_[i];
      const bool is_about_next = statement.kind == set_next || statement.kind == clear_next;
      if (is_about_next && !is_tested_[statement.node]) continue;
      if (statement.kind == close && kept.back().kind == otherwise) kept.pop_back();
      kept.push_back(statement);
    }
    return kept;
  }

  const Flow& flow_;
  const Tails& tails_;
  NodeId entry_;
  Nesting nesting_;
  std::vector<std::uint32_t> edges_to_node_;
  std::vector<std::uint32_t> edges_to_loop_;
  std::vector<bool> is_tested_;
  bool has_met_ = false;  // the meeting of the node about to be written stands before its block
  std::vector<Statement> statements_;
  std::map<std::size_t, std::vector<Statement>> tails_before_;  // by the index of a statement
};

}  // namespace

std::vector<Statement> find_structure(const Flow& flow, const Tails& tails) {
  std::vector<Statement> nested = Structuring(flow, tails, Nesting::where_uniform).run();
  if (!has_too_many_copies(nested)) return nested;
  return Structuring(flow, tails, Nesting::nowhere).run();
}

}  // namespace heddle::opencl
