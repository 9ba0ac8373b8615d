#include "libcuda/module.hpp"

#include <algorithm>

#include "libcuda/api.hpp"
#include "libcuda/driver.hpp"
#include "libcuda/messages.hpp"
#include "libcuda/stream.hpp"

namespace heddle::libcuda {
namespace {

void load(ModuleHandle* handle, const std::shared_ptr<Context>& context, const Program& program,
          const JitOptions& options = {}) {
  ModuleHandle& made = at(handle);
  made = handle_of(*objects().make<Module>(context, load_image(program, options)));
}

std::shared_ptr<Module> usable_module(ModuleHandle handle) {
  auto module = find<Module>(handle);
  module->context->check_usable();
  return module;
}

}  // namespace

Module::Module(std::shared_ptr<Context> owner, LoadedImage loaded, Library* its_library)
    : Object(std::move(owner)), image(std::move(loaded)), library(its_library) {
  if (!context) return;
  // All of them, since a kernel or an initial value may give the program an address.
  for (const std::string& name : image.variables) {
    const View<std::uint8_t> view = image.module.global<std::uint8_t>(name, {});
    if (view.empty()) continue;
    variables_.push_back(
        driver().addresses.add({Allocation::Kind::variable, detail::Access::storage(view).memory(),
                                view.size(), context.get()}));
  }
}

void Module::retire() {
  for (const auto& [name, function] : std::exchange(functions_, {})) objects().remove(*function);
  for (const Address start : std::exchange(variables_, {})) {
    if (!context->is_open()) return;  // which has taken them
    const Allocation variable = driver().addresses.remove(start);
    // Another module's kernel may have been given the address.
    for (const std::shared_ptr<Stream>& stream : context->streams)
      stream->queue().submit(backend::Hold{variable.memory});
  }
}

const std::shared_ptr<Function>& Module::function(const char* name) {
  const std::string_view wanted = &at(name);
  if (const auto known = functions_.find(wanted); known != functions_.end()) return known->second;
  // The runtime would take a C++ name too, which a GPU's driver does not.
  if (std::ranges::count(image.module.signatures(), wanted, &ptx::Signature::name) == 0)
    refuse(Result::not_found, "the module has no kernel of that name");
  try {
    auto made = objects().make<Function>(*this, image.module.kernel(wanted, {}));
    if (library != nullptr && context) made->library_kernel = library->prototype().function(name);
    return functions_.emplace(wanted, std::move(made)).first->second;
  } catch (const InputError& error) {
    say_once(describe(error));
    refuse(error.code() == ErrorCode::unsupported ? Result::not_supported : Result::invalid_ptx,
           error.what());
  }
}

unsigned Module::function_count() const {
  return static_cast<unsigned>(image.module.signatures().size());
}

void Module::find_variable(Address* address, std::size_t* bytes, const char* name) const {
  require(address != nullptr || bytes != nullptr, "there is no room for the answer");
  const View<std::uint8_t> view = image.module.global<std::uint8_t>(&at(name), {});
  offer(address, view.address());
  offer(bytes, view.size());
}

void load_module_file(ModuleHandle* handle, const char* path) {
  const std::shared_ptr<Context> context = current_context();
  load(handle, context, program_in_file(path));
}

void load_module(ModuleHandle* handle, const void* image) {
  load_module_with(handle, image, 0, nullptr, nullptr);
}

void load_module_with(ModuleHandle* handle, const void* image, unsigned count, JitOption* options,
                      void** values) {
  const std::shared_ptr<Context> context = current_context();
  load(handle, context, program_at(image), {count, options, values});
}

void unload_module(ModuleHandle handle) {
  const auto module = find<Module>(handle);
  if (module->library != nullptr) refuse(Result::not_permitted, "the module is a library's");
  objects().remove(*module);
}

void get_loading_mode(LoadingMode* mode) { at(mode) = LoadingMode::lazy_loading; }

void get_function(FunctionHandle* function, ModuleHandle handle, const char* name) {
  at(function) = handle_of(*usable_module(handle)->function(name));
}

void count_functions(unsigned* count, ModuleHandle handle) {
  at(count) = find<Module>(handle)->function_count();
}

void list_functions(FunctionHandle* functions, unsigned room, ModuleHandle handle) {
  usable_module(handle)->list(functions, room);
}

void get_global(Address* address, std::size_t* bytes, ModuleHandle handle, const char* name) {
  usable_module(handle)->find_variable(address, bytes, name);
}

}  // namespace heddle::libcuda
