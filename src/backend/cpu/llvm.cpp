#include "backend/cpu/llvm.hpp"

#include <fmt/format.h>

#include <array>
#include <memory>
#include <mutex>
#include <vector>

#include "backend/cpu/llvm_api.hpp"
#include "base/fail.hpp"
#include "base/fork.hpp"

namespace heddle::cpu {
namespace {

using llvm::Ref;

/// `call` takes the place for a message, and gives true on failure.
template <class Call>
void check_call(std::string_view doing, Call call) {
  char* message = nullptr;
  const bool failed = call(&message) != 0;
  const std::string text = llvm::api().take(message);
  if (failed) fail_internally(fmt::format("LLVM could not {}: {}", doing, text));
}

std::shared_ptr<void> own(Ref object, const llvm::Function<void(Ref)>& free) {
  return {object, free};
}

/// Zeros for LLVM 15, which cannot tell.
std::array<unsigned, 3> llvm_version() {
  std::array<unsigned, 3> version{};
  if (void* function = llvm::api().library.find("LLVMGetVersion")) {  // from LLVM 16 on
    using GetVersion = void (*)(unsigned*, unsigned*, unsigned*);
    reinterpret_cast<GetVersion>(function)(version.data(), &version[1], &version[2]);
  }
  return version;
}

Ref make_machine(const Processor& processor) {
  // The next level adds a second scheduling, which takes time and gains nothing here.
  constexpr int level = 1;
  constexpr int position_independent = 2;
  constexpr int small_code_model = 3;
  constexpr int absolute = 1;
  constexpr int large_code_model = 6;
  // Before LLVM 17 the linker maps each section by itself, so code and its constants may lie on two
  // sides of the arena, and it cuts an offset that is too long without a word.
  const bool is_far = llvm_version()[0] < 17;

  const llvm::Api& api = llvm::api();
  Ref target = nullptr;
  check_call("find its target", [&](char** message) {
    return api.find_target(processor.triple.c_str(), &target, message);
  });
  return api.make_machine(
      target, processor.triple.c_str(), processor.name.c_str(), processor.features.c_str(), level,
      is_far ? absolute : position_independent, is_far ? large_code_model : small_code_model);
}

/// For one thread. The host's are used again, since a new one spends 2 ms on its tables.
std::shared_ptr<void> machine_for(const Processor& processor) {
  if (processor != host_processor()) return own(make_machine(processor), llvm::api().free_machine);
  struct Idle {
    ForkSafeMutex mutex;
    std::vector<Ref> machines;
  };
  static auto* const idle = new Idle;  // never destroyed, like LLVM
  const auto give_back = [](Ref machine) {
    const std::scoped_lock lock(idle->mutex);
    idle->machines.push_back(machine);
  };
  Ref machine = nullptr;
  if (const std::scoped_lock lock(idle->mutex); !idle->machines.empty()) {
    machine = idle->machines.back();
    idle->machines.pop_back();
  }
  return {machine != nullptr ? machine : make_machine(processor), give_back};
}

}  // namespace

void require_llvm() {
  llvm::api();
  llvm::watch_for_exit();
}

bool llvm_has_shut_down() { return llvm::has_shut_down(); }

std::string llvm_identity() {
  return fmt::format("{} {}", llvm::api().library.path(), fmt::join(llvm_version(), "."));
}

const Processor& host_processor() {
  const llvm::Api& api = llvm::api();
  // Asked once, since a virtual machine is slow to answer.
  static const auto* const host = new Processor{
      api.take(api.default_triple()), api.take(api.host_name()), api.take(api.host_features())};
  return *host;
}

std::string assemble(std::string_view ir, const Processor& processor) {
  // The IR is vector code already, so a short pipeline does as well as -O2 in half the time.
  const char* passes =
      "function(sroa,early-cse<memssa>,simplifycfg,loop-mssa(licm),early-cse<memssa>,adce)";

  constexpr int return_status = 2;
  constexpr int object_file = 1;

  const llvm::Api& api = llvm::api();
  const std::shared_ptr<void> machine = machine_for(processor);
  const auto context = own(api.make_context(), api.free_context);
  Ref module = nullptr;  // the context owns it
  check_call("read the IR", [&](char** message) {
    return api.parse(context.get(), api.make_buffer(ir.data(), ir.size(), "kernel"), &module,
                     message);
  });
  check_call("verify the IR",
             [&](char** message) { return api.verify(module, return_status, message); });
  api.set_triple(module, processor.triple.c_str());
  api.set_layout(module, own(api.make_layout(machine.get()), api.free_layout).get());
  const auto options = own(api.make_pass_options(), api.free_pass_options);
  api.check(api.run_passes(module, passes, machine.get(), options.get()), "optimise the IR");

  Ref buffer = nullptr;
  check_call("make machine code", [&](char** message) {
    return api.emit(machine.get(), module, object_file, message, &buffer);
  });
  const auto object = own(buffer, api.free_buffer);
  return {api.buffer_start(buffer), api.buffer_size(buffer)};
}

}  // namespace heddle::cpu
