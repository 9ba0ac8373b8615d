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
#include "runtime/storage.hpp"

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
  Module module;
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
  /// Contiguous, and without storage so far.
  static Region lay_out(Device device, std::size_t element_bytes, Shape shape, CallSite site) {
    return {std::move(device), nullptr, element_bytes, std::move(shape), site};
  }
  static void attach(Region& region, std::shared_ptr<Storage> storage) {
    region.storage_ = std::move(storage);
  }

  static backend::Device& unwrap(const Device& device) { return *device.device_; }
  static const LoadedKernel& unwrap(const AnyKernel& kernel) { return *kernel.loaded_; }

  static std::size_t element_bytes(const Region& region) { return region.element_bytes_; }
  /// Of a region that is not empty.
  static Storage& storage(const Region& region) {
    if (!region.storage_) fail_on_moved_handle();
    return *region.storage_;
  }
  /// Of the first element, which there must be.
  static backend::Place place(const Region& region) {
    return {storage(region).memory(), region.offset_ * region.element_bytes_};
  }
  static Region slice(Region region, std::size_t axis, std::size_t begin, std::size_t end) {
    region.narrow(begin, end, {.axis = axis}, CallSite::here());
    return region;
  }
  static Region strided(Region region, Shape shape, Strides strides) {
    region.set_layout(std::move(shape), std::move(strides), 0, CallSite::here());
    return region;
  }
  static Region reshape(Region region, Shape shape) {
    region.set_shape(std::move(shape), CallSite::here());
    return region;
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
