#pragma once

// OpenCL as the ICD loader gives it, declared here so that building needs none of its files.

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

// With OpenCL's own names, each function has exactly the type that its header gives it.
// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming)
struct _cl_platform_id;
struct _cl_device_id;
struct _cl_context;
struct _cl_command_queue;
struct _cl_mem;
struct _cl_program;
struct _cl_kernel;
struct _cl_event;
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming)

namespace heddle::opencl {

using PlatformHandle = _cl_platform_id*;
using DeviceHandle = _cl_device_id*;
using ContextHandle = _cl_context*;
using QueueHandle = _cl_command_queue*;
using MemoryHandle = _cl_mem*;
using ProgramHandle = _cl_program*;
using KernelHandle = _cl_kernel*;
using EventHandle = _cl_event*;

using Result = std::int32_t;
using Word = std::uint32_t;
using Flags = std::uint64_t;
using Size = std::size_t;

namespace cl {
#define HEDDLE_OPENCL_RESULT(name, own_name, value) constexpr Result name = value;
#define HEDDLE_OPENCL_CONSTANT(type, name, own_name, value) constexpr type name = value;
#include "backend/opencl/constants.def"
#undef HEDDLE_OPENCL_CONSTANT
#undef HEDDLE_OPENCL_RESULT
}  // namespace cl

/// The loader's functions.
struct Api {
  /// The one that the environment now names, which lasts until the process ends. Throws
  /// `UnavailableError`.
  [[nodiscard]] static const Api& load();
  /// Whether `load` has given that one before, here or before a fork.
  [[nodiscard]] static bool is_loaded();
  /// For when the process ends: the implementations' own destructors are about to run.
  static void shut_down();

  /// False in the child of a fork, and after `shut_down`.
  [[nodiscard]] bool is_usable() const;
  /// Throws unless it is usable.
  void require_usable() const;

  std::string path;
  int depth_of_forks = 0;

// NOLINTNEXTLINE(bugprone-macro-parentheses)
#define HEDDLE_OPENCL_FUNCTION(name, result, parameters) result(*name) parameters = nullptr;
#include "backend/opencl/api.def"
#undef HEDDLE_OPENCL_FUNCTION
};

/// Such as `CL_INVALID_VALUE`.
[[nodiscard]] std::string name_of_result(Result result);
/// Throws unless it is a success. `doing` is such as "making a queue".
void check(Result result, std::string_view doing);

template <auto release>
struct Release {
  const Api* api = nullptr;
  void operator()(auto* handle) const {
    if (api->is_usable()) (api->*release)(handle);
  }
};

// OpenCL keeps an object that is released for as long as queued commands use it.
using OwnedQueue = std::unique_ptr<_cl_command_queue, Release<&Api::clReleaseCommandQueue>>;
using OwnedMemory = std::unique_ptr<_cl_mem, Release<&Api::clReleaseMemObject>>;
using OwnedProgram = std::unique_ptr<_cl_program, Release<&Api::clReleaseProgram>>;
using OwnedKernel = std::unique_ptr<_cl_kernel, Release<&Api::clReleaseKernel>>;
using OwnedEvent = std::unique_ptr<_cl_event, Release<&Api::clReleaseEvent>>;

/// The number that a `clGet...Info` function gives for those arguments.
template <class T>
[[nodiscard]] T ask(auto function, auto... arguments) {
  T value{};
  check(function(arguments..., sizeof value, &value, nullptr), "asking for a property");
  return value;
}

/// The same for a vector or a string.
template <class Sequence>
[[nodiscard]] Sequence ask_all(auto function, auto... arguments) {
  constexpr Size each = sizeof(typename Sequence::value_type);
  Size bytes = 0;
  check(function(arguments..., 0, nullptr, &bytes), "asking for a property");
  Sequence values(bytes / each, {});
  if (values.empty()) return values;
  check(function(arguments..., values.size() * each, values.data(), nullptr),
        "asking for a property");
  return values;
}

/// Without the null character, and the spaces with which some implementations pad it.
[[nodiscard]] std::string ask_text(auto function, auto... arguments) {
  auto text = ask_all<std::string>(function, arguments...);
  text.erase(text.find_last_not_of(std::string_view(" \0", 2)) + 1);
  return text.erase(0, text.find_first_not_of(' '));
}

}  // namespace heddle::opencl
