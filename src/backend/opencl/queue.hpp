#pragma once

#include <chrono>
#include <memory>
#include <vector>

#include "backend/backend.hpp"
#include "backend/opencl/batch.hpp"
#include "backend/opencl/transfers.hpp"

namespace heddle::opencl {

/// The queues of one device, which must not outlive this.
class Queues {
 public:
  Queues(Context& context, Programs& programs) : context_(context), transfers_(context, programs) {}

  [[nodiscard]] std::shared_ptr<backend::Queue> make();
  /// Waits for all their work, so that it holds no memory; but not while a kernel is overdue.
  void drain();
  /// The same, but gives up on a queue after `limit`.
  void drain_within(std::chrono::duration<double> limit) noexcept;

 private:
  class Queue;

  [[nodiscard]] std::vector<std::shared_ptr<Queue>> alive();
  /// Keeps work that has passed its time limit, or whose queue has gone, until it is done.
  void leave_running(std::shared_ptr<Batch> batch);
  /// Whether such work is still running. Then any wait might be endless.
  [[nodiscard]] bool is_stalled();

  Context& context_;
  Transfers transfers_;
  std::mutex mutex_;
  std::vector<std::weak_ptr<Queue>> queues_;
  std::vector<std::shared_ptr<Batch>> left_running_;
};

}  // namespace heddle::opencl
