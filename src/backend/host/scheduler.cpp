#include "backend/host/scheduler.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <system_error>
#include <thread>
#include <utility>

#include "backend/host/processor.hpp"
#include "heddle/error.hpp"

namespace heddle::host {
namespace {

/// About the cost of sleeping and being woken, so that a busy wait at most doubles it.
constexpr std::chrono::microseconds busy_wait{50};

/// Workers look seldom, so that the thread that launched a tiny kernel gets to run it.
constexpr int worker_pauses = 128;

std::exception_ptr time_limit_error(const GridRun& run, std::chrono::duration<double> limit) {
  return std::make_exception_ptr(KernelError(
      ErrorCode::time_limit, fmt::format("kernel '{}' was stopped at the time limit of {} s",
                                         run.kernel_name(), limit.count())));
}

}  // namespace

std::uint64_t Scheduler::submit(WorkList& list, WorkList::Entry entry) {
  Lock lock(mutex_);
  const std::uint64_t ticket = ++list.submitted;
  list.entries.push_back(std::move(entry));
  if (list.entries.size() == 1) {
    busy_lists_.push_back(&list);
    advance(list);
    wake_a_worker();
  }
  return ticket;
}

bool Scheduler::has_completed(const WorkList& list, std::uint64_t ticket) {
  const Lock lock(mutex_);
  return list.completed >= ticket;
}

std::exception_ptr Scheduler::wait(WorkList& list, std::optional<std::uint64_t> ticket,
                                   std::optional<std::chrono::duration<double>> limit) {
  Lock lock(mutex_);
  const std::uint64_t last = ticket.value_or(list.submitted);
  // A thread inside a kernel could not watch the time, so with a limit this one does not help.
  constexpr std::chrono::duration<double> a_century = std::chrono::years(100);
  if (limit && !progress_.wait_for(lock, std::min(*limit, a_century),
                                   [&] { return list.completed >= last; })) {
    GridRun& run = *list.entries.front().run;
    run.abort(time_limit_error(run, *limit));
    advance(list);
  }
  wait_for(list, last, lock);
  return list.error_ticket <= last ? std::exchange(list.error, nullptr) : nullptr;
}

void Scheduler::drain(WorkList& list) {
  Lock lock(mutex_);
  wait_for(list, list.submitted, lock);
}

void Scheduler::wait_for(WorkList& list, std::uint64_t ticket, Lock& lock) {
  while (list.completed < ticket) {
    if (can_join(list)) {
      participate(list, lock);
      continue;
    }
    wake_a_worker();
    if (!watch_for_change(lock, 1)) progress_.wait(lock);
  }
  wake_a_worker();  // for whatever this thread leaves behind
}

bool Scheduler::can_join(const WorkList& list) const {
  return working_ < threads_ && !list.entries.empty() &&
         list.entries.front().run->has_unclaimed_blocks();
}

WorkList* Scheduler::find_work() const {
  const auto found = std::ranges::find_if(busy_lists_, [&](auto* list) { return can_join(*list); });
  return found == busy_lists_.end() ? nullptr : *found;
}

void Scheduler::participate(WorkList& list, Lock& lock) {
  WorkList::Entry& entry = list.entries.front();
  ++entry.participants;
  ++working_;
  if (entry.run->block_count() > 1 || busy_lists_.size() > 1) wake_a_worker();
  lock.unlock();
  entry.run->work();
  lock.lock();
  --working_;
  --entry.participants;
  advance(list);
}

/// Drops finished entries, until the list is empty or a launch with work to do is at its head.
void Scheduler::advance(WorkList& list) {
  while (!list.entries.empty()) {
    WorkList::Entry& head = list.entries.front();
    if (head.mark) *head.mark = Clock::now();
    if (head.run && (head.participants > 0 || !list.error)) {
      if (head.participants > 0 || head.run->has_unclaimed_blocks()) break;
      list.error = head.run->error();
      list.error_ticket = list.completed + 1;
    }
    list.entries.pop_front();
    ++list.completed;
  }
  if (list.entries.empty()) std::erase(busy_lists_, &list);
  changes_.fetch_add(1, std::memory_order_relaxed);
  progress_.notify_all();
}

void Scheduler::wake_a_worker() {
  if (alert_workers_ > 0 || find_work() == nullptr) return;
  if (sleeping_workers_ > 0) {
    --sleeping_workers_;
    ++wake_ups_;
    ++alert_workers_;
    work_came_.notify_one();
  } else if (workers_ < threads_) {
    try {
      std::thread([this] { run_worker(); }).detach();
      ++workers_;
      ++alert_workers_;
    } catch (const std::system_error&) {
      return;  // the thread that waits will run the blocks
    }
  }
}

/// Waits busily, without the lock. Whether anything changed is certain once it has the lock again.
bool Scheduler::watch_for_change(Lock& lock, int pauses_between_looks) {
  const std::uint64_t seen = changes_.load(std::memory_order_relaxed);
  lock.unlock();
  const Clock::time_point end = Clock::now() + busy_wait;
  do {
    for (int i = 0; i < pauses_between_looks; ++i) relax();
  } while (changes_.load(std::memory_order_relaxed) == seen && Clock::now() < end);
  lock.lock();
  return changes_.load(std::memory_order_relaxed) != seen;
}

void Scheduler::run_worker() {
  Lock lock(mutex_);
  while (true) {
    if (WorkList* list = find_work()) {
      --alert_workers_;
      participate(*list, lock);
      ++alert_workers_;
    } else if (alert_workers_ + working_ > std::max(threads_ - 1, 1) ||
               !watch_for_change(lock, worker_pauses)) {
      // A busy wait is allowed only where it leaves a processor to the host.
      --alert_workers_;
      ++sleeping_workers_;
      work_came_.wait(lock, [&] { return wake_ups_ > 0; });
      --wake_ups_;
    }
  }
}

}  // namespace heddle::host
