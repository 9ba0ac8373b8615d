#include "backend/opencl/exit.hpp"

#include <unistd.h>

#include <cstdlib>
#include <vector>

#include "backend/opencl/api.hpp"
#include "base/fork.hpp"

namespace heddle::opencl {
namespace {

struct Duties {
  ForkSafeMutex mutex;
  std::vector<std::function<void()>> all;
};

Duties& duties() {
  static auto* const instance = new Duties;  // never destroyed, since it is needed last
  return *instance;
}

void finish_work() {
  std::unique_lock lock(duties().mutex);
  const std::vector<std::function<void()>> due = duties().all;
  lock.unlock();
  for (const auto& finish : due) finish();
}

/// The main thread's own objects go before any static one, even one that an implementation's
/// thread makes after the last `watch_for_exit`.
struct EndOfThread {
  ~EndOfThread() {
    if (gettid() == getpid()) finish_work();
  }
};

}  // namespace

void call_before_exit(std::function<void()> finish) {
  const std::scoped_lock lock(duties().mutex);
  duties().all.push_back(std::move(finish));
}

void watch_for_exit() {
  thread_local const EndOfThread end;
  std::atexit([] {  // the last registered runs first
    finish_work();
    Api::shut_down();
  });
}

}  // namespace heddle::opencl
