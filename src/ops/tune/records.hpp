#pragma once

// What the process knows of tuning: the file as it was at the first question, and its own results.

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "heddle/device_info.hpp"
#include "heddle/element_type.hpp"

namespace heddle::ops {

struct TuningRecord;

using Dimensions = std::span<const std::pair<std::string, std::int64_t>>;

/// The variant that tuning found best for shapes like this one. `Plan::variant` ignores one that
/// the operation does not list.
[[nodiscard]] std::optional<std::string> tuned_variant(const DeviceInfo& device,
                                                       std::string_view operation, ElementType type,
                                                       Dimensions dimensions);

/// Only a plan knows its dimensions. While this lives, the thread's calls of `tuned_variant` get no
/// answer, and leave in `asked` a record that lacks only its variant.
class UntunedScope {
 public:
  explicit UntunedScope(TuningRecord& asked);
  UntunedScope(const UntunedScope&) = delete;
  UntunedScope& operator=(const UntunedScope&) = delete;
  ~UntunedScope();

 private:
  TuningRecord* outer_;
};

/// For this process, and in the file. Gives the reason where the file does not take it.
[[nodiscard]] std::string remember(const TuningRecord& record);

}  // namespace heddle::ops
