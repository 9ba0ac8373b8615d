// Where NVIDIA's headers are installed, this compiles only if the benchmark's own declarations pass
// what theirs do.

#include <type_traits>

#include "../../bench/library/peer_api.hpp"

#if __has_include(<cublas_v2.h>) && __has_include(<cufft.h>) && __has_include(<cuda.h>)
#include <cublas_v2.h>
#include <cuda.h>
#include <cufft.h>

namespace heddle::bench::api {
namespace {

template <class T>
using Passed = std::conditional_t<std::is_pointer_v<T>, void*,
                                  std::conditional_t<std::is_enum_v<T> && sizeof(T) == 4, int, T>>;

template <class Result, class... Parameters>
auto as_passed(Result (*)(Parameters...)) -> Passed<Result> (*)(Passed<Parameters>...);

template <class Ours, class Theirs>
constexpr bool agree = std::is_same_v<decltype(as_passed(std::declval<Ours*>())),
                                      decltype(as_passed(std::declval<Theirs*>()))>;

static_assert(agree<BlasCreate, decltype(cublasCreate_v2)>);
static_assert(agree<BlasVersion, decltype(cublasGetVersion_v2)>);
static_assert(agree<BlasSetStream, decltype(cublasSetStream_v2)>);
static_assert(agree<FftVersion, decltype(cufftGetVersion)>);
static_assert(agree<FftPlan, decltype(cufftPlan1d)>);
static_assert(agree<FftSetStream, decltype(cufftSetStream)>);
static_assert(agree<FftExecute, decltype(cufftExecC2C)>);
static_assert(agree<FftDestroy, decltype(cufftDestroy)>);
static_assert(agree<SetContext, decltype(cuCtxSetCurrent)>);
static_assert(agree<LaunchKernel, decltype(cuLaunchKernel)>);

/// C++ has a second `cublasGemmEx`, which differs in the type of the last parameter but one.
template <class... Parameters>
struct Gemm {
  template <class Result>
  static auto pick(Result (*function)(Parameters..., cublasComputeType_t, cublasGemmAlgo_t))
      -> decltype(function);
};
using Data = const void*;
using Picked = Gemm<cublasHandle_t, cublasOperation_t, cublasOperation_t, int, int, int, Data, Data,
                    cudaDataType, int, Data, cudaDataType, int, Data, void*, cudaDataType, int>;
static_assert(agree<BlasGemm, std::remove_pointer_t<decltype(Picked::pick(cublasGemmEx))>>);

static_assert(not_transposed == CUBLAS_OP_N && default_algorithm == CUBLAS_GEMM_DEFAULT);
static_assert(real_f32 == CUDA_R_32F && real_bf16 == CUDA_R_16BF);
static_assert(compute_in_f32 == CUBLAS_COMPUTE_32F);
static_assert(complex_to_complex == CUFFT_C2C && forward == CUFFT_FORWARD);

}  // namespace
}  // namespace heddle::bench::api
#endif
