#include <gmock/gmock.h>

#include <cstdio>
#include <cstdlib>
#include <string_view>

#include "heddle/device.hpp"
#include "runtime/driver_settings.hpp"
#include "support/process.hpp"

namespace {

bool has_cases_for_a_gpu() {
  const testing::UnitTest& all = *testing::UnitTest::GetInstance();
  for (int i = 0; i < all.total_test_suite_count(); ++i) {
    const testing::TestSuite& suite = *all.GetTestSuite(i);
    for (int j = 0; j < suite.total_test_count(); ++j) {
      if (std::string_view(suite.GetTestInfo(j)->name()).ends_with("/cuda_0")) return true;
    }
  }
  return false;
}

/// What Heddle's own driver library computes must not pass for a GPU's results.
void disown_a_stand_in() {
  if (!has_cases_for_a_gpu()) return;
  const std::string name = heddle::Device::named("cuda:0").info().name;
  if (!name.starts_with(heddle::runtime::driver_device_title)) return;
  unsetenv("HEDDLE_TEST_RECORD");
  testing::Test::RecordProperty("cuda_0", name);
  std::printf("cuda_0 is %s: these tests say nothing of a GPU.\n", name.c_str());
}

}  // namespace

int main(int count, char** arguments) {
  // However a test program is started, it keeps out of the user's cache.
  const auto cache = heddle::test::program_folder().parent_path() / "test-cache";
  setenv("HEDDLE_CACHE_DIR", cache.c_str(), 1);
  unsetenv("HEDDLE_CACHE_MIB");
  // `./dev test` names one that all builds share.
  setenv("POCL_CACHE_DIR", (cache / "pocl").c_str(), 0);
  testing::InitGoogleMock(&count, arguments);
  disown_a_stand_in();
  return RUN_ALL_TESTS();
}
