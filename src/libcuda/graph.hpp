#pragma once

#include <map>
#include <memory>
#include <vector>

#include "libcuda/address_space.hpp"
#include "libcuda/stream.hpp"

namespace heddle::libcuda {

class Node final : public Object {
 public:
  using Handle = NodeHandle;
  static constexpr Result invalid = Result::invalid_value;

  Node(NodeType node_type, std::vector<Operation> work)
      : type(node_type), operations(std::move(work)) {}

  const NodeType type;
  const std::vector<Operation> operations;  ///< several for a graph within the graph
};

/// What the program has attached to a graph, to be destroyed with the last copy of it.
using Attachments = std::vector<std::shared_ptr<const void>>;

/// What each launch of a graph changes in the program's allocations.
struct GraphMemory {
  std::map<Address, Allocation> allocated;  ///< and not freed by the graph
  std::vector<Address> freed;               ///< of other graphs
};

class Graph final : public Object {
 public:
  using Handle = GraphHandle;
  static constexpr Result invalid = Result::invalid_value;

  void retire() override;

  /// In the order of their capture, in which each comes after those that it depends on.
  std::vector<std::shared_ptr<Node>> nodes;
  Attachments attachments;
  GraphMemory memory;
  bool is_being_captured = true;
};

}  // namespace heddle::libcuda
