#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "support/files.hpp"
#include "support/process.hpp"
#include "support/suite.hpp"

namespace heddle::test {

/// The program that `HEDDLE_NVCC` names if that is set, else the one that CMake found.
[[nodiscard]] std::optional<std::filesystem::path> find_nvcc();
/// Likewise, with `HEDDLE_PTXAS`.
[[nodiscard]] std::optional<std::filesystem::path> find_ptxas();

/// Whether `compile_cuda` has a compiler.
[[nodiscard]] bool has_nvrtc();

/// The output of `nvcc -ptx FLAGS kernel.cu`, cached in the build folder. Throws, with nvcc's
/// log, if `source` does not compile.
[[nodiscard]] std::string compile_with_nvcc(std::string_view source,
                                            const std::vector<std::string>& flags = {});

struct Assembly {
  bool ok = false;
  std::string log;  ///< of `ptxas -v`: errors, or registers and spills
};

/// `arch` is a name such as `sm_80`.
[[nodiscard]] Assembly assemble_with_ptxas(std::string_view ptx, std::string_view arch);

}  // namespace heddle::test

#define HEDDLE_NEEDS_NVCC() HEDDLE_SKIP_UNLESS(heddle::test::find_nvcc(), "nvcc was not found")
#define HEDDLE_NEEDS_PTXAS() HEDDLE_SKIP_UNLESS(heddle::test::find_ptxas(), "ptxas was not found")
#define HEDDLE_NEEDS_NVRTC() HEDDLE_SKIP_UNLESS(heddle::test::has_nvrtc(), "NVRTC was not found")
