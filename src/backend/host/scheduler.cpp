#include "backend/host/scheduler.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <system_error>
#include <thread>
#include <tuple>
#include <utility>

#include "backend/host/processor.hpp"
#include "heddle/error.hpp"

namespace heddle::host {
namespace {

/// A wake-up takes 10 to 100 µs, which is a small part of any longer pause.
constexpr std::chrono::microseconds busy_wait{500};

/// Between the looks of a busy wait. A worker takes only work that has waited from one look to the
/// next, so a launch that is too small to share is left to the thread that made it.
constexpr std::chrono::nanoseconds worker_pause{1500};

/// Looks after each `pause` until `has_come()`, or until `last_news` is a whole busy wait ago.
template <class Look>
void wait_busily(Clock::duration pause, const Clock::time_point& last_news, Look has_come) {
  constexpr std::chrono::microseconds between_yields{10};
  Clock::time_point now = Clock::now();
  for (Clock::time_point yielded = now; !has_come(now) && now - last_news < busy_wait;) {
    // The thread that would bring the news may have been put on this very processor.
    if (now - yielded > between_yields) {
      std::this_thread::yield();
      yielded = now = Clock::now();
    }
    const Clock::time_point next_look = now + pause;
    do {
      for (int i = 0; i < 4; ++i) relax();
      now = Clock::now();
    } while (now < next_look);
  }
}

/// The lock is only ever held briefly, and `lock` would sleep at once.
void acquire(std::unique_lock<std::mutex>& lock) {
  for (int attempt = 0; attempt < 64; ++attempt) {
    if (lock.try_lock()) return;
    relax();
    relax();
  }
  lock.lock();
}

std::exception_ptr time_limit_error(const Task& task, std::chrono::duration<double> limit) {
  return std::make_exception_ptr(KernelError(
      ErrorCode::time_limit,
      fmt::format("{} was stopped at the time limit of {} s", task.title(), limit.count())));
}

/// The list whose first task must end before `list`, which is not empty, can go on.
WorkList& holding_up(WorkList& list) {
  WorkList* current = &list;
  while (const auto& awaited = current->entries.front().awaited) current = awaited->list;
  return *current;
}

bool has_parts_to_claim(const WorkList& list) {
  const std::unique_ptr<Task>& task = list.entries.front().task;
  return task && task->has_unclaimed_parts();
}

void finish_head(WorkList& list, const std::exception_ptr& error) {
  ++list.completed;
  if (error && !list.error) {
    list.error = error;
    list.error_ticket = list.completed;
    if (list.watcher) list.watcher(error);
  }
  if (const auto& mark = list.entries.front().mark) *mark = {nullptr, Clock::now(), list.error};
  list.entries.pop_front();
}

/// Drops entries, until the list is empty or something that takes time is at its head.
void drop_finished(WorkList& list) {
  while (!list.entries.empty()) {
    const WorkList::Entry& head = list.entries.front();
    if (head.participants > 0 || (head.awaited && head.awaited->list != nullptr)) return;
    if (!list.error && has_parts_to_claim(list)) return;
    finish_head(list, head.task      ? head.task->error()
                      : head.awaited ? head.awaited->error
                                     : nullptr);
  }
}

}  // namespace

std::uint64_t Scheduler::submit(WorkList& list, std::list<WorkList::Entry> entries) {
  Lock lock(mutex_, std::defer_lock);
  acquire(lock);
  const bool was_empty = list.entries.empty();
  list.submitted += entries.size();
  list.entries.splice(list.entries.end(), entries);
  if (was_empty) {
    busy_lists_.push_back(&list);
    advance(list);
    wake_a_worker();
  }
  return list.submitted;
}

bool Scheduler::is_idle(const WorkList& list) {
  const Lock lock(mutex_);
  return list.entries.empty() && !list.error;
}

bool Scheduler::has_completed(const WorkList& list, std::optional<std::uint64_t> ticket) {
  const Lock lock(mutex_);
  return list.completed >= ticket.value_or(list.submitted);
}

std::exception_ptr Scheduler::wait(WorkList& list, std::optional<std::uint64_t> ticket,
                                   std::optional<std::chrono::duration<double>> limit) {
  Lock lock(mutex_, std::defer_lock);
  acquire(lock);
  const std::uint64_t last = ticket.value_or(list.submitted);
  // A thread inside a kernel could not watch the time, so with a limit this one does not help.
  constexpr std::chrono::duration<double> a_century = std::chrono::years(100);
  if (limit)
    progress_.wait_for(lock, std::min(*limit, a_century), [&] { return list.completed >= last; });
  wait_for(list, last, lock, limit);
  return list.error_ticket <= last ? std::exchange(list.error, nullptr) : nullptr;
}

void Scheduler::drain(WorkList& list) {
  Lock lock(mutex_);
  wait_for(list, list.submitted, lock);
}

void Scheduler::start_afresh() {
  // The old ones count waiters that are gone.
  std::construct_at(&work_came_);
  std::construct_at(&progress_);
  offer_ = 0;
  working_ = busy_workers_ = workers_ = sleeping_workers_ = alert_workers_ = wake_ups_ = 0;
  if (busy_lists_.empty()) return;

  const std::exception_ptr error = std::make_exception_ptr(
      KernelError(ErrorCode::kernel_failed,
                  "the stream had unfinished work at a fork, which the child cannot do",
                  {.remedy = "Synchronize the stream before the fork."}));
  for (WorkList* list : std::exchange(busy_lists_, {})) {
    // A thread may have been in the middle of changing it, so it cannot even be destroyed.
    WorkList::Entry& head = list->entries.front();
    if (head.participants > 0) std::ignore = head.task.release();
    while (!list->entries.empty()) finish_head(*list, error);
  }
}

void Scheduler::wait_for(WorkList& list, std::uint64_t ticket, Lock& lock,
                         std::optional<std::chrono::duration<double>> exceeded_limit) {
  while (list.completed < ticket) {
    WorkList& first = holding_up(list);
    const WorkList::Entry& head = first.entries.front();
    if (exceeded_limit) head.task->abort(time_limit_error(*head.task, *exceeded_limit));
    // Also with every worker taken, so that a wait for one queue never depends on another.
    if (head.participants == 0 || can_join(first)) {
      participate(first, lock);
      continue;
    }
    wake_a_worker();
    if (!watch_for_change(lock)) progress_.wait(lock);
  }
  wake_a_worker();  // for whatever this thread leaves behind
}

bool Scheduler::can_join(const WorkList& list) const {
  const WorkList::Entry& head = list.entries.front();
  return working_ < threads_ && has_parts_to_claim(list) &&
         (head.participants == 0 || head.task->has_several_parts());
}

WorkList* Scheduler::find_work() const {
  const auto found = std::ranges::find_if(busy_lists_, [&](auto* list) { return can_join(*list); });
  return found == busy_lists_.end() ? nullptr : *found;
}

void Scheduler::participate(WorkList& list, Lock& lock) {
  WorkList::Entry& entry = list.entries.front();
  ++entry.participants;
  ++working_;
  wake_a_worker();
  lock.unlock();
  entry.task->work();
  acquire(lock);
  --working_;
  --entry.participants;
  advance(list);
}

/// Moves the list on, and then each that was waiting for a mark which has now been reached.
void Scheduler::advance(WorkList& list) {
  const auto is_released = [](const WorkList* other) {
    const auto& awaited = other->entries.front().awaited;
    return awaited && awaited->list == nullptr;
  };
  for (WorkList* next = &list; next != nullptr;) {
    drop_finished(*next);
    if (next->entries.empty()) std::erase(busy_lists_, next);
    const auto released = std::ranges::find_if(busy_lists_, is_released);
    next = released == busy_lists_.end() ? nullptr : *released;
  }
  changes_.store(changes_.load(std::memory_order_relaxed) + 1, std::memory_order_relaxed);
  progress_.notify_all();
}

void Scheduler::wake_a_worker() {
  const bool has_work = find_work() != nullptr;
  if (has_work != (offer_.load(std::memory_order_relaxed) != 0))
    offer_.store(has_work ? ++offers_made_ : 0, std::memory_order_relaxed);
  if (alert_workers_ > 0 || !has_work) return;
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
bool Scheduler::watch_for_change(Lock& lock) {
  const std::uint64_t seen = changes_.load(std::memory_order_relaxed);
  const auto has_changed = [&] { return changes_.load(std::memory_order_relaxed) != seen; };
  lock.unlock();
  wait_busily({}, Clock::now(), [&](Clock::time_point) { return has_changed(); });
  acquire(lock);
  return has_changed();
}

/// Waits busily for as long as the queues move. It takes the lock only for an offer that has stood
/// for a while, and so is never in the way of a thread that runs small launches itself.
bool Scheduler::watch_for_offer(Lock& lock) {
  offer_.store(0, std::memory_order_relaxed);  // this thread has just found no work
  std::uint64_t seen_changes = changes_.load(std::memory_order_relaxed);
  lock.unlock();
  std::uint64_t seen_offer = 0;
  bool has_stood = false;
  Clock::time_point last_change = Clock::now();
  wait_busily(worker_pause, last_change, [&](Clock::time_point now) {
    const std::uint64_t changes = changes_.load(std::memory_order_relaxed);
    const std::uint64_t offer = offer_.load(std::memory_order_relaxed);
    if (changes != seen_changes) last_change = now;
    has_stood = offer != 0 && offer == seen_offer;
    seen_changes = changes;
    seen_offer = offer;
    return has_stood;
  });
  acquire(lock);
  return has_stood || find_work() != nullptr;
}

void Scheduler::run_worker() {
  Lock lock(mutex_);
  while (true) {
    if (WorkList* list = find_work()) {
      --alert_workers_;
      ++busy_workers_;
      participate(*list, lock);
      --busy_workers_;
      ++alert_workers_;
    } else if (alert_workers_ + busy_workers_ > std::max(threads_ - 1, 1) ||
               !watch_for_offer(lock)) {
      // A busy wait is allowed only where it leaves a processor to the host.
      --alert_workers_;
      ++sleeping_workers_;
      work_came_.wait(lock, [&] { return wake_ups_ > 0; });
      --wake_ups_;
    }
  }
}

}  // namespace heddle::host
