#pragma once

#include <atomic>
#include <chrono>
#include <exception>
#include <memory>
#include <mutex>
#include <vector>

#include "backend/opencl/report_reader.hpp"

namespace heddle::opencl {

/// Commands of one queue, up to a marker. It keeps what they need until it is *settled*: found
/// finished, with its output printed and its failure known. As an event, it is that marker.
class Batch final : public backend::Event {
 public:
  struct Contents {
    std::vector<backend::Command> commands;
    std::unique_ptr<ReportReader> report;
  };

  /// Ends the commands, which are in the queue, and follow those of `previous`. It takes `contents`
  /// unless it throws.
  Batch(const Api& api, QueueHandle queue, Contents& contents, std::shared_ptr<Batch> previous);

  bool is_done() override;
  /// Settles it, and throws the queue's failure up to here, unless that has been thrown before.
  void synchronize() override;
  double milliseconds_since(backend::Event& start) override;

  [[nodiscard]] EventHandle marker() const { return marker_.get(); }
  [[nodiscard]] bool is_settled() const { return is_settled_; }
  /// Whether it is done before the time has passed.
  [[nodiscard]] bool ends_within(std::chrono::duration<double> limit);
  /// Waits for it.
  void settle();

 private:
  /// Of one queue.
  struct Failure {
    std::exception_ptr error;
    std::atomic<bool> was_thrown = false;
  };

  void note_failure(const std::exception_ptr& error);
  void wait_and_deliver();

  const Api& api_;
  OwnedEvent marker_;
  OwnedEvent report_read_;  // after the marker, so that it is not timed
  std::atomic<bool> is_settled_ = false;

  std::mutex mutex_;  // held while it is being settled
  Contents contents_;
  std::shared_ptr<Batch> previous_;
  std::shared_ptr<Failure> failure_;
};

}  // namespace heddle::opencl
