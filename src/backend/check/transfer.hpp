#pragma once

// Copies, fills and downloads, which carry definedness and may race with launches.

#include "backend/check/launch_run.hpp"

namespace heddle::check {

void run_copy(const Command& command, const backend::Copy& copy);
void run_fill(const Command& command, const backend::Fill& fill);
void run_download(const Command& command, std::span<std::byte> to, std::uint64_t from);

}  // namespace heddle::check
