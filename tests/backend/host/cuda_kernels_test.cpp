// Kernels as nvcc compiles them, against answers computed on the host.

#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>

#include "support/devices.hpp"
#include "support/nvidia_tools.hpp"
#include "support/refusal.hpp"

namespace heddle::test {
namespace {

constexpr const char* source = R"(
#include <cuda_fp16.h>
extern "C" {
__global__ void maths(const float* x, float* single, double* twice) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  single[i] = expf(x[i] / 64) + sinf(x[i] * 1000) + logf(fabsf(x[i])) + tanhf(x[i]) + erff(x[i] / 99);
  twice[i] = pow(fabs((double)x[i]), 0.3) + cos(x[i] * 1e9) + 1 / sqrt(fabs((double)x[i]));
}

// nvcc unrolls this behind a remainder loop, which lanes leave at different times.
__global__ void row_sums(const unsigned* x, int columns, unsigned* sums) {
  __shared__ unsigned partial[4];
  unsigned sum = 0;
  for (int i = threadIdx.x; i < columns; i += 128) sum += x[(size_t)blockIdx.x * columns + i];
  for (int d = 16; d > 0; d /= 2) sum += __shfl_down_sync(~0u, sum, d);
  if (threadIdx.x % 32 == 0) partial[threadIdx.x / 32] = sum;
  __syncthreads();
  if (threadIdx.x < 4) {
    sum = partial[threadIdx.x];
    for (int d = 2; d > 0; d /= 2) sum += __shfl_xor_sync(0xf, sum, d);
    if (threadIdx.x == 0) sums[blockIdx.x] = sum;
  }
}

__global__ void sort(unsigned* x) {
  extern __shared__ unsigned keys[];
  unsigned t = threadIdx.x;
  keys[t] = x[t];
  for (unsigned k = 2; k <= blockDim.x; k *= 2)
    for (unsigned j = k / 2; j > 0; j /= 2) {
      __syncthreads();
      unsigned a = keys[t], b = keys[t ^ j];
      __syncthreads();
      keys[t] = ((t & k) == 0) == ((t & j) == 0) ? min(a, b) : max(a, b);
    }
  x[t] = keys[t];
}

struct Range { unsigned low, high; };
__constant__ unsigned weights[4] = {1, 10, 100, 1000};
__device__ unsigned bias[2] = {0, 7};
__device__ unsigned* chosen_bias = bias + 1;
__device__ __noinline__ unsigned weigh(Range range, const unsigned* own) {
  return own[range.low % 5] * weights[range.high % 4] + *chosen_bias;
}
__global__ void calls(Range range, const unsigned* x, unsigned* y) {
  unsigned own[5];
  for (int i = 0; i < 5; ++i) own[i] = x[threadIdx.x + i];
  y[threadIdx.x] = weigh({range.low + threadIdx.x, range.high + own[0]}, own);
}

__global__ void statistics(const unsigned* x, unsigned* out, float* total) {
  __shared__ unsigned bins[8];
  unsigned v = x[blockIdx.x * blockDim.x + threadIdx.x];
  if (threadIdx.x < 8) bins[threadIdx.x] = 0;
  unsigned odd = __syncthreads_count(v & 1);
  atomicAdd(bins + v % 8, 1);
  unsigned ballot = __ballot_sync(~0u, v & 2);
  __syncthreads();
  if (threadIdx.x < 8) atomicAdd(out + threadIdx.x, bins[threadIdx.x]);
  if (threadIdx.x == 0) atomicAdd(out + 8, odd);
  if (threadIdx.x % 32 == 5) atomicAdd(out + 9, __popc(ballot));
  atomicMax(out + 10, v);
  atomicXor(out + 11, v);
  atomicInc(out + 12, 99);
  atomicAdd(total, v % 4);
}

__global__ void half_counts(__half2* counts) {
  atomicAdd(&counts[0].y, __float2half(0.5f));
  atomicAdd(counts + 1, __floats2half2_rn(1, -2));
  atomicCAS((unsigned short*)counts, 0, 7);
}

__global__ void wide_products(const unsigned long long* x, unsigned long long* y) {
  const unsigned long long* in = x + 4 * threadIdx.x;
  unsigned __int128 a = (unsigned __int128)in[1] << 64 | in[0], b = (unsigned __int128)in[3] << 64 | in[2];
  unsigned __int128 c = a * b + a - b + a / (b >> threadIdx.x) + a % in[2];
  y[2 * threadIdx.x] = c, y[2 * threadIdx.x + 1] = c >> 64;
}

__global__ void locked_count(int* lock, volatile int* count) {
  while (atomicCAS(lock, 0, 1) != 0) {}
  __threadfence();
  *count = *count + 1;
  __threadfence();
  atomicExch(lock, 0);
}

// Each block waits for all the others.
__global__ void meet(volatile int* arrived, int* seen) {
  if (threadIdx.x == 0) {
    atomicAdd((int*)arrived, 1);
    while (*arrived < gridDim.x) {}
  }
  __syncthreads();
  seen[blockIdx.x * 32 + threadIdx.x] = __shfl_xor_sync(~0u, *arrived + threadIdx.x, 1);
}

__global__ void hand_down(int* out) {
  __shared__ int box[32];
  int lane = threadIdx.x % 32;
  if (threadIdx.x < 32) {
    box[lane] = 3 * lane;
    asm volatile("bar.arrive 1, 64;" ::: "memory");
  } else if (threadIdx.x >= 64) {
    asm volatile("bar.sync 1, 64;" ::: "memory");
    out[lane] = box[31 - lane];
  }
}
}
)";

