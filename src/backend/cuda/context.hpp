#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

#include "backend/cuda/driver.hpp"
#include "base/fork.hpp"

namespace heddle::cuda {

/// A share in a GPU's primary context, which the CUDA runtime and its libraries use too.
class Context {
 public:
  Context(Driver driver, DeviceHandle device);
  Context(const Context&) = delete;
  Context& operator=(const Context&) = delete;
  ~Context();

  /// Makes the context current for as long as it lives, then restores the thread's own.
  class Current {
   public:
    explicit Current(const Context& context);
    Current(const Current&) = delete;
    Current& operator=(const Current&) = delete;
    ~Current();

    const Driver* operator->() const { return &driver_; }

   private:
    const Driver& driver_;
  };

  /// `context.enter()->cuSomething(...)` is a call with the context current.
  [[nodiscard]] Current enter() const { return Current(*this); }

  [[nodiscard]] ContextHandle handle() const { return handle_; }

  /// Calls `destroy` with the context current, and ignores failure: after a kernel's fault and
  /// while the process exits the driver refuses everything, and takes back all there was.
  void release(std::function<void(const Driver&)> destroy) noexcept;

  /// Freeing waits for the GPU, and a kernel cannot be stopped. So once one is overdue, releases
  /// are put off until all that is now in `stream` has finished, which may be never.
  void put_off_releases(StreamHandle stream);

  /// Whether releases are being put off. Makes those that need wait no longer.
  bool is_stalled() noexcept;

 private:
  /// Runs `work` with the context current, unless the driver refuses that.
  template <class Work>
  void quietly(const Work& work) noexcept;
  [[nodiscard]] bool is_inherited() const { return fork_depth() != fork_depth_; }

  Driver driver_;
  DeviceHandle device_;
  ContextHandle handle_ = nullptr;
  int fork_depth_ = fork_depth();

  ForkSafeMutex mutex_;
  std::vector<EventHandle> overdue_;
  std::vector<std::function<void(const Driver&)>> releases_;
};

/// Owns one of the driver's objects, and keeps its context alive.
template <class Handle, Result (*Driver::*destroy)(Handle)>
class Owned {
 public:
  Owned(std::shared_ptr<Context> context, Handle handle)
      : context_(std::move(context)), handle_(handle) {}
  /// Other code's, which is not destroyed.
  [[nodiscard]] static Owned borrow(std::shared_ptr<Context> context, Handle handle) {
    Owned borrowed(std::move(context), handle);
    borrowed.is_borrowed_ = true;
    return borrowed;
  }
  Owned(Owned&&) noexcept = default;
  Owned& operator=(Owned&&) = delete;
  ~Owned() {
    if (!context_ || is_borrowed_) return;
    context_->release([handle = handle_](const Driver& driver) { (driver.*destroy)(handle); });
  }

  [[nodiscard]] Handle get() const { return handle_; }
  [[nodiscard]] const std::shared_ptr<Context>& context() const { return context_; }
  [[nodiscard]] bool is_borrowed() const { return is_borrowed_; }

 private:
  std::shared_ptr<Context> context_;
  Handle handle_;
  bool is_borrowed_ = false;
};

}  // namespace heddle::cuda
