#pragma once

// A kernel as `check` runs it.

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "backend/check/lane_functions.hpp"
#include "backend/check/shadow.hpp"
#include "backend/host/code.hpp"
#include "heddle/ptx/signature.hpp"

namespace heddle::check {

/// Steps that run one after another. A warp runs the earliest node at which it has lanes, and every
/// edge but a latch's goes forward, so lanes that part meet again where their paths do.
struct Node {
  enum class Kind : std::uint8_t { plain, warp_step, barrier, latch, polling_latch };
  Kind kind = Kind::plain;
  std::uint32_t first_step = 0;
  std::uint32_t end_step = 0;
  std::vector<std::uint32_t> successors;  ///< of a branch: for a true predicate, then a false one
};

/// Texts by file name: the PTX, and what it was compiled from.
using Sources = std::map<std::string, std::string>;

struct AnalysedKernel {
  /// The value of each constant source is an index into `constants`.
  host::Code code;
  ptx::Signature signature;
  std::shared_ptr<const Sources> sources;

  std::vector<Node> nodes;
  std::vector<Row> constants;
  std::vector<LaneFunction> lane_functions;  ///< by step
  std::vector<AccessKind> access_kinds;      ///< by step
  std::vector<bool> has_used_result;         ///< by step
  /// The registers that branches, addresses, atomics and warp steps depend on.
  std::vector<host::Register> steering;
  /// Whether it can order some threads and not others, short of whole warps and blocks.
  bool has_fine_order = false;
  /// Whether its loops that poll do so on barriers of its own cluster, and on nothing else.
  bool waits_only_in_cluster = false;
};

[[nodiscard]] AnalysedKernel analyse(host::Code code, ptx::Signature signature,
                                     std::shared_ptr<const Sources> sources);

}  // namespace heddle::check
