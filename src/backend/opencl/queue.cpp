#include "backend/opencl/queue.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <deque>

#include "base/fail.hpp"
#include "base/overloaded.hpp"

namespace heddle::opencl {
namespace {

constexpr std::size_t batch_commands = 32;
constexpr std::size_t most_unsettled_batches = 256;

}  // namespace

class Queues::Queue final : public backend::Queue {
 public:
  explicit Queue(Queues& all)
      : all_(all), api_(all.context_.api()), queue_(all.context_.make_queue()) {}
  Queue(const Queue&) = delete;
  Queue& operator=(const Queue&) = delete;
  ~Queue() override {
    drain();
    if (!api_.is_usable() || !last_ || last_->is_settled()) return;
    all_.leave_running(last_);
    std::ignore = queue_.release();  // an implementation may wait for the work of a queue that goes
  }

  void submit(backend::Command command) override {
    api_.require_usable();
    std::unique_lock lock(mutex_);
    try {
      issue(command);
    } catch (const Error&) {
      open_.commands.push_back(std::move(command));  // a part of it may be in the queue
      throw;
    }
    open_.commands.push_back(std::move(command));
    if (open_.commands.size() < batch_commands)
      return check(api_.clFlush(queue_.get()), "starting queued work");
    close_batch();
    settle_oldest(lock);
  }

  void download(std::span<std::byte> to, const backend::Place& from) override {
    synchronize(std::nullopt);  // first, so that a failure leaves `to` as it is
    if (const std::byte* on_host = from.memory->host_address()) {
      std::memmove(to.data(), on_host + from.offset, to.size());
    } else {
      all_.transfers_.download(to, from, queue_.get());
    }
  }

  std::shared_ptr<backend::Event> record() override {
    api_.require_usable();
    std::unique_lock lock(mutex_);
    close_batch();
    std::shared_ptr<Batch> event = last_;
    settle_oldest(lock);
    return event;
  }

  void synchronize(std::optional<std::chrono::duration<double>> limit) override {
    const std::shared_ptr<Batch> last = end();
    if (!last) return;
    if (limit && !last->ends_within(*limit)) {
      all_.leave_running(last);
      fail(ErrorCode::time_limit,
           fmt::format("{} did not finish within the time limit of {} s", all_.context_.info().id,
                       limit->count()),
           {.remedy = "OpenCL cannot stop a kernel: it runs on until it or the process ends."});
    }
    last->synchronize();
  }

  void drain() noexcept override { drain_within(std::nullopt); }

  void drain_within(std::optional<std::chrono::duration<double>> limit) noexcept {
    if (!api_.is_usable()) return;
    try {
      const std::shared_ptr<Batch> last = end();
      if (!last || last->is_settled()) return;
      if (limit) {
        if (!last->is_done() && (all_.is_stalled() || !last->ends_within(*limit)))
          return all_.leave_running(last);
      } else if (!last->is_done() && all_.is_stalled() && !uses_borrowed_memory()) {
        return;
      }
      last->settle();
    } catch (const std::exception&) {
      return;  // the next `synchronize` meets it again
    }
  }

 private:
  void issue(const backend::Command& command) {
    std::visit(
        Overloaded{[&](const backend::Launch& launch) { issue(launch); },
                   [&](const backend::Copy& copy) {
                     note_use(copy.from);
                     note_use(copy.to);
                     all_.transfers_.enqueue(copy, queue_.get());
                   },
                   [&](const backend::Fill& fill) {
                     note_use(fill.to);
                     all_.transfers_.enqueue(fill, queue_.get());
                   },
                   [&](const backend::Wait& wait) {
                     EventHandle marker = static_cast<Batch&>(*wait.event).marker();
                     check(api_.clEnqueueBarrierWithWaitList(queue_.get(), 1, &marker, nullptr),
                           "waiting for an event");
                   },
                   [](const backend::Hold& /*hold*/) {},
                   [&](const backend::Replay& replay) {
                     for (const backend::Command& each : replay.graph->commands()) issue(each);
                   }},
        command);
  }

