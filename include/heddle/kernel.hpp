#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "heddle/detail/argument_type.hpp"
#include "heddle/detail/handle.hpp"
#include "heddle/device_info.hpp"
#include "heddle/launch_shape.hpp"
#include "heddle/ptx/signature.hpp"

namespace heddle {

namespace detail {
struct LoadedKernel;
struct LoadedModule;
}  // namespace detail

struct KernelAttributes {
  std::size_t static_shared_bytes = 0;
  std::uint32_t max_threads_per_block = 0;  ///< on this device, within the launch bounds
};

/// A kernel on a device, whose arguments are checked when it is launched.
class AnyKernel {
 public:
  [[nodiscard]] const std::string& name() const;
  [[nodiscard]] const ptx::Signature& signature() const;
  [[nodiscard]] KernelAttributes attributes() const;

  /// The grid and block that a launch would use. The grid is 0 where nothing would be launched.
  [[nodiscard]] LaunchShape shape_for(const Cover& cover) const;

  /// Does now what the first launch with this block would have to do, and tells how it will run.
  ExecutionPlan prepare(Dim3 block, CallSite site = CallSite::here()) const;

 protected:
  void check_parameters(std::span<const detail::ArgumentType> types, CallSite site) const;

 private:
  friend detail::Access;
  explicit AnyKernel(detail::Handle<const detail::LoadedKernel> loaded)
      : loaded_(std::move(loaded)) {}

  detail::Handle<const detail::LoadedKernel> loaded_;
};

/// A kernel whose arguments are checked by the C++ compiler. A parameter is a number, an
/// enumeration, a pointer such as `const float*`, or a trivially copyable struct.
template <class... Parameters>
class Kernel : public AnyKernel {
  static_assert((detail::KernelParameter<Parameters> && ...),
                "a kernel takes numbers, enumerations, pointers and trivially copyable structs");

 public:
  /// Checks the parameters against the PTX.
  explicit Kernel(AnyKernel kernel, CallSite site = CallSite::here())
      : AnyKernel(std::move(kernel)) {
    const std::array<detail::ArgumentType, sizeof...(Parameters)> types = {
        detail::argument_type_of<Parameters>()...};
    check_parameters(types, site);
  }
};

/// A program that has been loaded on a device.
class Module {
 public:
  [[nodiscard]] const std::vector<ptx::Signature>& signatures() const;

  [[nodiscard]] AnyKernel kernel(std::string_view name, CallSite site = CallSite::here()) const;

  template <class... Parameters>
  [[nodiscard]] Kernel<Parameters...> kernel(std::string_view name,
                                             CallSite site = CallSite::here()) const {
    return Kernel<Parameters...>(kernel(name, site), site);
  }

 private:
  friend detail::Access;
  explicit Module(detail::Handle<const detail::LoadedModule> loaded) : loaded_(std::move(loaded)) {}

  detail::Handle<const detail::LoadedModule> loaded_;
};

}  // namespace heddle
