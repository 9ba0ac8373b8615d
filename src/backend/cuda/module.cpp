#include "backend/cuda/module.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "backend/cuda/load_failure.hpp"
#include "backend/cuda/results.hpp"
#include "base/fail.hpp"
#include "ptx/text.hpp"

namespace heddle::cuda {
namespace {

constexpr std::size_t log_bytes = 16 << 10;
constexpr std::size_t default_shared_bytes = 48 << 10;

class Module final : public backend::Module {
 public:
  Module(OwnedModule module, DeviceInfo device)
      : module_(std::make_shared<OwnedModule>(std::move(module))), device_(std::move(device)) {}

  std::shared_ptr<backend::Kernel> kernel(const ptx::Signature& signature) override {
    return std::make_shared<Kernel>(module_, signature, device_);
  }

  std::optional<backend::Variable> variable(const std::string& name) override {
    Address address = 0;
    std::size_t bytes = 0;
    const Result result = module_->context()->enter()->cuModuleGetGlobal(
        &address, &bytes, module_->get(), name.c_str());
    if (result == Result::not_found) return std::nullopt;
    check(result, "looking for a variable");
    return backend::Variable{std::make_shared<backend::BorrowedMemory>(address, module_), bytes};
  }

 private:
  std::shared_ptr<const OwnedModule> module_;
  DeviceInfo device_;
};

}  // namespace

Kernel::Kernel(std::shared_ptr<const OwnedModule> module, const ptx::Signature& signature,
               const DeviceInfo& device)
    : module_(std::move(module)),
      name_(signature.name),
      processors_(device.processors),
      has_clusters_(device.compute_capability.major >= 9) {
  argument_offsets_.reserve(signature.parameters.size());
  for (const ptx::Parameter& parameter : signature.parameters) {
    argument_offsets_.push_back(parameter.offset);
  }

  const Context::Current driver = module_->context()->enter();
  const auto attribute = [&](FunctionAttribute which) {
    int value = 0;
    check_step(driver->cuFuncGetAttribute(&value, which, function_), "loading");
    return static_cast<std::uint32_t>(value);
  };
  check_step(driver->cuModuleGetFunction(&function_, module_->get(), name_.c_str()), "loading");
  const std::size_t static_bytes = attribute(FunctionAttribute::static_shared_bytes);
  const std::size_t limit = std::max(device.limits.shared_bytes, static_bytes);
  attributes_ = {.static_shared_bytes = static_bytes,
                 .max_dynamic_shared_bytes = limit - static_bytes,
                 .local_bytes = attribute(FunctionAttribute::local_bytes),
                 .constant_bytes = attribute(FunctionAttribute::constant_bytes),
                 .max_threads_per_block = attribute(FunctionAttribute::max_threads_per_block),
                 .registers = attribute(FunctionAttribute::registers)};
}

void Kernel::check_step(Result result, std::string_view doing) const {
  if (result != Result::success) fail_with(result, fmt::format("{} kernel '{}'", doing, name_));
}

void Kernel::allow_shared(const Context::Current& driver, std::size_t dynamic_bytes) {
  const std::size_t bytes = attributes_.static_shared_bytes + dynamic_bytes;
  if (bytes <= default_shared_bytes || has_opted_in_) return;
  // Always to the most: another thread may be about to launch with a larger size.
  check_step(driver->cuFuncSetAttribute(function_, FunctionAttribute::max_dynamic_shared_bytes,
                                        static_cast<int>(attributes_.max_dynamic_shared_bytes)),
             "asking for more shared memory for");
  has_opted_in_ = true;
}

Occupancy Kernel::occupancy(std::uint32_t threads, std::size_t dynamic_shared_bytes) {
  const Context::Current driver = module_->context()->enter();
  allow_shared(driver, dynamic_shared_bytes);
  int blocks = 0;
  check_step(driver->cuOccupancyMaxActiveBlocksPerMultiprocessor(
                 &blocks, function_, static_cast<int>(threads), dynamic_shared_bytes),
             "finding the occupancy of");
  return {static_cast<std::uint32_t>(blocks), blocks * processors_};
}

void Kernel::launch(const backend::Launch& launch, StreamHandle stream) {
  // With a pointer to each argument, their layout on the GPU is the driver's own business.
  std::vector<void*> arguments(argument_offsets_.size());
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    arguments[i] = const_cast<std::byte*>(launch.arguments.data() + argument_offsets_[i]);
  }
  const Context::Current driver = module_->context()->enter();
  allow_shared(driver, launch.dynamic_shared_bytes);
  if (launch.cluster != Dim3{}) return launch_clusters(driver, launch, stream, arguments.data());
  const auto call = [&](auto function, auto... rest) {
    return function(function_, launch.grid.x, launch.grid.y, launch.grid.z, launch.block.x,
                    launch.block.y, launch.block.z,
                    static_cast<unsigned>(launch.dynamic_shared_bytes), stream, arguments.data(),
                    rest...);
  };
  check_step(launch.cooperative ? call(driver->cuLaunchCooperativeKernel)
                                : call(driver->cuLaunchKernel, nullptr),
             "launching");
}

void Kernel::launch_clusters(const Context::Current& driver, const backend::Launch& launch,
                             StreamHandle stream, void** arguments) const {
  if (!has_clusters_ || driver->cuLaunchKernelEx == nullptr) {
    fail(ErrorCode::invalid_launch,
         fmt::format("kernel '{}' cannot be launched in clusters on this GPU", name_),
         {.remedy = "They need compute capability 9.0, and a driver for CUDA 11.8."});
  }
  std::array<LaunchAttribute, 2> attributes = {
      {{LaunchAttributeId::cluster, {launch.cluster.x, launch.cluster.y, launch.cluster.z}},
       {LaunchAttributeId::cooperative, {1}}}};
  const LaunchConfiguration configuration = {
      .grid = {launch.grid.x, launch.grid.y, launch.grid.z},
      .block = {launch.block.x, launch.block.y, launch.block.z},
      .shared_bytes = static_cast<unsigned>(launch.dynamic_shared_bytes),
      .stream = stream,
      .attributes = attributes.data(),
      .attribute_count = launch.cooperative ? 2U : 1U};
  check_step(driver->cuLaunchKernelEx(&configuration, function_, arguments, nullptr), "launching");
}

std::shared_ptr<backend::Module> load_module(const std::shared_ptr<Context>& context,
                                             const DeviceInfo& device, const Program& program) {
  std::vector<char> log(log_bytes + 1);
  std::array options = {JitOption::error_log, JitOption::error_log_bytes};
  std::array<void*, 2> values = {log.data(), nullptr};

  const Context::Current driver = context->enter();
  ModuleHandle handle = nullptr;
  const auto load = [&](const std::string& image) {
    log.front() = '\0';
    // A number is passed in the place of its pointer, and the driver writes over it.
    values.back() = reinterpret_cast<void*>(log_bytes);
    return driver->cuModuleLoadDataEx(&handle, image.c_str(), options.size(), options.data(),
                                      values.data());
  };
  const std::string& cubin = program.compiler_output().cubin;
  Result result = cubin.empty() ? Result::no_binary_for_gpu : load(cubin);
  if (result != Result::success) result = load(ptx::only_ascii(program.ptx()));
  if (result != Result::success) {
    fail_to_load({result, log.data(), driver->version}, program, device);
  }
  return std::make_shared<Module>(OwnedModule(context, handle), device);
}

}  // namespace heddle::cuda
