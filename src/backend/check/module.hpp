#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "backend/check/launch_run.hpp"
#include "base/fork.hpp"
#include "base/source_name.hpp"

namespace heddle::check {

class Kernel final : public backend::Kernel {
 public:
  Kernel(std::shared_ptr<const AnalysedKernel> kernel,
         std::shared_ptr<const host::ModuleMemory> module, const KernelAttributes& attributes)
      : kernel_(std::move(kernel)), module_(std::move(module)), attributes_(attributes) {}

  [[nodiscard]] KernelAttributes attributes() const override { return attributes_; }
  Occupancy occupancy(std::uint32_t threads, std::size_t dynamic_shared_bytes) override;
  ExecutionPlan prepare(Dim3 block) override;

  [[nodiscard]] std::string name() const { return source_name(kernel_->code.name); }
  void run(const Command& command, const backend::Launch& launch);

  /// For the launches that are submitted from now on.
  void start_profile();
  [[nodiscard]] std::vector<LineProfile> profile();

 private:
  /// By step; empty unless a profile has been started.
  struct Counts {
    ForkSafeMutex mutex;
    std::vector<StepCounts> steps;
  };

  std::shared_ptr<const AnalysedKernel> kernel_;
  std::shared_ptr<const host::ModuleMemory> module_;
  KernelAttributes attributes_;
  std::shared_ptr<Counts> counts_ = std::make_shared<Counts>();
};

[[nodiscard]] std::shared_ptr<backend::Module> load_module(const Program& program);

}  // namespace heddle::check
