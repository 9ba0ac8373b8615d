#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "side.hpp"
#include "workloads.hpp"

namespace heddle::bench {

/// A workload that is built on one side and ready to be timed.
class Trial {
 public:
  /// `side` has no arguments yet. `kernels` is the folder of its sources.
  Trial(Side& side, const Workload& workload, const std::filesystem::path& kernels);

  [[nodiscard]] const Problem& problem() const { return problem_; }
  [[nodiscard]] const std::string& plan() const { return plan_; }

  /// From the source text to the end of a launch of one block, since a runtime may put off
  /// compiling until it knows the block, less the time of a second such launch. Another kernel has
  /// been built before.
  [[nodiscard]] double build_milliseconds() const { return build_milliseconds_; }

  /// Resets the outputs, times a launch and the wait for it, and throws if the result is wrong.
  [[nodiscard]] double sample_milliseconds();

 private:
  void bind_arguments();
  void reset(std::size_t argument, const Output& output);
  void check(std::size_t argument, const Output& output);

  Side& side_;
  std::string name_;
  Problem problem_;
  std::string plan_;
  double build_milliseconds_ = 0;
  std::vector<std::byte> bytes_;
};

}  // namespace heddle::bench
