#include "heddle/tensor_map.hpp"

#include <bit>
#include <cstring>

#include "backend/host/tensor_map.hpp"
#include "libcuda/api.hpp"
#include "libcuda/context.hpp"
#include "libcuda/driver.hpp"
#include "libcuda/transfer.hpp"

namespace heddle::libcuda {
namespace {

ElementType element_type_of(TensorType type) {
  using enum ElementType;
  // In the order of the API's numbers.
  constexpr std::array types = {u8, u16, u32, i32, u64, i64, f16, f32, f64, bf16, f32, f32, f32};
  if (static_cast<unsigned>(type) >= types.size()) refuse_unsupported("for packed elements");
  return types[static_cast<unsigned>(type)];
}

Swizzle swizzle_of(TensorSwizzle swizzle) {
  using enum Swizzle;
  constexpr std::array swizzles = {none, bytes32, bytes64, bytes128};
  if (static_cast<unsigned>(swizzle) >= swizzles.size()) refuse_unsupported("with that swizzle");
  return swizzles[static_cast<unsigned>(swizzle)];
}

void check_map(const TensorMapBytes* map, const void* start) {
  static_cast<void>(current_context());
  if (!driver().is_hopper_or_later()) refuse_unsupported("below sm_90 (see --arch)");
  require(map != nullptr && reinterpret_cast<Address>(map) % 64 == 0,
          "the map must be aligned to 64 bytes");
  require(start != nullptr && reinterpret_cast<Address>(start) % 16 == 0,
          "the tensor must be aligned to 16 bytes");
}

}  // namespace

void encode_tensor_map(TensorMapBytes* map, TensorType type, std::uint32_t rank, void* start,
                       const std::uint64_t* extents, const std::uint64_t* strides,
                       const std::uint32_t* box, const std::uint32_t* steps,
                       TensorInterleave interleave, TensorSwizzle swizzle, Hint /*promotion*/,
                       TensorFill fill) {
  check_map(map, start);
  require(rank >= 1 && rank <= host::TensorMap::most_axes, "a tensor has 1 to 5 axes");
  require(fill <= TensorFill::nan_request_zero_fma, "there is no such fill");
  if (interleave != TensorInterleave::none) refuse_unsupported("with interleaving");
  const ElementType element = element_type_of(type);

  // The runtime has the outermost axis first, and strides in elements.
  Shape shape;
  Strides view_strides;
  Shape box_shape;
  TensorMapOptions options = {.swizzle = swizzle_of(swizzle),
                              .fill_with_nan = fill != TensorFill::none,
                              .round_to_tf32 = type >= TensorType::tfloat32};
  std::size_t span = 1;
  for (std::uint32_t axis = rank; axis-- > 0;) {
    const std::uint64_t stride = axis == 0 ? size_of(element) : (&at(strides))[axis - 1];
    require(axis == 0 || stride % 16 == 0, "a stride must be a multiple of 16 bytes");
    require((&at(extents))[axis] > 0, "an extent is 0");
    shape.push_back(extents[axis]);
    view_strides.push_back(stride / size_of(element));
    box_shape.push_back((&at(box))[axis]);
    options.steps.push_back(axis == 0 ? 1 : (&at(steps))[axis]);  // the API ignores the first
    span = stride_sum(extents[axis] - 1, view_strides.back(), span);
  }
  const AnyView view =
      AnyView::adopt(driver().device, element, reinterpret_cast<Address>(start), span);
  host::TensorMap encoded{};
  const TensorMap made(view.strided(shape, view_strides), box_shape, options, {});
  std::memcpy(&encoded, made.bytes().data(), sizeof encoded);
  if (type == TensorType::float32_ftz) encoded.element = host::TensorMap::Element::f32_ftz;
  if (type == TensorType::tfloat32_ftz) encoded.element = host::TensorMap::Element::tf32_ftz;
  *map = std::bit_cast<TensorMapBytes>(encoded);
}

void replace_tensor_address(TensorMapBytes* map, void* start) {
  check_map(map, start);
  auto encoded = std::bit_cast<host::TensorMap>(*map);
  encoded.address = reinterpret_cast<Address>(start);
  *map = std::bit_cast<TensorMapBytes>(encoded);
}

}  // namespace heddle::libcuda
