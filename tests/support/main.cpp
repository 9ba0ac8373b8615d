#include <gmock/gmock.h>

#include <cstdlib>

#include "support/process.hpp"

int main(int count, char** arguments) {
  // However a test program is started, it keeps out of the user's cache.
  const auto cache = heddle::test::program_folder().parent_path() / "test-cache";
  setenv("HEDDLE_CACHE_DIR", cache.c_str(), 1);
  unsetenv("HEDDLE_CACHE_MIB");
  testing::InitGoogleMock(&count, arguments);
  return RUN_ALL_TESTS();
}
