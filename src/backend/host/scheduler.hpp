#pragma once

#include <chrono>
#include <condition_variable>
#include <list>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "backend/host/grid_run.hpp"

namespace heddle::host {

using Clock = std::chrono::steady_clock;

/// The work of one queue. Only the `Scheduler` touches it, under its lock.
struct WorkList {
  struct Entry {
    std::unique_ptr<GridRun> run;             ///< or
    std::shared_ptr<Clock::time_point> mark;  ///< to be set when the queue gets here
    int participants = 0;
  };

  std::list<Entry> entries;
  std::uint64_t submitted = 0;
  std::uint64_t completed = 0;
  std::exception_ptr error;  ///< until it is thrown, later launches are dropped
  std::uint64_t error_ticket = 0;
};

/// Spreads the launches at the heads of all queues over worker threads. A host thread that waits
/// runs blocks itself, in place of a worker, which spares a small launch the time of a wake-up.
class Scheduler {
 public:
  explicit Scheduler(int threads) : threads_(threads) {}
  Scheduler(const Scheduler&) = delete;
  Scheduler& operator=(const Scheduler&) = delete;
  /// Workers may be inside it until the process ends.
  ~Scheduler() = delete;

  [[nodiscard]] int threads() const { return threads_; }

  /// Gives the entry's ticket: its number in the list, from 1.
  std::uint64_t submit(WorkList& list, WorkList::Entry entry);
  [[nodiscard]] bool has_completed(const WorkList& list, std::uint64_t ticket);
  /// Waits for the entries up to `ticket`, or for all so far, and gives the error of any of them.
  /// A launch that is still running after `limit` is stopped.
  [[nodiscard]] std::exception_ptr wait(WorkList& list, std::optional<std::uint64_t> ticket,
                                        std::optional<std::chrono::duration<double>> limit = {});
  /// Waits for all entries, and leaves their error in the list.
  void drain(WorkList& list);

 private:
  using Lock = std::unique_lock<std::mutex>;

  [[nodiscard]] bool can_join(const WorkList& list) const;
  [[nodiscard]] WorkList* find_work() const;
  void wait_for(WorkList& list, std::uint64_t ticket, Lock& lock);
  void participate(WorkList& list, Lock& lock);
  void advance(WorkList& list);
  void wake_a_worker();
  bool watch_for_change(Lock& lock, int pauses_between_looks);
  void run_worker();

  const int threads_;
  std::mutex mutex_;
  std::condition_variable work_came_;
  std::condition_variable progress_;
  std::vector<WorkList*> busy_lists_;
  int working_ = 0;  // threads inside a launch, workers or not
  int workers_ = 0;
  int sleeping_workers_ = 0;
  int alert_workers_ = 0;  // looking for work, or woken to
  int wake_ups_ = 0;
  std::atomic<std::uint64_t> changes_ = 0;
};

}  // namespace heddle::host
