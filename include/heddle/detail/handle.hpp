#pragma once

#include <memory>
#include <utility>

namespace heddle::backend {
class Device;
class Event;
}  // namespace heddle::backend

namespace heddle::detail {

/// The runtime's way into its own public classes.
struct Access;

[[noreturn]] void fail_on_moved_handle();

/// Shared ownership, in which use after a move is an error and not a crash.
template <class T>
class Handle {
 public:
  explicit Handle(std::shared_ptr<T> object) : object_(std::move(object)) {}

  [[nodiscard]] const std::shared_ptr<T>& shared() const {
    if (!object_) fail_on_moved_handle();
    return object_;
  }
  T* operator->() const { return shared().get(); }
  T& operator*() const { return *shared(); }
  bool operator==(const Handle&) const = default;

 private:
  std::shared_ptr<T> object_;
};

}  // namespace heddle::detail
