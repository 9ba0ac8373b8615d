#pragma once

// Why a kernel is slow on `cpu`.

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "heddle/device_info.hpp"
#include "heddle/dim3.hpp"
#include "heddle/error.hpp"

namespace heddle {

class AnyKernel;

/// What an instruction became, where it is not a plain operation on vectors.
enum class SlowKind : std::uint8_t {
  gather,        ///< each thread's element is read on its own
  scatter,       ///< or written
  lane_by_lane,  ///< a loop over the threads, as for an atomic
  call_out,      ///< a call of the runtime
};

/// As reports spell it, such as `lane-by-lane`.
[[nodiscard]] std::string_view name_of(SlowKind kind);

/// The instructions of one source line that became code of one kind.
struct SlowLine {
  Location location;  ///< in the user's source where there is line information, else in the PTX
  SlowKind kind{};
  std::vector<std::string> instructions;  ///< their different names, such as `ld.global.f32`
  std::uint32_t count = 0;                ///< in the kernel's code, with its calls inlined
  bool is_in_loop = false;                ///< whether any of them is
  std::string remedy;
};

struct Explanation {
  ExecutionPlan plan;
  std::string summary;          ///< the plan in words
  std::vector<SlowLine> lines;  ///< by file, line and kind; only the vector path has any

  /// The summary, and then a line for each of `lines` that starts with `FILE:LINE: KIND:`.
  [[nodiscard]] std::string to_string() const;
};

/// Prepares the kernel for this block, and tells what was made of it. It works on every device.
[[nodiscard]] Explanation explain(const AnyKernel& kernel, Dim3 block,
                                  CallSite site = CallSite::here());

}  // namespace heddle
