#include <algorithm>
#include <bit>

#include "backend/cpu/lane_shape.hpp"

namespace heddle::cpu {
namespace {

using host::Bits;

/// Threads that follow one another in each run.
LaneShape consecutive(std::uint32_t base_multiple, Bits bound, bool per_run) {
  return {.kind = LaneShape::Kind::strided,
          .stride = 1,
          .per_run = per_run,
          .low_zeros = static_cast<std::uint8_t>(std::countr_zero(base_multiple)),
          .bound = bound};
}

LaneShape bounded_uniform(Bits bound, bool per_run = false) {
  LaneShape shape = LaneShape::uniform(per_run);
  shape.bound = bound;
  return shape;
}

LaneShape shape_of_thread_index(int axis, const Gang& gang) {
  const Dim3 block = gang.block;
  if ((axis == 0 ? block.x : axis == 1 ? block.y : block.z) == 1) return LaneShape::of_constant(0);
  if (gang.ignores_rows) return LaneShape::varying();
  const std::uint32_t runs_per_row = gang.runs_per_row();
  if (axis == 0) {
    return consecutive(gang.run_length, runs_per_row * gang.run_length - 1,
                       gang.runs() > 1 && runs_per_row > 1);
  }
  const std::uint32_t runs_per_value = axis == 1 ? runs_per_row : runs_per_row * block.y;
  return bounded_uniform((axis == 1 ? block.y : block.z) - 1, runs_per_value % gang.runs() != 0);
}

LaneShape shape_of_special(ptx::Special special, const Gang& gang) {
  using enum ptx::Special;
  const int axis = static_cast<int>(special) % 3;
  const Bits largest_grid = axis == 0 ? INT32_MAX : 65535;
  if (special <= tid_z) return shape_of_thread_index(axis, gang);
  if (special <= ntid_z) {
    return LaneShape::of_constant(axis == 0   ? gang.block.x
                                  : axis == 1 ? gang.block.y
                                              : gang.block.z);
  }
  if (special <= nctaid_z) return bounded_uniform(largest_grid);
  if (special >= dynamic_smem_size) return LaneShape::uniform();
  if (special == laneid && gang.is_linear())
    return consecutive(gang.run_length, 31, gang.runs() > 1);
  if (special == warpid && gang.is_linear()) return bounded_uniform(31);
  return LaneShape::varying();
}

LaneShape shape_in_gang(const host::Query& query, const host::Code& code, const Gang& gang) {
  using Kind = host::Query::Kind;
  switch (query.kind) {
    case Kind::special: return shape_of_special(query.special, gang);
    case Kind::dynamic_shared:
      return LaneShape::of_constant(host::window_start + code.static_shared_bytes);
    case Kind::local_frame:
      return {.kind = LaneShape::Kind::strided,
              .stride = code.frame_bytes,
              .per_run = gang.runs() > 1,
              .bound = host::window_start +
                       (gang.block.count() + 2 * Bits{host::warp_size}) * code.frame_bytes};
    default: return LaneShape::uniform();
  }
}

}  // namespace

LaneShape shape_of_query(const host::Query& query, const host::Code& code, const Gang& gang) {
  const LaneShape shape = shape_in_gang(query, code, gang);
  return gang.width > 1 || shape.is_uniform() ? shape : bounded_uniform(shape.bound);
}

}  // namespace heddle::cpu
