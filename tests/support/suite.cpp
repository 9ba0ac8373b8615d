#include "support/suite.hpp"

#include <cstdlib>

namespace heddle::test {
namespace {

bool variable_is(const char* name, std::string_view expected) {
  const char* value = std::getenv(name);
  return value != nullptr && value == expected;
}

}  // namespace

bool is_full_suite() { return variable_is("HEDDLE_TEST_FULL", "1"); }

bool may_skip(std::string_view reason) {
  return reason.starts_with("No GPU:") || reason.starts_with("Not on OpenCL:") ||
         !variable_is("CI", "true");
}

}  // namespace heddle::test
