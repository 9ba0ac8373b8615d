// Compares Heddle's declarations with NVIDIA's header. Most of it is done by the compiler.

#include <gtest/gtest.h>

#include "support/suite.hpp"

#if __has_include(<cuda.h>)

#include <fmt/format.h>

#include <string_view>
#include <type_traits>

#include "backend/cuda/driver.hpp"
#include "backend/cuda/results.hpp"
#include "support/files.hpp"

namespace heddle::cuda {
namespace {

// Taken before cuda.h turns the names into macros.
// NOLINTBEGIN(bugprone-macro-parentheses, readability-identifier-naming)
#define HEDDLE_CUDA_FUNCTION(name, suffix, parameters) using Our_##name = decltype(Driver::name);
#include "backend/cuda/api.def"
#undef HEDDLE_CUDA_FUNCTION
// NOLINTEND(bugprone-macro-parentheses, readability-identifier-naming)

}  // namespace
}  // namespace heddle::cuda

#include <cuda.h>

namespace heddle::cuda {
namespace {

/// A type of Heddle's as cuda.h spells it.
template <class T>
struct Theirs : std::type_identity<T> {};
template <class Ours, class Other>
struct SameLayout : std::type_identity<Other> {
  static_assert(sizeof(Ours) == sizeof(Other) && alignof(Ours) >= alignof(Other));
};
template <>
struct Theirs<Result> : SameLayout<Result, CUresult> {};
template <>
struct Theirs<DeviceAttribute> : SameLayout<DeviceAttribute, CUdevice_attribute> {};
template <>
struct Theirs<FunctionAttribute> : SameLayout<FunctionAttribute, CUfunction_attribute> {};
template <>
struct Theirs<JitOption> : SameLayout<JitOption, CUjit_option> {};
template <>
struct Theirs<PointerAttribute> : SameLayout<PointerAttribute, CUpointer_attribute> {};
template <>
struct Theirs<CaptureMode> : SameLayout<CaptureMode, CUstreamCaptureMode> {};
template <>
struct Theirs<TensorType> : SameLayout<TensorType, CUtensorMapDataType> {};
template <>
struct Theirs<TensorInterleave> : SameLayout<TensorInterleave, CUtensorMapInterleave> {};
template <>
struct Theirs<TensorSwizzle> : SameLayout<TensorSwizzle, CUtensorMapSwizzle> {};
template <>
struct Theirs<TensorPromotion> : SameLayout<TensorPromotion, CUtensorMapL2promotion> {};
template <>
struct Theirs<TensorFill> : SameLayout<TensorFill, CUtensorMapFloatOOBfill> {};
template <>
struct Theirs<TensorMapBytes> : SameLayout<TensorMapBytes, CUtensorMap> {};
template <>
struct Theirs<const LaunchConfiguration>
    : SameLayout<const LaunchConfiguration, const CUlaunchConfig> {};
template <class T>
struct Theirs<T*> : std::type_identity<typename Theirs<T>::type*> {};
template <class R, class... Parameters>
struct Theirs<R(Parameters...)>
    : std::type_identity<typename Theirs<R>::type(typename Theirs<Parameters>::type...)> {};

#define HEDDLE_TEXT_OF(symbol) std::string_view(#symbol)

// Here `name`, where it is not pasted or quoted, becomes the symbol that cuda.h chooses.
#define HEDDLE_CUDA_FUNCTION(name, suffix, parameters)                                          \
  static_assert(std::is_same_v<Theirs<Our_##name>::type, decltype(&::name)>, #name);            \
  static_assert(                                                                                \
      HEDDLE_TEXT_OF(name) == #name #suffix || std::string_view(#name) == "cuEventElapsedTime", \
      #name);
#include "backend/cuda/api.def"
#undef HEDDLE_CUDA_FUNCTION

constexpr bool same(auto ours, auto theirs) {
  return static_cast<unsigned>(ours) == static_cast<unsigned>(theirs);
}

static_assert(same(Result::success, CUDA_SUCCESS));
static_assert(same(Result::out_of_memory, CUDA_ERROR_OUT_OF_MEMORY));
static_assert(same(Result::no_device, CUDA_ERROR_NO_DEVICE));
static_assert(same(Result::no_binary_for_gpu, CUDA_ERROR_NO_BINARY_FOR_GPU));
static_assert(same(Result::invalid_ptx, CUDA_ERROR_INVALID_PTX));
static_assert(same(Result::unsupported_ptx_version, CUDA_ERROR_UNSUPPORTED_PTX_VERSION));
static_assert(same(Result::not_found, CUDA_ERROR_NOT_FOUND));
static_assert(same(Result::invalid_value, CUDA_ERROR_INVALID_VALUE));
static_assert(same(Result::capture_invalidated, CUDA_ERROR_STREAM_CAPTURE_INVALIDATED));
static_assert(same(Result::not_ready, CUDA_ERROR_NOT_READY));

using enum DeviceAttribute;
static_assert(same(max_threads_per_block, CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK));
static_assert(same(max_block_x, CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X));
static_assert(same(max_block_y, CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y));
static_assert(same(max_block_z, CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z));
static_assert(same(max_grid_x, CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X));
static_assert(same(max_grid_y, CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y));
static_assert(same(max_grid_z, CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z));
static_assert(same(max_shared_bytes_by_opting_in,
                   CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN));
static_assert(same(multiprocessors, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT));
static_assert(same(compute_capability_major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR));
static_assert(same(compute_capability_minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR));

static_assert(same(FunctionAttribute::max_threads_per_block,
                   CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK));
static_assert(same(FunctionAttribute::static_shared_bytes, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES));
static_assert(same(FunctionAttribute::constant_bytes, CU_FUNC_ATTRIBUTE_CONST_SIZE_BYTES));
static_assert(same(FunctionAttribute::local_bytes, CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES));
static_assert(same(FunctionAttribute::registers, CU_FUNC_ATTRIBUTE_NUM_REGS));
static_assert(same(FunctionAttribute::max_dynamic_shared_bytes,
                   CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES));
static_assert(same(JitOption::error_log, CU_JIT_ERROR_LOG_BUFFER));
static_assert(same(JitOption::error_log_bytes, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES));
static_assert(same(PointerAttribute::device_pointer, CU_POINTER_ATTRIBUTE_DEVICE_POINTER));
static_assert(same(CaptureMode::relaxed, CU_STREAM_CAPTURE_MODE_RELAXED));
static_assert(same(host_portable, CU_MEMHOSTALLOC_PORTABLE));
static_assert(same(host_portable, CU_MEMHOSTREGISTER_PORTABLE));
static_assert(same(host_mapped, CU_MEMHOSTALLOC_DEVICEMAP));
static_assert(same(host_mapped, CU_MEMHOSTREGISTER_DEVICEMAP));
static_assert(same(stream_non_blocking, CU_STREAM_NON_BLOCKING));
static_assert(same(event_with_timing, CU_EVENT_DEFAULT));
static_assert(same(event_without_timing, CU_EVENT_DISABLE_TIMING));

static_assert(same(TensorType::u8, CU_TENSOR_MAP_DATA_TYPE_UINT8));
static_assert(same(TensorType::u16, CU_TENSOR_MAP_DATA_TYPE_UINT16));
static_assert(same(TensorType::u32, CU_TENSOR_MAP_DATA_TYPE_UINT32));
static_assert(same(TensorType::i32, CU_TENSOR_MAP_DATA_TYPE_INT32));
static_assert(same(TensorType::u64, CU_TENSOR_MAP_DATA_TYPE_UINT64));
static_assert(same(TensorType::i64, CU_TENSOR_MAP_DATA_TYPE_INT64));
static_assert(same(TensorType::f16, CU_TENSOR_MAP_DATA_TYPE_FLOAT16));
static_assert(same(TensorType::f32, CU_TENSOR_MAP_DATA_TYPE_FLOAT32));
static_assert(same(TensorType::f64, CU_TENSOR_MAP_DATA_TYPE_FLOAT64));
static_assert(same(TensorType::bf16, CU_TENSOR_MAP_DATA_TYPE_BFLOAT16));
static_assert(same(TensorType::tf32, CU_TENSOR_MAP_DATA_TYPE_TFLOAT32));
static_assert(same(TensorInterleave::none, CU_TENSOR_MAP_INTERLEAVE_NONE));
static_assert(same(TensorSwizzle::none, CU_TENSOR_MAP_SWIZZLE_NONE));
static_assert(same(TensorSwizzle::bytes32, CU_TENSOR_MAP_SWIZZLE_32B));
static_assert(same(TensorSwizzle::bytes64, CU_TENSOR_MAP_SWIZZLE_64B));
static_assert(same(TensorSwizzle::bytes128, CU_TENSOR_MAP_SWIZZLE_128B));
static_assert(same(TensorPromotion::bytes128, CU_TENSOR_MAP_L2_PROMOTION_L2_128B));
static_assert(same(TensorFill::zero, CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE));
static_assert(same(TensorFill::nan, CU_TENSOR_MAP_FLOAT_OOB_FILL_NAN_REQUEST_ZERO_FMA));

static_assert(same(LaunchAttributeId::cooperative, CU_LAUNCH_ATTRIBUTE_COOPERATIVE));
static_assert(same(LaunchAttributeId::cluster, CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION));
static_assert(sizeof(LaunchAttribute) == sizeof(CUlaunchAttribute));
static_assert(offsetof(LaunchAttribute, value) == offsetof(CUlaunchAttribute, value));
static_assert(offsetof(LaunchConfiguration, block) == offsetof(CUlaunchConfig, blockDimX));
static_assert(offsetof(LaunchConfiguration, shared_bytes) ==
              offsetof(CUlaunchConfig, sharedMemBytes));
static_assert(offsetof(LaunchConfiguration, stream) == offsetof(CUlaunchConfig, hStream));
static_assert(offsetof(LaunchConfiguration, attributes) == offsetof(CUlaunchConfig, attrs));
static_assert(offsetof(LaunchConfiguration, attribute_count) == offsetof(CUlaunchConfig, numAttrs));

TEST(CudaDeclarations, ThePerThreadStreamIsTheHeaders) {
  EXPECT_EQ(reinterpret_cast<std::size_t>(CU_STREAM_PER_THREAD), stream_per_thread);
}

TEST(CudaDeclarations, ResultsHaveTheHeadersNumbers) {
  const std::filesystem::path path = HEDDLE_CUDA_INCLUDE_DIR "/cuda.h";
  HEDDLE_SKIP_UNLESS(std::filesystem::exists(path), "cuda.h was not found");
  const std::string header = test::read_file(path);
  ASSERT_FALSE(known_results().empty());
  for (const KnownResult& known : known_results()) {
    const std::size_t at = header.find(fmt::format("\n    CUDA_ERROR_{} ", known.name));
    if (at == std::string::npos && CUDA_VERSION < 13000) continue;  // newer than the header
    ASSERT_NE(at, std::string::npos) << known.name;
    EXPECT_EQ(std::stoul(header.substr(header.find('=', at) + 1, 10)), known.number) << known.name;
  }
}

}  // namespace
}  // namespace heddle::cuda

#else

TEST(CudaDeclarations, MatchTheHeader) { HEDDLE_SKIP_UNLESS(false, "cuda.h was not found"); }

#endif
