#pragma once

// A driver that fails when a test wants it to. It passes every other call on to Heddle's own driver
// library, which does the work and enforces the API's rules.

#include <array>
#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <vector>

namespace heddle::fake {

/// Every parameter of the API is an integer or a pointer. One of 32 bits has junk above those.
using Arguments = std::array<std::uint64_t, 12>;

struct State {
  // Set by a test.
  std::map<std::string, int> results;  ///< what a function gives in place of running, by its symbol
  int every_result = 0;                ///< likewise for all: a driver that is shutting down
  /// Runs in place of a function, and may pass the call on.
  std::map<std::string, std::function<int(Arguments&)>> replacements;

  // Kept by the driver.
  std::map<std::string, int> calls;
  std::map<std::string, int> successes;
  std::vector<std::string> refusals;  ///< by the library: breaches of the API's rules
};

using PassOn = int(const char* symbol, const Arguments& arguments);

}  // namespace heddle::fake