template <class T = std::uint32_t>
std::vector<T> random_numbers(std::size_t count) {
  std::mt19937_64 random(count);
  std::vector<T> numbers(count);
  std::ranges::generate(numbers, [&] { return static_cast<T>(random()); });
  return numbers;
}

class FromNvcc : public OnEveryDevice {
 protected:
  void SetUp() override {
    OnEveryDevice::SetUp();
    if (!IsSkipped()) HEDDLE_NEEDS_NVCC();
  }

  void launch(const char* name, const LaunchShape& shape, const std::vector<Argument>& arguments,
              const std::vector<std::string>& flags = {}) {
    stream().launch(load(Program(compile_with_nvcc(source, flags))).kernel(name), shape, arguments);
  }

  /// Whether this is OpenCL, which must then refuse the kernel.
  static bool opencl_refuses(const char* name, std::string_view reason) {
    if (!on_opencl()) return false;
    HEDDLE_EXPECT_ERROR(load(Program(compile_with_nvcc(source, {}))).kernel(name), unsupported,
                        name, reason);
    return true;
  }

  template <class T>
  Buffer<T> zeros(std::size_t count) {
    return stream().upload(std::vector<T>(count));
  }
};

HEDDLE_TEST_ON_EVERY_DEVICE(FromNvcc);

TEST_P(FromNvcc, TheMathsLibraryIsAccurate) {
  if (!features().f64 && opencl_refuses("maths", "f64")) return;
  std::vector<float> x;
  for (const std::int32_t number : random_numbers<std::int32_t>(512))
    x.push_back(static_cast<float>(number) / 1e7f);
  const Buffer single = zeros<float>(x.size());
  const Buffer twice = zeros<double>(x.size());
  launch("maths", {.grid = {4}, .block = {128}}, {stream().upload(x), single, twice});
  const std::vector<float> singles = stream().download(single);
  const std::vector<double> doubles = stream().download(twice);
  for (std::size_t i = 0; i < x.size(); ++i) {
    const double v = x[i];
    EXPECT_NEAR(singles[i],
                std::exp(v / 64) + std::sin(double{x[i] * 1000}) + std::log(std::fabs(v)) +
                    std::tanh(v) + std::erf(v / 99),
                2e-5)
        << v;
    EXPECT_NEAR(doubles[i],
                std::pow(std::fabs(v), 0.3) + std::cos(v * 1e9) + 1 / std::sqrt(std::fabs(v)),
                1e-14)
        << v;
  }
}

TEST_P(FromNvcc, StridedLoopsAndShufflesSumRowsOfAnyLength) {
  for (const int columns : {1, 130, 141, 1024, 1237}) {
    const std::vector x = random_numbers(std::size_t{3} * columns);
    const Buffer sums = zeros<std::uint32_t>(3);
    launch("row_sums", {.grid = {3}, .block = {128}}, {stream().upload(x), columns, sums});
    for (std::ptrdiff_t row = 0; row < 3; ++row) {
      EXPECT_EQ(stream().download(sums)[row],
                std::accumulate(x.begin() + row * columns, x.begin() + (row + 1) * columns, 0U));
    }
  }
}

TEST_P(FromNvcc, BarriersInNestedLoopsSort) {
  const std::uint32_t threads = std::min(device().info().limits.threads_per_block, 512U);
  std::vector x = random_numbers(threads);
  const Buffer keys = stream().upload(x);
  launch("sort", {.grid = {1}, .block = {threads}, .shared_bytes = 2048}, {keys});
  std::ranges::sort(x);
  EXPECT_EQ(stream().download(keys), x);
}

