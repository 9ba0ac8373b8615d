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
class Region;
}  // namespace detail

template <Storable T>
class View;
class Module;

/// A kernel on a device, whose arguments are checked when it is launched.
class AnyKernel {
 public:
  [[nodiscard]] const std::string& name() const;
  [[nodiscard]] const ptx::Signature& signature() const;
  [[nodiscard]] const Module& module() const;
  [[nodiscard]] KernelAttributes attributes() const;
  [[nodiscard]] Occupancy occupancy(Dim3 block, std::size_t shared_bytes = 0,
                                    CallSite site = CallSite::here()) const;

  /// The grid and block that a launch would use. The grid is 0 where nothing would be launched.
  [[nodiscard]] LaunchShape shape_for(const Cover& cover) const;

  /// Does now what the first launch with this block would have to do, and tells how it will run.
  ExecutionPlan prepare(Dim3 block, CallSite site = CallSite::here()) const;

  /// The `CUfunction`.
  [[nodiscard]] void* native_handle() const;

 protected:
  void check_parameters(std::span<const detail::ArgumentType> types, CallSite site) const;

 private:
  friend detail::Access;
  explicit AnyKernel(detail::Handle<const detail::LoadedKernel> loaded)
      : loaded_(std::move(loaded)) {}

  detail::Handle<const detail::LoadedKernel> loaded_;
};

/// A kernel whose arguments are checked by the C++ compiler. A parameter is a number, an
/// enumeration, a pointer such as `const float*`, a `TensorMap`, or a trivially copyable struct.
template <class... Parameters>
class Kernel : public AnyKernel {
  static_assert(
      (detail::KernelParameter<Parameters> && ...),
      "a kernel takes numbers, enumerations, pointers, tensor maps and trivially copyable structs");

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

  /// By its name in the PTX or in C++, or by one of the program's name expressions.
  [[nodiscard]] AnyKernel kernel(std::string_view name, CallSite site = CallSite::here()) const;

  template <class... Parameters>
  [[nodiscard]] Kernel<Parameters...> kernel(std::string_view name,
                                             CallSite site = CallSite::here()) const {
    return Kernel<Parameters...>(kernel(name, site), site);
  }

  /// A `__device__` or `__constant__` variable, by its name in the PTX or by a name expression, as
  /// a row of elements. It keeps the module alive.
  template <Storable T>
  [[nodiscard]] View<T> global(std::string_view name, CallSite site = CallSite::here()) const;

 private:
  friend detail::Access;
  explicit Module(detail::Handle<const detail::LoadedModule> loaded) : loaded_(std::move(loaded)) {}
  [[nodiscard]] detail::Region find_global(std::string_view name, std::size_t element_bytes,
                                           CallSite site) const;

  detail::Handle<const detail::LoadedModule> loaded_;
};

}  // namespace heddle
