#include "backend/host/tensor_map.hpp"

#include <bit>

namespace heddle::host {
namespace {

TensorMap::Element element_for(const backend::TensorLayout& layout) {
  using enum TensorMap::Element;
  // In the order of `ElementType`.
  constexpr std::array elements = {u8, u16, s32, s64, u8, u16, u32, u64, f16, bf16, f32, f64};
  return layout.round_to_tf32 ? tf32 : elements[static_cast<std::size_t>(layout.type)];
}

}  // namespace

ptx::Type TensorMap::element_type() const {
  using enum ptx::Type;
  // In the order of `Element`.
  constexpr std::array types = {u8, u16, u32, s32, u64, s64, f16, f32, f32, f64, bf16, f32, f32};
  return types[static_cast<std::size_t>(element)];
}

std::optional<std::string_view> TensorMap::fault() const {
  constexpr std::string_view no_map = "with bytes that are no tensor map of this device";
  if (last_axis >= most_axes || element > Element::tf32_ftz || swizzle > 3) return no_map;
  std::uint64_t low_bits = address;
  for (std::size_t axis = 0; axis <= last_axis; ++axis) {
    if (box[axis] - 1 >= 256 || steps[axis] - 1 >= 8) return no_map;
    if (axis > 0) low_bits |= strides[axis - 1];
  }
  if (low_bits % 16 != 0) return "with a tensor map whose address or stride is no multiple of 16";
  if (interleave != 0) return "with an interleaved tensor map, which only an NVIDIA GPU has";
  const std::uint32_t row_bytes = box[0] * size_of(element_type());
  if (row_bytes % 16 != 0) return "with a tensor map whose box has rows of no multiple of 16 bytes";
  // The ISA does not say where shorter rows go.
  if (swizzle != 0 && row_bytes != 16U << swizzle)
    return "with a tensor map whose box has rows that are not as long as its swizzle";
  return std::nullopt;
}

backend::EncodedTensorMap encode_tensor_map(const backend::TensorLayout& layout) {
  TensorMap map{.address = layout.address,
                .last_axis = static_cast<std::uint32_t>(layout.axes.size() - 1),
                .element = element_for(layout),
                .swizzle = static_cast<std::uint8_t>(
                    std::bit_width(static_cast<unsigned>(layout.swizzle) / 32)),
                .fills_with_nan = static_cast<std::uint8_t>(layout.fill_with_nan)};
  for (std::size_t i = 0; i < layout.axes.size(); ++i) {
    const backend::TensorLayout::Axis& axis = layout.axes[i];
    if (i > 0) map.strides[i - 1] = axis.stride_bytes;
    map.extents[i] = static_cast<std::uint32_t>(axis.extent);
    map.box[i] = axis.box;
    map.steps[i] = axis.step;
  }
  return std::bit_cast<backend::EncodedTensorMap>(map);
}

}  // namespace heddle::host
