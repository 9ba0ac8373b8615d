#include "backend/host/queue.hpp"

#include <fmt/format.h>

#include <charconv>
#include <cstdlib>
#include <cstring>

#include "backend/host/scheduler.hpp"
#include "base/fail.hpp"

namespace heddle::host {
namespace {

int read_thread_count() {
  constexpr int most = 1024;
  const char* setting = std::getenv("HEDDLE_THREADS");
  if (setting == nullptr || *setting == '\0') return usable_processors();
  int count = 0;
  const char* end = setting + std::strlen(setting);
  if (std::from_chars(setting, end, count).ptr != end || count < 1 || count > most) {
    fail(ErrorCode::invalid_argument, fmt::format("HEDDLE_THREADS is '{}'", setting),
         {.remedy = fmt::format("Set it to a whole number from 1 to {}, or unset it.", most)});
  }
  return count;
}

Scheduler& scheduler() {
  static auto* const instance = new Scheduler(thread_count());
  return *instance;
}

void rethrow(const std::exception_ptr& error) {
  if (error) std::rethrow_exception(error);
}

class Event final : public backend::Event {
 public:
  explicit Event(std::shared_ptr<WorkList> list)
      : list_(std::move(list)), ticket_(scheduler().submit(*list_, {.mark = time_})) {}

  bool is_done() override { return scheduler().has_completed(*list_, ticket_); }
  void synchronize() override { rethrow(scheduler().wait(*list_, ticket_)); }
  double milliseconds_since(backend::Event& start) override {
    return std::chrono::duration<double, std::milli>(*time_ - *static_cast<Event&>(start).time_)
        .count();
  }

 private:
  std::shared_ptr<Clock::time_point> time_ = std::make_shared<Clock::time_point>();
  std::shared_ptr<WorkList> list_;
  std::uint64_t ticket_;
};

class Queue final : public backend::Queue {
 public:
  ~Queue() override {
    // An event may still want the error.
    scheduler().drain(*list_);
  }

  void upload(const backend::Place& to, std::span<const std::byte> from) override {
    synchronize(std::nullopt);
    std::memcpy(reinterpret_cast<void*>(to.address()), from.data(), from.size());
  }

  void download(std::span<std::byte> to, const backend::Place& from) override {
    synchronize(std::nullopt);
    std::memcpy(to.data(), reinterpret_cast<const void*>(from.address()), to.size());
  }

  void launch(backend::Launch launch) override {
    auto executable = static_cast<Kernel&>(*launch.kernel).executable(launch.block);
    WorkList::Entry entry;
    entry.run =
        std::make_unique<GridRun>(std::move(launch), std::move(executable), scheduler().threads());
    scheduler().submit(*list_, std::move(entry));
  }

  std::shared_ptr<backend::Event> record() override { return std::make_shared<Event>(list_); }

  void synchronize(std::optional<std::chrono::duration<double>> limit) override {
    rethrow(scheduler().wait(*list_, std::nullopt, limit));
  }

 private:
  std::shared_ptr<WorkList> list_ = std::make_shared<WorkList>();
};

}  // namespace

int thread_count() {
  static const int count = read_thread_count();
  return count;
}

std::shared_ptr<backend::Queue> make_queue() { return std::make_shared<Queue>(); }

}  // namespace heddle::host
