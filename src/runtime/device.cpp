#include "heddle/device.hpp"

#include "backend/pool.hpp"
#include "base/fail.hpp"
#include "runtime/access.hpp"

namespace heddle {

void detail::fail_on_moved_handle() {
  fail(ErrorCode::invalid_argument, "a handle was used after it had been moved from");
}

const DeviceInfo& Device::info() const { return device_->info(); }

MemoryInfo Device::memory() const { return device_->memory(); }

void Device::trim() const { device_->pool().clear(); }

void* Device::native_handle() const { return device_->native_handle(); }

Module Device::load(const Program& program, const LoadOptions& options) const {
  ptx::Outline outline = ptx::outline(program.ptx(), program.file());
  // NVIDIA's driver judges that for itself.
  if (outline.address_size != 64 && info().driver_version == 0) {
    fail(ErrorCode::unsupported, "only PTX with 64-bit addresses can be run",
         {.location = Location(program.file()), .remedy = "Declare '.address_size 64'."});
  }
  std::shared_ptr<backend::Module> module = device_->load(program, options);
  return detail::Access::wrap(detail::LoadedModule{*this, std::move(module), program.file(),
                                                   std::move(outline.kernels),
                                                   program.compiler_output().lowered_names});
}

Module Device::load(const ptx::Module& module, const LoadOptions& options) const {
  ptx::verify(module);
  return load(Program(ptx::print(module)), options);
}

}  // namespace heddle
