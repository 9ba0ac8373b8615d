#include "backend/cpu/access.hpp"

#include <algorithm>
#include <cstdlib>

namespace heddle::cpu {
namespace {

using host::Action;

/// Accesses may be moved past one another, unless one is a store that may touch the other's memory.
class Merger {
 public:
  Merger(const Node& node, const LaneFacts& facts) : operations_(node.operations), facts_(facts) {}

  std::vector<Operation> run() {
    for (std::size_t i = 0; i < operations_.size(); ++i) visit(i);
    close_groups([](const Operation&) { return true; });
    std::erase_if(operations_, [](const Operation& merged) { return merged.step == nullptr; });
    return std::move(operations_);
  }

 private:
  using Group = std::vector<std::size_t>;

  [[nodiscard]] static bool is_plain(const Operation& operation) {
    const host::Step& step = *operation.step;
    return is_load_or_store(operation) && !step.is_ordered() && !step.polls() &&
           !step.is_indivisible();
  }

  [[nodiscard]] static bool are_alike(const Operation& a, const Operation& b) {
    return a.step->action == b.step->action && a.sources[0] == b.sources[0] &&
           a.step->window == b.step->window && a.step->form.space() == b.step->form.space() &&
           Elements::of(a).size == Elements::of(b).size;
  }

  [[nodiscard]] static bool may_conflict(const host::Step& a, const host::Step& b) {
    if (a.action == Action::load && b.action == Action::load) return false;
    const auto is_generic = [](const host::Step& step) {
      return !step.window && step.form.space() != ptx::Space::global;
    };
    return a.window == b.window || is_generic(a) || is_generic(b);
  }

  [[nodiscard]] static bool overlap(const Operation& a, const Operation& b) {
    return a.step->offset < b.step->offset + Elements::of(b).bytes() &&
           b.step->offset < a.step->offset + Elements::of(a).bytes();
  }

  /// The most bytes that an access like this one can usefully have.
  [[nodiscard]] std::int64_t room_for(const Operation& access) const {
    constexpr std::int64_t most_bytes = 64;
    const std::int64_t size = Elements::of(access).size;
    const std::int64_t most = size < 4 ? 4 * size : most_bytes;
    const LaneShape& address = facts_.shapes[access.sources[0]];
    return address.is_varying() ? most : std::abs(std::clamp(address.stride, -most, most));
  }

  void visit(std::size_t index) {
    constexpr std::size_t most_open = 16;
    constexpr std::size_t most_members = 64;
    const Operation& operation = operations_[index];
    const Action action = operation.step->action;
    if (action == Action::compute || action == Action::query) return;
    if (!is_plain(operation)) return close_groups([](const Operation&) { return true; });
    const auto own = std::ranges::find_if(
        open_, [&](const Group& group) { return are_alike(operations_[group[0]], operation); });
    const bool starts_anew =
        own != open_.end() &&
        (own->size() == most_members || std::ranges::any_of(*own, [&](std::size_t other) {
           return overlap(operations_[other], operation);
         }));
    close_groups([&](const Operation& first) {
      return are_alike(first, operation)
                 ? starts_anew
                 : open_.size() > most_open || may_conflict(*first.step, *operation.step);
    });
    if (room_for(operation) <= Elements::of(operation).bytes()) return;
    for (Group& group : open_) {
      if (are_alike(operations_[group[0]], operation)) return group.push_back(index);
    }
    open_.push_back({index});
  }

  template <class Predicate>
  void close_groups(Predicate must_close) {
    const auto closed = std::ranges::partition(
        open_, [&](const Group& group) { return !must_close(operations_[group[0]]); });
    for (Group& group : closed) merge_neighbours(group);
    open_.erase(closed.begin(), closed.end());
  }

  void merge_neighbours(Group& group) {
    std::ranges::sort(group, {}, [&](std::size_t i) { return operations_[i].step->offset; });
    const std::int64_t room = room_for(operations_[group[0]]);
    std::size_t place = group[0];
    for (const std::size_t next : std::span(group).subspan(1)) {
      Operation& merged = operations_[place];
      Operation& more = operations_[next];
      const std::int64_t bytes = Elements::of(merged).bytes();
      if (more.step->offset != merged.step->offset + bytes ||
          bytes + Elements::of(more).bytes() > room) {
        place = next;
        continue;
      }
      merged.results.insert(merged.results.end(), more.results.begin(), more.results.end());
      merged.sources.insert(merged.sources.end(), more.sources.begin() + 1, more.sources.end());
      more = {};
      // A load comes before all its users, and a store after all its values.
      if ((next < place) == (merged.step->action == Action::load)) {
        std::swap(merged, more);
        place = next;
      }
    }
  }

  std::vector<Operation> operations_;
  const LaneFacts& facts_;
  std::vector<Group> open_;
};

}  // namespace

Elements Elements::of(const Operation& access) {
  const host::Step& step = *access.step;
  const std::size_t count = step.action == Action::load    ? access.results.size()
                            : step.action == Action::store ? access.sources.size() - 1
                                                           : step.element_count();
  return {static_cast<int>(size_of(step.element_type())), static_cast<int>(count)};
}

bool is_load_or_store(const Operation& operation) {
  return operation.step->action == Action::load || operation.step->action == Action::store;
}

bool is_scattered(const Operation& access, const LaneShape& address) {
  if (address.is_varying()) return true;
  const Elements elements = Elements::of(access);
  // A load may take in the gaps between elements, if they are small.
  const std::int64_t widest =
      std::max<std::int64_t>(elements.bytes(), access.results.empty() ? 0 : 4 * elements.size);
  const std::int64_t stride = std::abs(std::max(address.stride, -widest - 1));
  return stride != 0 &&
         (stride < elements.bytes() || stride > widest || stride % elements.size != 0);
}

std::vector<Operation> with_merged_accesses(const Node& node, const LaneFacts& facts) {
  return Merger(node, facts).run();
}

void merge_accesses(Graph& graph, const LaneFacts& facts) {
  for (Node& node : graph.nodes) {
    node.operations = with_merged_accesses(node, facts);
    for (std::uint32_t i = 0; i < node.operations.size(); ++i) {
      for (const ValueId result : node.operations[i].results) graph.values[result].index = i;
    }
  }
}

}  // namespace heddle::cpu
