#include "backend/cuda/context.hpp"

#include "backend/cuda/results.hpp"
#include "base/fail.hpp"

namespace heddle::cuda {

Context::Context(Driver driver, DeviceHandle device) : driver_(std::move(driver)), device_(device) {
  check(driver_.cuDevicePrimaryCtxRetain(&handle_, device_), "opening the GPU");
}

Context::~Context() {
  // The last release resets the GPU's context, which would wait for an overdue kernel.
  if (!is_inherited() && !is_stalled()) driver_.cuDevicePrimaryCtxRelease(device_);
}

Context::Current::Current(const Context& context) : driver_(context.driver_) {
  if (context.is_inherited()) {
    fail(ErrorCode::device_unavailable,
         "the GPU was in use before a fork, and NVIDIA's driver does not work in the child",
         {.remedy = "Fork before the first use of a GPU, or exec a new program, or use 'cpu'."});
  }
  check(driver_.cuCtxPushCurrent(context.handle_), "making the GPU current");
}

Context::Current::~Current() {
  ContextHandle popped = nullptr;
  driver_.cuCtxPopCurrent(&popped);
}

template <class Work>
void Context::quietly(const Work& work) noexcept {
  if (is_inherited() || driver_.cuCtxPushCurrent(handle_) != Result::success) return;
  work();
  ContextHandle popped = nullptr;
  driver_.cuCtxPopCurrent(&popped);
}

void Context::release(std::function<void(const Driver&)> destroy) noexcept {
  quietly([&] {
    if (is_stalled()) {
      const std::lock_guard lock(mutex_);
      if (!overdue_.empty()) return releases_.push_back(std::move(destroy));
    }
    destroy(driver_);
  });
}

void Context::put_off_releases(StreamHandle stream) {
  quietly([&] {
    EventHandle event = nullptr;
    if (driver_.cuEventCreate(&event, event_without_timing) != Result::success) return;
    driver_.cuEventRecord(event, stream);
    const std::lock_guard lock(mutex_);
    overdue_.push_back(event);
  });
}

bool Context::is_stalled() noexcept {
  std::unique_lock lock(mutex_);
  if (overdue_.empty()) return false;
  std::vector<std::function<void(const Driver&)>> due;
  bool is_still = true;
  quietly([&] {
    while (!overdue_.empty()) {
      if (driver_.cuEventQuery(overdue_.back()) == Result::not_ready) return;
      driver_.cuEventDestroy(overdue_.back());
      overdue_.pop_back();
    }
    is_still = false;
    due.swap(releases_);
    lock.unlock();  // what they hold has releases of its own
    for (auto& destroy : due) std::exchange(destroy, nullptr)(driver_);
  });
  return is_still;
}

}  // namespace heddle::cuda
