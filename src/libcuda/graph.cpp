// Graphs that have been captured, and their replays.

#include "libcuda/graph.hpp"

#include <algorithm>

#include "libcuda/api.hpp"
#include "libcuda/capture.hpp"
#include "libcuda/driver.hpp"
#include "libcuda/pool.hpp"

namespace heddle::libcuda {
namespace {

class Replay final : public Object {
 public:
  using Handle = ReplayHandle;
  static constexpr Result invalid = Result::invalid_value;

  Replay(const Graph& graph, std::uint64_t graph_flags)
      : flags(graph_flags), memory_(graph.memory) {
    for (const std::shared_ptr<Node>& node : graph.nodes)
      operations_.insert(operations_.end(), node->operations.begin(), node->operations.end());
    // As an operation, so that they last until each launch has finished.
    if (!graph.attachments.empty()) operations_.emplace_back([kept = graph.attachments] {});
  }

  void launch(Stream& stream) {
    if (stream.capture) {
      if (!memory_.allocated.empty() || !memory_.freed.empty())
        refuse_unsupported("in a capture, for a graph whose memory outlasts a launch,");
      return stream.capture->add(stream, operations_, NodeType::graph);
    }
    // The graph holds all this memory, so nothing else can be at those addresses.
    for (const auto& [start, allocation] : memory_.allocated) {
      if (driver().addresses.find(start) == nullptr) hand_out(allocation);
    }
    for (const Address start : memory_.freed) {
      if (driver().addresses.find(start) != nullptr) static_cast<void>(take_back(start));
    }
    // Launches of one graph never overlap.
    if (last_end_) stream.next_turn()->submit(backend::Wait{last_end_});
    for (const Operation& operation : operations_) stream.issue(operation, NodeType::graph);
    last_end_ = stream.next_turn()->record();
  }

  const std::uint64_t flags;

 private:
  GraphMemory memory_;
  std::vector<Operation> operations_;
  std::shared_ptr<backend::Event> last_end_;
};

std::shared_ptr<Graph> finished_graph(GraphHandle handle) {
  auto graph = find<Graph>(handle);
  if (graph->is_being_captured) refuse(Result::illegal_state, "the graph's capture has not ended");
  return graph;
}

}  // namespace

void Graph::retire() {
  for (const std::shared_ptr<Node>& node : std::exchange(nodes, {})) objects().remove(*node);
  attachments.clear();
  memory = {};
}

void destroy_graph(GraphHandle handle) { objects().remove(*finished_graph(handle)); }

void list_nodes(GraphHandle handle, NodeHandle* nodes, std::size_t* count) {
  const auto graph = find<Graph>(handle);
  const std::size_t room = nodes == nullptr ? 0 : at(count);
  for (std::size_t i = 0; i < room; ++i)
    nodes[i] = i < graph->nodes.size() ? handle_of(*graph->nodes[i]) : nullptr;
  at(count) = nodes == nullptr ? graph->nodes.size() : std::min(room, graph->nodes.size());
}

void get_node_type(NodeHandle handle, NodeType* type) { at(type) = find<Node>(handle)->type; }

void instantiate(ReplayHandle* replay, GraphHandle handle, unsigned long long flags) {
  const std::shared_ptr<Graph> graph = finished_graph(handle);
  require(ends_at(flags, GraphFlag::use_node_priority), "there is no such flag");
  if (has(flags, GraphFlag::device_launch)) refuse_unsupported("for launches by a kernel");
  ReplayHandle& made = at(replay);
  made = handle_of(*objects().make<Replay>(*graph, flags));
}

void instantiate_with_log(ReplayHandle* replay, GraphHandle handle, NodeHandle* failed_node,
                          char* log, std::size_t room) {
  offer(failed_node, nullptr);
  if (room > 0) offer(log, '\0');
  instantiate(replay, handle, 0);
}

void instantiate_with(ReplayHandle* replay, GraphHandle handle,
                      InstantiationParameters* parameters) {
  at(parameters).failed_node = nullptr;
  parameters->result = Instantiation::error;
  instantiate(replay, handle, parameters->flags);
  parameters->result = Instantiation::success;
}

void get_replay_flags(ReplayHandle handle, std::uint64_t* flags) {
  at(flags) = find<Replay>(handle)->flags;
}

void upload_replay(ReplayHandle handle, StreamHandle stream) {
  static_cast<void>(find<Replay>(handle));
  static_cast<void>(usable_stream(stream));
}

void launch_replay(ReplayHandle handle, StreamHandle stream) {
  const auto replay = find<Replay>(handle);
  replay->launch(*usable_stream(stream));
}

void destroy_replay(ReplayHandle handle) { objects().remove(*find<Replay>(handle)); }

}  // namespace heddle::libcuda
