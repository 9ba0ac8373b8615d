#pragma once

// The autotuner. See docs/tuning.md.

#include <cstddef>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "heddle/ops/operation.hpp"

namespace heddle::ops {

struct TuneProgress {
  std::string_view variant;  ///< the one that is about to run
  bool is_timing = false;    ///< else it is being checked
  double fraction = 0;       ///< of all the steps, from 0 up to 1
};

struct TuneOptions {
  double seconds_per_variant = 0.25;  ///< of timing, roughly; each is timed at least once
  std::function<void(const TuneProgress&)> progress;
};

struct Candidate {
  std::string variant;
  double milliseconds = 0;  ///< the median of a dispatch
  std::string problem;      ///< why it was not timed: it was refused, or its output differs
};

/// The variant that calls of this kind get, unless they name one.
struct TuningRecord {
  std::string device;
  std::string operation;
  std::string type;         ///< `f32`. It is text, since a later release may have stored it.
  std::string shape_class;  ///< `m 513..1024, n 33..64`
  std::string variant;
  double milliseconds = 0;
};

struct Tuning {
  TuningRecord record;
  std::vector<Candidate> candidates;  ///< the fastest first, and those with a problem last
  std::string untuned_variant;        ///< what the heuristic chooses
  std::string why_not_stored;         ///< if so, the record lasts only as long as the process
};

/// Runs each variant on random arrays, times those that agree with the first, and remembers the
/// fastest. `values` are as for `specialize`, but do not become constants of the kernels.
Tuning tune(const Operation& operation, const Device& device, const Bindings& values = {},
            const TuneOptions& options = {}, CallSite site = CallSite::here());

/// Those in the cache folder, of every device.
[[nodiscard]] std::vector<TuningRecord> tuning_records();
/// Removes them, and this process's own.
void forget_tuning(CallSite site = CallSite::here());

}  // namespace heddle::ops
