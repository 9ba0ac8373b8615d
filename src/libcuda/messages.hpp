#pragma once

// What the library writes to standard error. None of this needs the driver's lock.

#include <exception>
#include <string>

#include "libcuda/constants.hpp"

namespace heddle::libcuda {

void say(const std::string& text);
/// Once in a process.
void say_once(const std::string& text);

/// Tells of what a queue's watcher was given. The result is what the work would have left in its
/// context on a GPU: `success` for findings that a GPU runs through, such as a race.
[[nodiscard]] Result report_failure(const std::exception_ptr& failure) noexcept;

}  // namespace heddle::libcuda
