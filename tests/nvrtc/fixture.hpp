#pragma once

#include <gmock/gmock.h>

#include <filesystem>
#include <string>
#include <string_view>
#include <utility>

#include "heddle/cuda_program.hpp"
#include "heddle/stream.hpp"
#include "support/nvidia_tools.hpp"
#include "support/refusal.hpp"
#include "support/scoped_variable.hpp"

namespace heddle::test {

using testing::HasSubstr;

/// Runs in an empty folder, with an empty cache, and without nvcc to cover for NVRTC.
class Nvrtc : public testing::Test {
 protected:
  Nvrtc() { std::filesystem::current_path(work.path()); }
  ~Nvrtc() override { std::filesystem::current_path(origin); }
  void SetUp() override { HEDDLE_NEEDS_NVRTC(); }

  static void put(const std::filesystem::path& file, std::string_view text) {
    std::filesystem::create_directories(std::filesystem::absolute(file).parent_path());
    write_file(file, text);
  }

  static Program compile(std::string source, CudaOptions options = {}) {
    return compile_cuda(std::move(source), std::move(options)).compile("compute_80");
  }

  /// What one thread of a `kernel(int*)` stores.
  static int result_of(const Module& module, std::string_view kernel) {
    const Stream stream(Device::named("cpu"));
    const Buffer out = stream.upload(std::vector{-1});
    stream.launch(module.kernel<int*>(kernel), {.block = {1}}, out);
    return stream.download(out).front();
  }

  static Module load(std::string source, CudaOptions options = {}) {
    return Device::named("cpu").load(compile_cuda(std::move(source), std::move(options)),
                                     {.interpret = true});
  }

  /// The value of the macro or constant `VALUE` after this text.
  static int value_after(const std::string& text, CudaOptions options = {}) {
    return result_of(
        load(text + "\n__global__ void get(int* out) { *out = VALUE; }\n", std::move(options)),
        "get");
  }

  const std::filesystem::path origin = std::filesystem::current_path();
  const std::optional<std::filesystem::path> nvcc = find_nvcc();
  TemporaryFolder work;
  ScopedVariable cache{"HEDDLE_CACHE_DIR", work / "cache"};
  ScopedVariable no_nvcc{"HEDDLE_NVCC", work / "no-nvcc"};
};

}  // namespace heddle::test
