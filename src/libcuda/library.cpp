#include <algorithm>

#include "libcuda/api.hpp"
#include "libcuda/driver.hpp"
#include "libcuda/module.hpp"

namespace heddle::libcuda {
namespace {

void load(LibraryHandle* handle, Program program, const JitOptions& options) {
  LibraryHandle& made = at(handle);
  LoadedImage image = load_image(program, options);
  made = handle_of(*objects().make<Library>(std::move(program), std::move(image)));
}

Module& current_module(LibraryHandle handle) {
  const auto library = find<Library>(handle);
  return library->module_in(current_context());
}

}  // namespace

Library::Library(Program program, LoadedImage image)
    : program_(std::move(program)), prototype_(nullptr, std::move(image), this) {}

void Library::retire() {
  for (const std::shared_ptr<Module>& module : modules_) objects().remove(*module);
  prototype_.retire();
}

Module& Library::module_in(const std::shared_ptr<Context>& user) {
  std::erase_if(modules_, [](const std::shared_ptr<Module>& module) {
    return !objects().look_up<Module>(handle_of(*module));  // its context has closed
  });
  const auto found = std::ranges::find(modules_, user, &Module::context);
  if (found != modules_.end()) return **found;
  // Each context has variables of its own. The first takes the prototype's.
  LoadedImage image = prototype_.image;
  if (std::exchange(has_lent_variables_, true)) image.module = driver().device.load(program_);
  return *modules_.emplace_back(objects().make<Module>(user, std::move(image), this));
}

std::shared_ptr<Function> function_in(const void* handle, const std::shared_ptr<Context>& context) {
  auto function = find<Function>(handle);
  if (function->context) return function;
  const char* name = function->loaded.signature.name.c_str();
  return function->module.library->module_in(context).function(name);
}

void load_library(LibraryHandle* handle, const void* image, JitOption* options, void** values,
                  unsigned count, Hint* /*hints*/, void** /*hint_values*/,
                  unsigned /*hint_count*/) {
  load(handle, program_at(image), {count, options, values});
}

void load_library_file(LibraryHandle* handle, const char* path, JitOption* options, void** values,
                       unsigned count, Hint* /*hints*/, void** /*hint_values*/,
                       unsigned /*hint_count*/) {
  load(handle, program_in_file(path), {count, options, values});
}

void unload_library(LibraryHandle handle) { objects().remove(*find<Library>(handle)); }

void get_kernel(KernelHandle* kernel, LibraryHandle handle, const char* name) {
  at(kernel) =
      reinterpret_cast<KernelHandle>(find<Library>(handle)->prototype().function(name)->id);
}

void count_kernels(unsigned* count, LibraryHandle handle) {
  at(count) = find<Library>(handle)->prototype().function_count();
}

void list_kernels(KernelHandle* kernels, unsigned room, LibraryHandle handle) {
  find<Library>(handle)->prototype().list(kernels, room);
}

void get_library_module(ModuleHandle* module, LibraryHandle handle) {
  at(module) = handle_of(current_module(handle));
}

void get_library_global(Address* address, std::size_t* bytes, LibraryHandle handle,
                        const char* name) {
  current_module(handle).find_variable(address, bytes, name);
}

void get_kernel_function(FunctionHandle* function, KernelHandle handle) {
  at(function) = handle_of(*function_in(handle, current_context()));
}

void get_kernel_library(LibraryHandle* library, KernelHandle handle) {
  const Library* own = find<Function>(handle)->module.library;
  if (own == nullptr) refuse(Result::invalid_handle, "the function is of no library");
  at(library) = handle_of(*own);
}

}  // namespace heddle::libcuda
