#pragma once

#include <span>
#include <string_view>

namespace heddle::libcuda {

struct EntryPoint {
  std::string_view name;  ///< without a suffix
  int version;
  bool has_per_thread_default;
  void* function;
};

/// The rows of entry_points.def.
[[nodiscard]] std::span<const EntryPoint> entry_points();

}  // namespace heddle::libcuda
