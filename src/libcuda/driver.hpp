#pragma once

#include <map>
#include <memory>
#include <vector>

#include "backend/backend.hpp"
#include "heddle/device.hpp"
#include "libcuda/address_space.hpp"
#include "libcuda/objects.hpp"
#include "runtime/driver_settings.hpp"

namespace heddle::libcuda {

class Capture;
class Pool;
class Stream;

// The GPU that a program is shown. Its processors hold 256 blocks, as many as a host device does.
inline constexpr int processors = 32;
inline constexpr int blocks_per_processor = 8;
inline constexpr int threads_per_processor = 2048;
inline constexpr int warp_threads = 32;
/// For a block of a kernel that has not asked for more.
inline constexpr std::size_t default_shared_bytes = 48 << 10;
/// What each block takes of its processor's shared memory beside its own.
inline constexpr std::size_t reserved_shared_bytes = 1 << 10;

/// Of one kind of memory.
struct PoolChoice {
  std::shared_ptr<Pool> standard;
  std::shared_ptr<Pool> current;
};

/// All that the process has.
struct Driver {
  runtime::DriverSettings settings;
  Device device;
  Objects objects;
  AddressSpace addresses;
  std::shared_ptr<Context> primary;
  int primary_retains = 0;
  std::vector<std::shared_ptr<Context>> open_contexts;
  std::vector<std::shared_ptr<Capture>> captures;
  std::map<Allocation::Kind, PoolChoice> pools;

  [[nodiscard]] backend::Device& backend() const;
  [[nodiscard]] bool is_hopper_or_later() const { return settings.architecture >= 90; }
};

/// Refuses before `cuInit`, and in the child of a fork.
[[nodiscard]] Driver& driver();

/// There is one device.
void check_ordinal(Ordinal device);

/// All that a host thread has.
struct ThreadState {
  std::vector<std::shared_ptr<Context>> contexts;  ///< the current one last
  std::vector<std::shared_ptr<Stream>> streams;    ///< its default stream in each context
  CaptureMode capture_mode = CaptureMode::global;
};

[[nodiscard]] ThreadState& this_thread();

}  // namespace heddle::libcuda
