#pragma once

#include <cstdint>

#include "heddle/explain.hpp"

namespace heddle::cpu {

/// The emitter's record of a step that became slow code. Each copy of the step may leave one.
struct Note {
  std::uint32_t step;
  SlowKind kind;
  std::int64_t stride;  ///< of an access: the bytes from one lane to the next, or 0 if not known
};

}  // namespace heddle::cpu
