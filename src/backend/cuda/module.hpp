#pragma once

#include <memory>
#include <string>
#include <vector>

#include "backend/backend.hpp"
#include "backend/cuda/context.hpp"

namespace heddle::cuda {

using OwnedModule = Owned<ModuleHandle, &Driver::cuModuleUnload>;

class Kernel final : public backend::Kernel {
 public:
  Kernel(std::shared_ptr<const OwnedModule> module, const ptx::Signature& signature);

  [[nodiscard]] backend::KernelAttributes attributes() const override { return attributes_; }
  ExecutionPlan prepare(Dim3 /*block*/) override { return {}; }

  void launch(backend::Launch& launch, StreamHandle stream) const;

 private:
  std::shared_ptr<const OwnedModule> module_;
  std::string name_;
  std::vector<std::size_t> argument_offsets_;
  FunctionHandle function_ = nullptr;
  backend::KernelAttributes attributes_;
};

/// Has the driver compile the program's own text.
[[nodiscard]] std::shared_ptr<backend::Module> load_module(const std::shared_ptr<Context>& context,
                                                           const DeviceInfo& device,
                                                           const Program& program);

}  // namespace heddle::cuda
