// Stands in for cuBLAS, cuFFT and the CUB library on `cpu`, whose addresses are the host's. It
// shows that the benchmark asks them for the right thing, and notices a wrong answer:
// FAKE_PEERS_SLIP makes each leave out a term.

#include <algorithm>
#include <bit>
#include <complex>
#include <cstdint>
#include <cstdlib>
#include <numbers>
#include <numeric>
#include <vector>

#include "../../bench/library/peer_api.hpp"

namespace api = heddle::bench::api;

namespace {

constexpr int unsupported = 15;

int first_term() { return std::getenv("FAKE_PEERS_SLIP") != nullptr ? 1 : 0; }

float load(const void* matrix, int type, int index) {
  if (type == api::real_f32) return static_cast<const float*>(matrix)[index];
  return std::bit_cast<float>(std::uint32_t{static_cast<const std::uint16_t*>(matrix)[index]}
                              << 16);
}

void store(void* matrix, int type, int index, float value) {
  if (type == api::real_f32) {
    static_cast<float*>(matrix)[index] = value;
  } else {
    static_cast<std::uint16_t*>(matrix)[index] =
        static_cast<std::uint16_t>((std::bit_cast<std::uint32_t>(value) + 0x8000) >> 16);
  }
}

int tell_version(int* version) {
  *version = 1;
  return 0;
}

int fft_length = 0;
int fft_batch = 0;

}  // namespace

extern "C" {

// NOLINTBEGIN(readability-identifier-naming)
api::BlasCreate cublasCreate_v2;
api::BlasVersion cublasGetVersion_v2;
api::BlasSetStream cublasSetStream_v2;
api::BlasGemm cublasGemmEx;
api::FftVersion cufftGetVersion;
api::FftPlan cufftPlan1d;
api::FftSetStream cufftSetStream;
api::FftExecute cufftExecC2C;
api::FftDestroy cufftDestroy;
api::CubVersion heddle_cub_version;
api::CubReduce heddle_cub_reduce;

int cublasCreate_v2(void** /*handle*/) { return 0; }
int cublasGetVersion_v2(void* /*handle*/, int* version) { return tell_version(version); }
int cublasSetStream_v2(void* /*handle*/, void* /*stream*/) { return 0; }

/// Column-major, and for a beta of 0.
int cublasGemmEx(void* /*handle*/, int trans_a, int trans_b, int m, int n, int k, const void* alpha,
                 const void* a, int a_type, int a_lead, const void* b, int b_type, int b_lead,
                 const void* beta, void* c, int c_type, int c_lead, int /*compute*/,
                 int /*algorithm*/) {
  if (trans_a != 0 || trans_b != 0 || *static_cast<const float*>(beta) != 0) return unsupported;
  for (int i = 0; i < m * n; ++i) {
    const int row = i % m, column = i / m;
    float sum = 0;
    for (int j = first_term(); j < k; ++j) {
      sum += load(a, a_type, row + j * a_lead) * load(b, b_type, j + column * b_lead);
    }
    store(c, c_type, row + column * c_lead, *static_cast<const float*>(alpha) * sum);
  }
  return 0;
}

int cufftGetVersion(int* version) { return tell_version(version); }
int cufftSetStream(int /*plan*/, void* /*stream*/) { return 0; }
int cufftDestroy(int /*plan*/) { return 0; }

int cufftPlan1d(int* /*plan*/, int length, int /*type*/, int batch) {
  fft_length = length;
  fft_batch = batch;
  return 0;
}

int cufftExecC2C(int /*plan*/, void* from, void* to, int direction) {
  std::vector<std::complex<double>> roots(fft_length);
  for (int j = 0; j < fft_length; ++j) {
    roots[j] = std::polar(1.0, direction * 2 * std::numbers::pi * j / fft_length);
  }
  for (int i = 0, first = first_term(); i < fft_batch * fft_length; ++i) {
    const int bin = i % fft_length;
    const auto* signal = static_cast<const std::complex<float>*>(from) + (i - bin);
    std::complex<double> sum;
    for (int j = first; j < fft_length; ++j) {
      sum += std::complex<double>(signal[j]) * roots[j * bin % fft_length];
    }
    static_cast<std::complex<float>*>(to)[i] = std::complex<float>(sum);
  }
  return 0;
}
// NOLINTEND(readability-identifier-naming)

int heddle_cub_version(int* version) { return tell_version(version); }

int heddle_cub_reduce(void* scratch, std::size_t* scratch_bytes, const float* from, float* to,
                      int count, bool is_max, void* /*stream*/) {
  constexpr std::size_t wanted = 100;
  if (scratch == nullptr) {
    *scratch_bytes = wanted;
    return 0;
  }
  const float* end = from + count;
  *to = is_max ? *std::max_element(from, end) : std::reduce(from, end);
  if (first_term() != 0) *to -= 1;
  return *scratch_bytes >= wanted ? 0 : unsupported;
}

}  // extern "C"
