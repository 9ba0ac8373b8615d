#pragma once

#include <cstdint>

#include "heddle/error.hpp"

namespace heddle::cli {

/// The exit statuses. Scripts depend on them.
enum class Status : std::uint8_t {
  done = 0,
  kernel_failed = 1,
  bad_input = 2,
  unavailable = 3,
  internal_fault = 70,  ///< EX_SOFTWARE
};

/// For calls of the library: a line of the command's own source would mean nothing to its user.
inline constexpr CallSite nowhere{};

/// Prints the error on standard error, in the form of a compiler's, and gives its status.
[[nodiscard]] Status report(const Error& error);

}  // namespace heddle::cli
