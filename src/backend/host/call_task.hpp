#pragma once

#include <atomic>
#include <functional>
#include <utility>

#include "backend/host/task.hpp"

namespace heddle::host {

/// A function of the user's, which nothing can stop once it has begun.
class CallTask final : public Task {
 public:
  explicit CallTask(std::function<void()> function) : function_(std::move(function)) {}

  [[nodiscard]] bool has_several_parts() const override { return false; }
  [[nodiscard]] bool has_unclaimed_parts() const override { return !is_claimed_; }
  void work() noexcept override {
    if (!is_claimed_.exchange(true)) function_();
  }
  void abort(std::exception_ptr /*error*/) override { is_claimed_ = true; }
  [[nodiscard]] std::exception_ptr error() const override { return nullptr; }
  [[nodiscard]] std::string title() const override { return "a host function"; }

 private:
  std::function<void()> function_;
  std::atomic<bool> is_claimed_ = false;
};

}  // namespace heddle::host
