#pragma once

// What the `check` device finds in kernels, and what it counts.

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "heddle/dim3.hpp"
#include "heddle/error.hpp"

namespace heddle {

class AnyKernel;
class Stream;

enum class FindingKind : std::uint8_t {
  out_of_bounds,
  misaligned,
  use_after_free,
  uninitialized,
  race,
  barrier,  ///< also a wrong warp mask
  deadlock,
};

/// As reports and suppression files spell it, such as `out-of-bounds`.
[[nodiscard]] std::string_view name_of(FindingKind kind);

/// A thread at an instruction, or a transfer.
struct FindingSite {
  std::string kernel;  ///< empty for an upload, a download, a copy or a fill
  Location location;   ///< in the user's source where there is line information, else in the PTX
  std::string source_text;  ///< of that line, if it can be had
  Dim3 block;
  Dim3 thread;
  std::string action;  ///< such as `reads 4 bytes`
};

/// A place in a buffer or a variable, or near it.
struct FindingMemory {
  std::string space;  ///< `global`, `shared`, `local`, `constant` or `parameter`
  std::string name;   ///< of the variable, or of the parameter that points into the buffer
  std::int64_t offset = 0;
  std::size_t bytes = 0;  ///< of the whole buffer or variable
};

/// One bug. The sites and the memory are those of the first time that it showed.
struct Finding {
  FindingKind kind{};
  std::string message;
  FindingSite site;  ///< for an uninitialised value, the load that first read it
  /// A race's earlier access, where an uninitialised value was used, or another barrier.
  std::optional<FindingSite> other;
  std::optional<FindingMemory> memory;
  std::uint64_t count = 1;

  /// Lines, of which the first starts with `FILE:LINE: error: KIND:` and the rest are indented.
  [[nodiscard]] std::string to_string() const;
};

/// What a wait for a stream of `check` throws if its work had findings. The code is
/// `illegal_address` or `deadlock` where a GPU would have failed or hung, and else `kernel_failed`.
class CheckError : public KernelError {
 public:
  CheckError(ErrorCode code, std::string cause, ErrorDetails details,
             std::vector<Finding> findings);

  [[nodiscard]] const std::vector<Finding>& findings() const noexcept { return *findings_; }

 private:
  std::shared_ptr<const std::vector<Finding>> findings_;
};

/// Waits for the stream, and gives its findings in place of throwing them. Other devices have none.
[[nodiscard]] std::vector<Finding> take_findings(const Stream& stream);

/// What the warps did at one source line. A request is one warp's execution of one access.
struct LineProfile {
  Location location;
  std::string source_text;
  std::uint64_t warp_instructions = 0;
  std::uint64_t thread_instructions = 0;
  std::uint64_t divergent_branches = 0;  ///< the times that a warp went both ways
  std::uint64_t global_requests = 0;
  std::uint64_t global_sectors = 0;  ///< of 32 bytes
  std::uint64_t shared_requests = 0;
  std::uint64_t bank_conflicts = 0;  ///< passes over the banks beyond those that the width needs
};

/// Has the kernel's later launches counted, from zero. The kernel must be on `check`.
void start_profile(const AnyKernel& kernel);
/// Of the launches that have finished, by file and line.
[[nodiscard]] std::vector<LineProfile> profile_of(const AnyKernel& kernel);

}  // namespace heddle
