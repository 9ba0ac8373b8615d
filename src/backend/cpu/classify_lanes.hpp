#pragma once

#include <vector>

#include "backend/cpu/graph.hpp"
#include "backend/cpu/lane_shape.hpp"

namespace heddle::cpu {

/// What may be going on in a gang while it runs one node.
struct NodeLanes {
  std::vector<EdgeId> waiting;  ///< the edges at whose ends other lanes may be waiting, in order
  bool others_stopped = false;  ///< other lanes may have stopped at a point in this segment
  bool diverges = false;        ///< its branch may go both ways at once
  bool may_stop = false;        ///< its `stop` can happen

  /// All lanes that entered the segment are on.
  [[nodiscard]] bool is_converged() const { return waiting.empty() && !others_stopped; }
};

struct PointLanes {
  bool is_full = true;   ///< a gang goes on from here with every lane on
  bool is_whole = true;  ///< a gang goes on from here with every lane that has not exited
};

struct LaneFacts {
  std::vector<LaneShape> shapes;  ///< by value
  /// By value: a phi that takes different values for lanes that come to it at different times.
  std::vector<bool> blends;
  std::vector<NodeLanes> nodes;
  std::vector<PointLanes> points;
};

/// Finds the shape of every value and where lanes part, each of which depends on the other.
[[nodiscard]] LaneFacts classify_lanes(const Graph& graph, const Gang& gang);

/// The earliest node at which lanes may be waiting, if there is one.
[[nodiscard]] std::optional<NodeId> first_waiting(const Graph& graph,
                                                  const std::vector<EdgeId>& waiting);

/// Whether any of `waiting` leads elsewhere than to the segment's exit.
[[nodiscard]] bool any_will_run(const Graph& graph, const std::vector<EdgeId>& waiting);

}  // namespace heddle::cpu
