#include "backend/cpu/llvm.hpp"

#include <fmt/format.h>

#include <array>
#include <atomic>
#include <cstdint>
#include <cstdlib>

#include "base/fail.hpp"
#include "base/shared_library.hpp"

namespace heddle::cpu {
namespace {

using Ref = void*;
using Text = const char*;

constexpr int oldest_version = 15;
constexpr int newest_version = 30;

SharedLibrary load_library() {
  LibrarySearch search{
      .title = "LLVM",
      .override_variable = "HEDDLE_LLVM",
      .remedy =
          "Install LLVM 15 or newer (on Debian and Ubuntu, the package libllvm19), or set "
          "HEDDLE_LLVM to its library.",
      .isolate = true};
  for (int version = newest_version; version >= oldest_version; --version) {
    if (version >= 18) search.names.push_back(fmt::format("libLLVM.so.{}.1", version));
    if (version <= 18) search.names.push_back(fmt::format("libLLVM-{}.so.1", version));
    if (version <= 18) search.names.push_back(fmt::format("libLLVM-{}.so", version));
  }
  return SharedLibrary::load(search);
}

/// A function of the library, found when this is made.
template <class Signature>
class Function;

template <class Result, class... Parameters>
class Function<Result(Parameters...)> {
 public:
  Function(const SharedLibrary& library, const char* name)
      : pointer_(reinterpret_cast<Result (*)(Parameters...)>(library.find(name))) {
    if (pointer_ != nullptr) return;
    fail(ErrorCode::library_unavailable,
         fmt::format("{} has no function {}, so it is not LLVM {} or newer", library.path(), name,
                     oldest_version),
         {.remedy = "Set HEDDLE_LLVM to such a library."});
  }
  Result operator()(Parameters... arguments) const { return pointer_(arguments...); }

 private:
  Result (*pointer_)(Parameters...);
};

struct Api {
  SharedLibrary library = load_library();
  // Not called: it came with LLVM 15, and older ones cannot read our IR.
  Function<void()> since_15{library, "LLVMGetCastOpcode"};

  Function<char*()> default_triple{library, "LLVMGetDefaultTargetTriple"};
  Function<char*()> host_name{library, "LLVMGetHostCPUName"};
  Function<char*()> host_features{library, "LLVMGetHostCPUFeatures"};
  Function<void(char*)> free_message{library, "LLVMDisposeMessage"};
  Function<char*(Ref)> error_message{library, "LLVMGetErrorMessage"};
  Function<void(char*)> free_error_message{library, "LLVMDisposeErrorMessage"};

  Function<int(Text, Ref*, char**)> find_target{library, "LLVMGetTargetFromTriple"};
  Function<Ref(Ref, Text, Text, Text, int, int, int)> make_machine{library,
                                                                   "LLVMCreateTargetMachine"};
  Function<void(Ref)> free_machine{library, "LLVMDisposeTargetMachine"};
  Function<Ref(Ref)> make_layout{library, "LLVMCreateTargetDataLayout"};
  Function<void(Ref)> free_layout{library, "LLVMDisposeTargetData"};
  Function<Ref()> make_context{library, "LLVMContextCreate"};
  Function<void(Ref)> free_context{library, "LLVMContextDispose"};
  Function<Ref(Text, std::size_t, Text)> make_buffer{library,
                                                     "LLVMCreateMemoryBufferWithMemoryRangeCopy"};
  Function<Text(Ref)> buffer_start{library, "LLVMGetBufferStart"};
  Function<std::size_t(Ref)> buffer_size{library, "LLVMGetBufferSize"};
  Function<void(Ref)> free_buffer{library, "LLVMDisposeMemoryBuffer"};

  Function<int(Ref, Ref, Ref*, char**)> parse{library, "LLVMParseIRInContext"};
  Function<int(Ref, int, char**)> verify{library, "LLVMVerifyModule"};
  Function<void(Ref, Text)> set_triple{library, "LLVMSetTarget"};
  Function<void(Ref, Ref)> set_layout{library, "LLVMSetModuleDataLayout"};
  Function<Ref()> make_pass_options{library, "LLVMCreatePassBuilderOptions"};
  Function<void(Ref)> free_pass_options{library, "LLVMDisposePassBuilderOptions"};
  Function<Ref(Ref, Text, Ref, Ref)> run_passes{library, "LLVMRunPasses"};
  Function<int(Ref, Ref, int, char**, Ref*)> emit{library, "LLVMTargetMachineEmitToMemoryBuffer"};

  Function<Ref(Ref*, Ref)> make_jit{library, "LLVMOrcCreateLLJIT"};
  Function<Ref(Ref)> free_jit{library, "LLVMOrcDisposeLLJIT"};
  Function<Ref(Ref)> main_library{library, "LLVMOrcLLJITGetMainJITDylib"};
  Function<char(Ref)> global_prefix{library, "LLVMOrcLLJITGetGlobalPrefix"};
  Function<Ref(Ref*, char, Ref, Ref)> make_process_search{
      library, "LLVMOrcCreateDynamicLibrarySearchGeneratorForProcess"};
  Function<void(Ref, Ref)> add_search{library, "LLVMOrcJITDylibAddGenerator"};
  Function<Ref(Ref, Ref, Ref)> add_object{library, "LLVMOrcLLJITAddObjectFile"};
  Function<Ref(Ref, std::uint64_t*, Text)> look_up{library, "LLVMOrcLLJITLookup"};

