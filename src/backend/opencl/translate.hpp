#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "backend/host/linked_module.hpp"
#include "backend/opencl/abilities.hpp"

namespace heddle::opencl {

/// Of every translated kernel, so that nothing a user wrote is in the OpenCL C.
constexpr std::string_view entry_name = "heddle_kernel";

/// One parameter of the OpenCL kernel.
struct Argument {
  enum class Kind : std::uint8_t {
    value,           ///< the `bytes` at `offset` in the launch's arguments: 1, 2, 4 or 8
    buffer,          ///< the one in whose slot the 8 bytes at `offset` point; null if there is none
    argument_block,  ///< a buffer with a copy of all the launch's arguments
    globals,         ///< the buffer of the module's global variables
    globals_address,  ///< `ulong`: the start of its slot
    constants,        ///< the buffer of the module's constant variables, the first at its start
    shared,           ///< local memory of `Translation::local_bytes`
    dynamic_shared_bytes,  ///< `uint`
    block_x,               ///< `uint`
    block_y,
    block_z,
    report,  ///< the queue's buffer for failures and output
    launch,  ///< `uint`: tells the queue which launch has written there
  };
  Kind kind = Kind::value;
  std::uint32_t offset = 0;
  std::uint32_t bytes = 0;
  bool is_surely_pointer =
      false;  ///< of a `buffer`; if not, the kernel checks before it follows it
};

/// Why a thread has stopped at a step.
enum class Fault : std::uint8_t {
  trap,             ///< the step is one
  unknown_address,  ///< it is in none of the buffers that it could have come from
  parted_threads,   ///< threads meet one another at different barriers, or warp instructions
  late_thread,      ///< it uses memory after a barrier that should have waited for its exit
};

struct Translation {
  std::shared_ptr<const host::Code> code;  ///< a report names one of its steps
  std::string source;
  std::vector<Argument> arguments;
  /// Whether a block is launched as one row: a work-group of `{x * y * z, 1, 1}`.
  bool is_flat = false;
  std::uint32_t frame_bytes = 0;             ///< of private memory, for each thread
  std::uint32_t fixed_local_bytes = 0;       ///< static shared memory, and the translation's own
  std::uint32_t local_bytes_per_thread = 0;  ///< with the threads rounded up to whole warps

  [[nodiscard]] std::size_t local_bytes(std::size_t threads, std::size_t dynamic_bytes) const;
};

/// The most that a translation adds to a block's shared memory.
constexpr std::uint32_t most_own_local_bytes = 320;
constexpr std::uint32_t most_local_bytes_per_thread = 8;

/// Throws `InputError`, with the instruction and its line, for what the device cannot run.
[[nodiscard]] Translation translate(const host::LinkedModule& module, std::string_view kernel,
                                    const Abilities& abilities);

}  // namespace heddle::opencl
