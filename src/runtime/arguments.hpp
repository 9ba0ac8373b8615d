#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "runtime/access.hpp"
#include "runtime/stream_state.hpp"

namespace heddle::runtime {

void check_count(const ptx::Signature& signature, std::size_t given, CallSite site);

void check_type(const ptx::Signature& signature, std::size_t index, detail::ArgumentType given,
                CallSite site);

/// Puts arguments that are given by position or by name in the order of the parameters.
[[nodiscard]] std::vector<detail::BorrowedArgument> bind(const ptx::Signature& signature,
                                                         std::span<const Argument> arguments,
                                                         CallSite site);

/// Checks the arguments, and lays them out for a launch of `shape` on `stream`.
[[nodiscard]] backend::Launch pack(detail::StreamState& stream, const detail::LoadedKernel& kernel,
                                   const LaunchShape& shape,
                                   std::span<const detail::BorrowedArgument> arguments);

}  // namespace heddle::runtime
