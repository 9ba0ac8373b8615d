#include "backend/cpu/module.hpp"

#include <algorithm>
#include <mutex>

#include "backend/cpu/compile.hpp"
#include "backend/host/lower.hpp"
#include "backend/host/queue.hpp"
#include "base/fail.hpp"
#include "base/fork.hpp"
#include "base/rounding.hpp"

namespace heddle::cpu {
namespace {

/// One host thread keeps this many blocks alive, and so can finish a cooperative grid alone.
constexpr std::uint32_t most_cooperative_blocks = 256;

class Kernel final : public host::Kernel {
 public:
  Kernel(host::Code code, std::shared_ptr<const host::ModuleMemory> module, int target,
         LoadOptions options)
      : code_(std::make_shared<const host::Code>(std::move(code))),
        module_(std::move(module)),
        target_(target),
        options_(options) {}

  [[nodiscard]] KernelAttributes attributes() const override {
    return {.static_shared_bytes = code_->static_shared_bytes,
            .max_dynamic_shared_bytes = most_shared_bytes(target_) - code_->static_shared_bytes,
            .local_bytes = code_->frame_bytes,
            .constant_bytes = module_->constant_bytes,
            .max_threads_per_block = most_threads};
  }

  Occupancy occupancy(std::uint32_t /*threads*/, std::size_t /*dynamic_shared_bytes*/) override {
    const auto processors = static_cast<std::uint32_t>(host::thread_count());
    return {std::max(most_cooperative_blocks / processors, 1U), most_cooperative_blocks};
  }

  ExecutionPlan prepare(Dim3 block) override { return executable(block)->plan(); }

  std::shared_ptr<host::Executable> executable(Dim3 block) override {
    const std::scoped_lock lock(mutex_);
    for (const auto& known : executables_) {
      if (known->shape() == block) return known;
    }
    return executables_.emplace_back(prepare_kernel(code_, module_, block, options_));
  }

 private:
  std::shared_ptr<const host::Code> code_;
  std::shared_ptr<const host::ModuleMemory> module_;
  int target_;
  LoadOptions options_;
  ForkSafeMutex mutex_;
  std::vector<std::shared_ptr<host::Executable>> executables_;  // one for each block shape
};

std::shared_ptr<const host::ModuleMemory> allocate_variables(const ptx::Module& module,
                                                             const host::ModuleLayout& layout) {
  auto memory = std::make_shared<host::ModuleMemory>();
  const std::uint64_t constant_room =
      round_up(layout.constant_bytes, host::window_start) + host::window_padding;
  memory->allocation.emplace(host::window_padding + constant_room + layout.global_bytes,
                             host::window_start);
  memory->constants = memory->allocation->address() + host::window_padding;
  memory->constant_bytes = layout.constant_bytes;
  memory->globals = memory->constants + constant_room;
  initialise_variables(module, layout, memory->globals, memory->constants);
  return memory;
}

class Module final : public backend::Module {
 public:
  Module(const Program& program, LoadOptions options)
      : file_(program.file()),
        module_(ptx::parse(program.ptx(), file_)),
        layout_(host::lay_out(module_, file_)),
        memory_(allocate_variables(module_, layout_)),
        options_(options) {}

  std::shared_ptr<backend::Kernel> kernel(const ptx::Signature& signature) override {
    const std::scoped_lock lock(mutex_);
    std::shared_ptr<Kernel>& kernel = kernels_[signature.name];
    if (!kernel) {
      kernel =
          std::make_shared<Kernel>(lower(module_, layout_, *module_.find(signature.name), file_),
                                   memory_, module_.target.number, options_);
    }
    return kernel;
  }

  std::optional<backend::Variable> variable(const std::string& name) override {
    const auto offset = layout_.offsets.find(name);
    if (offset == layout_.offsets.end()) return std::nullopt;
    const auto declared = std::ranges::find_if(module_.variables, [&](const ptx::Variable& each) {
      return each.name == name && each.linkage != ptx::Linkage::external;
    });
    if (declared == module_.variables.end()) return std::nullopt;
    const std::uint64_t start =
        declared->space == ptx::Space::global ? memory_->globals : memory_->constants;
    return backend::Variable{
        std::make_shared<backend::BorrowedMemory>(start + offset->second, memory_),
        declared->size()};
  }

 private:
  std::string file_;
  ptx::Module module_;
  host::ModuleLayout layout_;
  std::shared_ptr<const host::ModuleMemory> memory_;
  LoadOptions options_;
  ForkSafeMutex mutex_;
  std::map<std::string, std::shared_ptr<Kernel>> kernels_;
};

}  // namespace

std::shared_ptr<backend::Module> load_module(const Program& program, const LoadOptions& options) {
  const int width = options.gang_width;
  if (width != 0 && width != 8 && width != 16 && width != 32) {
    fail(ErrorCode::invalid_argument, "a gang cannot have " + std::to_string(width) + " threads",
         {.remedy = "Give 8, 16 or 32, or 0 to let the device choose."});
  }
  return std::make_shared<Module>(program, options);
}

}  // namespace heddle::cpu
