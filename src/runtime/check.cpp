#include "heddle/check.hpp"

#include "backend/check/device.hpp"
#include "heddle/stream.hpp"
#include "runtime/access.hpp"

namespace heddle {

std::vector<Finding> take_findings(const Stream& stream) {
  try {
    stream.synchronize();
    return {};
  } catch (const CheckError& error) {
    return error.findings();
  }
}

void start_profile(const AnyKernel& kernel) {
  check::start_profile(*detail::Access::unwrap(kernel).kernel);
}

std::vector<LineProfile> profile_of(const AnyKernel& kernel) {
  return check::profile_of(*detail::Access::unwrap(kernel).kernel);
}

}  // namespace heddle
