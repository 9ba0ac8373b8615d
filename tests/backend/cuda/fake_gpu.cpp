#include "backend/cuda/fake_gpu.hpp"

namespace heddle::test {
namespace {

constexpr int out_of_memory = 2;
constexpr int not_ready = 600;

}  // namespace

void FakeGpu::TearDown() {
  EXPECT_EQ(gpu.refusals, expected_refusals);
  if (gpu.successes["cuInit"] == 0) return;
  std::uint64_t current = 0;
  call_driver("cuCtxGetCurrent", &current);
  EXPECT_EQ(current, 0U);
  if (may_leak) {
    call_driver("cuDevicePrimaryCtxRelease_v2", 0);
    return;
  }
  EXPECT_EQ(alive("cuDevicePrimaryCtxRetain", "cuDevicePrimaryCtxRelease_v2"), 0);
  EXPECT_EQ(alive("cuStreamCreate", "cuStreamDestroy_v2"), 0);
  EXPECT_EQ(alive("cuMemHostRegister_v2", "cuMemHostUnregister"), 0);
  EXPECT_EQ(alive("cuGraphInstantiateWithFlags", "cuGraphExecDestroy"), 0);
  EXPECT_EQ((std::vector{buffers(), pinned_buffers(), modules(), events()}), std::vector(4, 0));
}

void FakeGpu::watch(const char* symbol, const std::function<void(const fake::Arguments&)>& look) {
  gpu.replacements[symbol] = [=, this](fake::Arguments& arguments) {
    look(arguments);
    return pass_on(symbol, arguments);
  };
}

void FakeGpu::answer(const char* symbol, int value) {
  gpu.replacements[symbol] = [value](fake::Arguments& arguments) {
    at<int>(arguments[0]) = value;
    return 0;
  };
}

void FakeGpu::answer(const char* symbol, std::map<int, int> values) {
  gpu.replacements[symbol] = [this, symbol, values = std::move(values)](fake::Arguments& given) {
    const auto found = values.find(static_cast<int>(given[1]));
    if (found == values.end()) return pass_on(symbol, given);
    at<int>(given[0]) = found->second;
    return 0;
  };
}

void FakeGpu::add_second_gpu() {
  answer("cuDeviceGetCount", 2);
  answer("cuDeviceCanAccessPeer", 1);
  gpu.results["cuCtxEnablePeerAccess"] = 0;
  gpu.replacements["cuDeviceGet"] = [](fake::Arguments& arguments) {
    at<int>(arguments[0]) = static_cast<int>(arguments[1]);
    return 0;
  };
  for (const char* symbol : {"cuDeviceGetName", "cuDeviceGetAttribute"}) {
    gpu.replacements[symbol] = [this, symbol](fake::Arguments& arguments) {
      return call_driver(symbol, arguments[0], arguments[1], 0);
    };
  }
  gpu.replacements["cuDevicePrimaryCtxRetain"] = [this](fake::Arguments& arguments) {
    if (static_cast<int>(arguments[1]) == 0) return pass_on("cuDevicePrimaryCtxRetain", arguments);
    call_driver("cuCtxCreate_v2", &second_context_, 0, 0);
    return call_driver("cuCtxPopCurrent_v2", arguments[0]);
  };
  gpu.replacements["cuDevicePrimaryCtxRelease_v2"] = [this](fake::Arguments& arguments) {
    return static_cast<int>(arguments[0]) == 0 ? pass_on("cuDevicePrimaryCtxRelease_v2", arguments)
                                               : call_driver("cuCtxDestroy_v2", second_context_);
  };
}

void FakeGpu::limit_memory(std::size_t bytes) {
  const auto free_bytes = [this, bytes] {
    std::size_t left = bytes;
    for (const auto& [address, size] : sizes_) left -= size;
    return left;
  };
  gpu.replacements["cuMemGetInfo_v2"] = [=](fake::Arguments& arguments) {
    at<std::size_t>(arguments[0]) = free_bytes();
    at<std::size_t>(arguments[1]) = bytes;
    return 0;
  };
  gpu.replacements["cuMemAlloc_v2"] = [=, this](fake::Arguments& arguments) {
    if (arguments[1] > free_bytes()) return out_of_memory;
    const int result = pass_on("cuMemAlloc_v2", arguments);
    sizes_[at<std::uint64_t>(arguments[0])] = arguments[1];
    return result;
  };
  watch("cuMemFree_v2", [this](const fake::Arguments& arguments) { sizes_.erase(arguments[0]); });
}

void FakeGpu::keep_up(bool does) {
  for (const auto& [query, wait] : {std::pair{"cuEventQuery", "cuEventSynchronize"},
                                    std::pair{"cuStreamQuery", "cuStreamSynchronize"}}) {
    gpu.replacements[query] = [this, does, symbol = wait](fake::Arguments& arguments) {
      return does ? pass_on(symbol, arguments) : not_ready;
    };
  }
}

}  // namespace heddle::test
