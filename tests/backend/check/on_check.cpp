#include "backend/check/on_check.hpp"

#include <sstream>

namespace heddle {

void PrintTo(const Finding& finding, std::ostream* out) { *out << '\n' << finding.to_string(); }

namespace test {

std::filesystem::path project_file(const std::string& path) {
  return std::filesystem::path(HEDDLE_SOURCE_FOLDER) / path;
}

std::vector<std::string> lines_of(const std::string& text) {
  std::vector<std::string> lines;
  std::istringstream in(text);
  for (std::string line; std::getline(in, line);) lines.push_back(line);
  return lines;
}

std::vector<Finding> findings_of(const std::function<void()>& wait) {
  try {
    wait();
  } catch (const CheckError& error) {
    return error.findings();
  }
  return {};
}

Buffer<int> OnCheck::zeros(std::size_t count) const {
  return stream.upload(std::vector<int>(count));
}

std::vector<Finding> OnCheck::run(const AnyKernel& kernel, const LaunchShape& shape,
                                  const std::vector<Argument>& arguments) const {
  stream.launch(kernel, shape, arguments);
  return findings_of([&] { stream.synchronize(std::chrono::seconds(20)); });
}

}  // namespace test
}  // namespace heddle
