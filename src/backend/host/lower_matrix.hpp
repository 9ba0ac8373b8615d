#pragma once

#include "backend/host/operands.hpp"

namespace heddle::host {

/// `wmma`, `mma`, `wgmma.mma_async`, `ldmatrix`, `stmatrix` and `movmatrix`.
void lower_matrix(const ptx::Form& form, Operands& operands, StepWriter& out);

}  // namespace heddle::host
