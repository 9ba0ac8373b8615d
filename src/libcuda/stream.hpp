#pragma once

#include <functional>
#include <memory>
#include <variant>
#include <vector>

#include "backend/host/watched_queue.hpp"
#include "libcuda/context.hpp"

namespace heddle::libcuda {

class Capture;

/// All that a stream does, and a graph holds.
using Operation = std::variant<backend::Command, std::function<void()>>;

/// A queue, with the order that the legacy stream and the blocking streams keep between them.
class Stream final : public Object {
 public:
  using Handle = StreamHandle;
  static constexpr Result invalid = Result::invalid_handle;

  Stream(std::shared_ptr<Context> owner, unsigned stream_flags);
  void retire() override;

  /// Queues the operation, or adds it to the capture.
  void issue(Operation operation, NodeType type);
  /// The queue, once it follows all that new work must. The stream is not capturing.
  [[nodiscard]] const std::shared_ptr<host::WatchedQueue>& next_turn();
  /// Refuses during a capture, which that spoils.
  void forbid_capture() const;
  /// For the legacy stream, the blocking ones: its work, a wait and a query all follow theirs.
  [[nodiscard]] std::vector<std::shared_ptr<Stream>> awaited_streams();
  void synchronize();

  // These need no lock.
  [[nodiscard]] host::WatchedQueue& queue() const { return *queue_; }
  [[nodiscard]] bool is_done() const { return queue_->is_done(); }
  /// Waits for its work, or stops that if the context has failed.
  void finish() noexcept;

  [[nodiscard]] bool is_legacy() const { return context->legacy.get() == this; }
  [[nodiscard]] bool is_blocking() const { return !has(flags, Flag::stream_non_blocking); }

  const unsigned flags;
  bool is_retired = false;
  std::size_t staged_bytes = 0;  ///< of uploads from pageable memory, since the last wait
  std::shared_ptr<Capture> capture;
  std::vector<NodeHandle> last_nodes;  ///< of the capture, which its next node follows
  std::vector<EdgeData> last_edges;    ///< from those, all plain, for a program that asks

 private:
  /// Waits for `other`, unless that has had no work since `known_turns`.
  void follow(const Stream& other, std::uint64_t& known_turns);

  std::shared_ptr<host::WatchedQueue> queue_;
  std::uint64_t turns_ = 0;
  std::uint64_t legacy_turns_followed_ = 0;
  std::uint64_t turns_that_legacy_follows_ = 0;
};

/// Also for the handles of default streams. Its context is open, but may have failed.
[[nodiscard]] std::shared_ptr<Stream> find_stream(StreamHandle handle);
/// Likewise, but its context is usable.
[[nodiscard]] std::shared_ptr<Stream> usable_stream(StreamHandle handle);

}  // namespace heddle::libcuda
