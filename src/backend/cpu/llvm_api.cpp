#include "backend/cpu/llvm_api.hpp"

#include <fmt/format.h>

#include <atomic>
#include <cstdlib>

#include "base/fail.hpp"

namespace heddle::cpu::llvm {
namespace {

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

std::atomic<bool> is_exiting = false;

}  // namespace

void* find_function(const SharedLibrary& library, const char* name) {
  if (void* function = library.find(name)) return function;
  fail(ErrorCode::library_unavailable,
       fmt::format("{} has no function {}, so it is not LLVM {} or newer", library.path(), name,
                   oldest_version),
       {.remedy = "Set HEDDLE_LLVM to such a library."});
}

Api::Api() : library(load_library()) {
  // The C API initialises "the native target" in a header, so each is tried by name.
  for (const char* target : {"X86", "AArch64", "PowerPC", "RISCV"}) {
    for (const char* part : {"TargetInfo", "Target", "TargetMC", "AsmPrinter"}) {
      const std::string name = fmt::format("LLVMInitialize{}{}", target, part);
      if (void* initialise = library.find(name.c_str())) reinterpret_cast<void (*)()>(initialise)();
    }
  }
}

std::string Api::take(char* message) const {
  std::string text = message == nullptr ? "" : message;
  free_message(message);
  return text;
}

void Api::check(Ref error, std::string_view doing) const {
  if (error == nullptr) return;
  char* message = error_message(error);
  const std::string text = message;
  free_error_message(message);
  fail_internally(fmt::format("LLVM could not {}: {}", doing, text));
}

const Api& api() {
  static const auto* const loaded = new Api;  // never destroyed, like the library
  return *loaded;
}

void watch_for_exit() {
  std::atexit([] { is_exiting = true; });  // the last registered runs first
}

bool has_shut_down() { return is_exiting; }

}  // namespace heddle::cpu::llvm
