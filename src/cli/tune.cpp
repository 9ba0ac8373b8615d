#include "heddle/ops/tune.hpp"

#include <unistd.h>

#include <algorithm>

#include "cli/commands.hpp"
#include "cli/json.hpp"
#include "cli/keys.hpp"

namespace heddle::cli {
namespace {

/// On standard error: a bar on a terminal, and elsewhere a line for each variant.
class Progress {
 public:
  Progress() = default;
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress() { erase(); }

  void show(const ops::TuneProgress& progress) {
    const std::string text =
        fmt::format("{} {}", progress.is_timing ? "timing" : "checking", progress.variant);
    if (is_terminal_) {
      constexpr int width = 24;
      const auto done = static_cast<int>(progress.fraction * width);
      erase();
      shown_ = fmt::format("[{:#<{}}{: <{}}] {}", "", done, "", width - done, text);
      std::fputs(shown_.c_str(), stderr);
    } else if (std::ranges::find(told_, text) == told_.end()) {
      told_.push_back(text);
      fmt::print(stderr, "{}\n", text);
    }
  }

 private:
  void erase() const {
    if (!shown_.empty()) std::fprintf(stderr, "\r%*s\r", static_cast<int>(shown_.size()), "");
  }

  bool is_terminal_ = isatty(STDERR_FILENO) != 0;
  std::string shown_;
  std::vector<std::string> told_;
};

ops::Tuning tune_with_progress(const Device& device, const Keys& keys, const TuneOptions& given) {
  Progress progress;
  ops::TuneOptions options;
  options.seconds_per_variant = given.seconds.value_or(options.seconds_per_variant);
  options.progress = [&](const ops::TuneProgress& now) { progress.show(now); };
  return ops::tune(keys.operation, device, keys.values, options, nowhere);
}

void print_table(const ops::Tuning& tuning) {
  const ops::TuningRecord& record = tuning.record;
  fmt::print("{}, {}, on {}\n", record.operation, record.type, record.device);
  std::size_t width = 0;
  for (const ops::Candidate& each : tuning.candidates) width = std::max(width, each.variant.size());
  for (const auto& [variant, milliseconds, problem] : tuning.candidates) {
    fmt::print("  {:<{}}  ", variant, width);
    if (problem.empty()) {
      fmt::print("{:>9.4g} ms {:>7.2f}x", milliseconds, milliseconds / record.milliseconds);
    } else {
      fmt::print("left out: {}", problem);
    }
    fmt::print("{}\n", variant == tuning.untuned_variant ? "  (the choice without tuning)" : "");
  }
  fmt::print("{} is {} for {}\n", record.variant,
             tuning.why_not_stored.empty() ? "remembered" : "the fastest",
             record.shape_class.empty() ? "every shape" : record.shape_class);
}

Json to_json(const ops::Tuning& tuning, const Device& device) {
  const ops::TuningRecord& record = tuning.record;
  Json report = {{"device", device.info().id},
                 {"operation", record.operation},
                 {"dtype", record.type},
                 {"shape_class", record.shape_class},
                 {"variant", record.variant},
                 {"kernel_ms", record.milliseconds},
                 {"untuned_variant", tuning.untuned_variant},
                 {"stored", tuning.why_not_stored.empty()}};
  for (const auto& [variant, milliseconds, problem] : tuning.candidates) {
    report["candidates"].push_back({{"variant", variant},
                                    {"kernel_ms", problem.empty() ? Json(milliseconds) : Json()},
                                    {"problem", problem}});
  }
  return report;
}

}  // namespace

Status tune(const Device& device, const TuneOptions& options) {
  const Keys keys = read_keys(options.operation, options.words, KeyUse::with_sizes);
  const ops::Tuning tuning = tune_with_progress(device, keys, options);
  if (options.json) {
    print_json(to_json(tuning, device));
  } else {
    print_table(tuning);
  }
  if (!tuning.why_not_stored.empty()) {
    std::fflush(stdout);
    fmt::print(stderr, "heddle: warning: the result is not kept: {}\n", tuning.why_not_stored);
  }
  return Status::done;
}

}  // namespace heddle::cli
