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
  std::optional<double>
      allowance;  ///< in place of a target: the most milliseconds beyond the peer's
};

/// A row that has been measured.
struct Standing {
  const Row* row = nullptr;
  std::string variant;
  std::vector<Score> scores;

  [[nodiscard]] std::optional<double> ratio() const;
  [[nodiscard]] bool misses() const;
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

// A contest without peers yet. Heddle's side does not wait for its work.

/// Each call is checked and planned anew.
[[nodiscard]] Contest enter(const Stream& stream, const Problem& problem,
                            const TableOptions& options);
/// It is bound once, with `constants` built into its kernels.
[[nodiscard]] Contest enter_bound(const Stream& stream, const Problem& problem,
                                  const TableOptions& options, const ops::Bindings& constants = {});

}  // namespace heddle::bench
