#include "heddle/kernel.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/fail.hpp"
#include "runtime/access.hpp"
#include "runtime/arguments.hpp"
#include "runtime/launch_shape.hpp"

namespace heddle {
namespace {

/// The most that any GPU takes.
constexpr std::size_t max_argument_bytes = 32'764;

[[noreturn]] void fail_on_unknown_kernel(const detail::LoadedModule& module, std::string_view name,
                                         CallSite site) {
  std::vector<std::string_view> names;
  names.reserve(module.signatures.size());
  for (const ptx::Signature& signature : module.signatures) names.push_back(signature.name);
  fail(ErrorCode::not_found, fmt::format("{} has no kernel '{}'", module.file, name),
       {.location = site,
        .remedy = names.empty() ? "It has no kernels."
                                : fmt::format("Its kernels are: {}.", fmt::join(names, ", "))});
}

}  // namespace

const std::vector<ptx::Signature>& Module::signatures() const { return loaded_->signatures; }

AnyKernel Module::kernel(std::string_view name, CallSite site) const {
  const auto signature = std::ranges::find(signatures(), name, &ptx::Signature::name);
  if (signature == signatures().end()) fail_on_unknown_kernel(*loaded_, name, site);
  if (signature->argument_bytes > max_argument_bytes) {
    fail(ErrorCode::limit_exceeded,
         fmt::format("kernel '{}' takes {} bytes of arguments, and the limit is {}", name,
                     signature->argument_bytes, max_argument_bytes),
         {.location = signature->location, .remedy = "Pass large data in a buffer."});
  }

  std::shared_ptr<backend::Kernel> kernel = loaded_->module->kernel(*signature);
  const backend::KernelAttributes given = kernel->attributes();
  const KernelAttributes attributes = {.static_shared_bytes = given.static_shared_bytes,
                                       .max_threads_per_block = runtime::within_bounds(
                                           given.max_threads_per_block, signature->bounds)};
  return detail::Access::wrap(
      detail::LoadedKernel{loaded_->device, std::move(kernel), *signature, attributes});
}

const std::string& AnyKernel::name() const { return signature().name; }

const ptx::Signature& AnyKernel::signature() const { return loaded_->signature; }

KernelAttributes AnyKernel::attributes() const { return loaded_->attributes; }

LaunchShape AnyKernel::shape_for(const Cover& cover) const {
  return runtime::shape_for(*loaded_, cover);
}

ExecutionPlan AnyKernel::prepare(Dim3 block, CallSite site) const {
  runtime::check_shape(*loaded_, {.block = block, .site = site});
  return loaded_->kernel->prepare(block);
}

void AnyKernel::check_parameters(std::span<const detail::ArgumentType> types, CallSite site) const {
  runtime::check_count(signature(), types.size(), site);
  for (std::size_t i = 0; i < types.size(); ++i)
    runtime::check_type(signature(), i, types[i], site);
}

}  // namespace heddle
