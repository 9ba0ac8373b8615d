#include "libcuda/call.hpp"

#include <fmt/core.h>

#include <atomic>
#include <new>
#include <stdexcept>
#include <utility>

#include "base/environment.hpp"
#include "base/fork.hpp"
#include "heddle/error.hpp"
#include "libcuda/messages.hpp"
#include "libcuda/results.hpp"

namespace heddle::libcuda {
namespace {

class Refusal : public std::runtime_error {
 public:
  Refusal(Result code, std::string_view reason)
      : std::runtime_error(std::string(reason)), result(code) {}

  Result result;
};

thread_local EntryCall own_call;
thread_local std::uint64_t own_call_count = 0;
thread_local bool is_in_callback = false;
std::atomic<int> running_callbacks = 0;

std::mutex& driver_mutex() {
  static auto* const mutex = new ForkSafeMutex;  // never destroyed, for static destructors' sake
  return *mutex;
}

Result log(const EntryCall& call, Result result, const char* reason) {
  static const bool is_wanted = environment("HEDDLE_DRIVER_LOG") == "1";
  if (is_wanted) say(fmt::format("{} gives {}: {}", call.symbol, name_of(result), reason));
  return result;
}

Result explain_exception(const EntryCall& call) {
  try {
    throw;
  } catch (const Refusal& refusal) {
    return log(call, refusal.result, refusal.what());
  } catch (const std::bad_alloc&) {
    return Result::out_of_memory;
  } catch (const Error& error) {
    const Result result = result_for(error.code());
    // No result tells of a wrong setting, or of a fault in Heddle.
    if (result == Result::unknown || error.code() == ErrorCode::invalid_file)
      say_once(fmt::format("{}: {}", call.symbol, error.what()));
    return log(call, result, error.what());
  } catch (const std::exception& error) {
    say_once(fmt::format("{}: {}", call.symbol, error.what()));
    return Result::unknown;
  }
}

}  // namespace

void refuse(Result result, std::string_view reason) { throw Refusal(result, reason); }

void refuse_unsupported(std::string_view what) {
  const std::string text =
      fmt::format("{}{}{} is not supported", own_call.symbol, what.empty() ? "" : " ", what);
  say_once(text);
  refuse(Result::not_supported, text);
}

const EntryCall& current_call() { return own_call; }

std::uint64_t call_count() { return own_call_count; }

Result run_call(const EntryCall& call, Result (*body)(const void*), const void* state) noexcept {
  try {
    try {
      // A callback that is given a status needs its words, and those calls touch no state.
      if (is_in_callback && std::string_view(call.symbol).starts_with("cuGetError"))
        return body(state);
      if (is_in_callback) refuse(Result::not_permitted, "a callback may not call the driver");
      own_call = call;
      ++own_call_count;
      const std::scoped_lock lock(driver_mutex());
      return body(state);
    } catch (const std::exception&) {
      return explain_exception(call);
    }
  } catch (...) {
    return Result::unknown;
  }
}

Unlocked::Unlocked() { driver_mutex().unlock(); }

Unlocked::~Unlocked() { driver_mutex().lock(); }

InCallback::InCallback() : was_inside_(std::exchange(is_in_callback, true)) { ++running_callbacks; }

InCallback::~InCallback() {
  --running_callbacks;
  is_in_callback = was_inside_;
}

bool InCallback::is_any_thread() { return running_callbacks > 0; }

}  // namespace heddle::libcuda
