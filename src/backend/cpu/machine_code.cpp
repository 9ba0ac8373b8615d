#include "backend/cpu/machine_code.hpp"

#include <future>
#include <mutex>
#include <unordered_map>

#include "backend/cpu/llvm_api.hpp"
#include "base/fork.hpp"

namespace heddle::cpu {
namespace {

using llvm::Ref;

/// One for the process, since starting it takes longer than linking a kernel. Each kernel gets a
/// library in it, because all use the same names.
class Linker {
 public:
  MachineCode load(std::span<const std::string_view> objects, std::span<const std::string> names) {
    MachineCode code;  // outlives the lock, which its owner takes
    Ref library = take_library();
    code.owner = {library, [this](Ref used) { give_back(used); }};
    const std::scoped_lock lock(mutex_);
    for (const std::string_view object : objects) {
      Ref buffer = api_.make_buffer(object.data(), object.size(), "kernel");
      api_.check(api_.add_object(jit_, library, buffer), "load machine code");
    }
    code.functions = look_up(library, names);
    llvm::watch_for_exit();
    return code;
  }

 private:
  Ref take_library() {
    const std::scoped_lock lock(mutex_);
    if (jit_ == nullptr) api_.check(api_.make_jit(&jit_, nullptr), "start its linker");
    if (!idle_libraries_.empty()) {
      Ref library = idle_libraries_.back();
      idle_libraries_.pop_back();
      return library;
    }
    const std::string name = "kernel" + std::to_string(libraries_++);
    Ref library = api_.make_library(api_.session_of(jit_), name.c_str());
    // For `memcpy`, and for `fmaf` on a processor without it.
    Ref search = nullptr;
    api_.check(api_.make_process_search(&search, api_.global_prefix(jit_), nullptr, nullptr),
               "search the process");
    api_.add_search(library, search);
    return library;
  }

  /// The C API can empty a library, but not destroy one.
  void give_back(Ref library) {
    if (llvm::has_shut_down()) return;
    const std::scoped_lock lock(mutex_);
    if (Ref error = api_.clear_library(library))
      return api_.free_error_message(api_.error_message(error));
    idle_libraries_.push_back(library);
  }

  std::vector<void*> look_up(Ref library, std::span<const std::string> names) {
    constexpr int static_lookup = 0;
    constexpr int exported_symbols = 0;
    constexpr int required = 0;
    struct Answer {
      std::unordered_map<Ref, std::uint64_t> addresses;
      std::promise<Ref> error;
    } answer;
    const auto when_found = [](Ref error, llvm::Found* found, std::size_t count, void* context) {
      Answer& given = *static_cast<Answer*>(context);
      for (std::size_t i = 0; i < count; ++i) given.addresses[found[i].name] = found[i].address;
      given.error.set_value(error);
    };

    std::vector<llvm::Sought> symbols(names.size());
    for (std::size_t i = 0; i < names.size(); ++i)
      symbols[i] = {api_.intern(jit_, names[i].c_str()), required};
    llvm::Sought where{library, exported_symbols};
    std::future<Ref> error = answer.error.get_future();
    api_.look_up(api_.session_of(jit_), static_lookup, &where, 1, symbols.data(), symbols.size(),
                 when_found, &answer);
    api_.check(error.get(), "link machine code");
    std::vector<void*> functions(names.size());
    for (std::size_t i = 0; i < names.size(); ++i)
      functions[i] = reinterpret_cast<void*>(answer.addresses.at(symbols[i].what));
    return functions;
  }

  const llvm::Api& api_ = llvm::api();
  ForkSafeMutex mutex_;
  Ref jit_ = nullptr;
  std::size_t libraries_ = 0;
  std::vector<Ref> idle_libraries_;
};

}  // namespace

MachineCode load_machine_code(std::span<const std::string_view> objects,
                              std::span<const std::string> names) {
  static auto* const linker = new Linker;  // never destroyed, like LLVM
  return linker->load(objects, names);
}

}  // namespace heddle::cpu
