#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "contest.hpp"

namespace heddle::bench {

struct Row {
  std::string name;  ///< on the command line
  std::string title;
  std::optional<double> target;  ///< the least ratio of Heddle's speed to the fastest peer's
  std::function<Contest()> prepare;
};

/// A row that has been measured.
struct Standing {
  const Row* row = nullptr;
  std::vector<Score> scores;

  [[nodiscard]] std::optional<double> ratio() const;
};

struct TableOptions {
  std::vector<std::string> names;  ///< each selects the rows whose names start with it
  int rounds = 7;
  std::string variant;
  bool is_alone = false;  ///< without the peers
};

struct Table {
  std::vector<Standing> standings;
  bool has_failure = false;
};

/// Measures the selected rows, and prints each in Markdown as soon as it is known.
Table print_table(std::span<const Row> rows, const TableOptions& options,
                  const Stopwatch& stopwatch);

/// Heddle's side: the registry's operation, dispatched by name. It does not wait.
[[nodiscard]] Contender dispatching(const Stream& stream, Problem problem,
                                    const TableOptions& options);

}  // namespace heddle::bench
