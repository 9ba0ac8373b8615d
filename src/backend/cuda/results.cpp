#include "backend/cuda/results.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "base/fail.hpp"

namespace heddle::cuda {
namespace {

using enum ErrorCode;

/// For the sticky results, which the driver gives again for every later call.
constexpr std::string_view restart = "The GPU is now unusable in this process: start a new one.";
constexpr std::string_view look_at_smi = "See whether nvidia-smi works.";

// clang-format off
constexpr auto table = std::to_array<KnownResult>({
    {1, "INVALID_VALUE", invalid_argument, "the driver refused a value"},
    {2, "OUT_OF_MEMORY", out_of_memory, "the GPU is out of memory",
     "Free some buffers, or stop other programs that use the GPU."},
    {3, "NOT_INITIALIZED", device_unavailable, "the driver is not initialised",
     "A process that was forked after using the GPU cannot use it: fork earlier, or exec."},
    {4, "DEINITIALIZED", device_unavailable, "the driver is shutting down",
     "Finish all work on the GPU before the process begins to exit."},
    {34, "STUB_LIBRARY", library_unavailable, "it is the CUDA toolkit's stub, not a driver",
     "Install the NVIDIA driver, and take the stub out of LD_LIBRARY_PATH and HEDDLE_CUDA_DRIVER."},
    {46, "DEVICE_UNAVAILABLE", device_unavailable, "the GPU is busy or forbidden",
     "See its compute mode in nvidia-smi."},
    {100, "NO_DEVICE", device_unavailable, "there is no NVIDIA GPU",
     "See whether nvidia-smi lists one, and whether CUDA_VISIBLE_DEVICES hides it."},
    {101, "INVALID_DEVICE", device_unavailable, "the driver does not know the GPU"},
    {102, "DEVICE_NOT_LICENSED", device_unavailable, "the virtual GPU has no licence"},
    {200, "INVALID_IMAGE", invalid_ptx, "the driver does not take the text for PTX"},
    {201, "INVALID_CONTEXT", device_unavailable, "the context is not valid"},
    {209, "NO_BINARY_FOR_GPU", unsupported, "the program is not for this GPU"},
    {214, "ECC_UNCORRECTABLE", device_unavailable, "the GPU's memory had an uncorrectable error"},
    {218, "INVALID_PTX", invalid_ptx, "the driver refused the PTX"},
    {220, "NVLINK_UNCORRECTABLE", device_unavailable, "NVLink had an uncorrectable error"},
    {221, "JIT_COMPILER_NOT_FOUND", library_unavailable, "the driver's PTX compiler is missing",
     "Install the driver's libnvidia-ptxjitcompiler."},
    {222, "UNSUPPORTED_PTX_VERSION", library_unavailable, "the PTX is too new for the driver"},
    {223, "JIT_COMPILATION_DISABLED", library_unavailable, "compiling PTX is switched off",
     "Unset CUDA_DISABLE_PTX_JIT."},
    {226, "CONTAINED", kernel_failed, "the GPU contained an error", restart},
    {302, "SHARED_OBJECT_SYMBOL_NOT_FOUND", invalid_ptx, "a symbol could not be linked"},
    {304, "OPERATING_SYSTEM", device_unavailable, "a call to the operating system failed"},
    {400, "INVALID_HANDLE", device_unavailable, "the driver does not know a handle",
     "Other code in this process may have reset the GPU."},
    {500, "NOT_FOUND", not_found, "the driver does not know the name"},
    {700, "ILLEGAL_ADDRESS", illegal_address, "a kernel used an illegal address", restart},
    {701, "LAUNCH_OUT_OF_RESOURCES", invalid_launch, "a block needs more than the GPU has",
     "Use a smaller block."},
    {702, "LAUNCH_TIMEOUT", time_limit, "the system stopped a kernel that ran too long", restart},
    {709, "CONTEXT_IS_DESTROYED", device_unavailable, "the context was destroyed",
     "Other code in this process may have reset the GPU."},
    {710, "ASSERT", assertion, "an assertion failed in a kernel", restart},
    {712, "HOST_MEMORY_ALREADY_REGISTERED", invalid_argument, "some of it is pinned already",
     "Use a view of the HostBuffer that has it, or View::adopt for memory that other code pinned."},
    {714, "HARDWARE_STACK_ERROR", kernel_failed, "a kernel overran its stack", restart},
    {715, "ILLEGAL_INSTRUCTION", trap, "a kernel trapped, or met an illegal instruction", restart},
    {716, "MISALIGNED_ADDRESS", illegal_address, "a kernel used a misaligned address", restart},
    {717, "INVALID_ADDRESS_SPACE", illegal_address,
     "a kernel used an illegal address for its state space", restart},
    {718, "INVALID_PC", kernel_failed, "a kernel jumped to an invalid address", restart},
    {719, "LAUNCH_FAILED", kernel_failed, "a kernel trapped or failed", restart},
    {720, "COOPERATIVE_LAUNCH_TOO_LARGE", invalid_launch,
     "the blocks of a cooperative grid cannot all be resident", "Use a smaller grid."},
    {721, "TENSOR_MEMORY_LEAK", kernel_failed, "a kernel did not free its tensor memory", restart},
    {800, "NOT_PERMITTED", device_unavailable, "the driver does not permit it"},
    {801, "NOT_SUPPORTED", unsupported, "the GPU or its driver does not support it"},
    {802, "SYSTEM_NOT_READY", device_unavailable, "the system is not ready",
     "See whether the driver's services are running."},
    {803, "SYSTEM_DRIVER_MISMATCH", library_unavailable,
     "the driver's library and its kernel module differ in version",
     "Restart the machine after a driver update."},
    {804, "COMPAT_NOT_SUPPORTED_ON_DEVICE", library_unavailable,
     "the GPU does not support the forward-compatibility driver",
     "Take CUDA's compat folder out of the library path."},
    {810, "MPS_CLIENT_TERMINATED", kernel_failed, "the MPS server ended this client", restart},
    {900, "STREAM_CAPTURE_UNSUPPORTED", invalid_argument, "other code is capturing a graph"},
    {901, "STREAM_CAPTURE_INVALIDATED", invalid_argument, "the capture of a graph was spoilt"},
    {911, "EXTERNAL_DEVICE", kernel_failed, "a device outside the GPU reported an error", restart},
    {999, "UNKNOWN", device_unavailable, "the driver failed without a reason", look_at_smi},
});
// clang-format on

KnownResult look_up(Result result) {
  const auto number = static_cast<unsigned>(result);
  const auto* row = std::ranges::find(table, number, &KnownResult::number);
  return row != table.end() ? *row
                            : KnownResult{number, "", device_unavailable, "the driver failed"};
}

std::string cause_of(Result result, std::string_view doing) {
  const KnownResult known = look_up(result);
  const std::string name =
      known.name.empty() ? "CUDA error" : fmt::format("CUDA_ERROR_{},", known.name);
  return fmt::format("while {}: {} ({} {})", doing, known.meaning, name, known.number);
}

}  // namespace

std::span<const KnownResult> known_results() { return table; }

void fail_with(Result result, std::string_view doing, ErrorDetails details) {
  const KnownResult known = look_up(result);
  if (details.remedy.empty()) details.remedy = known.remedy;
  fail(known.code, cause_of(result, doing), std::move(details));
}

void check_available(Result result, std::string_view doing) {
  if (result == Result::success) return;
  const KnownResult known = look_up(result);
  fail(known.code == library_unavailable ? library_unavailable : device_unavailable,
       cause_of(result, doing),
       {.remedy = std::string(known.remedy.empty() ? look_at_smi : known.remedy)});
}

}  // namespace heddle::cuda
