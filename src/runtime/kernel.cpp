#include "heddle/kernel.hpp"

#include <fmt/format.h>

#include "base/fail.hpp"
#include "runtime/access.hpp"
#include "runtime/arguments.hpp"
#include "runtime/launch_shape.hpp"
#include "runtime/names.hpp"

namespace heddle {
namespace {

/// The most that any GPU takes.
constexpr std::size_t max_argument_bytes = 32'764;

}  // namespace

const std::vector<ptx::Signature>& Module::signatures() const { return loaded_->signatures; }

AnyKernel Module::kernel(std::string_view name, CallSite site) const {
  const ptx::Signature& signature = runtime::find_kernel(*loaded_, name, site);
  if (signature.argument_bytes > max_argument_bytes) {
    fail(ErrorCode::limit_exceeded,
         fmt::format("kernel '{}' takes {} bytes of arguments, and the limit is {}", name,
                     signature.argument_bytes, max_argument_bytes),
         {.location = signature.location, .remedy = "Pass large data in a buffer."});
  }

  std::shared_ptr<backend::Kernel> kernel = loaded_->module->kernel(signature);
  KernelAttributes attributes = kernel->attributes();
  attributes.max_threads_per_block =
      runtime::within_bounds(attributes.max_threads_per_block, signature.bounds);
  return detail::Access::wrap(
      detail::LoadedKernel{loaded_->device, *this, std::move(kernel), signature, attributes});
}

detail::Region Module::find_global(std::string_view name, std::size_t element_bytes,
                                   CallSite site) const {
  const std::string symbol = runtime::lowered_name(*loaded_, name);
  // A driver would take a name to end at a null character.
  std::optional<backend::Variable> variable =
      symbol.find('\0') == std::string::npos ? loaded_->module->variable(symbol) : std::nullopt;
  if (!variable) {
    fail(ErrorCode::not_found,
         fmt::format("{} has no global or constant variable '{}'", loaded_->file, name),
         {.location = site,
          .remedy = "A variable of a namespace or a template needs a name expression."});
  }
  if (variable->bytes % element_bytes != 0) {
    fail(ErrorCode::invalid_argument,
         fmt::format("variable '{}' has {} bytes, which are not elements of {} bytes", name,
                     variable->bytes, element_bytes),
         {.location = site});
  }
  detail::Region region = detail::Access::lay_out(loaded_->device, element_bytes,
                                                  variable->bytes / element_bytes, site);
  detail::Access::attach(region, std::make_shared<detail::Storage>(std::move(variable->memory)));
  return region;
}

const std::string& AnyKernel::name() const { return signature().name; }

const ptx::Signature& AnyKernel::signature() const { return loaded_->signature; }

const Module& AnyKernel::module() const { return loaded_->module; }

KernelAttributes AnyKernel::attributes() const { return loaded_->attributes; }

Occupancy AnyKernel::occupancy(Dim3 block, std::size_t shared_bytes, CallSite site) const {
  runtime::check_block(*loaded_, block, shared_bytes, site);
  return loaded_->kernel->occupancy(static_cast<std::uint32_t>(block.count()), shared_bytes);
}

LaunchShape AnyKernel::shape_for(const Cover& cover) const {
  return runtime::shape_for(*loaded_, cover);
}

ExecutionPlan AnyKernel::prepare(Dim3 block, CallSite site) const {
  runtime::check_block(*loaded_, block, 0, site);
  return loaded_->kernel->prepare(block);
}

void* AnyKernel::native_handle() const { return loaded_->kernel->native_handle(); }

void AnyKernel::check_parameters(std::span<const detail::ArgumentType> types, CallSite site) const {
  runtime::check_count(signature(), types.size(), site);
  for (std::size_t i = 0; i < types.size(); ++i)
    runtime::check_type(signature(), i, types[i], site);
}

}  // namespace heddle
