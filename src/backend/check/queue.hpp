#pragma once

#include <memory>

#include "backend/backend.hpp"

namespace heddle::check {

/// A queue whose launches must be of `check::Kernel`s.
[[nodiscard]] std::shared_ptr<backend::Queue> make_queue();

}  // namespace heddle::check
