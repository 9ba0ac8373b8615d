#include <gtest/gtest.h>

#include "backend/cpu/arithmetic/samples.hpp"
#include "support/suite.hpp"

namespace heddle::test {
namespace {

TEST(InlineForms, AgreeWithTheInterpreterAsVectorsAndAsScalars) {
  const std::vector<ptx::Form> all = plain_forms();
  std::vector<ptx::Form> forms;
  for (std::size_t i = 0; i < all.size(); ++i) {
    // Most forms are conversions, which differ little.
    if (all[i].opcode() != ptx::Opcode::cvt || i % 5 == 0 || is_full_suite())
      forms.push_back(all[i]);
  }
  compare_with_meanings(forms, Device::named("cpu"), 8);
  compare_with_meanings(forms, Device::named("cpu"), 1);
}

TEST(Approximations, AreWithinTheErrorBoundsOfTheIsa) {
  expect_approximations_within_bounds(Device::named("cpu"));
}

}  // namespace
}  // namespace heddle::test