  void issue(const backend::Launch& launch) {
    Kernel& kernel = kernel_of(launch);
    if (!kernel.reports()) return kernel.enqueue(launch, queue_.get(), {});
    if (open_.report && kernel.prints() && !open_.report->has_log()) close_batch();
    if (!open_.report)
      open_.report = std::make_unique<ReportReader>(all_.context_, queue_.get(), kernel.prints());
    kernel.enqueue(launch, queue_.get(), open_.report->add(launch));
  }

  void note_use(const backend::Place& place) {
    if (!is_borrowed_from_host(*place.memory)) return;
    std::erase_if(borrowed_,
                  [&](const auto& old) { return old.expired() || old.lock() == place.memory; });
    borrowed_.push_back(place.memory);
  }

  /// Its owner frees such memory after a `drain`, which must then wait however long it takes.
  bool uses_borrowed_memory() {
    const std::scoped_lock lock(mutex_);
    return std::ranges::any_of(borrowed_, [](const auto& memory) { return !memory.expired(); });
  }

  void close_batch() {
    last_ = std::make_shared<Batch>(api_, queue_.get(), open_, last_);
    while (!unsettled_.empty() && unsettled_.front()->is_settled()) unsettled_.pop_front();
    unsettled_.push_back(last_);
  }

  /// The batch that ends all work so far; null if there has been none.
  std::shared_ptr<Batch> end() {
    api_.require_usable();
    const std::scoped_lock lock(mutex_);
    if (!open_.commands.empty() || open_.report) close_batch();
    return last_;
  }

  /// Those that are done, and any that are too many.
  void settle_oldest(std::unique_lock<std::mutex>& lock) {
    while (unsettled_.size() > 1) {
      const std::shared_ptr<Batch> oldest = unsettled_.front();
      if (unsettled_.size() <= most_unsettled_batches && !oldest->is_done()) return;
      lock.unlock();
      oldest->settle();
      lock.lock();
      if (!unsettled_.empty() && unsettled_.front() == oldest) unsettled_.pop_front();
    }
  }

  Queues& all_;
  const Api& api_;
  OwnedQueue queue_;
  std::mutex mutex_;  // guards what follows; never held while waiting for the device
  Batch::Contents open_;
  std::shared_ptr<Batch> last_;
  std::deque<std::shared_ptr<Batch>> unsettled_;
  std::vector<std::weak_ptr<backend::Memory>> borrowed_;
};

std::shared_ptr<backend::Queue> Queues::make() {
  auto queue = std::make_shared<Queue>(*this);
  const std::scoped_lock lock(mutex_);
  std::erase_if(queues_, [](const std::weak_ptr<Queue>& old) { return old.expired(); });
  queues_.push_back(queue);
  return queue;
}

void Queues::drain() {
  context_.api().require_usable();
  if (is_stalled()) return;
  for (const std::shared_ptr<Queue>& queue : alive()) queue->drain();
}

void Queues::drain_within(std::chrono::duration<double> limit) noexcept {
  if (!context_.api().is_usable()) return;
  for (const std::shared_ptr<Queue>& queue : alive()) queue->drain_within(limit);
}

std::vector<std::shared_ptr<Queues::Queue>> Queues::alive() {
  std::vector<std::shared_ptr<Queue>> found;
  const std::scoped_lock lock(mutex_);
  for (const std::weak_ptr<Queue>& weak : queues_) {
    if (auto queue = weak.lock()) found.push_back(std::move(queue));
  }
  return found;
}

void Queues::leave_running(std::shared_ptr<Batch> batch) {
  const std::scoped_lock lock(mutex_);
  if (std::ranges::count(left_running_, batch) == 0) left_running_.push_back(std::move(batch));
}

bool Queues::is_stalled() {
  const std::scoped_lock lock(mutex_);
  std::erase_if(left_running_, [](const std::shared_ptr<Batch>& batch) {
    if (batch->is_done()) batch->settle();
    return batch->is_settled();
  });
  return !left_running_.empty();
}

}  // namespace heddle::opencl
