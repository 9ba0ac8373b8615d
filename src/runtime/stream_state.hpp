#pragma once

#include <memory>

#include "base/fork.hpp"
#include "runtime/access.hpp"

namespace heddle::detail {

/// What the copies of a `Stream` share.
class StreamState : public std::enable_shared_from_this<StreamState> {
 public:
  StreamState(Device device, std::shared_ptr<backend::Queue> queue)
      : device_(std::move(device)), queue_(std::move(queue)) {}
  StreamState(const StreamState&) = delete;
  StreamState& operator=(const StreamState&) = delete;
  virtual ~StreamState() { queue_->drain(); }

  [[nodiscard]] const Device& device() const { return device_; }
  [[nodiscard]] backend::Queue& queue() const { return *queue_; }
  [[nodiscard]] const std::shared_ptr<backend::Queue>& shared_queue() const { return queue_; }

  /// Whether the commands go into a graph.
  [[nodiscard]] virtual bool is_recording() const { return false; }
  /// Has a graph keep the storage, and note each replay as a use of it.
  virtual void keep_for_replays(Storage& /*storage*/) {}

  /// Where a view starts, for a command of this stream. The view is not empty.
  [[nodiscard]] backend::Place use(const Region& view) {
    Access::storage(view).note_use(*this);
    return Access::place(view);
  }

  /// Counts an upload's staging memory, and waits for older uploads where they hold too much.
  void limit_staging(std::size_t bytes);

 private:
  Device device_;
  std::shared_ptr<backend::Queue> queue_;
  ForkSafeMutex mutex_;
  std::size_t staged_bytes_ = 0;  // since `staging_mark_`
  std::shared_ptr<backend::Event> staging_mark_;
};

}  // namespace heddle::detail
