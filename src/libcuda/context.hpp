#pragma once

#include <atomic>
#include <functional>
#include <map>
#include <memory>
#include <vector>

#include "libcuda/objects.hpp"

namespace heddle::libcuda {

class Stream;

class Context final : public Object, public std::enable_shared_from_this<Context> {
 public:
  using Handle = ContextHandle;
  static constexpr Result invalid = Result::invalid_context;

  void open();
  /// Waits for its work, and ends all that belongs to it. The primary one can be opened again.
  void close();
  [[nodiscard]] bool is_open() const { return legacy != nullptr; }

  [[nodiscard]] std::shared_ptr<Stream> make_stream(unsigned stream_flags);
  /// Waits for all its streams, and gives no failure.
  void drain();

  /// Keeps the first, for every later call, and has the other streams stopped. It needs no lock.
  void note_failure(Result result);
  [[nodiscard]] Result failure() const { return failure_; }
  /// Refuses if it has been closed, or its work has failed.
  void check_usable();
  /// Has a callback that a failure has dropped made all the same, on a thread of its own and in
  /// order. It needs no lock.
  void call_late(std::function<void()> callback);

  unsigned flags = 0;
  bool follows_others = false;  ///< a stream has been made to wait for another context's event
  CachePreference cache_preference = CachePreference::none;
  std::map<Limit, std::size_t> limits;
  std::shared_ptr<Stream> legacy;
  /// Also those that were destroyed, until their work is done.
  std::vector<std::shared_ptr<Stream>> streams;

 private:
  std::atomic<Result> failure_ = Result::success;
  std::atomic<unsigned> late_callbacks_ = 0;
  std::atomic<unsigned> finished_late_callbacks_ = 0;
};

/// The current one where `handle` is null. It is open, but may have failed.
[[nodiscard]] std::shared_ptr<Context> open_context(ContextHandle handle = nullptr);

/// The current one, which is usable.
[[nodiscard]] std::shared_ptr<Context> current_context();

void check_context_flags(unsigned flags);

}  // namespace heddle::libcuda
