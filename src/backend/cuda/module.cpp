#include "backend/cuda/module.hpp"

#include <fmt/format.h>

#include <array>

#include "backend/cuda/load_failure.hpp"
#include "backend/cuda/results.hpp"

namespace heddle::cuda {
namespace {

constexpr std::size_t log_bytes = 16 << 10;

class Module final : public backend::Module {
 public:
  explicit Module(OwnedModule module) : module_(std::make_shared<OwnedModule>(std::move(module))) {}

  std::shared_ptr<backend::Kernel> kernel(const ptx::Signature& signature) override {
    return std::make_shared<Kernel>(module_, signature);
  }

 private:
  std::shared_ptr<const OwnedModule> module_;
};

}  // namespace

Kernel::Kernel(std::shared_ptr<const OwnedModule> module, const ptx::Signature& signature)
    : module_(std::move(module)), name_(signature.name) {
  for (const ptx::Parameter& parameter : signature.parameters) {
    argument_offsets_.push_back(parameter.offset);
  }

  const Context::Current driver = module_->context()->enter();
  const auto check_step = [&](Result result) {
    if (result != Result::success) fail_with(result, fmt::format("loading kernel '{}'", name_));
  };
  const auto attribute = [&](FunctionAttribute which) {
    int value = 0;
    check_step(driver->cuFuncGetAttribute(&value, which, function_));
    return static_cast<std::uint32_t>(value);
  };
  check_step(driver->cuModuleGetFunction(&function_, module_->get(), name_.c_str()));
  attributes_ = {.static_shared_bytes = attribute(FunctionAttribute::static_shared_bytes),
                 .max_threads_per_block = attribute(FunctionAttribute::max_threads_per_block)};
}

void Kernel::launch(backend::Launch& launch, StreamHandle stream) const {
  // With a pointer to each argument, their layout on the GPU is the driver's own business.
  std::vector<void*> arguments(argument_offsets_.size());
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    arguments[i] = launch.arguments.data() + argument_offsets_[i];
  }
  const Result result = module_->context()->enter()->cuLaunchKernel(
      function_, launch.grid.x, launch.grid.y, launch.grid.z, launch.block.x, launch.block.y,
      launch.block.z, static_cast<unsigned>(launch.dynamic_shared_bytes), stream, arguments.data(),
      nullptr);
  if (result != Result::success) fail_with(result, fmt::format("launching kernel '{}'", name_));
}

std::shared_ptr<backend::Module> load_module(const std::shared_ptr<Context>& context,
                                             const DeviceInfo& device, const Program& program) {
  std::vector<char> log(log_bytes + 1);
  std::array options = {JitOption::error_log, JitOption::error_log_bytes};
  // A number is passed in the place of its pointer.
  std::array<void*, 2> values = {log.data(), reinterpret_cast<void*>(log_bytes)};

  const Context::Current driver = context->enter();
  ModuleHandle handle = nullptr;
  const Result result = driver->cuModuleLoadDataEx(&handle, program.ptx().c_str(), options.size(),
                                                   options.data(), values.data());
  if (result != Result::success) {
    fail_to_load({result, log.data(), driver->version}, program, device);
  }
  return std::make_shared<Module>(OwnedModule(context, handle));
}

}  // namespace heddle::cuda
