#pragma once

// A kernel cut at its barriers and between its chunks into segments, each a control-flow graph in
// SSA form.
//
// A segment's nodes are in an order in which every edge goes forward, apart from the one edge from
// each loop's latch, its last node, to its header, its first. A gang always runs the earliest node
// at which some of its lanes stand, so lanes that part meet again where their paths do.

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "backend/cpu/cut_into_chunks.hpp"

namespace heddle::cpu {

using host::BasicBlock;

using ValueId = std::uint32_t;
using NodeId = std::uint32_t;
using EdgeId = std::uint32_t;
using PointId = std::uint32_t;

struct Value {
  enum class Kind : std::uint8_t {
    constant,
    undefined,
    result,
    phi,
    saved,  ///< what a register held when the gang stopped at the segment's point
  };
  Kind kind = Kind::undefined;
  std::uint8_t bits = 0;
  NodeId node = 0;
  std::uint32_t index =
      0;  ///< a result's operation in its node; a saved value's place in its point
  host::Bits constant = 0;
};

struct Operation {
  const host::Step* step;
  std::vector<ValueId> sources;
  std::vector<ValueId> results;
};

struct Edge {
  NodeId from;
  NodeId to;
  std::vector<ValueId> arguments;  ///< one for each phi of `to`
};

/// Lanes stop, and leave these values for the registers of a point.
struct Stop {
  PointId point;
  std::vector<ValueId> values;
};

struct Node {
  enum class Ending : std::uint8_t { jump, branch, latch, barrier, pause, trap, exit };
  Ending ending = Ending::jump;
  /// A latch and a pause have no steps, and name the block that they lead to. An entry and an exit
  /// have none.
  std::optional<std::uint32_t> block;
  std::optional<NodeId> loop;  ///< the header of the innermost loop that it is in

  // Of a loop's header.
  NodeId latch = 0;
  std::optional<NodeId> outer_loop;
  bool has_side_entry = false;

  std::vector<ValueId> phis;
  std::vector<Operation> operations;
  ValueId condition = 0;
  std::vector<EdgeId> in;
  std::vector<EdgeId> out;  ///< of a branch: for a true condition, then a false one
  /// At a barrier or a pause; at the latch of a loop that polls; or before a warp step that others
  /// have yet to come to.
  std::optional<Stop> stop;
};

/// A place where a gang can be put aside.
struct Point {
  enum class Kind : std::uint8_t {
    start,
    barrier,
    pause,      ///< on the way into another chunk
    yield,      ///< so that whatever a loop is waiting for can run
    meeting,    ///< at a warp step, with lanes that have yielded
    hand_over,  ///< to the interpreter, which runs the rest of the block
  };
  Kind kind;
  std::uint32_t block;
  std::uint32_t turn = 0;  ///< of a pause: the lowest goes on first
  std::vector<host::Register> registers;
  /// The segment that goes on from here, with its entry first and its exit last. A hand-over has
  /// none.
  NodeId first_node = 0;
  NodeId end_node = 0;
  std::vector<ValueId> saved;  ///< one for each register

  /// Lanes stop at such a point only if the step's other members are elsewhere.
  [[nodiscard]] bool is_at_warp_step() const {
    return kind == Kind::meeting || kind == Kind::hand_over;
  }
};

struct Graph {
  const host::Code* code;
  std::vector<BasicBlock> blocks;
  std::vector<Point> points;  ///< the first is the start
  std::vector<Node> nodes;
  std::vector<Edge> edges;
  std::vector<Value> values;

  [[nodiscard]] const Operation& operation_of(ValueId result) const {
    return nodes[values[result].node].operations[values[result].index];
  }
  [[nodiscard]] const host::Step& step_at(const Point& point) const {
    return code->steps[blocks[point.block].first_step];
  }
  [[nodiscard]] int loop_depth(NodeId node) const {
    int depth = 0;
    for (std::optional<NodeId> loop = nodes[node].loop; loop; loop = nodes[*loop].outer_loop)
      ++depth;
    return depth;
  }
  /// Whether `value` is made in a loop that `node` is outside of.
  [[nodiscard]] bool leaves_its_loop(ValueId value, NodeId node) const {
    const Value& made = values[value];
    if (made.kind != Value::Kind::result && made.kind != Value::Kind::phi) return false;
    const std::optional<NodeId> loop = nodes[made.node].loop;
    return loop && (node < *loop || node > nodes[*loop].latch);
  }
};

/// Makes the points, nodes and edges. Each segment has a copy of every block that it can reach in
/// its chunk; none where that would multiply the code many times over. Lanes may yield or pause
/// apart at the blocks `partings`, so the warp steps that follow those become meetings.
[[nodiscard]] std::optional<Graph> split_at_barriers(const host::Code& code, const Chunks& chunks,
                                                     std::span<const std::uint32_t> partings = {});

/// Makes the values, phis and operations.
void name_values(Graph& graph);

}  // namespace heddle::cpu