TEST_P(FromNvcc, CallsStructsAndModuleVariablesWork) {
  if (opencl_refuses("calls", "stored in memory")) return;
  struct Range {
    std::uint32_t low, high;
  };
  const std::vector x = random_numbers(50);
  std::vector<std::uint32_t> expected(45);
  for (std::size_t t = 0; t < expected.size(); ++t) {
    expected[t] = x[t + (3 + t) % 5] * std::array{1U, 10U, 100U, 1000U}[(2 + x[t]) % 4] + 7;
  }
  for (const char* flag : {"-O3", "-G"}) {
    const Buffer y = zeros<std::uint32_t>(45);
    launch("calls", {.grid = {1}, .block = {45}},
           {Argument::structure(Range{3, 2}), stream().upload(x), y}, {flag});
    EXPECT_EQ(stream().download(y), expected) << flag;
  }
}

TEST_P(FromNvcc, AtomicsVotesAndCountingBarriersAgreeWithTheHost) {
  const std::vector x = random_numbers(std::size_t{40} * 96);
  std::vector<std::uint32_t> expected(13);
  float total = 0;
  for (const std::uint32_t v : x) {
    ++expected[v % 8];
    expected[8] += v & 1;
    expected[9] += v >> 1 & 1;
    expected[10] = std::max(expected[10], v);
    expected[11] ^= v;
    expected[12] = (expected[12] + 1) % 100;
    total += static_cast<float>(v % 4);
  }
  const Buffer out = zeros<std::uint32_t>(13);
  const Buffer sum = zeros<float>(1);
  launch("statistics", {.grid = {40}, .block = {96}}, {stream().upload(x), out, sum});
  EXPECT_EQ(stream().download(out), expected);
  EXPECT_EQ(stream().download(sum)[0], total);
}

TEST_P(FromNvcc, AtomicsWorkOnHalves) {
  const Buffer counts = zeros<std::uint16_t>(4);
  launch("half_counts", {.grid = {4}, .block = {16}}, {counts});
  // The bits of 32, 64 and -128.
  EXPECT_EQ(stream().download(counts), (std::vector<std::uint16_t>{7, 0x5000, 0x5400, 0xd800}));
}

TEST_P(FromNvcc, CarryChainsMakeWideNumbers) {
  __extension__ using Wide = unsigned __int128;
  std::vector x = random_numbers<std::uint64_t>(256);
  std::fill_n(x.begin(), 7, ~std::uint64_t{0});
  const Buffer y = zeros<std::uint64_t>(128);
  launch("wide_products", {.grid = {1}, .block = {64}}, {stream().upload(x), y});
  const std::vector<std::uint64_t> halves = stream().download(y);
  for (std::size_t t = 0; t < 64; ++t) {
    const Wide a = Wide{x[4 * t + 1]} << 64 | x[4 * t];
    const Wide b = Wide{x[4 * t + 3]} << 64 | x[4 * t + 2];
    EXPECT_TRUE((Wide{halves[2 * t + 1]} << 64 | halves[2 * t]) ==
                a * b + a - b + a / (b >> t) + a % x[4 * t + 2])
        << t;
  }
}

TEST_P(FromNvcc, ThreadsThatSpinOnALockAllGetIt) {
  if (opencl_refuses("locked_count", "orders memory")) return;
  const Buffer count = zeros<int>(1);
  launch("locked_count", {.grid = {5}, .block = {70}}, {zeros<int>(1), count});
  EXPECT_EQ(stream().download(count)[0], 350);
}

TEST_P(FromNvcc, BlocksThatWaitForLaterOnesFinish) {
  if (opencl_refuses("meet", "waits in a loop")) return;
  constexpr int blocks = 24;
  const Buffer seen = zeros<int>(std::size_t{blocks} * 32);
  launch("meet", {.grid = {blocks}, .block = {32}}, {zeros<int>(1), seen});
  const std::vector<int> values = stream().download(seen);
  for (int i = 0; i < blocks * 32; ++i) ASSERT_EQ(values[i], blocks + (i % 32 ^ 1)) << i;
}

TEST_P(FromNvcc, ANamedBarrierJoinsSomeWarps) {
  if (opencl_refuses("hand_down", "for part of a block")) return;
  const Buffer out = zeros<int>(32);
  launch("hand_down", {.grid = {1}, .block = {96}}, {out});
  const std::vector<int> values = stream().download(out);
  for (int lane = 0; lane < 32; ++lane) EXPECT_EQ(values[lane], 3 * (31 - lane));
}

}  // namespace
}  // namespace heddle::test
