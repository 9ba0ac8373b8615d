#pragma once

#include "backend/host/code.hpp"
#include "backend/host/linked_module.hpp"

namespace heddle::host {

/// Throws `InputError`, with the line, for what the host cannot run. `name` is a kernel's.
[[nodiscard]] Code lower(const LinkedModule& module, std::string_view name);

}  // namespace heddle::host
