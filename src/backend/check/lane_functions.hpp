#pragma once

#include <array>

#include "backend/host/meaning_warp.hpp"

namespace heddle::check {

/// A register's value in each lane of a warp.
using Row = std::array<host::Bits, host::warp_size>;

/// Does a compute step in all lanes. `result` may be one of the sources.
using LaneFunction = void (*)(Row& result, const Row& a, const Row& b, const Row& c);

/// For the commonest forms, which it does far faster than their meanings would; else null.
[[nodiscard]] LaneFunction lane_function_for(const ptx::Form& form);

}  // namespace heddle::check
