#pragma once

// The C boundary. One lock guards all of the library's state; a call lets go of it only to wait.

#include <string_view>

#include "libcuda/types.hpp"

namespace heddle::libcuda {

/// Ends the call with that result. `HEDDLE_DRIVER_LOG` shows the reason.
[[noreturn]] void refuse(Result result, std::string_view reason);

/// Ends the call with `not_supported`, and says so once, as in "cuFoo `what` is not supported".
[[noreturn]] void refuse_unsupported(std::string_view what);

inline void require(bool condition, std::string_view reason) {
  if (!condition) refuse(Result::invalid_value, reason);
}

/// What a pointer argument points to.
template <class T>
[[nodiscard]] T& at(T* pointer) {
  if (pointer == nullptr) refuse(Result::invalid_value, "a pointer argument is null");
  return *pointer;
}

/// For a result that the caller need not ask for.
template <class T, class Value>
void offer(T* pointer, const Value& value) {
  if (pointer != nullptr) *pointer = value;
}

struct EntryCall {
  const char* symbol = "";
  bool has_per_thread_default = false;  ///< of what the null stream means
};

/// Of this thread.
[[nodiscard]] const EntryCall& current_call();
/// How many this thread has made, with the current one.
[[nodiscard]] std::uint64_t call_count();

/// Runs `body(state)` under the lock, and turns whatever it throws into a result.
Result run_call(const EntryCall& call, Result (*body)(const void*), const void* state) noexcept;

/// Lets other threads in for as long as it lives. Only what the caller shares in stays valid.
class Unlocked {
 public:
  Unlocked();
  Unlocked(const Unlocked&) = delete;
  Unlocked& operator=(const Unlocked&) = delete;
  ~Unlocked();
};

/// Marks this thread as being in a stream's callback, where no call but for an error's words is
/// allowed.
class InCallback {
 public:
  InCallback();
  InCallback(const InCallback&) = delete;
  InCallback& operator=(const InCallback&) = delete;
  ~InCallback();

  [[nodiscard]] static bool is_any_thread();

 private:
  bool was_inside_;
};

}  // namespace heddle::libcuda
