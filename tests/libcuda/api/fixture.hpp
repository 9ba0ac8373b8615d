#pragma once

// These tests are a client: they take the API from NVIDIA's header, and link the driver library.
// CTest runs them on `cpu`, and again under `heddle exec --device check`.

#include <cuda.h>
#include <gtest/gtest.h>

#include <future>
#include <string>
#include <vector>

#define EXPECT_OK(call) EXPECT_EQ(call, CUDA_SUCCESS)

namespace heddle::test {

/// Has a context of its own, with the kernels of fixture.cpp.
class Driver : public ::testing::Test {
 protected:
  void SetUp() override;
  void TearDown() override;

  [[nodiscard]] static const std::string& ptx();
  [[nodiscard]] static bool on_check();

  [[nodiscard]] CUfunction function(const char* name) const;
  [[nodiscard]] static CUstream make_stream(unsigned flags = CU_STREAM_DEFAULT);
  [[nodiscard]] static CUevent make_event(unsigned flags = CU_EVENT_DEFAULT);
  [[nodiscard]] static CUdeviceptr upload(const std::vector<int>& values);
  [[nodiscard]] static std::vector<int> download(CUdeviceptr address, std::size_t count = 1);

  /// Launches one thread.
  template <class... Values>
  static CUresult launch(CUfunction kernel, CUstream stream, Values... values) {
    void* arguments[] = {static_cast<void*>(&values)..., nullptr};
    return cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, stream, arguments, nullptr);
  }

  /// `*number = 10 * *number + digit`, which shows the order of launches.
  CUresult append(CUstream stream, CUdeviceptr number, int digit) const {
    return launch(function("append"), stream, number, digit);
  }

  CUcontext context = nullptr;
  CUmodule module = nullptr;
};

/// Holds up a stream until it is opened or destroyed.
class Gate {
 public:
  explicit Gate(CUstream stream);
  void open() { opening_ = {}; }

 private:
  std::promise<void> opening_;
};

}  // namespace heddle::test
