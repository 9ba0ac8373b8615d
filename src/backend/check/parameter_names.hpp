#pragma once

#include "backend/check/analysis.hpp"

namespace heddle::check {

/// CUDA's compilers only number a kernel's parameters. This gives them the names in its source,
/// where that can be had and its declaration is plain to read.
void name_parameters(ptx::Signature& signature, const host::Code& code, const Sources& sources);

}  // namespace heddle::check
