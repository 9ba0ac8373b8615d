#pragma once

// An OpenCL kernel can neither fail nor print as a CUDA kernel does, so it writes to a *report*:
// a buffer that starts with a `ReportHead`, and goes on with a log of calls.

#include <array>
#include <cstdint>
#include <string_view>

namespace heddle::opencl {

/// Of a thread's local window, which holds the arguments of a `printf`.
constexpr std::uint32_t most_frame_bytes = 1024;

/// A fault, or a library call. In the log, its frame follows it.
struct Record {
  std::uint32_t launch;
  std::uint32_t step;
  std::uint32_t thread;
  std::array<std::uint32_t, 3> block;
  std::uint32_t fault;
  std::uint32_t frame_words;
  std::array<std::uint64_t, 4> operands;
};

struct ReportHead {
  std::uint32_t has_fault;
  std::uint32_t log_words;  ///< a record may start below this, so there is room for one beyond it
  std::uint32_t used_words;
  std::uint32_t has_lost_calls;
  Record fault;  ///< the first
};

/// OpenCL C that defines these, where `thread` is the linear index in the block:
///
///     void report_fault(__global uint* report, uint launch, uint step, uint fault, uint thread)
///     void report_call(__global uint* report, uint launch, uint step, uint thread, ulong a,
///                      ulong b, ulong c, ulong d, const __private uchar* frame, uint frame_bytes)
///
/// Operands that a call lacks are 0. `frame` is aligned to 4 bytes.
[[nodiscard]] std::string_view report_source();

}  // namespace heddle::opencl
