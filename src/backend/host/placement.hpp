#pragma once

#include "backend/host/step_writer.hpp"

namespace heddle::host {

/// A variable's place: an offset into a window, or into the module's globals.
struct Placement {
  std::optional<Window> window;
  std::uint64_t offset = 0;
  bool is_dynamic_shared = false;
  std::optional<Register> frame;  ///< what the offset is from, for a variable on the stack
  std::uint32_t parameter = 0;    ///< see `Step::parameter`
};

[[nodiscard]] Source address_of(const Placement& place, std::int64_t offset, int bits,
                                StepWriter& out);

// For a place in local memory.
[[nodiscard]] Source load_local(const Placement& place, std::int64_t offset, int bits,
                                StepWriter& out);
void store_local(const Placement& place, std::int64_t offset, int bits, Source value,
                 StepWriter& out);

/// Keeps in registers the call parameters whose addresses are not taken, and whose parts are read
/// as they were written.
void promote_parameters(StepWriter& out);

}  // namespace heddle::host
