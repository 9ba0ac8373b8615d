#pragma once

// A barrier waits until the threads that never come to it have exited, so it orders all that they
// do. Here they pass it switched off, and so must have done that work before.

#include <map>

#include "backend/opencl/flow.hpp"

namespace heddle::opencl {

/// The way from a branch to the exit, with no meeting on it. It is to be written at the branch.
struct Tail {
  bool side = true;  ///< of the branch's predicate
  NodeId entry = 0;
};

/// By the node of the branch.
using Tails = std::map<NodeId, Tail>;

/// Takes the tails that reach memory and may leave others at a barrier, as far as a budget for the
/// copies goes. Their edges then lead to the exit.
[[nodiscard]] Tails cut_tails(Flow& flow);

}  // namespace heddle::opencl
