#include "backend/cuda/driver.hpp"

#include <fmt/format.h>

#include <type_traits>
#include <vector>

#include "backend/cuda/results.hpp"
#include "base/fail.hpp"
#include "base/shared_library.hpp"

namespace heddle::cuda {

Driver Driver::load() {
  // Never the bare libcuda.so: where only that is found, it is the toolkit's stub.
  const SharedLibrary library = SharedLibrary::load({
      .title = "The NVIDIA driver",
      .override_variable = "HEDDLE_CUDA_DRIVER",
      .names = {"libcuda.so.1"},
      .folders = {"/usr/lib/wsl/lib", "/usr/local/nvidia/lib64", "/run/opengl-driver/lib"},
      .remedy = "On a machine with an NVIDIA GPU, install its driver, or set HEDDLE_CUDA_DRIVER.",
  });

  Driver driver;
  driver.path = library.path();
  std::vector<std::string_view> missing;
  const auto resolve = [&](auto& function, const char* symbol) {
    function = reinterpret_cast<std::remove_reference_t<decltype(function)>>(library.find(symbol));
    if (function == nullptr) missing.emplace_back(symbol);
  };
#define HEDDLE_CUDA_FUNCTION(name, suffix, parameters) resolve(driver.name, #name #suffix);
#include "backend/cuda/api.def"
#undef HEDDLE_CUDA_FUNCTION
  std::erase(missing, "cuGraphInstantiateWithFlags");  // graphs work without it
  std::erase(missing, "cuLaunchKernelEx");             // only clusters need it
  std::erase(missing, "cuTensorMapEncodeTiled");
  if (!missing.empty()) {
    fail(ErrorCode::library_unavailable,
         driver.cuInit == nullptr
             ? fmt::format("{} is not an NVIDIA driver: it lacks cuInit", driver.path)
             : fmt::format("the NVIDIA driver {} lacks {}", driver.path, fmt::join(missing, ", ")),
         {.remedy = "Install a driver for CUDA 11.0 or later, or set HEDDLE_CUDA_DRIVER to one."});
  }

  const std::string doing = "starting the NVIDIA driver " + driver.path;
  check_available(driver.cuInit(0), doing);
  check_available(driver.cuDriverGetVersion(&driver.version), doing);
  return driver;
}

}  // namespace heddle::cuda
