#include "heddle/ops/tune.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <limits>
#include <optional>
#include <tuple>

#include "ops/tune/records.hpp"
#include "ops/tune/trial.hpp"

namespace heddle::ops {
namespace {

constexpr int rounds = 7;
/// A variant whose best time is so many times another's is not timed again.
constexpr double hopeless = 3;

struct Entrant {
  Candidate candidate;
  std::optional<Call> call;
  Deviation deviation;
  std::vector<double> times;

  [[nodiscard]] double best_time() const {
    return times.empty() ? std::numeric_limits<double>::infinity() : std::ranges::min(times);
  }
};

class Tuner {
 public:
  Tuner(const Operation& operation, const Device& device, const Bindings& values,
        const TuneOptions& options, CallSite site)
      : operation_(operation),
        specialised_(operation.specialize(values, site)),
        options_(options),
        site_(site),
        stream_(device),
        arrays_(stream_, specialised_, site),
        arguments_(values) {
    arguments_.insert(arguments_.end(), arrays_.bindings().begin(), arrays_.bindings().end());
  }

  Tuning run() {
    Tuning tuning;
    enter_variants();
    {
      const UntunedScope scope(tuning.record);
      tuning.untuned_variant = operation_.bind(stream_.device(), arguments_, site_).variant();
    }
    if (tuning.record.operation.empty()) refuse("at these sizes its plan chooses no variant");
    check();
    time();

    tuning.candidates.resize(entrants_.size());
    std::ranges::transform(entrants_, tuning.candidates.begin(), &Entrant::candidate);
    std::ranges::sort(tuning.candidates, {}, [](const Candidate& candidate) {
      return std::tuple(!candidate.problem.empty(), candidate.milliseconds, candidate.variant);
    });
    tuning.record.variant = tuning.candidates.front().variant;
    tuning.record.milliseconds = tuning.candidates.front().milliseconds;
    tuning.why_not_stored = remember(tuning.record);
    return tuning;
  }

 private:
  [[noreturn]] void refuse(std::string_view cause) const {
    throw InputError(ErrorCode::invalid_argument,
                     fmt::format("{}: it cannot be tuned: {}", operation_.name(), cause),
                     {.location = site_});
  }

  void enter_variants() {
    const Bindings& fixed = specialised_.fixed_values();
    if (std::ranges::find(fixed, "variant", &Binding::name) != fixed.end()) {
      refuse("'variant' leaves no choice");
    }
    if (arrays_.output().empty()) refuse("the result is empty");
    for (std::string& variant : specialised_.variants(stream_.device().info(), site_)) {
      entrants_.push_back({{std::move(variant)}, {}, Deviation(arrays_.output().type())});
    }
    if (entrants_.empty()) refuse("it has no variants");
    // A record would bind the calls that do have a choice.
    if (entrants_.size() == 1) {
      refuse(fmt::format("only {} serves these values", entrants_.front().candidate.variant));
    }
  }

  /// `step` counts from 0 to `steps`, once for checking and once for timing.
  void tell(const Entrant& entrant, bool is_timing, int step, int steps) const {
    if (!options_.progress) return;
    const double within =
        static_cast<double>(&entrant - entrants_.data()) / static_cast<double>(entrants_.size());
    options_.progress({entrant.candidate.variant, is_timing,
                       ((step + within) / steps + (is_timing ? 1 : 0)) / 2});
  }

  void bind(Entrant& entrant) const {
    Bindings arguments = arguments_;
    arguments.push_back({"variant", entrant.candidate.variant});
    entrant.call = operation_.bind(stream_.device(), arguments, site_);
  }

  void check() {
    // A few elements may all be small by cancellation, and would make rounding look like a fault.
    const int draws = arrays_.output().size() < 16 ? 4 : 1;
    Entrant& first = entrants_.front();
    for (int draw = 0; draw < draws; ++draw) {
      tell(first, false, draw, draws);
      arrays_.draw();
      if (!first.call) bind(first);
      const std::vector<std::byte> reference = arrays_.output_of(*first.call);
      first.deviation.add(reference, reference);
      if (const std::string problem = first.deviation.problem(); !problem.empty()) {
        refuse(fmt::format("on random inputs, {} gives nothing to compare with: {}",
                           first.candidate.variant, problem));
      }
      for (Entrant& entrant : std::span(entrants_).subspan(1)) {
        if (!entrant.candidate.problem.empty()) continue;
        tell(entrant, false, draw, draws);
        try {
          if (!entrant.call) bind(entrant);
          entrant.deviation.add(arrays_.output_of(*entrant.call), reference);
        } catch (const InputError& error) {
          entrant.candidate.problem = error.cause();
        }
      }
    }
    for (Entrant& entrant : entrants_) {
      const std::string problem = entrant.deviation.problem();
      if (problem.empty()) continue;
      entrant.candidate.problem =
          fmt::format("it differs from {}: {}", first.candidate.variant, problem);
    }
  }

  [[nodiscard]] double milliseconds_of(const Call& call, int count) const {
    const Event start = stream_.record();
    for (int i = 0; i < count; ++i) call.dispatch(stream_, site_);
    return stream_.record().milliseconds_since(start, site_) / count;
  }

  /// One dispatch warms up, and tells how many fill the turn. A long one is its own sample.
  void take_turn(Entrant& entrant) const {
    const double once = milliseconds_of(*entrant.call, 1);
    const double count = options_.seconds_per_variant * 1e3 / rounds / std::max(once, 1e-3);
    entrant.times.push_back(
        count >= 1 ? milliseconds_of(*entrant.call, static_cast<int>(std::min(count, 1e4))) : once);
  }

  /// In turns, so that a change in the machine's load falls on all alike.
  void time() {
    for (int round = 0; round < rounds; ++round) {
      const double best = std::ranges::min(entrants_, {}, &Entrant::best_time).best_time();
      for (Entrant& entrant : entrants_) {
        // One sample may be bad luck, unless it took long.
        const bool is_known = round > 1 || entrant.best_time() > options_.seconds_per_variant * 1e3;
        const bool is_beaten = is_known && entrant.best_time() > hopeless * best;
        if (!entrant.candidate.problem.empty() || is_beaten) continue;
        tell(entrant, true, round, rounds);
        take_turn(entrant);
      }
    }
    for (auto& [candidate, call, deviation, times] : entrants_) {
      std::ranges::sort(times);
      if (!times.empty()) candidate.milliseconds = times[(times.size() - 1) / 2];
    }
  }

  const Operation& operation_;
  Operation specialised_;
  const TuneOptions& options_;
  CallSite site_;
  Stream stream_;
  TrialArrays arrays_;
  Bindings arguments_;
  std::vector<Entrant> entrants_;
};

}  // namespace

Tuning tune(const Operation& operation, const Device& device, const Bindings& values,
            const TuneOptions& options, CallSite site) {
  return Tuner(operation, device, values, options, site).run();
}

}  // namespace heddle::ops
