#include "backend/cuda/context.hpp"

#include "backend/cuda/results.hpp"

namespace heddle::cuda {

Context::Context(Driver driver, DeviceHandle device) : driver_(std::move(driver)), device_(device) {
  check(driver_.cuDevicePrimaryCtxRetain(&handle_, device_), "opening the GPU");
}

Context::~Context() {
  // The last release resets the GPU's context, which would wait for an overdue kernel.
  if (!is_stalled()) driver_.cuDevicePrimaryCtxRelease(device_);
}

Context::Current::Current(const Context& context) : driver_(context.driver_) {
  check(driver_.cuCtxPushCurrent(context.handle_), "making the GPU current");
}

Context::Current::~Current() {
  ContextHandle popped = nullptr;
  driver_.cuCtxPopCurrent(&popped);
}

template <class Work>
void Context::quietly(const Work& work) noexcept {
  if (driver_.cuCtxPushCurrent(handle_) != Result::success) return;
  work();
  ContextHandle popped = nullptr;
  driver_.cuCtxPopCurrent(&popped);
}

void Context::release(std::function<void(const Driver&)> destroy) noexcept {
  quietly([&] {
    if (is_stalled()) {
      const std::lock_guard lock(mutex_);
      releases_.push_back(std::move(destroy));
    } else {
      destroy(driver_);
    }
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
  const std::lock_guard lock(mutex_);
  if (!overdue_.empty() || !releases_.empty()) quietly([&] { catch_up(); });
  return !overdue_.empty();
}

void Context::catch_up() {
  while (!overdue_.empty()) {
    if (driver_.cuEventQuery(overdue_.back()) == Result::not_ready) return;
    driver_.cuEventDestroy(overdue_.back());
    overdue_.pop_back();
  }
  for (const auto& destroy : releases_) destroy(driver_);
  releases_.clear();
}

}  // namespace heddle::cuda
