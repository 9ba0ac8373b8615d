#pragma once

// What lets a process go on using Heddle after `fork`.

#include <mutex>

namespace heddle {

/// A mutex that no thread holds at a `fork`, so that the child finds it free and its data whole.
/// Making one takes a global lock: it is for objects that last. Never fork while holding one.
class ForkSafeMutex : public std::mutex {
 public:
  ForkSafeMutex();
  ForkSafeMutex(const ForkSafeMutex&) = delete;
  ForkSafeMutex& operator=(const ForkSafeMutex&) = delete;
  ~ForkSafeMutex();
};

/// Differs between a process and each child that it forks after the first call.
[[nodiscard]] int fork_depth();

/// Has `action` called in each later child, while that has one thread and no mutex is held.
void call_after_fork(void (*action)());

}  // namespace heddle
