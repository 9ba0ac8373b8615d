#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <functional>
#include <list>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "backend/host/task.hpp"
#include "base/fork.hpp"

namespace heddle::host {

using Clock = std::chrono::steady_clock;

struct WorkList;

/// A point in a list.
struct Mark {
  WorkList* list = nullptr;  ///< null once it has been reached
  Clock::time_point time;
  std::exception_ptr error;  ///< that the list had then
};

/// The work of one queue. Only the `Scheduler` touches it and its marks, under its lock.
struct WorkList {
  /// Has one of the first four.
  struct Entry {
    std::unique_ptr<Task> task;
    std::shared_ptr<Mark> mark;
    std::shared_ptr<const Mark> awaited;
    std::shared_ptr<backend::Memory> held;
    int participants = 0;
  };

  std::list<Entry> entries;
  std::uint64_t submitted = 0;
  std::uint64_t completed = 0;
  std::exception_ptr error;  ///< until it is thrown, later tasks are dropped
  std::uint64_t error_ticket = 0;
  std::function<void(const std::exception_ptr&)> watcher;  ///< is told of each new `error`
};

/// Spreads the tasks at the heads of all queues over worker threads. A host thread that waits
/// runs its tasks itself, in place of a worker, which spares a small launch the time of a wake-up.
class Scheduler {
 public:
  explicit Scheduler(int threads) : threads_(threads) {}
  Scheduler(const Scheduler&) = delete;
  Scheduler& operator=(const Scheduler&) = delete;
  /// Workers may be inside it until the process ends.
  ~Scheduler() = delete;

  [[nodiscard]] int threads() const { return threads_; }

  /// Gives the last entry's ticket: its number in the list, from 1.
  std::uint64_t submit(WorkList& list, std::list<WorkList::Entry> entries);
  /// Whether the list has neither work nor an error.
  [[nodiscard]] bool is_idle(const WorkList& list);
  /// Of the entries up to `ticket`, or of all so far.
  [[nodiscard]] bool has_completed(const WorkList& list, std::optional<std::uint64_t> ticket);
  /// Waits for the entries up to `ticket`, or for all so far, and gives the error of any of them.
  /// Past `limit`, whatever holds them up is stopped, in other lists too.
  [[nodiscard]] std::exception_ptr wait(WorkList& list, std::optional<std::uint64_t> ticket,
                                        std::optional<std::chrono::duration<double>> limit = {});
  /// Waits for all entries, and leaves their error in the list.
  void drain(WorkList& list);
  /// For the child of a fork, which has none of the threads: fails all unfinished work.
  void start_afresh();

 private:
  using Lock = std::unique_lock<std::mutex>;

  [[nodiscard]] bool can_join(const WorkList& list) const;
  [[nodiscard]] WorkList* find_work() const;
  void wait_for(WorkList& list, std::uint64_t ticket, Lock& lock,
                std::optional<std::chrono::duration<double>> exceeded_limit = {});
  void participate(WorkList& list, Lock& lock);
  void advance(WorkList& list);
  void wake_a_worker();
  bool watch_for_change(Lock& lock);
  bool watch_for_offer(Lock& lock);
  void run_worker();

  const int threads_;
  ForkSafeMutex mutex_;
  std::condition_variable work_came_;
  std::condition_variable progress_;
  std::vector<WorkList*> busy_lists_;
  int working_ = 0;  // threads inside a task, workers or not
  int workers_ = 0;
  int busy_workers_ = 0;
  int sleeping_workers_ = 0;
  int alert_workers_ = 0;  // looking for work, or woken to
  int wake_ups_ = 0;
  std::uint64_t offers_made_ = 0;
  // Written under the lock, and watched without it. So they have a cache line to themselves.
  alignas(64) std::atomic<std::uint64_t> changes_ = 0;
  std::atomic<std::uint64_t> offer_ = 0;  // numbers each spell in which a worker could join a task
};

}  // namespace heddle::host
