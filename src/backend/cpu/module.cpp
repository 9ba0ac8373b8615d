#include "backend/cpu/module.hpp"

#include <algorithm>
#include <mutex>

#include "backend/cpu/compile.hpp"
#include "backend/host/grid_run.hpp"
#include "backend/host/lower.hpp"
#include "backend/host/module_memory.hpp"
#include "backend/host/queue.hpp"
#include "base/disk_cache.hpp"
#include "base/fail.hpp"
#include "base/fork.hpp"

namespace heddle::cpu {
namespace {

class Kernel final : public host::Kernel {
 public:
  Kernel(KernelSource source, const KernelAttributes& attributes)
      : source_(std::move(source)), attributes_(attributes) {}

  [[nodiscard]] KernelAttributes attributes() const override { return attributes_; }

  /// No more than one host thread can keep alive, so that it can finish a cooperative grid alone.
  Occupancy occupancy(std::uint32_t /*threads*/, std::size_t /*dynamic_shared_bytes*/) override {
    const auto processors = static_cast<std::uint32_t>(host::thread_count());
    return {std::max(host::most_resident_blocks / processors, 1U), host::most_resident_blocks};
  }

  ExecutionPlan prepare(Dim3 block) override {
    return executable(block, host::Reach::arena)->plan();
  }

  std::shared_ptr<host::Executable> executable(Dim3 block, host::Reach reach) override {
    const std::scoped_lock lock(mutex_);
    auto& executables = executables_[static_cast<std::size_t>(reach)];
    for (const auto& known : executables) {
      if (known->shape() == block) return known;
    }
    return executables.emplace_back(prepare_kernel(source_, block, reach));
  }

 private:
  KernelSource source_;
  KernelAttributes attributes_;
  ForkSafeMutex mutex_;
  // By reach, one for each block shape.
  std::array<std::vector<std::shared_ptr<host::Executable>>, 2> executables_;
};

class Module final : public backend::Module {
 public:
  Module(const Program& program, LoadOptions options)
      : module_(program.ptx(), program.file()),
        text_digest_(CacheKey("ptx").add(program.ptx()).digest()),
        memory_(allocate_variables(module_)),
        options_(options) {}

  std::shared_ptr<backend::Kernel> kernel(const ptx::Signature& signature) override {
    const std::scoped_lock lock(mutex_);
    std::shared_ptr<Kernel>& kernel = kernels_[signature.name];
    if (!kernel) {
      const auto code = std::make_shared<const host::Code>(lower(module_, signature.name));
      kernel = std::make_shared<Kernel>(KernelSource{code, memory_, text_digest_, options_},
                                        attributes_of(*code, module_));
    }
    return kernel;
  }

  std::optional<backend::Variable> variable(const std::string& name) override {
    const ptx::Variable* declared = find_variable(module_, name);
    if (declared == nullptr) return std::nullopt;
    return backend::Variable{std::make_shared<backend::BorrowedMemory>(
                                 address_of(*declared, module_, *memory_), memory_),
                             declared->size()};
  }

 private:
  host::LinkedModule module_;
  std::string text_digest_;
  std::shared_ptr<const host::ModuleMemory> memory_;
  LoadOptions options_;
  ForkSafeMutex mutex_;
  std::map<std::string, std::shared_ptr<Kernel>> kernels_;
};

}  // namespace

std::shared_ptr<backend::Module> load_module(const Program& program, const LoadOptions& options) {
  const int width = options.gang_width;
  if (width != 0 && width != 1 && width != 8 && width != 16 && width != 32) {
    fail(ErrorCode::invalid_argument, "a gang cannot have " + std::to_string(width) + " threads",
         {.remedy = "Give 1, 8, 16 or 32, or 0 to let the device choose."});
  }
  return std::make_shared<Module>(program, options);
}

}  // namespace heddle::cpu
