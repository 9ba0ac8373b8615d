#include "scenarios.hpp"

namespace heddle::examples {

std::span<const Scenario> scenarios() { return {}; }

}  // namespace heddle::examples
