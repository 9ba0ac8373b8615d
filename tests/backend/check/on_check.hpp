#pragma once

#include <gmock/gmock.h>

#include <filesystem>
#include <functional>
#include <ostream>
#include <string>
#include <vector>

#include "heddle/check.hpp"
#include "heddle/stream.hpp"

namespace heddle {

void PrintTo(const Finding& finding, std::ostream* out);

namespace test {

/// A file of the project, by its path from the top.
[[nodiscard]] std::filesystem::path project_file(const std::string& path);
[[nodiscard]] std::vector<std::string> lines_of(const std::string& text);

/// The findings of a wait, or of a call that waits.
[[nodiscard]] std::vector<Finding> findings_of(const std::function<void()>& wait);

class OnCheck : public ::testing::Test {
 protected:
  [[nodiscard]] Buffer<int> zeros(std::size_t count) const;
  /// Launches, and waits.
  [[nodiscard]] std::vector<Finding> run(const AnyKernel& kernel, const LaunchShape& shape,
                                         const std::vector<Argument>& arguments) const;

  Device device = Device::named("check");
  Stream stream{device};
};

}  // namespace test
}  // namespace heddle
