#include "backend/cuda/tensor_map.hpp"

#include <fmt/core.h>

#include <array>
#include <bit>

#include "backend/cuda/results.hpp"
#include "base/fail.hpp"

namespace heddle::cuda {
namespace {

TensorType type_of(const backend::TensorLayout& layout) {
  switch (layout.type) {
    case ElementType::i8:
    case ElementType::u8: return TensorType::u8;
    case ElementType::i16:
    case ElementType::u16: return TensorType::u16;
    case ElementType::i32: return TensorType::i32;
    case ElementType::u32: return TensorType::u32;
    case ElementType::i64: return TensorType::i64;
    case ElementType::u64: return TensorType::u64;
    case ElementType::f16: return TensorType::f16;
    case ElementType::bf16: return TensorType::bf16;
    case ElementType::f32: return layout.round_to_tf32 ? TensorType::tf32 : TensorType::f32;
    case ElementType::f64: return TensorType::f64;
  }
  fail_internally("a tensor has no element type");
}

TensorSwizzle swizzle_of(Swizzle swizzle) {
  if (swizzle == Swizzle::none) return TensorSwizzle::none;
  if (swizzle == Swizzle::bytes32) return TensorSwizzle::bytes32;
  return swizzle == Swizzle::bytes64 ? TensorSwizzle::bytes64 : TensorSwizzle::bytes128;
}

}  // namespace

backend::EncodedTensorMap encode_tensor_map(Context& context, const DeviceInfo& device,
                                            const backend::TensorLayout& layout) {
  const Context::Current driver = context.enter();
  if (device.compute_capability.major < 9 || driver->cuTensorMapEncodeTiled == nullptr) {
    fail(ErrorCode::unsupported, fmt::format("{} has no tensor maps", device.id),
         {.remedy = "They need compute capability 9.0, and a driver for CUDA 12.0."});
  }
  std::array<std::uint64_t, 5> extents{};
  std::array<std::uint64_t, 5> strides{};
  std::array<std::uint32_t, 5> box{};
  std::array<std::uint32_t, 5> steps{};
  for (std::size_t i = 0; i < layout.axes.size(); ++i) {
    extents.at(i) = layout.axes[i].extent;
    strides.at(i) = layout.axes[i].stride_bytes;
    box.at(i) = layout.axes[i].box;
    steps.at(i) = layout.axes[i].step;
  }
  TensorMapBytes map{};
  // The driver takes no stride for the innermost axis.
  check(driver->cuTensorMapEncodeTiled(
            &map, type_of(layout), static_cast<std::uint32_t>(layout.axes.size()),
            reinterpret_cast<void*>(layout.address), extents.data(), strides.data() + 1, box.data(),
            steps.data(), TensorInterleave::none, swizzle_of(layout.swizzle),
            TensorPromotion::bytes128, layout.fill_with_nan ? TensorFill::nan : TensorFill::zero),
        "making a tensor map");
  return std::bit_cast<backend::EncodedTensorMap>(map);
}

}  // namespace heddle::cuda
