#pragma once

#include <string>

#include "backend/host/block.hpp"

namespace heddle::host {

/// Such as `(3, 0, 0)`.
[[nodiscard]] std::string to_string(Dim3 index);

/// Throws the `KernelError` for a block that has ended in one of the failures.
[[noreturn]] void fail_in_block(const Code& code, const backend::Launch& launch,
                                const BlockContext& context, Outcome outcome, Whereabouts place);

}  // namespace heddle::host
