#include <fmt/format.h>

#include <array>

#include "backend/opencl/emit.hpp"

namespace heddle::opencl {
namespace {

using Kind = Argument::Kind;

std::string block_extent(int axis, KernelWriter& out) {
  if (!out.is_flat()) return fmt::format("get_local_size({})", axis);
  return out.argument(std::array{Kind::block_x, Kind::block_y, Kind::block_z}[axis]);
}

std::string thread_index(int axis, KernelWriter& out) {
  if (!out.is_flat()) return fmt::format("get_local_id({})", axis);
  const std::string width = block_extent(0, out);
  if (axis == 0)
    return fmt::format("{0} == {1} ? {2} : {2} % {0}", width, out.thread_count(), out.thread());
  return fmt::format("{} / {} {} {}", out.thread(), width, axis == 1 ? '%' : '/',
                     block_extent(1, out));
}

std::string special_expression(const host::Step& step, KernelWriter& out) {
  using enum ptx::Special;
  const ptx::Special special = step.query.special;
  const int axis = static_cast<int>(special) % 3;
  if (special <= tid_z) return thread_index(axis, out);
  if (special <= ntid_z) return block_extent(axis, out);
  if (special <= ctaid_z) return fmt::format("get_group_id({})", axis);
  if (special <= nctaid_z) return fmt::format("get_num_groups({})", axis);
  if (special == dynamic_smem_size) return out.argument(Kind::dynamic_shared_bytes);
  std::string lane = fmt::format("({} & 31)", out.thread());
  switch (special) {
    case laneid: return lane;
    case warpid: return out.thread() + " / 32";
    case lanemask_eq: return "1U << " + lane;
    case lanemask_le: return fmt::format("(2U << {}) - 1", lane);
    case lanemask_lt: return fmt::format("(1U << {}) - 1", lane);
    case lanemask_ge: return "~0U << " + lane;
    case lanemask_gt: return "~1U << " + lane;
    default:
      out.prelude().refuse(step, fmt::format("reads {}, and it has no clock", name_of(special)));
  }
}

}  // namespace

std::string query_expression(const host::Step& step, KernelWriter& out) {
  using enum host::Query::Kind;
  switch (step.query.kind) {
    case special: return special_expression(step, out);
    case globals: return out.start(Origins::globals);
    case window_size:
    case shared_bytes: return out.shared_bytes();
    case grid_workspace:
      out.prelude().refuse(step, "is for synchronising the grid, whose blocks cannot wait");
    default: out.prelude().refuse(step, "reads %gridid, and it does not number its launches");
  }
}

}  // namespace heddle::opencl
