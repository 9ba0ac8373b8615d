#pragma once

// The file `heddle-tuning.tsv` in the cache folder. `tuning_records` reads it.

#include <string>

#include "heddle/ops/tune.hpp"

namespace heddle::ops {

/// In place of an earlier one for the same calls. Gives the reason where it cannot.
[[nodiscard]] std::string store_record(const TuningRecord& record);
void remove_records(CallSite site);

}  // namespace heddle::ops
