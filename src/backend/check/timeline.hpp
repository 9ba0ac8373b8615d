#pragma once

// The commands of all queues run one at a time, in the order in which they were submitted. That
// makes a run deterministic. Which of them a GPU could have overlapped is worked out from the
// queues, their events and the host's waits.

#include <chrono>
#include <deque>
#include <functional>

#include "backend/check/launch_run.hpp"
#include "backend/check/suppressions.hpp"
#include "backend/host/scheduler.hpp"
#include "base/fork.hpp"

namespace heddle::check {

/// For each queue, the number of the last of its commands that is followed.
using Clock = std::map<std::uint64_t, std::uint64_t>;

/// A queue's part of the timeline, which alone touches it.
struct Track {
  /// What a command has left for the next wait.
  struct Outcome {
    std::uint64_t number;
    std::vector<Finding> findings;
    std::exception_ptr error;
  };

  std::uint64_t id = 0;
  Clock clock;
  std::uint64_t ticket = 0;  ///< of its last command
  std::deque<Outcome> outcomes;
  std::exception_ptr error;                     ///< until it is thrown, later commands are dropped
  std::function<void(const Outcome&)> watcher;  ///< takes the findings, in place of a wait
};

/// A point on a track.
struct Mark {
  std::shared_ptr<Track> track;
  Clock clock;
  std::uint64_t ticket = 0;
};

class Timeline {
 public:
  struct Work {
    std::string title;                        ///< such as `kernel 'scale'`
    std::function<void(const Command&)> run;  ///< skipped while the track has an error
    std::function<void(const std::exception_ptr&)> finish;  ///< is given that error; may be empty
    Suppressions suppressions;
  };

  [[nodiscard]] static Timeline& instance();

  [[nodiscard]] std::shared_ptr<Track> make_track();
  /// The work is to follow `after` too.
  void submit(const std::shared_ptr<Track>& track, Work work, const Clock& after = {});
  /// Has the change made once the commands so far have run.
  void change(std::function<void(World&)> change);

  [[nodiscard]] Mark mark(const std::shared_ptr<Track>& track);
  /// These tell the host that all before the mark has happened.
  [[nodiscard]] bool has_reached(const Mark& mark);
  void wait(const Mark& mark, std::optional<std::chrono::duration<double>> limit = {});
  /// What the track's commands up to the mark have left.
  [[nodiscard]] Track::Outcome take_outcome(const Mark& mark);

 private:
  class Task;
  /// A queue with commands that the host has not waited for.
  struct Unsettled {
    std::uint64_t known;  ///< the host follows its commands up to this number
    std::uint64_t last;
  };

  Timeline();
  [[nodiscard]] Moment moment_for(const Track& track) const;
  void learn(const Clock& clock);
  void make_changes(std::uint64_t up_to);

  ForkSafeMutex mutex_;
  host::WorkList list_;
  World world_;  // the running command's; under the lock where none is unfinished
  std::uint64_t tracks_ = 0;
  std::uint64_t submitted_ = 0;
  std::uint64_t finished_ = 0;
  bool is_broken_ = false;
  std::map<std::uint64_t, Unsettled> unsettled_;
  std::deque<std::pair<std::uint64_t, std::function<void(World&)>>> changes_;  // after that command
};

}  // namespace heddle::check
