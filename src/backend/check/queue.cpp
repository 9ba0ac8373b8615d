#include "backend/check/queue.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdio>

#include "backend/check/memory.hpp"
#include "backend/check/module.hpp"
#include "backend/check/timeline.hpp"
#include "backend/check/transfer.hpp"
#include "backend/host/watched_queue.hpp"
#include "base/overloaded.hpp"

namespace heddle::check {
namespace {

std::string text_of(const std::vector<Finding>& findings) {
  std::string text;
  for (const Finding& finding : findings) text += finding.to_string();
  return text;
}

ErrorCode code_for(const std::vector<Finding>& findings) {
  const FindingKind first = std::ranges::min(findings, {}, &Finding::kind).kind;
  if (first <= FindingKind::use_after_free) return ErrorCode::illegal_address;
  const bool hangs = std::ranges::count(findings, FindingKind::deadlock, &Finding::kind) > 0;
  return hangs ? ErrorCode::deadlock : ErrorCode::kernel_failed;
}

/// A trap, a failed assertion or a time limit after findings keeps its own code, cause and place.
void throw_outcome(Track::Outcome outcome) {
  if (outcome.findings.empty()) {
    if (outcome.error) std::rethrow_exception(outcome.error);
    return;
  }
  ErrorCode code = code_for(outcome.findings);
  const std::size_t count = outcome.findings.size();
  std::string cause = fmt::format("'check' has {} finding{}", count, count == 1 ? "" : "s");
  ErrorDetails details;
  details.location = outcome.findings.front().site.location;
  details.log = text_of(outcome.findings);
  try {
    if (outcome.error) std::rethrow_exception(outcome.error);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::deadlock) {
      code = error.code();
      cause = fmt::format("{}; before that, {}", error.cause(), cause);
      details.location = error.location();
    }
  }
  throw CheckError(code, std::move(cause), std::move(details), std::move(outcome.findings));
}

class Event final : public backend::Event {
 public:
  /// Set when the queue gets there.
  struct Arrival {
    host::Clock::time_point time;
    std::exception_ptr error;
  };

  explicit Event(const std::shared_ptr<Track>& track) {
    timeline_.submit(track, {.title = "an event",
                             .finish = [arrival = arrival_](const std::exception_ptr& error) {
                               *arrival = {host::Clock::now(), error};
                             }});
    mark_ = timeline_.mark(track);
  }

  bool is_done() override { return timeline_.has_reached(mark_); }
  void synchronize() override {
    timeline_.wait(mark_);
    throw_outcome(timeline_.take_outcome(mark_));
  }
  double milliseconds_since(backend::Event& start) override {
    const auto time = arrival_->time - static_cast<Event&>(start).arrival_->time;
    return std::chrono::duration<double, std::milli>(time).count();
  }

  /// Has `track` follow the event, and fail if its work did.
  void hold_up(const std::shared_ptr<Track>& track) const {
    const auto pass_on_error = [arrival = arrival_](const Command& /*command*/) {
      if (arrival->error) std::rethrow_exception(arrival->error);
    };
    timeline_.submit(track, {.title = "a wait", .run = pass_on_error}, mark_.clock);
  }

 private:
  Timeline& timeline_ = Timeline::instance();
  std::shared_ptr<Arrival> arrival_ = std::make_shared<Arrival>();
  Mark mark_;
};

class Queue final : public host::WatchedQueue {
 public:
  Queue() = default;
  Queue(const Queue&) = delete;
  Queue& operator=(const Queue&) = delete;

  ~Queue() override {
    const Mark end = timeline_.mark(track_);
    timeline_.wait(end);
    std::fputs(text_of(timeline_.take_outcome(end).findings).c_str(), stderr);
  }

  void submit(backend::Command command) override {
    std::visit(
        Overloaded{[&](backend::Launch& launch) { add_launch(std::move(launch)); },
                   [&](backend::Copy& copy) {
                     let_go(copy.from.memory);
                     let_go(copy.to.memory);
                     add("a copy", [copy](const Command& own) { run_copy(own, copy); });
                   },
                   [&](backend::Fill& fill) {
                     let_go(fill.to.memory);
                     add("a fill", [fill](const Command& own) { run_fill(own, fill); });
                   },
                   [&](backend::Wait& wait) { static_cast<Event&>(*wait.event).hold_up(track_); },
                   [&](backend::Hold& /*hold*/) {},  // memory is freed in its turn anyway
                   [&](backend::Replay& replay) {
                     for (const backend::Command& each : replay.graph->commands()) submit(each);
                   }},
        command);
  }

  void download(std::span<std::byte> to, const backend::Place& from) override {
    add("a download",
        [to, from = from.address()](const Command& own) { run_download(own, to, from); });
    synchronize(std::nullopt);
  }

  std::shared_ptr<backend::Event> record() override { return std::make_shared<Event>(track_); }

  void synchronize(std::optional<std::chrono::duration<double>> limit) override {
    const Mark end = timeline_.mark(track_);
    timeline_.wait(end, limit);
    throw_outcome(timeline_.take_outcome(end));
  }

  void drain() noexcept override { timeline_.wait(timeline_.mark(track_)); }

  void watch(Watcher watcher) override {
    track_->watcher = [watcher = std::move(watcher)](const Track::Outcome& outcome) {
      try {
        throw_outcome({outcome.number, outcome.findings});
      } catch (const CheckError&) {
        watcher(std::current_exception());
      }
      if (outcome.error) watcher(outcome.error);
    };
  }

  void call(std::function<void()> function) override {
    const auto run = [function = std::move(function), before = timeline_.mark(track_)](auto&) {
      static_cast<void>(Timeline::instance().has_reached(before));  // which the host now knows
      function();
    };
    timeline_.submit(track_, {.title = "a host function", .run = run});
  }

  bool is_done() override { return timeline_.has_reached(timeline_.mark(track_)); }

 private:
  void add(std::string title, std::function<void(const Command&)> run) {
    Suppressions suppressions = Suppressions::from_environment();
    timeline_.submit(track_, {std::move(title), std::move(run), {}, std::move(suppressions)});
  }

  void add_launch(backend::Launch launch) {
    for (std::shared_ptr<backend::Memory>& memory : launch.memory) let_go(memory);
    std::string title = "kernel '" + static_cast<Kernel&>(*launch.kernel).name() + "'";
    add(std::move(title), [launch = std::move(launch)](const Command& command) {
      static_cast<Kernel&>(*launch.kernel).run(command, launch);
    });
  }

  Timeline& timeline_ = Timeline::instance();
  std::shared_ptr<Track> track_ = timeline_.make_track();
};

}  // namespace

std::shared_ptr<backend::Queue> make_queue() { return std::make_shared<Queue>(); }

}  // namespace heddle::check
