#pragma once

#include <atomic>
#include <memory>
#include <string>
#include <vector>

#include "backend/backend.hpp"
#include "backend/cuda/context.hpp"

namespace heddle::cuda {

using OwnedModule = Owned<ModuleHandle, &Driver::cuModuleUnload>;

class Kernel final : public backend::Kernel {
 public:
  Kernel(std::shared_ptr<const OwnedModule> module, const ptx::Signature& signature,
         const DeviceInfo& device);

  [[nodiscard]] KernelAttributes attributes() const override { return attributes_; }
  Occupancy occupancy(std::uint32_t threads, std::size_t dynamic_shared_bytes) override;
  ExecutionPlan prepare(Dim3 /*block*/) override { return {}; }
  void* native_handle() override { return function_; }

  void launch(const backend::Launch& launch, StreamHandle stream);

 private:
  /// Opts in to more than 48 KiB, where that is needed.
  void allow_shared(const Context::Current& driver, std::size_t dynamic_bytes);
  void launch_clusters(const Context::Current& driver, const backend::Launch& launch,
                       StreamHandle stream, void** arguments) const;
  void check_step(Result result, std::string_view doing) const;

  std::shared_ptr<const OwnedModule> module_;
  std::string name_;
  std::vector<std::size_t> argument_offsets_;
  std::uint32_t processors_;
  bool has_clusters_;
  FunctionHandle function_ = nullptr;
  KernelAttributes attributes_;
  std::atomic<bool> has_opted_in_ = false;
};

/// Gives the driver the program's cubin; without one that it takes, the program's own text.
[[nodiscard]] std::shared_ptr<backend::Module> load_module(const std::shared_ptr<Context>& context,
                                                           const DeviceInfo& device,
                                                           const Program& program);

}  // namespace heddle::cuda
