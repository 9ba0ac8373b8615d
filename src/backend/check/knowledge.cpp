#include "backend/check/knowledge.hpp"

#include <array>
#include <bit>

namespace heddle::check {

struct Knowledge::Node {
  std::uint64_t prefix;  // of a leaf, the agent
  std::uint64_t bit;     // the highest in which its agents differ; 0 for a leaf
  std::uint32_t time;
  std::array<Tree, 2> sides;

  [[nodiscard]] bool covers(std::uint64_t agent) const { return (agent ^ prefix) < 2 * bit; }
  [[nodiscard]] std::size_t side_of(std::uint64_t agent) const {
    return (agent & bit) != 0 ? 1 : 0;
  }
};

Knowledge::Knowledge(std::uint64_t agent, std::uint32_t time)
    : root_(std::make_shared<const Node>(Node{agent, 0, time})) {}

std::uint32_t Knowledge::time_of(std::uint64_t agent) const {
  const Node* node = root_.get();
  while (node != nullptr && node->covers(agent)) node = node->sides[node->side_of(agent)].get();
  return node != nullptr && node->bit == 0 && node->prefix == agent ? node->time : 0;
}

void Knowledge::join(const Knowledge& other) {
  // On a tie the other's nodes win, so that those who learn from one source come to share them.
  if (other.root_ && other.root_ != root_) root_ = joined(other.root_, root_);
}

/// Gives one of the two itself wherever it can.
Knowledge::Tree Knowledge::joined(const Tree& a, const Tree& b) {
  if (!a || !b || a == b) return a ? a : b;
  const bool match = a->bit == b->bit && a->prefix == b->prefix;
  if (match && a->bit == 0) return a->time >= b->time ? a : b;

  const Tree& wider = a->bit >= b->bit ? a : b;
  Node node = *wider;
  if (match) {
    node.sides = {joined(a->sides[0], b->sides[0]), joined(a->sides[1], b->sides[1])};
  } else if (a->bit > b->bit && a->covers(b->prefix)) {
    Tree& side = node.sides[a->side_of(b->prefix)];
    side = joined(side, b);
  } else if (b->bit > a->bit && b->covers(a->prefix)) {
    Tree& side = node.sides[b->side_of(a->prefix)];
    side = joined(a, side);
  } else {
    node.bit = std::bit_floor(a->prefix ^ b->prefix);
    node.prefix = a->prefix & ~(2 * node.bit - 1);
    node.sides[node.side_of(a->prefix)] = a;
    node.sides[node.side_of(b->prefix)] = b;
  }
  if (node.sides == a->sides) return a;
  return node.sides == b->sides ? b : std::make_shared<const Node>(std::move(node));
}

}  // namespace heddle::check
