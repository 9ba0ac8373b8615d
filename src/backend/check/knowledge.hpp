#pragma once

#include <cstdint>
#include <memory>

namespace heddle::check {

/// A vector clock: for each agent, the time before which all of its accesses have happened.
///
/// It is an immutable Patricia trie that shares its branches. A lock that passes through a million
/// threads would make plain vectors quadratic; here a join costs only as much as the two differ.
class Knowledge {
 public:
  Knowledge() = default;
  Knowledge(std::uint64_t agent, std::uint32_t time);

  [[nodiscard]] bool empty() const { return !root_; }
  /// 0 for an agent of which nothing is known.
  [[nodiscard]] std::uint32_t time_of(std::uint64_t agent) const;
  /// Takes the later time for each agent.
  void join(const Knowledge& other);
  /// Whether the two share all; they may be equal without that.
  [[nodiscard]] bool is_same_as(const Knowledge& other) const { return root_ == other.root_; }

 private:
  struct Node;
  using Tree = std::shared_ptr<const Node>;

  static Tree joined(const Tree& a, const Tree& b);

  Tree root_;
};

}  // namespace heddle::check
