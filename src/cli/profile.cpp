#include "cli/profile.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <string>

namespace heddle::cli {
namespace {

constexpr std::size_t columns = 7;
using Row = std::array<std::string, columns>;

/// A dash marks a line that has no such access, where 0 would say that all is well with them.
Row row_of(std::string place, const LineProfile& line) {
  const auto sectors = static_cast<double>(line.global_sectors);
  const auto requests = static_cast<double>(line.global_requests);
  const std::string& text = line.source_text;
  return {std::move(place),
          std::to_string(line.warp_instructions),
          std::to_string(line.thread_instructions),
          std::to_string(line.divergent_branches),
          line.global_requests == 0 ? "-" : fmt::format("{:.2f}", sectors / requests),
          line.shared_requests == 0 ? "-" : std::to_string(line.bank_conflicts),
          text.substr(std::min(text.find_first_not_of(" \t"), text.size()))};
}

void add(const LineProfile& line, LineProfile& total) {
  total.warp_instructions += line.warp_instructions;
  total.thread_instructions += line.thread_instructions;
  total.divergent_branches += line.divergent_branches;
  total.global_requests += line.global_requests;
  total.global_sectors += line.global_sectors;
  total.shared_requests += line.shared_requests;
  total.bank_conflicts += line.bank_conflicts;
}

}  // namespace

void print_profile(const std::vector<LineProfile>& lines) {
  std::vector<Row> rows = {
      {"", "warp", "thread", "divergent", "sectors per", "bank", ""},
      {"line", "instructions", "instructions", "branches", "request", "conflicts", "source"}};
  LineProfile total;
  for (const LineProfile& line : lines) {
    rows.push_back(row_of(Location(line.location.file, line.location.line).to_string(), line));
    add(line, total);
  }
  rows.push_back(row_of("total", total));

  std::array<std::size_t, columns> widths{};
  for (const Row& row : rows) {
    for (std::size_t i = 0; i < columns; ++i) widths[i] = std::max(widths[i], row[i].size());
  }
  for (const Row& row : rows) {
    fmt::print("{:<{}}", row.front(), widths.front());
    for (std::size_t i = 1; i + 1 < columns; ++i) fmt::print("  {:>{}}", row[i], widths[i]);
    fmt::print("{}{}\n", row.back().empty() ? "" : "  ", row.back());
  }
}

}  // namespace heddle::cli
