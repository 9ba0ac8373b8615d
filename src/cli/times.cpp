#include "cli/times.hpp"

#include <algorithm>

namespace heddle::cli {

Times::Times(double compiling, std::vector<double> launches)
    : compiling_(compiling), launches_(std::move(launches)) {
  std::ranges::sort(launches_);
  median_ = (launches_[(launches_.size() - 1) / 2] + launches_[launches_.size() / 2]) / 2;
}

void Times::add_to(Json& report) const {
  report["compile_ms"] = compiling_;
  report["kernel_ms"] = median_;
  report["min_ms"] = launches_.front();
  report["max_ms"] = launches_.back();
  report["launches"] = launches_.size();
}

void Times::print(std::string_view name, std::string_view device) const {
  fmt::print("{} on {}: {:.4g} ms, the median of {} ({:.4g} to {:.4g}); compiled in {:.1f} ms\n",
             name, device, median_, launches_.size(), launches_.front(), launches_.back(),
             compiling_);
}

}  // namespace heddle::cli
