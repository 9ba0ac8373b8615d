#pragma once

#include <exception>
#include <functional>

#include "backend/backend.hpp"

namespace heddle::host {

/// What the queue of every host device can also do, for a caller that may never wait for it.
class WatchedQueue : public backend::Queue {
 public:
  /// It runs on any thread, perhaps under the scheduler's lock, and must not use the device.
  using Watcher = std::function<void(const std::exception_ptr&)>;

  /// Has `watcher` told of a command's failure or findings before that command counts as finished.
  /// Findings then go nowhere else. This comes before the first command.
  virtual void watch(Watcher watcher) = 0;
  /// Has `function` called in its turn, on any thread, unless earlier work has failed.
  virtual void call(std::function<void()> function) = 0;
  /// Whether all commands so far have finished.
  [[nodiscard]] virtual bool is_done() = 0;
};

}  // namespace heddle::host
