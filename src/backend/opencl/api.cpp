#include "backend/opencl/api.hpp"

#include <fmt/format.h>

#include <atomic>
#include <map>
#include <type_traits>
#include <vector>

#include "base/environment.hpp"
#include "base/fail.hpp"
#include "base/fork.hpp"
#include "base/shared_library.hpp"

namespace heddle::opencl {
namespace {

constexpr const char* override_variable = "HEDDLE_OPENCL";

std::atomic<bool> has_shut_down = false;

struct Loaders {
  ForkSafeMutex mutex;
  std::map<std::string, Api> by_override;
};

Loaders& loaders() {
  static auto* const all = new Loaders;  // never destroyed, like the libraries
  return *all;
}

Api load_anew() {
  const SharedLibrary library = SharedLibrary::load({
      .title = "OpenCL's ICD loader",
      .override_variable = override_variable,
      .names = {"libOpenCL.so.1"},
      .folders = {"/opt/rocm/lib", "/run/opengl-driver/lib"},
      .remedy = "Install it (on Debian and Ubuntu, the package ocl-icd-libopencl1) with the OpenCL "
                "driver of your GPU, or set HEDDLE_OPENCL.",
  });

  Api api{.path = library.path(), .depth_of_forks = fork_depth()};
  const auto resolve = [&](auto& function, const char* symbol) {
    function = reinterpret_cast<std::remove_reference_t<decltype(function)>>(library.find(symbol));
    if (function != nullptr) return;
    fail(ErrorCode::library_unavailable,
         fmt::format("{} is not a loader for OpenCL 1.2: it lacks {}", api.path, symbol),
         {.remedy = "Install a newer one, or set HEDDLE_OPENCL to one."});
  };
#define HEDDLE_OPENCL_FUNCTION(name, result, parameters) resolve(api.name, #name);
#include "backend/opencl/api.def"
#undef HEDDLE_OPENCL_FUNCTION
  return api;
}

}  // namespace

const Api& Api::load() {
  const std::string choice = environment(override_variable);
  const std::scoped_lock lock(loaders().mutex);
  auto known = loaders().by_override.find(choice);
  if (known == loaders().by_override.end())
    known = loaders().by_override.emplace(choice, load_anew()).first;
  known->second.require_usable();
  return known->second;
}

bool Api::is_loaded() {
  const std::scoped_lock lock(loaders().mutex);
  return loaders().by_override.contains(environment(override_variable));
}

void Api::shut_down() { has_shut_down = true; }

bool Api::is_usable() const { return !has_shut_down && depth_of_forks == fork_depth(); }

void Api::require_usable() const {
  if (is_usable()) return;
  if (has_shut_down) {
    fail(ErrorCode::device_unavailable, "OpenCL has shut down, since the process is ending",
         {.remedy = "Finish with the device before 'main' returns."});
  }
  fail(ErrorCode::device_unavailable,
       "OpenCL was in use before a fork, and does not work in the child",
       {.remedy = "Fork before the first use of OpenCL, or exec a new program, or use 'cpu'."});
}

std::string name_of_result(Result result) {
#define HEDDLE_OPENCL_RESULT(name, own_name, value) \
  if (result == cl::name) return #own_name;
#define HEDDLE_OPENCL_CONSTANT(type, name, own_name, value)
#include "backend/opencl/constants.def"
#undef HEDDLE_OPENCL_CONSTANT
#undef HEDDLE_OPENCL_RESULT
  return fmt::format("error {}", result);
}

void check(Result result, std::string_view doing) {
  if (result == cl::success) return;
  ErrorCode code = ErrorCode::device_unavailable;
  switch (result) {
    case cl::mem_object_allocation_failure:
    case cl::out_of_host_memory:
    case cl::invalid_buffer_size: code = ErrorCode::out_of_memory; break;
    case cl::invalid_work_group_size:
    case cl::invalid_work_item_size:
    case cl::invalid_global_work_size: code = ErrorCode::invalid_launch; break;
    default: break;
  }
  fail(code, fmt::format("OpenCL gave {} while {}", name_of_result(result), doing));
}

}  // namespace heddle::opencl
