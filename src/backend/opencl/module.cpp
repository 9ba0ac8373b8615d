#include "backend/opencl/module.hpp"

#include <algorithm>
#include <map>

#include "backend/host/initial_values.hpp"
#include "backend/host/module_memory.hpp"
#include "backend/opencl/addresses.hpp"
#include "backend/opencl/kernel.hpp"

namespace heddle::opencl {
namespace {

ModuleBuffers make_variables(Context& context, const host::LinkedModule& module) {
  const host::ModuleLayout& layout = module.layout();
  std::vector<std::byte> constants(layout.constant_bytes);
  const auto initialise = [&](std::uint64_t address, std::byte* globals) {
    host::write_initial_values(
        module, {globals, address},
        {constants.data(), base_of(host::Window::constant) + host::window_start});
  };
  ModuleBuffers buffers;
  if (layout.global_bytes != 0) {
    buffers.globals = Buffer::make(context, layout.global_bytes, initialise);
  } else {
    initialise(0, nullptr);
  }
  if (constants.empty()) return buffers;
  buffers.constants =
      Buffer::make(context, constants.size(), [&](std::uint64_t /*address*/, std::byte* contents) {
        std::ranges::copy(constants, contents);
      });
  return buffers;
}

class Module final : public backend::Module {
 public:
  Module(Context& context, Programs& programs, const Program& program)
      : context_(context),
        programs_(programs),
        module_(program.ptx(), program.file()),
        variables_(make_variables(context, module_)) {}

  std::shared_ptr<backend::Kernel> kernel(const ptx::Signature& signature) override {
    context_.api().require_usable();
    const std::scoped_lock lock(mutex_);
    std::shared_ptr<Kernel>& kernel = kernels_[signature.name];
    if (!kernel)
      kernel = std::make_shared<Kernel>(context_, programs_, module_, signature, variables_);
    return kernel;
  }

  std::optional<backend::Variable> variable(const std::string& name) override {
    const ptx::Variable* declared = host::find_variable(module_, name);
    if (declared == nullptr) return std::nullopt;
    const std::shared_ptr<Buffer>& buffer =
        declared->space == ptx::Space::global ? variables_.globals : variables_.constants;
    const std::uint64_t address =
        buffer ? buffer->address() + module_.layout().offsets.at(declared) : 0;
    return backend::Variable{std::make_shared<backend::BorrowedMemory>(address, buffer),
                             declared->size()};
  }

 private:
  Context& context_;
  Programs& programs_;
  host::LinkedModule module_;
  ModuleBuffers variables_;
  std::mutex mutex_;
  std::map<std::string, std::shared_ptr<Kernel>> kernels_;
};

}  // namespace

std::shared_ptr<backend::Module> load_module(Context& context, Programs& programs,
                                             const Program& program) {
  return std::make_shared<Module>(context, programs, program);
}

}  // namespace heddle::opencl
