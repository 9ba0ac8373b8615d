#include "backend/opencl/description.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "backend/host/module_memory.hpp"
#include "backend/opencl/addresses.hpp"
#include "backend/opencl/translate.hpp"
#include "base/fail.hpp"
#include "base/rounding.hpp"

namespace heddle::opencl {
namespace {

/// Reads the properties of one device.
class Properties {
 public:
  Properties(const Api& api, DeviceHandle device) : api_(api), device_(device) {}

  template <class T>
  [[nodiscard]] T number(Word what) const {
    return ask<T>(api_.clGetDeviceInfo, device_, what);
  }
  [[nodiscard]] bool is(Word what) const { return number<Word>(what) != 0; }
  [[nodiscard]] std::vector<Size> sizes(Word what) const {
    return ask_all<std::vector<Size>>(api_.clGetDeviceInfo, device_, what);
  }
  [[nodiscard]] std::string text(Word what) const {
    return ask_text(api_.clGetDeviceInfo, device_, what);
  }
  [[nodiscard]] bool has_extension(const std::string& name) const {
    return (' ' + text(cl::device_extensions) + ' ').find(' ' + name + ' ') != std::string::npos;
  }

 private:
  const Api& api_;
  DeviceHandle device_;
};

void require_suitable(const Properties& device) {
  const auto require = [&](bool holds, std::string_view otherwise) {
    if (holds) return;
    fail(ErrorCode::device_unavailable,
         fmt::format("{} {}", device.text(cl::device_name), otherwise));
  };
  require(device.is(cl::device_available), "is not available");
  require(device.is(cl::device_compiler_available), "has no compiler");
  require(device.text(cl::device_profile) == "FULL_PROFILE", "lacks the full profile");
  require(device.is(cl::device_endian_little), "is big-endian");
  const std::string language = device.text(cl::device_opencl_c_version);
  require(!language.starts_with("OpenCL C 1.0") && !language.starts_with("OpenCL C 1.1"),
          "is older than OpenCL 1.2");
  require(device.sizes(cl::device_max_work_item_sizes).size() >= 3, "has fewer than three axes");
}

DeviceKind kind_of(const Properties& device) {
  const auto type = device.number<Flags>(cl::device_type);
  if ((type & cl::device_type_cpu) != 0) return DeviceKind::processor;
  if ((type & cl::device_type_gpu) == 0) return DeviceKind::accelerator;
  return device.is(cl::device_host_unified_memory) ? DeviceKind::integrated_gpu
                                                   : DeviceKind::discrete_gpu;
}

Abilities abilities_of(const Properties& device) {
  const auto floats = device.number<Flags>(cl::device_single_fp_config);
  return {.f64 = device.has_extension("cl_khr_fp64"),
          .atomics_64 = device.has_extension("cl_khr_int64_base_atomics"),
          .f32_denormals = (floats & cl::fp_denorm) != 0,
          .exact_division = (floats & cl::fp_correctly_rounded_divide_sqrt) != 0,
          .sub_groups = device.has_extension("cl_intel_subgroups") &&
                        device.has_extension("cl_intel_required_subgroup_size") &&
                        std::ranges::count(device.sizes(cl::device_sub_group_sizes_intel), 32) != 0,
          .argument_bytes = device.number<Size>(cl::device_max_parameter_size)};
}

/// PoCL's hold only where the whole work-group takes one way, and all of them are full.
bool has_sound_sub_groups(const std::string& platform_name) {
  return platform_name != "Portable Computing Language";
}

Description describe(const Api& api, PlatformHandle platform, DeviceHandle handle) {
  const Properties device(api, handle);
  require_suitable(device);
  const std::vector<Size> extents = device.sizes(cl::device_max_work_item_sizes);
  const auto extent = [&](std::size_t axis) {
    return static_cast<std::uint32_t>(std::min<Size>(extents[axis], UINT32_MAX));
  };
  const std::string platform_name = ask_text(api.clGetPlatformInfo, platform, cl::platform_name);
  Abilities abilities = abilities_of(device);
  abilities.sub_groups = abilities.sub_groups && has_sound_sub_groups(platform_name);
  return {.platform = platform,
          .device = handle,
          .kind = kind_of(device),
          .name = device.text(cl::device_name),
          .platform_name = platform_name,
          .versions = fmt::format("{}\n{}\n{}",
                                  ask_text(api.clGetPlatformInfo, platform, cl::platform_version),
                                  device.text(cl::device_version), device.text(cl::driver_version)),
          .abilities = abilities,
          .compute_units = static_cast<int>(device.number<Word>(cl::device_max_compute_units)),
          // A whole block may be launched as one row.
          .threads = std::min({device.number<Size>(cl::device_max_work_group_size), extents[0],
                               Size{host::device_limits().threads_per_block}}),
          .block = {extent(0), extent(1), extent(2)},
          .local_bytes = device.number<std::uint64_t>(cl::device_local_mem_size),
          .global_bytes = device.number<std::uint64_t>(cl::device_global_mem_size),
          .buffer_bytes = std::min(device.number<std::uint64_t>(cl::device_max_mem_alloc_size),
                                   start_of_slot(0))};
}

/// What `clGetPlatformIDs` or `clGetDeviceIDs` gives.
template <class Handle>
std::vector<Handle> list(std::string_view doing, auto function, auto... arguments) {
  Word count = 0;
  const Result result = function(arguments..., 0, nullptr, &count);
  if (result == cl::platform_not_found_khr || result == cl::device_not_found) return {};
  check(result, doing);
  std::vector<Handle> handles(count);
  if (count != 0) check(function(arguments..., count, handles.data(), nullptr), doing);
  return handles;
}

}  // namespace

DeviceInfo Description::info(std::size_t ordinal) const {
  DeviceLimits limits = host::device_limits();
  const auto most = static_cast<std::uint32_t>(threads);
  limits.threads_per_block = most;
  limits.block = {most, std::min(most, block.y), std::min({most, block.z, limits.block.z})};
  const std::size_t own =
      most_own_local_bytes + round_up(threads, 32) * most_local_bytes_per_thread;
  limits.shared_bytes = std::min(limits.shared_bytes, local_bytes - std::min(own, local_bytes));
  return {.id = fmt::format("opencl:{}", ordinal),
          .name = fmt::format("{} ({})", name, platform_name),
          .compute_capability = {8, 0},
          .limits = limits,
          .features = {.f64 = abilities.f64,
                       .atomics_64 = abilities.atomics_64,
                       .tensor_cores = false,
                       .waiting_blocks = false,
                       .stored_pointers = false,
                       .host_memory = false,
                       .native_warps = abilities.sub_groups},
          .processors = std::max(compute_units, 1)};
}

std::vector<Description> describe_devices(const Api& api) {
  std::multimap<DeviceKind, Description> by_kind;
  std::vector<std::string> problems;
  const auto attempt = [&](std::string_view where, const auto& action) {
    try {
      action();
    } catch (const Error& error) {
      problems.push_back(fmt::format("  {}: {}", where, error.cause()));
    }
  };
  std::vector<PlatformHandle> platforms;
  attempt(api.path,
          [&] { platforms = list<PlatformHandle>("listing the platforms", api.clGetPlatformIDs); });
  for (std::size_t i = 0; i < platforms.size(); ++i) {
    std::string title = fmt::format("platform {}", i);
    std::vector<DeviceHandle> handles;
    attempt(std::string(title), [&] {
      title = ask_text(api.clGetPlatformInfo, platforms[i], cl::platform_name);
      handles = list<DeviceHandle>("listing the devices", api.clGetDeviceIDs, platforms[i],
                                   cl::device_type_all);
      if (handles.empty()) problems.push_back(fmt::format("  {}: it has no device", title));
    });
    for (DeviceHandle handle : handles) {
      attempt(title, [&] {
        const Description description = describe(api, platforms[i], handle);
        by_kind.emplace(description.kind, description);
      });
    }
  }
  if (by_kind.empty()) {
    fail(
        ErrorCode::device_unavailable,
        problems.empty() ? "OpenCL's ICD loader found no platform"
                         : "OpenCL has no device that can be used",
        {.remedy = "Install the OpenCL driver of your GPU (on Debian and Ubuntu, intel-opencl-icd, "
                   "rocm-opencl-icd or mesa-opencl-icd), or pocl-opencl-icd for the processor.",
         .log = fmt::format("{}", fmt::join(problems, "\n"))});
  }
  std::vector<Description> devices;
  devices.reserve(by_kind.size());
  for (auto& [kind, description] : by_kind) devices.push_back(std::move(description));
  return devices;
}

}  // namespace heddle::opencl
