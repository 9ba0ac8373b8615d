#pragma once

#include <memory>
#include <set>
#include <thread>
#include <vector>

#include "libcuda/graph.hpp"

namespace heddle::libcuda {

/// A graph in the making, and the streams that add to it.
class Capture : public std::enable_shared_from_this<Capture> {
 public:
  Capture(const Stream& origin, CaptureMode capture_mode);

  [[nodiscard]] bool is_open() const { return graph != nullptr; }
  [[nodiscard]] bool has_begun_in(const Stream& stream) const { return origin_id_ == stream.id; }
  [[nodiscard]] bool is_spoilt() const { return is_spoilt_; }
  void check_unspoilt() const;
  /// Refuses the call, and all that is captured from now on.
  [[noreturn]] void spoil(Result result);

  /// Has the stream's next node follow these too. The stream takes part from now on.
  void join(const std::shared_ptr<Stream>& stream, const std::vector<NodeHandle>& nodes);
  void add(Stream& stream, std::vector<Operation> operations, NodeType type);
  void add(Stream& stream, Operation operation, NodeType type);
  /// Whether the stream's next node would follow all others.
  [[nodiscard]] bool ends_in(const Stream& stream) const;

  void release(Stream& stream);
  /// Releases all streams.
  [[nodiscard]] std::shared_ptr<Graph> close();

  const CaptureMode mode;
  const std::thread::id thread = std::this_thread::get_id();
  std::shared_ptr<Graph> graph;

 private:
  std::uintptr_t origin_id_;
  bool is_spoilt_ = false;
  std::vector<std::shared_ptr<Stream>> streams_;
  std::set<NodeHandle> leaves_;  // the nodes that none follows
};

/// For a call that a replay would leave out, such as an allocation: refuses it, unless the modes of
/// this thread and of all captures allow it.
void forbid_during_captures();

}  // namespace heddle::libcuda
