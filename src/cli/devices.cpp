#include <fmt/format.h>

#include <array>
#include <sstream>

#include "backend/opencl/device.hpp"
#include "cli/commands.hpp"
#include "cli/json.hpp"
#include "heddle/device.hpp"
#include "nvrtc/library.hpp"
#include "nvrtc/toolkit.hpp"
#include "runtime/access.hpp"

namespace heddle::cli {
namespace {

std::string capability_of(const DeviceInfo& info) {
  return fmt::format("{}.{}", info.compute_capability.major, info.compute_capability.minor);
}

std::string processors_of(const DeviceInfo& info) {
  if (info.id == "check") return "interpreted";
  if (info.id.starts_with("opencl")) return fmt::format("{} compute units", info.processors);
  if (info.vector_bytes == 0) return fmt::format("{} multiprocessors", info.processors);
  return fmt::format("{} threads, {}-bit vectors", info.processors, 8 * info.vector_bytes);
}

struct Feature {
  const char* name;
  bool DeviceFeatures::* member;
};

constexpr auto features =
    std::to_array<Feature>({{"f64", &DeviceFeatures::f64},
                            {"atomics_64", &DeviceFeatures::atomics_64},
                            {"tensor_cores", &DeviceFeatures::tensor_cores},
                            {"waiting_blocks", &DeviceFeatures::waiting_blocks},
                            {"stored_pointers", &DeviceFeatures::stored_pointers},
                            {"host_memory", &DeviceFeatures::host_memory},
                            {"native_warps", &DeviceFeatures::native_warps}});

Json features_json(const DeviceInfo& info) {
  Json all = Json::object();
  for (const Feature& feature : features) all[feature.name] = info.features.*feature.member;
  return all;
}

/// Only for a device that lacks some.
void print_features(const DeviceInfo& info) {
  std::vector<std::string_view> present;
  std::vector<std::string_view> absent;
  for (const Feature& feature : features)
    (info.features.*feature.member ? present : absent).emplace_back(feature.name);
  if (absent.empty()) return;
  fmt::print("{:<8} blocks of up to {} threads and {} bytes of shared memory\n", "",
             info.limits.threads_per_block, info.limits.shared_bytes);
  if (!present.empty()) fmt::print("{:<8} has: {}\n", "", fmt::join(present, ", "));
  fmt::print("{:<8} lacks: {}\n", "", fmt::join(absent, ", "));
}

double gibibytes(std::size_t bytes) { return static_cast<double>(bytes) / (1 << 30); }

bool is_gpu(const Device& device) {
  const std::string& id = device.info().id;
  return id.starts_with("opencl") ? opencl::is_gpu(detail::Access::unwrap(device))
                                  : id.starts_with("cuda");
}

Json device_json(const Device& device) {
  const DeviceInfo& info = device.info();
  const MemoryInfo memory = device.memory();
  return {{"id", info.id},
          {"name", info.name},
          {"is_gpu", is_gpu(device)},
          {"compute_capability", capability_of(info)},
          {"processors", info.processors},
          {"vector_bytes", info.vector_bytes},
          {"free_bytes", memory.free_bytes},
          {"total_bytes", memory.total_bytes},
          {"max_threads_per_block", info.limits.threads_per_block},
          {"max_block", to_json(info.limits.block)},
          {"max_grid", to_json(info.limits.grid)},
          {"max_shared_bytes", info.limits.shared_bytes},
          {"features", features_json(info)}};
}

Json nvrtc_status() {
  try {
    const nvrtc::Toolkit toolkit = nvrtc::Toolkit::find();
    const std::string name = nvrtc::Library::load(toolkit.library).name();
    const std::vector<std::string> folders(toolkit.include_folders.begin(),
                                           toolkit.include_folders.end());
    const std::string nvcc = toolkit.find_nvcc().value_or("");
    return {{"available", true},
            {"name", name},
            {"library", toolkit.library.string()},
            {"include_folders", folders},
            {"nvcc", nvcc}};
  } catch (const UnavailableError& error) {
    return {{"available", false},
            {"cause", error.cause()},
            {"remedy", error.remedy()},
            {"log", error.log()}};
  }
}

void print_missing(const MissingBackend& missing) {
  fmt::print("{:<8} not available: {}\n", missing.name, missing.cause);
  if (!missing.remedy.empty()) fmt::print("{:<8} {}\n", "", missing.remedy);
  std::istringstream log(missing.log);
  for (std::string line; std::getline(log, line);) fmt::print("{:<8} {}\n", "", line);
}

void print_nvrtc(const Json& status) {
  const auto text = [&](const char* key) { return status[key].get<std::string>(); };
  if (!status["available"]) {
    print_missing({"nvrtc", text("cause"), text("remedy"), text("log")});
    return;
  }
  const auto folders = status["include_folders"].get<std::vector<std::string>>();
  fmt::print("{:<8} {}, {}\n", "nvrtc", text("name"), text("library"));
  fmt::print("{:<8} headers: {}\n", "",
             folders.empty() ? "not found" : fmt::format("{}", fmt::join(folders, ", ")));
  fmt::print("{:<8} nvcc, for files with host code: {}\n", "",
             text("nvcc").empty() ? "not found" : text("nvcc"));
}

void print_as_json() {
  Json report = {{"devices", Json::array()}, {"missing", Json::array()}};
  for (const Device& device : Device::list()) report["devices"].push_back(device_json(device));
  for (const MissingBackend& backend : Device::missing()) {
    report["missing"].push_back({{"name", backend.name},
                                 {"cause", backend.cause},
                                 {"remedy", backend.remedy},
                                 {"log", backend.log}});
  }
  report["nvrtc"] = nvrtc_status();
  print_json(report);
}

void print_as_text() {
  for (const Device& device : Device::list()) {
    const DeviceInfo& info = device.info();
    const MemoryInfo memory = device.memory();
    fmt::print("{:<8} {}\n{:<8} compute capability {}, {}, {:.1f} of {:.1f} GiB free\n", info.id,
               info.name, "", capability_of(info), processors_of(info),
               gibibytes(memory.free_bytes), gibibytes(memory.total_bytes));
    print_features(info);
  }
  for (const MissingBackend& backend : Device::missing()) print_missing(backend);
  print_nvrtc(nvrtc_status());
}

}  // namespace

Status devices(const DevicesOptions& options) {
  if (options.json) {
    print_as_json();
  } else {
    print_as_text();
  }
  return Status::done;
}

}  // namespace heddle::cli
