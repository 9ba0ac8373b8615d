#pragma once

#include "backend/host/operands.hpp"

namespace heddle::host {

/// The asynchronous copies and stores, their groups and barriers, `barrier.cluster`, and the
/// instructions on tensor maps.
void lower_async(const ptx::Form& form, Operands& operands, StepWriter& out);

}  // namespace heddle::host
