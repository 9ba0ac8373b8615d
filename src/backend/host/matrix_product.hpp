#pragma once

#include "backend/host/matrix_operation.hpp"

namespace heddle::host {

/// D = A × B + C, or C − A × B. Products of narrow floats are summed in f32 by rising k, and C is
/// added last; f64 is a chain of fused multiply-adds that starts with C.
void multiply(const ptx::Form& form, const MatrixOperation& operation,
              const MatrixOperation::Factors& factors, bool negates, Tile* d);

}  // namespace heddle::host