  Api() {
    // The C API initialises "the native target" in a header, so each is tried by name.
    for (const char* target : {"X86", "AArch64", "PowerPC", "RISCV"}) {
      for (const char* part : {"TargetInfo", "Target", "TargetMC", "AsmPrinter"}) {
        const std::string name = fmt::format("LLVMInitialize{}{}", target, part);
        if (void* initialise = library.find(name.c_str()))
          reinterpret_cast<void (*)()>(initialise)();
      }
    }
  }

  [[nodiscard]] std::string take(char* message) const {
    std::string text = message == nullptr ? "" : message;
    free_message(message);
    return text;
  }

  void check(Ref error, std::string_view doing) const {
    if (error == nullptr) return;
    char* message = error_message(error);
    const std::string text = message;
    free_error_message(message);
    fail_internally(fmt::format("LLVM could not {}: {}", doing, text));
  }

  /// `call` takes the place for a message, and gives true on failure.
  template <class Call>
  void check_call(std::string_view doing, Call call) const {
    char* message = nullptr;
    const bool failed = call(&message) != 0;
    const std::string text = take(message);
    if (failed) fail_internally(fmt::format("LLVM could not {}: {}", doing, text));
  }
};

std::atomic<bool> has_shut_down = false;

/// Follows each use, which may have made more static objects: the last registered runs first.
void watch_for_exit() {
  std::atexit([] { has_shut_down = true; });
}

const Api& api() {
  static const auto* const loaded = new Api;  // never destroyed, like the library
  return *loaded;
}

std::shared_ptr<void> own(Ref object, const Function<void(Ref)>& free) { return {object, free}; }

}  // namespace

void require_llvm() {
  api();
  watch_for_exit();
}

bool llvm_has_shut_down() { return has_shut_down; }

std::string llvm_identity() {
  std::array<unsigned, 3> version{};
  if (void* function = api().library.find("LLVMGetVersion")) {  // from LLVM 16 on
    using GetVersion = void (*)(unsigned*, unsigned*, unsigned*);
    reinterpret_cast<GetVersion>(function)(version.data(), &version[1], &version[2]);
  }
  return fmt::format("{} {}", api().library.path(), fmt::join(version, "."));
}

Processor host_processor() {
  const Api& llvm = api();
  return {llvm.take(llvm.default_triple()), llvm.take(llvm.host_name()),
          llvm.take(llvm.host_features())};
}

std::string assemble(std::string_view ir, const Processor& processor) {
  // The IR is vector code already, so a short pipeline does as well as -O2 in half the time.
  const char* passes =
      "function(sroa,early-cse<memssa>,simplifycfg,loop-mssa(licm),early-cse<memssa>,adce)";

  constexpr int default_level = 2;
  constexpr int position_independent = 2;
  constexpr int small_code_model = 3;
  constexpr int return_status = 2;
  constexpr int object_file = 1;

  const Api& llvm = api();
  Ref target = nullptr;
  llvm.check_call("find its target", [&](char** message) {
    return llvm.find_target(processor.triple.c_str(), &target, message);
  });
  const auto machine = own(llvm.make_machine(target, processor.triple.c_str(),
                                             processor.name.c_str(), processor.features.c_str(),
                                             default_level, position_independent, small_code_model),
                           llvm.free_machine);
  const auto context = own(llvm.make_context(), llvm.free_context);
  Ref module = nullptr;  // the context owns it
  llvm.check_call("read the IR", [&](char** message) {
    return llvm.parse(context.get(), llvm.make_buffer(ir.data(), ir.size(), "kernel"), &module,
                      message);
  });
  llvm.check_call("verify the IR",
                  [&](char** message) { return llvm.verify(module, return_status, message); });
  llvm.set_triple(module, processor.triple.c_str());
  llvm.set_layout(module, own(llvm.make_layout(machine.get()), llvm.free_layout).get());
  const auto options = own(llvm.make_pass_options(), llvm.free_pass_options);
  llvm.check(llvm.run_passes(module, passes, machine.get(), options.get()), "optimise the IR");

  Ref buffer = nullptr;
  llvm.check_call("make machine code", [&](char** message) {
    return llvm.emit(machine.get(), module, object_file, message, &buffer);
  });
  const auto object = own(buffer, llvm.free_buffer);
  return {llvm.buffer_start(buffer), llvm.buffer_size(buffer)};
}

MachineCode::MachineCode(std::string_view object) {
  const Api& llvm = api();
  Ref jit = nullptr;
  llvm.check(llvm.make_jit(&jit, nullptr), "start its linker");
  jit_ = {jit, [&llvm](Ref ending) {
            if (has_shut_down) return;
            if (Ref error = llvm.free_jit(ending))
              llvm.free_error_message(llvm.error_message(error));
          }};
  // For `memcpy`, and for `fmaf` on a processor without it.
  Ref search = nullptr;
  llvm.check(llvm.make_process_search(&search, llvm.global_prefix(jit), nullptr, nullptr),
             "search the process");
  llvm.add_search(llvm.main_library(jit), search);
  llvm.check(llvm.add_object(jit, llvm.main_library(jit),
                             llvm.make_buffer(object.data(), object.size(), "kernel")),
             "load machine code");
}

void* MachineCode::function(const std::string& name) const {
  std::uint64_t address = 0;
  api().check(api().look_up(jit_.get(), &address, name.c_str()), "link " + name);
  watch_for_exit();
  return reinterpret_cast<void*>(address);
}

}  // namespace heddle::cpu
