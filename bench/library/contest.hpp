#pragma once

// Heddle and its peers take turns at one piece of work, and every timed result is checked.

#include <algorithm>
#include <functional>
#include <string>
#include <vector>

#include "problems.hpp"

namespace heddle::bench {

struct Contender {
  std::string name;
  Problem problem;
  std::function<void()> run;
};

/// Gives the milliseconds that some work takes.
using Stopwatch = std::function<double(const std::function<void()>&)>;

struct Contest {
  Contender heddle;
  std::vector<Contender> peers;
  int calls_per_sample = 1;  ///< more where one is too short for the clock
  std::string variant;
  Stopwatch stopwatch;  ///< in place of the table's
};

struct Score {
  std::string name;
  double milliseconds = 0;  ///< the median, of one call
  Work work;

  [[nodiscard]] double per_second() const {
    return std::max(work.amount, 1.0) / milliseconds * 1e3;
  }
};

/// Heddle's score, and then the peers', the fastest first. A wrong result throws.
[[nodiscard]] std::vector<Score> hold(const Contest& contest, int rounds,
                                      const Stopwatch& stopwatch);

/// By the host's clock, for work that has finished when it returns.
[[nodiscard]] double host_milliseconds(const std::function<void()>& work);

}  // namespace heddle::bench
