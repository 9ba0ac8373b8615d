#pragma once

// What lies behind the public handles.

#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "backend/backend.hpp"
#include "heddle/argument.hpp"
#include "heddle/detail/typed_argument.hpp"
#include "heddle/device.hpp"

namespace heddle::detail {

struct LoadedModule {
  Device device;
  std::shared_ptr<backend::Module> module;
  std::string file;
  std::vector<ptx::Signature> signatures;
  decltype(CompilerOutput::lowered_names) lowered_names;
};

struct LoadedKernel {
  Device device;
  std::shared_ptr<backend::Kernel> kernel;
  ptx::Signature signature;
  KernelAttributes attributes;
};

struct Access {
  static Device wrap(std::shared_ptr<backend::Device> device) {
    return Device(Handle(std::move(device)));
  }
  static Module wrap(LoadedModule module) {
    return Module(Handle(std::make_shared<const LoadedModule>(std::move(module))));
  }
  static AnyKernel wrap(LoadedKernel kernel) {
    return AnyKernel(Handle(std::make_shared<const LoadedKernel>(std::move(kernel))));
  }
  static Region wrap(Device device, std::shared_ptr<backend::Memory> memory,
                     std::size_t element_bytes, Shape shape, CallSite site) {
    return {std::move(device), std::move(memory), element_bytes, std::move(shape), site};
  }

  static backend::Device& unwrap(const Device& device) { return *device.device_; }
  static const LoadedKernel& unwrap(const AnyKernel& kernel) { return *kernel.loaded_; }

  static std::size_t element_bytes(const Region& region) { return region.element_bytes_; }
  /// Of the first element, which there must be.
  static backend::Place place(const Region& region) {
    if (!region.memory_) fail_on_moved_handle();
    return {region.memory_, region.offset_ * region.element_bytes_};
  }

  static const std::optional<std::string>& name(const Argument& argument) { return argument.name_; }
  static BorrowedArgument borrow(const Argument& argument) {
    const bool is_pointer = argument.type_.kind == ArgumentType::Kind::pointer;
    if (!is_pointer && argument.bytes_.size() != argument.type_.size) fail_on_moved_handle();
    return {argument.type_, is_pointer ? nullptr : argument.bytes_.data(),
            argument.view_ ? &*argument.view_ : nullptr};
  }
};

}  // namespace heddle::detail
