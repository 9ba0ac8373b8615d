#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "heddle/detail/handle.hpp"
#include "heddle/device_info.hpp"
#include "heddle/kernel.hpp"
#include "heddle/program.hpp"

namespace heddle {

class CudaProgram;

/// A kind of device of which there is none here.
struct MissingBackend {
  std::string name;  ///< `cuda`
  std::string cause;
  std::string remedy;
  std::string log;  ///< each place that was tried, where a library is missing
};

/// Something that runs kernels. Like every handle of the runtime, its copies refer to one object,
/// which lives for as long as a handle or queued work needs it.
class Device {
 public:
  /// Every device, the best first. `cpu` is always among them.
  [[nodiscard]] static std::vector<Device> list();
  [[nodiscard]] static std::vector<MissingBackend> missing();

  /// The device that `HEDDLE_DEVICE` names; without that, `auto`.
  [[nodiscard]] static Device best();

  /// `cpu`, `check`, `cuda[:N]`, `opencl[:N]`, or `auto` for the first of `list()`. Throws
  /// `UnavailableError` where it is not there, and `InputError` for a name that none could have.
  [[nodiscard]] static Device named(std::string_view name);

  [[nodiscard]] const DeviceInfo& info() const;
  [[nodiscard]] MemoryInfo memory() const;
  /// Frees the memory that is being kept for `Stream::allocate` and for uploads.
  void trim() const;
  /// The `CUcontext`. As for every `native_handle`, a device that has none throws `InputError`.
  [[nodiscard]] void* native_handle() const;

  [[nodiscard]] Module load(const Program& program, const LoadOptions& options = {}) const;
  [[nodiscard]] Module load(const ptx::Module& module, const LoadOptions& options = {}) const;
  /// Compiles it for this device, or takes the result from the cache.
  [[nodiscard]] Module load(const CudaProgram& program, const LoadOptions& options = {}) const;

  template <class... Parameters>
  [[nodiscard]] Kernel<Parameters...> load(const KernelProgram<Parameters...>& program,
                                           const LoadOptions& options = {},
                                           CallSite site = CallSite::here()) const {
    const Module module = load(static_cast<const Program&>(program), options);
    return module.kernel<Parameters...>(program.name(), site);
  }

  bool operator==(const Device&) const = default;

 private:
  friend detail::Access;
  explicit Device(detail::Handle<backend::Device> device) : device_(std::move(device)) {}

  detail::Handle<backend::Device> device_;
};

}  // namespace heddle
