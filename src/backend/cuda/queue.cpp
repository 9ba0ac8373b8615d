#include "backend/cuda/queue.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <thread>

#include "backend/cuda/module.hpp"
#include "backend/cuda/results.hpp"
#include "base/fail.hpp"

namespace heddle::cuda {
namespace {

// An event after every launch would double a launch's cost, so one marks each batch. The driver
// makes a launch wait once its own queue is full, so the bound on pending launches rarely binds.
constexpr std::uint64_t batch_launches = 32;
constexpr std::size_t max_pending_launches = 2048;

constexpr std::string_view waiting = "waiting for the GPU";

using OwnedEvent = Owned<EventHandle, &Driver::cuEventDestroy>;

class Event final : public backend::Event {
 public:
  explicit Event(OwnedEvent event) : event_(std::move(event)) {}

  bool is_done() override { return check_done(enter()->cuEventQuery(event_.get()), waiting); }

  void synchronize() override { check(enter()->cuEventSynchronize(event_.get()), waiting); }

  double milliseconds_since(backend::Event& start) override {
    float milliseconds = 0;
    check(enter()->cuEventElapsedTime(&milliseconds, static_cast<Event&>(start).event_.get(),
                                      event_.get()),
          "timing two events");
    return milliseconds;
  }

 private:
  [[nodiscard]] Context::Current enter() const { return event_.context()->enter(); }

  OwnedEvent event_;
};

StreamHandle create_stream(const Context& context) {
  StreamHandle stream = nullptr;
  // Non-blocking, so that it and other code's default stream do not wait for each other.
  check(context.enter()->cuStreamCreate(&stream, stream_non_blocking), "creating a stream");
  return stream;
}

}  // namespace

Queue::Queue(const std::shared_ptr<Context>& context) : stream_(context, create_stream(*context)) {}

Queue::~Queue() {
  // As a release, so that where releases are put off it still comes before those of `pending_`.
  context().release(
      [stream = stream_.get()](const Driver& driver) { driver.cuStreamSynchronize(stream); });
}

// Both copies wait, because the driver goes on using host memory that other code has pinned.

void Queue::upload(const backend::Place& to, std::span<const std::byte> from) {
  check(context().enter()->cuMemcpyHtoDAsync(to.address(), from.data(), from.size(), stream_.get()),
        "copying to the GPU");
  synchronize(std::nullopt);
}

void Queue::download(std::span<std::byte> to, const backend::Place& from) {
  check(context().enter()->cuMemcpyDtoHAsync(to.data(), from.address(), to.size(), stream_.get()),
        "copying from the GPU");
  synchronize(std::nullopt);
}

void Queue::launch(backend::Launch launch) {
  static_cast<Kernel&>(*launch.kernel).launch(launch, stream_.get());
  {
    // Numbered after it is in the stream, so whatever waits for the stream later waits for it.
    const std::lock_guard lock(mutex_);
    pending_.push_back({std::move(launch)});
    if (++launched_ % batch_launches != 0) return;
    pending_.back().marker = record(event_without_timing);
  }
  retire_finished_batches();
}

std::shared_ptr<backend::Event> Queue::record() { return record(event_with_timing); }

std::shared_ptr<backend::Event> Queue::record(unsigned flags) {
  const Context::Current driver = context().enter();
  EventHandle handle = nullptr;
  check(driver->cuEventCreate(&handle, flags), "creating an event");
  OwnedEvent event(stream_.context(), handle);
  check(driver->cuEventRecord(handle, stream_.get()), "recording an event");
  return std::make_shared<Event>(std::move(event));
}

void Queue::synchronize(std::optional<std::chrono::duration<double>> limit) {
  std::unique_lock lock(mutex_);
  const std::uint64_t launched = launched_;
  lock.unlock();
  if (limit) {
    poll(*limit);
  } else {
    check(context().enter()->cuStreamSynchronize(stream_.get()), waiting);
  }
  retire(launched);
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
    const std::uint64_t count = launched_ - (pending_.end() - last) + 1;
    const bool is_full = pending_.size() >= max_pending_launches;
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
  while (!pending_.empty() && launched_ - pending_.size() < count) {
    finished.push_back(std::move(pending_.front()));
    pending_.pop_front();
  }
}

}  // namespace heddle::cuda
