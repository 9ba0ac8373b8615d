#pragma once

#include <memory>
#include <mutex>
#include <vector>

#include "backend/opencl/memory.hpp"
#include "backend/opencl/programs.hpp"
#include "backend/opencl/translate.hpp"

namespace heddle::opencl {

/// Each is null where the module has no such variable.
struct ModuleBuffers {
  std::shared_ptr<Buffer> globals;
  std::shared_ptr<Buffer> constants;
};

/// Where a launch reports, and the number that it goes by there.
struct ReportPlace {
  MemoryHandle memory = nullptr;
  std::uint32_t launch = 0;
};

class Kernel final : public backend::Kernel {
 public:
  /// Translates and builds it. Throws `InputError` for one that the device cannot run.
  Kernel(Context& context, Programs& programs, const host::LinkedModule& module,
         const ptx::Signature& signature, ModuleBuffers variables);

  [[nodiscard]] KernelAttributes attributes() const override { return attributes_; }
  Occupancy occupancy(std::uint32_t threads, std::size_t dynamic_shared_bytes) override;
  ExecutionPlan prepare(Dim3 /*block*/) override { return {}; }

  [[nodiscard]] const host::Code& code() const { return *translation_.code; }
  [[nodiscard]] const ModuleBuffers& variables() const { return variables_; }
  [[nodiscard]] bool reports() const { return reports_; }
  [[nodiscard]] bool prints() const { return prints_; }

  /// The buffer of each `buffer` argument, in their order. Throws `InputError` where the launch
  /// points to memory that the device cannot reach.
  [[nodiscard]] std::vector<std::shared_ptr<Buffer>> buffers_of(
      const backend::Launch& launch) const;
  void enqueue(const backend::Launch& launch, QueueHandle queue, ReportPlace report);

 private:
  void find_attributes(const ptx::Signature& signature);

  Context& context_;
  Translation translation_;
  ModuleBuffers variables_;
  KernelAttributes attributes_;
  bool reports_;
  bool prints_;
  std::mutex mutex_;  // the arguments are part of the kernel object
  OwnedKernel kernel_;
};

[[nodiscard]] inline Kernel& kernel_of(const backend::Launch& launch) {
  return static_cast<Kernel&>(*launch.kernel);
}

}  // namespace heddle::opencl
