#include "backend/host/block.hpp"
#include "backend/host/meaning_warp.hpp"

namespace heddle::host {
namespace {

std::uint32_t component(Dim3 value, int axis) {
  return axis == 0 ? value.x : axis == 1 ? value.y : value.z;
}

Bits special_for(ptx::Special special, Dim3 shape, const BlockContext& context,
                 std::uint32_t thread) {
  using enum ptx::Special;
  const int axis = static_cast<int>(special) % 3;
  const int lane = static_cast<int>(thread % warp_size);
  if (special <= tid_z) return component(coordinates_of(thread, shape), axis);
  if (special <= ntid_z) return component(shape, axis);
  if (special <= ctaid_z) return component(context.block_index, axis);
  if (special <= nctaid_z) return component(context.grid, axis);
  switch (special) {
    case laneid: return lane;
    case warpid: return thread / warp_size;
    case lanemask_eq: return Bits{1} << lane;
    case lanemask_le: return low_bits(lane + 1);
    case lanemask_lt: return low_bits(lane);
    case lanemask_ge: return low_bits(32) ^ low_bits(lane);
    case lanemask_gt: return low_bits(32) ^ low_bits(lane + 1);
    case dynamic_smem_size: return context.dynamic_shared_bytes;
    case clock: return read_clock() & low_bits(32);
    default: return read_clock();
  }
}

}  // namespace

Bits answer(const Query& query, const Code& code, Dim3 shape, const BlockContext& context,
            std::uint32_t thread) {
  const auto window = static_cast<std::size_t>(query.window);
  switch (query.kind) {
    case Query::Kind::window_base: return context.window_base[window];
    case Query::Kind::shared_bytes:
    case Query::Kind::window_size: return context.window_size[window];
    case Query::Kind::globals: return context.globals;
    case Query::Kind::local_frame: return window_start + thread * code.frame_bytes;
    case Query::Kind::dynamic_shared: return window_start + code.static_shared_bytes;
    case Query::Kind::grid_workspace: return context.grid_workspace;
    case Query::Kind::launch_number: return context.launch_number;
    case Query::Kind::cluster_shape: return component(context.cluster, query.cluster_axis());
    case Query::Kind::special: break;
  }
  return special_for(query.special, shape, context, thread);
}

}  // namespace heddle::host
