#include "backend/check/timeline.hpp"

#include <algorithm>
#include <utility>

#include "backend/host/processor.hpp"
#include "backend/host/queue.hpp"
#include "base/fail.hpp"

namespace heddle::check {

/// To the scheduler it never fails, since one queue's error must not drop another's work.
class Timeline::Task final : public host::Task {
 public:
  Task(Timeline& timeline, std::shared_ptr<Track> track, Moment moment, Work work)
      : timeline_(timeline),
        track_(std::move(track)),
        moment_(std::move(moment)),
        title_(work.title),
        work_(std::move(work)) {}

  [[nodiscard]] bool has_several_parts() const override { return false; }
  [[nodiscard]] bool has_unclaimed_parts() const override { return !is_claimed_; }
  [[nodiscard]] std::exception_ptr error() const override { return nullptr; }
  [[nodiscard]] std::string title() const override { return title_; }

  void abort(std::exception_ptr error) override {
    if (stop_) return;
    abort_error_ = std::move(error);
    stop_ = true;
  }

  void work() noexcept override {
    if (is_claimed_.exchange(true)) return;
    std::unique_lock lock(timeline_.mutex_);
    timeline_.make_changes(moment_.turn.number - 1);
    const std::exception_ptr earlier_error = track_->error;
    lock.unlock();

    Track::Outcome outcome{moment_.turn.number};
    if (!earlier_error) run(outcome);
    if (track_->watcher) {
      track_->watcher(outcome);
      outcome.findings.clear();
    }
    if (work_.finish) work_.finish(earlier_error ? earlier_error : outcome.error);
    work_ = {};  // here, since freeing memory takes locks that the scheduler may not

    lock.lock();
    if (outcome.error) track_->error = outcome.error;
    if (outcome.error || !outcome.findings.empty()) track_->outcomes.push_back(std::move(outcome));
    timeline_.finished_ = moment_.turn.number;
    timeline_.make_changes(timeline_.finished_);
  }

 private:
  void run(Track::Outcome& outcome) {
    Report report;
    try {
      const host::StandardFloatingPoint modes;
      timeline_.world_.settle(moment_);
      if (!stop_ && work_.run) work_.run({timeline_.world_, moment_, report, stop_});
      if (stop_) outcome.error = abort_error_;
    } catch (const std::bad_alloc&) {
      outcome.error = std::make_exception_ptr(
          UnavailableError(ErrorCode::out_of_memory, "there is no memory to check " + title_));
    } catch (...) {
      outcome.error = std::current_exception();
    }
    outcome.findings = merge(report.take());
    std::erase_if(outcome.findings,
                  [&](const Finding& one) { return work_.suppressions.silences(one); });
  }

  Timeline& timeline_;
  std::shared_ptr<Track> track_;
  Moment moment_;
  std::string title_;
  Work work_;
  std::atomic<bool> is_claimed_ = false;
  std::atomic<bool> stop_ = false;
  std::exception_ptr abort_error_;
};

Timeline& Timeline::instance() {
  static auto* const timeline = new Timeline;  // never destroyed: static buffers may outlive it
  return *timeline;
}

Timeline::Timeline() {
  call_after_fork([] {
    Timeline& timeline = instance();
    timeline.is_broken_ = timeline.finished_ != timeline.submitted_;
  });
  static_cast<void>(host::scheduler());  // its handler, which drops the work, must come after
}

std::shared_ptr<Track> Timeline::make_track() {
  const std::scoped_lock lock(mutex_);
  return std::make_shared<Track>(Track{.id = ++tracks_});
}

Moment Timeline::moment_for(const Track& track) const {
  Moment moment{.turn = {track.id, submitted_}, .settled = submitted_};
  for (const auto& [queue, state] : unsettled_) {
    moment.settled = std::min(moment.settled, state.known + 1);
    const auto followed = track.clock.find(queue);
    const std::uint64_t limit =
        std::max(state.known, followed == track.clock.end() ? 0 : followed->second);
    if (limit < state.last) moment.limits.push_back({queue, limit});
  }
  return moment;
}

void Timeline::submit(const std::shared_ptr<Track>& track, Work work, const Clock& after) {
  std::list<host::WorkList::Entry> entries(1);
  const std::scoped_lock lock(mutex_);
  if (is_broken_) {
    fail(ErrorCode::device_unavailable,
         "'check' had unfinished work at a fork, so the child cannot use it",
         {.remedy = "Synchronize its streams before the fork."});
  }
  for (const auto& [queue, number] : after)
    track->clock[queue] = std::max(track->clock[queue], number);
  std::erase_if(track->clock, [&](const auto& entry) { return !unsettled_.contains(entry.first); });
  track->clock[track->id] = ++submitted_;
  unsettled_.try_emplace(track->id, Unsettled{submitted_ - 1}).first->second.last = submitted_;
  entries.front().task = std::make_unique<Task>(*this, track, moment_for(*track), std::move(work));
  track->ticket = host::scheduler().submit(list_, std::move(entries));
}

void Timeline::change(std::function<void(World&)> change) {
  const std::scoped_lock lock(mutex_);
  changes_.emplace_back(submitted_, std::move(change));
  if (finished_ == submitted_) make_changes(finished_);
}

void Timeline::make_changes(std::uint64_t up_to) {
  for (; !changes_.empty() && changes_.front().first <= up_to; changes_.pop_front())
    changes_.front().second(world_);
}

Mark Timeline::mark(const std::shared_ptr<Track>& track) {
  const std::scoped_lock lock(mutex_);
  return {track, track->clock, track->ticket};
}

void Timeline::learn(const Clock& clock) {
  const std::scoped_lock lock(mutex_);
  for (const auto& [queue, number] : clock) {
    const auto state = unsettled_.find(queue);
    if (state == unsettled_.end()) continue;
    state->second.known = std::max(state->second.known, number);
    if (number >= state->second.last) unsettled_.erase(state);
  }
}

bool Timeline::has_reached(const Mark& mark) {
  if (!host::scheduler().has_completed(list_, mark.ticket)) return false;
  learn(mark.clock);
  return true;
}

void Timeline::wait(const Mark& mark, std::optional<std::chrono::duration<double>> limit) {
  // Only a fork makes the list itself fail.
  if (const std::exception_ptr error = host::scheduler().wait(list_, mark.ticket, limit)) {
    const std::scoped_lock lock(mutex_);
    mark.track->outcomes.push_front({.number = 0, .error = error});
  }
  learn(mark.clock);
}

Track::Outcome Timeline::take_outcome(const Mark& mark) {
  const std::scoped_lock lock(mutex_);
  Track& track = *mark.track;
  const auto own = mark.clock.find(track.id);
  Track::Outcome all{own == mark.clock.end() ? 0 : own->second};
  for (; !track.outcomes.empty() && track.outcomes.front().number <= all.number;
       track.outcomes.pop_front()) {
    Track::Outcome& next = track.outcomes.front();
    std::ranges::move(next.findings, std::back_inserter(all.findings));
    if (next.error && !all.error) all.error = next.error;
  }
  if (all.error) track.error = nullptr;
  all.findings = merge(std::move(all.findings));
  return all;
}

}  // namespace heddle::check
