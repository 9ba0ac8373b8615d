#include "backend/host/queue.hpp"

#include <fmt/format.h>

#include <charconv>
#include <cstdlib>
#include <cstring>

#include "backend/host/call_task.hpp"
#include "backend/host/grid_run.hpp"
#include "backend/host/scheduler.hpp"
#include "backend/host/watched_queue.hpp"
#include "base/fail.hpp"
#include "base/overloaded.hpp"
#include "base/source_name.hpp"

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

void rethrow(const std::exception_ptr& error) {
  if (error) std::rethrow_exception(error);
}

std::shared_ptr<Executable> executable_of(const backend::Launch& launch) {
  return static_cast<Kernel&>(*launch.kernel).executable(launch.block, reach_of(launch));
}

class LaunchTask final : public Task {
 public:
  LaunchTask(backend::Launch launch, std::shared_ptr<Executable> executable)
      : run_(std::move(launch), std::move(executable), scheduler().threads()) {}

  [[nodiscard]] bool has_several_parts() const override { return run_.block_count() > 1; }
  [[nodiscard]] bool has_unclaimed_parts() const override { return run_.has_unclaimed_blocks(); }
  void work() noexcept override { run_.work(); }
  void abort(std::exception_ptr error) override { run_.abort(std::move(error)); }
  [[nodiscard]] std::exception_ptr error() const override { return run_.error(); }
  [[nodiscard]] std::string title() const override {
    return "kernel '" + source_name(run_.kernel_name()) + "'";
  }

 private:
  GridRun run_;
};

class Event final : public backend::Event {
 public:
  explicit Event(std::shared_ptr<WorkList> list)
      : list_(std::move(list)), mark_(std::make_shared<Mark>(Mark{.list = list_.get()})) {
    std::list<WorkList::Entry> entries(1);
    entries.front().mark = mark_;
    ticket_ = scheduler().submit(*list_, std::move(entries));
  }

  bool is_done() override { return scheduler().has_completed(*list_, ticket_); }
  void synchronize() override { rethrow(scheduler().wait(*list_, ticket_)); }
  double milliseconds_since(backend::Event& start) override {
    const Clock::duration time = mark_->time - static_cast<Event&>(start).mark_->time;
    return std::chrono::duration<double, std::milli>(time).count();
  }

  [[nodiscard]] const std::shared_ptr<Mark>& mark() const { return mark_; }

 private:
  std::shared_ptr<WorkList> list_;
  std::shared_ptr<Mark> mark_;
  std::uint64_t ticket_;
};

void add_entries(backend::Command command, std::list<WorkList::Entry>& entries) {
  const auto add_task = [&](std::unique_ptr<Task> task) {
    entries.emplace_back().task = std::move(task);
  };
  std::visit(
      Overloaded{[&](backend::Launch& launch) {
                   std::shared_ptr<Executable> executable = executable_of(launch);
                   add_task(std::make_unique<LaunchTask>(std::move(launch), std::move(executable)));
                 },
                 [&](backend::Copy& copy) { add_task(make_task(std::move(copy))); },
                 [&](backend::Fill& fill) { add_task(make_task(std::move(fill))); },
                 [&](backend::Wait& wait) {
                   entries.emplace_back().awaited = static_cast<Event&>(*wait.event).mark();
                 },
                 [&](backend::Hold& hold) { entries.emplace_back().held = std::move(hold.memory); },
                 [&](backend::Replay& replay) {
                   for (const backend::Command& each : replay.graph->commands())
                     add_entries(each, entries);
                 }},
      command);
}

class Queue final : public WatchedQueue {
 public:
  ~Queue() override { scheduler_.drain(*list_); }

  void submit(backend::Command command) override {
    std::list<WorkList::Entry> entries;
    add_entries(std::move(command), entries);
    scheduler_.submit(*list_, std::move(entries));
  }

  bool try_upload(const backend::Place& to, std::span<const std::byte> from) override {
    if (!scheduler_.is_idle(*list_)) return false;
    std::memmove(reinterpret_cast<void*>(to.address()), from.data(), from.size());
    return true;
  }

  void download(std::span<std::byte> to, const backend::Place& from) override {
    synchronize(std::nullopt);
    std::memmove(to.data(), reinterpret_cast<const void*>(from.address()), to.size());
  }

  std::shared_ptr<backend::Event> record() override { return std::make_shared<Event>(list_); }

  void synchronize(std::optional<std::chrono::duration<double>> limit) override {
    rethrow(scheduler_.wait(*list_, std::nullopt, limit));
  }

  void drain() noexcept override { scheduler_.drain(*list_); }

  void watch(Watcher watcher) override { list_->watcher = std::move(watcher); }

  void call(std::function<void()> function) override {
    std::list<WorkList::Entry> entries(1);
    entries.front().task = std::make_unique<CallTask>(std::move(function));
    scheduler_.submit(*list_, std::move(entries));
  }

  bool is_done() override { return scheduler_.has_completed(*list_, std::nullopt); }

 private:
  Scheduler& scheduler_ = scheduler();
  std::shared_ptr<WorkList> list_ = std::make_shared<WorkList>();
};

}  // namespace

Scheduler& scheduler() {
  static auto* const instance = [] {
    auto* made = new Scheduler(thread_count());
    call_after_fork([] { scheduler().start_afresh(); });
    return made;
  }();
  return *instance;
}

int thread_count() {
  static const int count = read_thread_count();
  return count;
}

std::shared_ptr<backend::Queue> make_queue() { return std::make_shared<Queue>(); }

std::shared_ptr<const backend::Graph> make_graph(std::vector<backend::Command> commands) {
  for (const backend::Command& command : commands) {
    if (const auto* launch = std::get_if<backend::Launch>(&command)) executable_of(*launch);
  }
  return std::make_shared<const backend::Graph>(std::move(commands));
}

}  // namespace heddle::host
