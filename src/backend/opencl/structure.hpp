#pragma once

// Turns a flow graph into `if` and `for`, with no `goto`, and no copies but of tails. Where nesting
// cannot say which node a thread is bound for, a variable `next` does.
//
// OpenCL wants every thread of a work-group at each barrier. So a meeting in divergent code stands
// outside any condition, and threads that are bound for elsewhere, or have exited, pass it *off*.

#include <cstdint>
#include <vector>

#include "backend/opencl/tails.hpp"

namespace heddle::opencl {

struct Statement {
  enum class Kind : std::uint8_t {
    steps,         ///< those of `node`, without its meeting and its branch
    meet,          ///< every thread is on
    meet_if_next,  ///< those that are bound for `node` are on
    if_true,       ///< opens a block, on the predicate of the node's branch
    if_false,
    if_next,  ///< opens a block, for threads bound for any from `node` to `last`
    otherwise,
    loop,  ///< opens a block that repeats
    close,
    set_next,
    clear_next,
    leave_loop,
    leave_kernel,
    leave_unless_next,  ///< leaves the loop unless some thread is bound for `node`, its latch
  };
  Kind kind;
  NodeId node = 0;
  NodeId last = 0;
  /// Of `meet_if_next`: what the threads that are off may come to later.
  Meetings later_meetings;
};

[[nodiscard]] std::vector<Statement> find_structure(const Flow& flow, const Tails& tails);

}  // namespace heddle::opencl
