// Recording is the same on every device: a queue that keeps its commands and runs none.

#include <fmt/format.h>

#include <set>

#include "base/fail.hpp"
#include "heddle/stream.hpp"
#include "runtime/stream_state.hpp"

namespace heddle {

struct detail::RecordedGraph {
  Device device;
  std::set<std::shared_ptr<Storage>> users_memory;  // outlives `graph`, which holds that memory
  std::shared_ptr<const backend::Graph> graph;      // null where nothing was recorded
};

namespace {

[[noreturn]] void refuse(std::string_view what) {
  fail(ErrorCode::invalid_argument, fmt::format("a stream that records a graph cannot {}", what),
       {.remedy = "Do that on the stream that launches the graph. To bring results to the host, "
                  "record a copy into a HostBuffer."});
}

class Recorder final : public backend::Queue {
 public:
  void submit(backend::Command command) override {
    if (std::holds_alternative<backend::Wait>(command)) refuse("wait for an event");
    const std::scoped_lock lock(mutex_);
    if (!commands_) {
      fail(ErrorCode::invalid_argument, "a stream was used after its graph had been recorded");
    }
    if (const auto* replay = std::get_if<backend::Replay>(&command)) {
      const std::vector<backend::Command>& inner = replay->graph->commands();
      commands_->insert(commands_->end(), inner.begin(), inner.end());
    } else {
      commands_->push_back(std::move(command));
    }
  }

  void download(std::span<std::byte> /*to*/, const backend::Place& /*from*/) override {
    refuse("download");
  }
  std::shared_ptr<backend::Event> record() override { refuse("record an event"); }
  void synchronize(std::optional<std::chrono::duration<double>> /*limit*/) override {
    refuse("be waited for");
  }
  void drain() noexcept override {}
  void* native_handle() override { refuse("be given to other code"); }

  [[nodiscard]] std::vector<backend::Command> finish() {
    const std::scoped_lock lock(mutex_);
    return std::exchange(commands_, std::nullopt).value_or(std::vector<backend::Command>{});
  }

 private:
  std::mutex mutex_;
  std::optional<std::vector<backend::Command>> commands_{std::in_place};
};

class Recording final : public detail::StreamState {
 public:
  explicit Recording(Device device)
      : StreamState(std::move(device), std::make_shared<Recorder>()) {}

  [[nodiscard]] bool is_recording() const override { return true; }

  void keep_for_replays(detail::Storage& storage) override {
    const std::scoped_lock lock(mutex_);
    users_memory_.insert(storage.shared_from_this());
  }

  [[nodiscard]] std::shared_ptr<const detail::RecordedGraph> finish() {
    std::vector<backend::Command> commands = static_cast<Recorder&>(queue()).finish();
    std::shared_ptr<const backend::Graph> graph;
    if (!commands.empty()) graph = detail::Access::unwrap(device()).make_graph(std::move(commands));
    const std::scoped_lock lock(mutex_);
    return std::make_shared<const detail::RecordedGraph>(
        detail::RecordedGraph{device(), std::exchange(users_memory_, {}), std::move(graph)});
  }

 private:
  std::mutex mutex_;
  std::set<std::shared_ptr<detail::Storage>> users_memory_;
};

}  // namespace

Graph::Graph(const Device& device, const std::function<void(const Stream&)>& record)
    : recorded_(nullptr) {
  const auto recording = std::make_shared<Recording>(device);
  record(Stream(detail::Handle<detail::StreamState>(recording)));
  recorded_ = detail::Handle(recording->finish());
}

void Stream::launch(const Graph& graph, CallSite site) const {
  const detail::RecordedGraph& recorded = *graph.recorded_;
  if (recorded.device != device()) {
    fail(ErrorCode::invalid_argument,
         fmt::format("the graph was recorded for {}, but the stream is on {}",
                     recorded.device.info().id, device().info().id),
         {.location = site});
  }
  if (!recorded.graph) return;
  for (const auto& storage : recorded.users_memory) storage->note_use(*state_);
  state_->queue().submit(backend::Replay{recorded.graph});
}

}  // namespace heddle
