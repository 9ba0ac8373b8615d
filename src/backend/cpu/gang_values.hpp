#pragma once

#include <map>
#include <unordered_map>

#include "backend/cpu/find_streams.hpp"
#include "backend/cpu/frame.hpp"
#include "backend/cpu/ir_writer.hpp"
#include "backend/cpu/thread_values.hpp"
#include "backend/host/block.hpp"

namespace heddle::cpu {

/// By value: the last operation of its own node that reads it; `UINT32_MAX` if it outlives the
/// node.
[[nodiscard]] std::vector<std::uint32_t> find_last_uses(const Graph& graph);

/// Everything that is known of a kernel before its IR is written.
struct Plan {
  Graph graph;
  Gang gang;
  LaneFacts facts;
  FrameLayout frame;
  /// Gathers and scatters are unrolled from this loop depth on, and elsewhere loop over the lanes.
  int unrolling_depth = 0;
  host::Reach reach = host::Reach::arena;
  KnownLanes known;
  /// Each gang runs in several neighbouring blocks before the next gang does.
  bool goes_by_rows = false;
  Streams streams = find_streams(*graph.code);
  std::vector<std::uint32_t> last_uses = find_last_uses(graph);
};

/// A value as the IR has it: a vector, or the bases of a strided value and the lanes that deviate.
/// A varying predicate may be a vector or a set of lanes.
struct Held {
  std::optional<Ir> vector;
  std::vector<Ir> bases;
  std::optional<Ir> deviants;
};

/// Gives the values of one segment in whatever form an operation wants, and carries them from node
/// to node and into frames. Between nodes they are in variables, which LLVM turns into registers.
class GangValues {
 public:
  /// `frame` is the running strand's. What is forgotten for each gang goes into `gang_start`.
  GangValues(IrWriter& ir, const Plan& plan, PointId point, Ir frame, IrWriter::Gap gang_start);

  void begin_node(NodeId node, Ir active_lanes);
  /// After the node's last operation.
  void end_operations();

  [[nodiscard]] NodeId node() const { return node_; }
  [[nodiscard]] const Ir& active() const { return active_; }

  [[nodiscard]] IrType set_type() const { return IrType::integer(gang_.width); }
  [[nodiscard]] Ir lane_set(Lanes lanes) const { return IrWriter::constant(set_type(), lanes); }
  [[nodiscard]] Ir to_mask(const Ir& set) {
    return ir_.spread_bits(set, gang_.width, std::identity{});
  }
  /// The lanes that share the `run`th base of a value of that shape, or none.
  Ir lanes_of_run_if(const Ir& condition, const LaneShape& shape, int run);
  /// An undefined value counts as the constant 0.
  [[nodiscard]] LaneShape shape(ValueId value) const;

  // Each takes the type of one element.
  Ir base(ValueId value, int run, IrType type);
  Ir vector(ValueId value, IrType type);
  /// The lanes in which a predicate is true.
  Ir true_lanes(ValueId predicate);
  /// Whether the value is at hand as a vector. A predicate from another node never is.
  [[nodiscard]] bool is_held_as_vector(ValueId value) const;
  Ir deviants(ValueId value);
  /// A function that gives the value in one lane, for use in a loop over lanes. It may keep the
  /// value in the scratch buffer of that number.
  std::function<Ir(const Ir& lane)> lane_reader(ValueId value, IrType type, int scratch);

  void define(ValueId value, Held held);
  /// For the rare side of a branch in `operation`: reads the vectors that have been computed since
  /// the last such branch. LLVM would else sink each computation past the branches to its first
  /// use, and spill all that they have loaded.
  void pin_results(const Operation& operation);

  /// Gives the phis at the edge's end their values for `lanes`. `waiting` are those already there.
  void pass_along(const Edge& edge, const Ir& lanes, const std::optional<Ir>& waiting);
  /// Stores what the active lanes need at a point.
  void save(const Stop& stop, const Ir& frame);

 private:
  struct Home {
    std::optional<Cell> vector;
    std::vector<Cell> bases;
    std::optional<Cell> deviants;
    std::optional<Cell> corrections;
  };

  /// A value on its way into a home.
  struct Move {
    ValueId value;
    LaneShape shape;
    Home home;
    bool keeps_corrections = false;
    std::optional<Ir> waiting;  ///< lanes whose values in the home must stay
    Held held;
  };

  using LaneCache = std::map<ValueId, Ir>;

  // gang_values.cpp
  [[nodiscard]] IrType element_type(const LaneShape& shape, int bits) const;
  /// Leaves out the registers whose lanes are never on, so that LLVM need not compute them.
  Ir without_idle_end(const Ir& vector);
  Home make_home(ValueId value, std::optional<NodeId> loop);
  Home home_in(const Ir& frame, const Slot& slot);
  Home home_of(ValueId value);
  [[nodiscard]] const Held* held_here(ValueId value) const;
  void store(const Home& home, const Held& held);
  Ir in_lane(const std::vector<Ir>& bases, std::int64_t stride, const Ir& lane);
  Ir regular_in_lane(ValueId value, IrType type, const Ir& lane);
  Ir exact_in_lane(ValueId value, IrType type, const Ir& lane, LaneCache& cache);
  /// The value whose deviations this one has, because it only adds regular values to it.
  [[nodiscard]] ValueId deviation_root(ValueId value) const;

  // gang_moves.cpp
  void prepare(Move& move, const Ir& lanes);
  void carry_out(std::vector<Move>& moves, const Ir& lanes);

  IrWriter& ir_;
  const Plan& plan_;
  const Graph& graph_;
  const Gang& gang_;
  PointId point_;
  Ir frame_;
  IrWriter::Gap gang_start_;
  NodeId node_ = 0;
  Ir active_;
  std::unordered_map<ValueId, Held> defined_;
  std::vector<ValueId> unpinned_;
  std::unordered_map<ValueId, Home> homes_;
  std::unordered_map<NodeId, IrWriter::Gap> loop_starts_;
  std::unordered_map<NodeId, IrWriter::Gap> node_ends_;
};

}  // namespace heddle::cpu
