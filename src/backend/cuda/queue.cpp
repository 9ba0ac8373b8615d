#include "backend/cuda/queue.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <thread>

#include "backend/cuda/event.hpp"
#include "backend/cuda/results.hpp"
#include "base/fail.hpp"

namespace heddle::cuda {
namespace {

// An event after every command would double a launch's cost, so one marks each batch. The driver
// makes a launch wait once its own queue is full, so the bound on pending commands rarely binds.
constexpr std::uint64_t batch_commands = 32;
constexpr std::size_t max_pending_commands = 2048;

}  // namespace

Queue::~Queue() {
  // Other code may have destroyed its own stream by now, but not before the last `drain`.
  if (stream_.is_borrowed() && pending_.empty()) return;
  // As a release, so that where releases are put off the commands stay until the GPU is done.
  context().release([stream = stream_.get(), is_ours = !stream_.is_borrowed(),
                     kept = std::move(pending_)](const Driver& driver) {
    if (is_ours) driver.cuStreamSynchronize(stream);
  });
}

void Queue::submit(backend::Command command) {
  issuer_->issue(command, stream_.get());
  if (std::holds_alternative<backend::Wait>(command)) return;  // the driver has what it needs
  {
    // Numbered after it is in the stream, so whatever waits for the stream later waits for it.
    const std::lock_guard lock(mutex_);
    pending_.push_back({std::move(command)});
    if (++submitted_ % batch_commands != 0) return;
    pending_.back().marker = std::make_shared<Event>(
        record_event(stream_.context(), stream_.get(), event_without_timing));
  }
  retire_finished_batches();
}

void Queue::download(std::span<std::byte> to, const backend::Place& from) {
  if (const std::byte* on_host = from.memory->host_address()) {
    synchronize(std::nullopt);
    std::memmove(to.data(), on_host + from.offset, to.size());
    return;
  }
  check(context().enter()->cuMemcpyDtoHAsync(to.data(), from.address(), to.size(), stream_.get()),
        "copying from the GPU");
  synchronize(std::nullopt);  // the call itself does not wait where other code has pinned `to`
}

std::shared_ptr<backend::Event> Queue::record() {
  const auto retire_earlier = [weak = weak_from_this(), count = submitted()] {
    if (const std::shared_ptr<Queue> queue = weak.lock()) queue->retire(count);
  };
  return std::make_shared<Event>(record_event(stream_.context(), stream_.get(), event_with_timing),
                                 retire_earlier);
}

std::uint64_t Queue::submitted() {
  const std::lock_guard lock(mutex_);
  return submitted_;
}

void Queue::synchronize(std::optional<std::chrono::duration<double>> limit) {
  const std::uint64_t count = submitted();
  if (limit) {
    poll(*limit);
  } else {
    check(context().enter()->cuStreamSynchronize(stream_.get()), waiting);
  }
  retire(count);
}

void Queue::drain() noexcept {
  try {
    std::unique_lock lock(mutex_);
    if (pending_.empty()) return;
    lock.unlock();
    if (!context().is_stalled()) synchronize(std::nullopt);
  } catch (const std::exception&) {
    return;  // such a failure is sticky: the driver gives it again
  }
}

void Queue::poll(std::chrono::duration<double> limit) {
  using std::chrono::steady_clock;
  const steady_clock::time_point start = steady_clock::now();
  while (!check_done(context().enter()->cuStreamQuery(stream_.get()), waiting)) {
    const steady_clock::duration waited = steady_clock::now() - start;
    if (waited >= limit) {
      context().put_off_releases(stream_.get());
      fail(ErrorCode::time_limit,
           fmt::format("the GPU did not finish within the time limit of {} s", limit.count()),
           {.remedy =
                "A kernel on a GPU cannot be stopped: it runs on until it or the process ends."});
    }
    // In proportion, so that a short kernel is not waited for much too long.
    std::this_thread::sleep_for(
        std::min<steady_clock::duration>(waited / 16, std::chrono::milliseconds(1)));
  }
}

void Queue::retire_finished_batches() {
  while (true) {
    std::unique_lock lock(mutex_);
    const auto last =
        std::ranges::find_if(pending_, [](const Pending& p) { return p.marker != nullptr; });
    if (last == pending_.end()) return;
    const std::shared_ptr<backend::Event> marker = last->marker;
    const std::uint64_t count = submitted_ - (pending_.end() - last) + 1;
    const bool is_full = pending_.size() >= max_pending_commands;
    lock.unlock();

    if (is_full) {
      marker->synchronize();
    } else if (!marker->is_done()) {
      return;
    }
    retire(count);
  }
}

void Queue::retire(std::uint64_t count) {
  std::vector<Pending> finished;  // destroyed after the lock, since freeing memory may wait
  const std::lock_guard lock(mutex_);
  while (!pending_.empty() && submitted_ - pending_.size() < count) {
    finished.push_back(std::move(pending_.front()));
    pending_.pop_front();
  }
}

}  // namespace heddle::cuda
