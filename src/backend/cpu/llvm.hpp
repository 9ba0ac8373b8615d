#pragma once

// LLVM, loaded at run time and driven through its C API with textual IR.

#include <string>
#include <string_view>

namespace heddle::cpu {

/// Loads LLVM 15 or newer, once. Fails with `ErrorCode::library_unavailable`.
void require_llvm();

/// Whether the process is exiting, and has begun to destroy LLVM's static objects.
[[nodiscard]] bool llvm_has_shut_down();

/// The library's name and version.
[[nodiscard]] std::string llvm_identity();

/// The processor to compile for; by default the host's.
struct Processor {
  std::string triple;
  std::string name;
  std::string features;

  bool operator==(const Processor&) const = default;
};

[[nodiscard]] const Processor& host_processor();

/// Optimises the IR, and gives an object file. Many threads may call it at once.
[[nodiscard]] std::string assemble(std::string_view ir, const Processor& processor);

}  // namespace heddle::cpu
