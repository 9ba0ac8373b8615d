#pragma once

#include <memory>
#include <vector>

#include "backend/backend.hpp"
#include "heddle/check.hpp"

namespace heddle::check {

[[nodiscard]] std::shared_ptr<backend::Device> open_device();

// These throw `InputError` for a kernel of another device.
void start_profile(backend::Kernel& kernel);
[[nodiscard]] std::vector<LineProfile> profile_of(backend::Kernel& kernel);

}  // namespace heddle::check
