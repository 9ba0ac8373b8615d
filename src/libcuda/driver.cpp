// Starting the driver, and the ends of threads and of the process.

#include "libcuda/driver.hpp"

#include <fmt/core.h>
#include <pthread.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstdlib>
#include <thread>

#include "backend/check/device.hpp"
#include "backend/cpu/device.hpp"
#include "base/environment.hpp"
#include "base/fork.hpp"
#include "libcuda/api.hpp"
#include "libcuda/messages.hpp"
#include "libcuda/stream.hpp"
#include "runtime/access.hpp"

namespace heddle::libcuda {
namespace {

// Never destroyed, so that the program's static destructors can still make calls.
std::atomic<Driver*> instance = nullptr;
bool is_inherited = false;

Result wait_for_findings(const void* /*state*/) {
  using namespace std::chrono_literals;
  std::vector<std::shared_ptr<Stream>> streams;
  for (const auto& context : driver().open_contexts)
    streams.insert(streams.end(), context->streams.begin(), context->streams.end());
  const Unlocked unlocked;
  // A callback may be waiting for something that an ending process will never do.
  auto in_callbacks = 0ms;
  while (in_callbacks < 1s && !std::ranges::all_of(streams, &Stream::is_done)) {
    std::this_thread::sleep_for(1ms);
    in_callbacks = InCallback::is_any_thread() ? in_callbacks + 1ms : 0ms;
  }
  return Result::success;
}

/// Work that the program has not waited for may have findings too. This runs before the static
/// destructors of what is older than the driver, and again after them.
[[gnu::destructor]] void finish_checking() {
  const Driver* const started = instance;
  if (started != nullptr && started->settings.is_checking && !is_inherited)
    run_call({.symbol = "exit"}, wait_for_findings, nullptr);
}

Driver* start() {
  const auto settings =
      runtime::DriverSettings::named(environment(runtime::driver_device_variable),
                                     environment(runtime::driver_architecture_variable));
  // Not by `Device::named`, which would bring the `cuda` back end into the library.
  Device device =
      detail::Access::wrap(settings.is_checking ? check::open_device() : cpu::open_device());
  return new Driver{settings, std::move(device)};
}

}  // namespace

backend::Device& Driver::backend() const { return detail::Access::unwrap(device); }

Driver& driver() {
  if (is_inherited) {
    constexpr const char* reason =
        "as with NVIDIA's driver, a process that was forked after cuInit cannot make calls";
    say_once(reason);
    refuse(Result::not_initialized, reason);
  }
  Driver* const started = instance;
  if (started == nullptr) refuse(Result::not_initialized, "cuInit has not been called");
  return *started;
}

void check_ordinal(Ordinal device) {
  static_cast<void>(driver());
  if (device != 0) refuse(Result::invalid_device, "the only device is 0");
}

ThreadState& this_thread() {
  // A `thread_local` would be destroyed before the static objects, whose destructors make calls.
  static const pthread_key_t key = [] {
    pthread_key_t made{};
    if (pthread_key_create(&made, [](void* state) { delete static_cast<ThreadState*>(state); }) !=
        0)
      refuse(Result::operating_system, "the process has too many thread-specific keys");
    return made;
  }();
  static_cast<void>(driver());
  auto* state = static_cast<ThreadState*>(pthread_getspecific(key));
  if (state == nullptr) {
    state = new ThreadState;
    pthread_setspecific(key, state);
  }
  return *state;
}

void initialise(unsigned flags) {
  require(flags == 0, "the flags must be 0");
  if (instance != nullptr) return static_cast<void>(driver());
  try {
    instance = start();
  } catch (const Error& error) {
    say_once(fmt::format("cuInit: {}", error.what()));
    refuse(Result::no_device, error.what());
  }
  driver().primary = objects().make<Context>();
  call_after_fork([] { is_inherited = true; });
  std::atexit(finish_checking);
}

void get_driver_version(int* version) { at(version) = api_version; }

}  // namespace heddle::libcuda
