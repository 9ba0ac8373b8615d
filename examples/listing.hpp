#pragma once

#include <fmt/core.h>

#include <algorithm>
#include <ostream>
#include <sstream>
#include <string>

namespace heddle::examples {

/// Prints the start of a kernel's text, with the numbers of its lines.
inline void preview(const std::string& ptx, int shown, std::ostream& out) {
  const auto count = static_cast<int>(std::ranges::count(ptx, '\n'));
  out << fmt::format("The first {} of {} lines of PTX:\n", std::min(shown, count), count);
  std::istringstream lines(ptx);
  std::string line;
  for (int number = 1; number <= shown && std::getline(lines, line); ++number) {
    out << fmt::format("{:4}  {}\n", number, line);
  }
}

}  // namespace heddle::examples
