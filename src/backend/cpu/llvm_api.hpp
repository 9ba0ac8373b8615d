#pragma once

// The part of LLVM's C API that Heddle uses.

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "base/shared_library.hpp"

namespace heddle::cpu::llvm {

using Ref = void*;
using Text = const char*;

/// Fails if the library has no such function.
[[nodiscard]] void* find_function(const SharedLibrary& library, const char* name);

/// A function of the library, found when this is made.
template <class Signature>
class Function;

template <class Result, class... Parameters>
class Function<Result(Parameters...)> {
 public:
  Function(const SharedLibrary& library, const char* name)
      : pointer_(reinterpret_cast<Result (*)(Parameters...)>(find_function(library, name))) {}
  Result operator()(Parameters... arguments) const { return pointer_(arguments...); }

 private:
  Result (*pointer_)(Parameters...);
};

/// A library to search, or a symbol to search for.
struct Sought {
  Ref what;
  int flags;
};

struct Found {
  Ref name;
  std::uint64_t address;
  std::uint8_t generic_flags;
  std::uint8_t target_flags;
};

using WhenFound = void (*)(Ref error, Found* symbols, std::size_t count, void* context);

struct Api {
  Api();

  /// Frees the message.
  [[nodiscard]] std::string take(char* message) const;
  void check(Ref error, std::string_view doing) const;

  SharedLibrary library;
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
  Function<Ref(Ref)> session_of{library, "LLVMOrcLLJITGetExecutionSession"};
  Function<Ref(Ref, Text)> make_library{library, "LLVMOrcExecutionSessionCreateBareJITDylib"};
  Function<Ref(Ref)> clear_library{library, "LLVMOrcJITDylibClear"};
  Function<char(Ref)> global_prefix{library, "LLVMOrcLLJITGetGlobalPrefix"};
  Function<Ref(Ref*, char, Ref, Ref)> make_process_search{
      library, "LLVMOrcCreateDynamicLibrarySearchGeneratorForProcess"};
  Function<void(Ref, Ref)> add_search{library, "LLVMOrcJITDylibAddGenerator"};
  Function<Ref(Ref, Ref, Ref)> add_object{library, "LLVMOrcLLJITAddObjectFile"};
  Function<Ref(Ref, Text)> intern{library, "LLVMOrcLLJITMangleAndIntern"};
  Function<void(Ref, int, Sought*, std::size_t, Sought*, std::size_t, WhenFound, void*)> look_up{
      library, "LLVMOrcExecutionSessionLookup"};
};

/// Loads the library at the first call. Fails with `ErrorCode::library_unavailable`.
const Api& api();

/// Must follow each use, which may have made more static objects.
void watch_for_exit();

/// Whether the process is exiting, and has begun to destroy LLVM's static objects.
[[nodiscard]] bool has_shut_down();

}  // namespace heddle::cpu::llvm
