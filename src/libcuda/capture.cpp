#include "libcuda/capture.hpp"

#include <algorithm>

#include "libcuda/api.hpp"
#include "libcuda/driver.hpp"

namespace heddle::libcuda {
namespace {

void check_mode(CaptureMode mode) {
  require(mode <= CaptureMode::relaxed, "there is no such mode");
}

}  // namespace

Capture::Capture(const Stream& origin, CaptureMode capture_mode)
    : mode(capture_mode), graph(objects().make<Graph>()), origin_id_(origin.id) {}

void Capture::check_unspoilt() const {
  if (is_spoilt_) refuse(Result::stream_capture_invalidated, "an earlier call spoilt the capture");
}

void Capture::spoil(Result result) {
  is_spoilt_ = true;
  refuse(result, "a graph is being captured");
}

void Capture::join(const std::shared_ptr<Stream>& stream, const std::vector<NodeHandle>& nodes) {
  check_unspoilt();
  if (stream->is_legacy()) spoil(Result::stream_capture_implicit);
  if (!stream->capture) {
    streams_.push_back(stream);
    stream->capture = shared_from_this();
  } else if (stream->capture.get() != this) {
    is_spoilt_ = true;
    stream->capture->spoil(Result::stream_capture_merge);
  }
  for (NodeHandle node : nodes) {
    if (std::ranges::count(stream->last_nodes, node) == 0) stream->last_nodes.push_back(node);
  }
}

void Capture::add(Stream& stream, std::vector<Operation> operations, NodeType type) {
  check_unspoilt();
  NodeHandle node =
      handle_of(*graph->nodes.emplace_back(objects().make<Node>(type, std::move(operations))));
  for (NodeHandle earlier : stream.last_nodes) leaves_.erase(earlier);
  leaves_.insert(node);
  stream.last_nodes = {node};
}

void Capture::add(Stream& stream, Operation operation, NodeType type) {
  add(stream, std::vector{std::move(operation)}, type);
}

bool Capture::ends_in(const Stream& stream) const {
  return std::ranges::all_of(
      leaves_, [&](NodeHandle leaf) { return std::ranges::count(stream.last_nodes, leaf) > 0; });
}

void Capture::release(Stream& stream) {
  const std::shared_ptr<Capture> kept = std::exchange(stream.capture, nullptr);
  stream.last_nodes.clear();
  std::erase_if(streams_, [&](const auto& member) { return member.get() == &stream; });
}

std::shared_ptr<Graph> Capture::close() {
  const std::shared_ptr<Capture> kept = shared_from_this();
  for (const std::shared_ptr<Stream>& stream : std::exchange(streams_, {})) release(*stream);
  std::erase(driver().captures, kept);
  graph->is_being_captured = false;
  return std::exchange(graph, nullptr);
}

void forbid_during_captures() {
  const CaptureMode own_mode = this_thread().capture_mode;
  if (own_mode == CaptureMode::relaxed) return;
  for (const std::shared_ptr<Capture>& capture : driver().captures) {
    const bool forbids = capture->thread == std::this_thread::get_id()
                             ? capture->mode != CaptureMode::relaxed
                             : capture->mode == CaptureMode::global && own_mode == capture->mode;
    if (forbids) capture->spoil(Result::stream_capture_unsupported);
  }
}

void begin_capture(StreamHandle stream, CaptureMode mode) {
  const std::shared_ptr<Stream> own = usable_stream(stream);
  check_mode(mode);
  if (own->is_legacy())
    refuse(Result::stream_capture_unsupported, "the legacy stream cannot be captured");
  if (own->capture) refuse(Result::illegal_state, "the stream is capturing already");
  driver().captures.emplace_back(std::make_shared<Capture>(*own, mode))->join(own, {});
}

void begin_global_capture(StreamHandle stream) { begin_capture(stream, CaptureMode::global); }

void end_capture(StreamHandle stream, GraphHandle* graph) {
  const std::shared_ptr<Stream> own = find_stream(stream);
  offer(graph, nullptr);
  const std::shared_ptr<Capture> capture = own->capture;
  if (!capture) refuse(Result::illegal_state, "the stream is not capturing");
  if (!capture->has_begun_in(*own)) capture->spoil(Result::stream_capture_unmatched);
  if (capture->mode != CaptureMode::relaxed && capture->thread != std::this_thread::get_id())
    refuse(Result::stream_capture_wrong_thread, "another thread began the capture");

  const bool is_joined = capture->ends_in(*own);
  const std::shared_ptr<Graph> made = capture->close();
  if (graph == nullptr || capture->is_spoilt() || !is_joined) objects().remove(*made);
  capture->check_unspoilt();
  if (!is_joined) refuse(Result::stream_capture_unjoined, "the stream has not waited for a branch");
  offer(graph, handle_of(*made));
}

void exchange_capture_mode(CaptureMode* mode) {
  check_mode(at(mode));
  std::swap(*mode, this_thread().capture_mode);
}

void get_capture_status(StreamHandle stream, CaptureStatus* status) {
  get_capture_id(stream, status, nullptr);
}

void get_capture_id(StreamHandle stream, CaptureStatus* status, std::uint64_t* id) {
  get_capture_nodes(stream, status, id, nullptr, nullptr, nullptr);
}

void get_capture_nodes(StreamHandle stream, CaptureStatus* status, std::uint64_t* id,
                       GraphHandle* graph, const NodeHandle** nodes, std::size_t* count) {
  get_capture_edges(stream, status, id, graph, nodes, nullptr, count);
}

void get_capture_edges(StreamHandle stream, CaptureStatus* status, std::uint64_t* id,
                       GraphHandle* graph, const NodeHandle** nodes, const EdgeData** edges,
                       std::size_t* count) {
  const std::shared_ptr<Stream> own = find_stream(stream);
  const auto blocks_legacy = [](const std::shared_ptr<Stream>& other) {
    return other->capture && other->is_blocking();
  };
  if (own->is_legacy() && std::ranges::any_of(own->context->streams, blocks_legacy))
    refuse(Result::stream_capture_implicit, "a blocking stream is capturing");
  at(status) = CaptureStatus::none;
  if (!own->capture) return;
  *status = own->capture->is_spoilt() ? CaptureStatus::invalidated : CaptureStatus::active;
  offer(id, own->capture->graph->id);
  offer(graph, handle_of(*own->capture->graph));
  offer(nodes, own->last_nodes.data());
  offer(count, own->last_nodes.size());
  own->last_edges.resize(own->last_nodes.size());
  offer(edges, own->last_edges.data());
}

}  // namespace heddle::libcuda
