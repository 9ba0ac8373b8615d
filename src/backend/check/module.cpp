#include "backend/check/module.hpp"

#include <cstdio>

#include "backend/check/timeline.hpp"
#include "backend/host/grid_run.hpp"
#include "backend/host/lower.hpp"
#include "backend/host/module_memory.hpp"
#include "base/fail.hpp"

namespace heddle::check {
namespace {

/// A module's variables, each a region of the world for as long as this lives.
class Variables {
 public:
  explicit Variables(const host::LinkedModule& module) : memory_(allocate_variables(module)) {
    for (const auto& [variable, offset] : module.layout().offsets) {
      const auto kind =
          variable->space == ptx::Space::global ? Region::Kind::device : Region::Kind::constant;
      const std::uint64_t start = starts_.emplace_back(address_of(*variable, module, *memory_));
      Timeline::instance().change([kind, name = variable->name, start,
                                   bytes = variable->size()](World& world) {
        Region& region = world.add({kind, name, start, bytes, reinterpret_cast<std::byte*>(start)});
        region.shadow.assign(region.shadow_offset(start), bytes, true);
      });
    }
  }
  Variables(const Variables&) = delete;
  Variables& operator=(const Variables&) = delete;

  ~Variables() {
    Timeline::instance().change(
        [memory = std::move(memory_), starts = std::move(starts_)](World& world) {
          for (const std::uint64_t start : starts) world.free(start);
        });
  }

  [[nodiscard]] const host::ModuleMemory& memory() const { return *memory_; }

 private:
  std::shared_ptr<const host::ModuleMemory> memory_;
  std::vector<std::uint64_t> starts_;
};

std::shared_ptr<const Sources> sources_of(const Program& program) {
  Sources sources = program.compiler_output().sources;
  sources[program.file()] = program.ptx();
  return std::make_shared<const Sources>(std::move(sources));
}

class Module final : public backend::Module {
 public:
  explicit Module(const Program& program)
      : module_(program.ptx(), program.file(), host::Packing::apart),
        sources_(sources_of(program)) {
    const auto variables = std::make_shared<Variables>(module_);
    memory_ = {variables, &variables->memory()};
  }

  std::shared_ptr<backend::Kernel> kernel(const ptx::Signature& signature) override {
    const std::scoped_lock lock(mutex_);
    std::shared_ptr<Kernel>& kernel = kernels_[signature.name];
    if (!kernel) {
      const auto analysed = std::make_shared<const AnalysedKernel>(
          analyse(lower(module_, signature.name), signature, sources_));
      kernel = std::make_shared<Kernel>(analysed, memory_, attributes_of(analysed->code, module_));
    }
    return kernel;
  }

  std::optional<backend::Variable> variable(const std::string& name) override {
    const ptx::Variable* declared = find_variable(module_, name);
    if (declared == nullptr) return std::nullopt;
    const std::uint64_t address = address_of(*declared, module_, *memory_);
    return backend::Variable{std::make_shared<backend::BorrowedMemory>(address, memory_),
                             declared->size()};
  }

 private:
  host::LinkedModule module_;
  std::shared_ptr<const Sources> sources_;
  std::shared_ptr<const host::ModuleMemory> memory_;
  ForkSafeMutex mutex_;
  std::map<std::string, std::shared_ptr<Kernel>> kernels_;
};

}  // namespace

Occupancy Kernel::occupancy(std::uint32_t /*threads*/, std::size_t /*dynamic_shared_bytes*/) {
  return {host::most_resident_blocks, host::most_resident_blocks};
}

ExecutionPlan Kernel::prepare(Dim3 /*block*/) {
  return {.path = ExecutionPlan::Path::interpreter, .reason = "'check' interprets every kernel"};
}

void Kernel::run(const Command& command, const backend::Launch& launch) {
  const LaunchRecord& record = command.world.add_launch(
      {kernel_, launch.grid, launch.block, launch.arguments, command.moment.turn});
  std::unique_lock lock(counts_->mutex);
  std::vector<StepCounts> counts = counts_->steps;
  lock.unlock();

  const bool has_ended =
      LaunchRun(command, record, launch, *module_, counts.empty() ? nullptr : &counts).run();
  std::fflush(stdout);  // for `printf`
  lock.lock();
  counts_->steps = std::move(counts);
  // For when the finding is suppressed.
  if (!has_ended && !command.stop)
    fail(ErrorCode::deadlock, "kernel '" + name() + "' met a deadlock",
         {.location = kernel_->signature.location});
}

void Kernel::start_profile() {
  Timeline::instance().change(
      [counts = counts_, size = kernel_->code.steps.size()](World& /*world*/) {
        const std::scoped_lock lock(counts->mutex);
        counts->steps.assign(size, {});
      });
}

std::vector<LineProfile> Kernel::profile() {
  const std::scoped_lock lock(counts_->mutex);
  return by_line(*kernel_, counts_->steps);
}

std::shared_ptr<backend::Module> load_module(const Program& program) {
  return std::make_shared<Module>(program);
}

}  // namespace heddle::check
