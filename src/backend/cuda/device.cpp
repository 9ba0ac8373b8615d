#include "backend/cuda/device.hpp"

#include <fmt/format.h>

#include <array>
#include <map>
#include <mutex>
#include <set>

#include "backend/cuda/event.hpp"
#include "backend/cuda/memory.hpp"
#include "backend/cuda/queue.hpp"
#include "backend/cuda/results.hpp"
#include "backend/cuda/tensor_map.hpp"
#include "backend/pool.hpp"
#include "base/fail.hpp"

namespace heddle::cuda {
namespace {

constexpr std::string_view listing = "listing the GPUs";

DeviceInfo read_info(const Driver& driver, DeviceHandle device, int ordinal) {
  const auto get = [&](DeviceAttribute attribute) {
    int value = 0;
    check_available(driver.cuDeviceGetAttribute(&value, attribute, device), listing);
    return value;
  };
  const auto count = [&](DeviceAttribute attribute) {
    return static_cast<std::uint32_t>(get(attribute));
  };
  std::array<char, 256> name{};
  check_available(driver.cuDeviceGetName(name.data(), name.size() - 1, device), listing);

  using enum DeviceAttribute;
  return {.id = fmt::format("cuda:{}", ordinal),
          .name = name.data(),
          .compute_capability = {get(compute_capability_major), get(compute_capability_minor)},
          .limits = {.threads_per_block = count(max_threads_per_block),
                     .block = {count(max_block_x), count(max_block_y), count(max_block_z)},
                     .grid = {count(max_grid_x), count(max_grid_y), count(max_grid_z)},
                     .shared_bytes = count(max_shared_bytes_by_opting_in)},
          .driver_version = driver.version,
          .processors = get(multiprocessors)};
}

class Device final : public backend::Device {
 public:
  Device(Driver driver, int ordinal) : driver_(std::move(driver)) {
    check_available(driver_.cuDeviceGet(&handle_, ordinal), listing);
    info_ = read_info(driver_, handle_, ordinal);
  }

  Device(const Device&) = delete;
  Device& operator=(const Device&) = delete;
  ~Device() override {
    // Releases that were put off keep the context alive, so this is their last chance.
    if (issuer_) issuer_->context()->is_stalled();
  }

  [[nodiscard]] const DeviceInfo& info() const override { return info_; }

  MemoryInfo memory() override {
    MemoryInfo memory;
    check(context()->enter()->cuMemGetInfo(&memory.free_bytes, &memory.total_bytes),
          "asking for the GPU's free memory");
    return memory;
  }

  std::shared_ptr<backend::Memory> allocate(backend::MemoryKind kind, std::size_t bytes) override {
    std::shared_ptr<Context> owner = context();
    if (kind == backend::MemoryKind::pinned) return allocate_pinned(owner, bytes);
    Address address = 0;
    Result result = owner->enter()->cuMemAlloc(&address, bytes);
    if (result == Result::out_of_memory && !owner->is_stalled()) {
      // The queues may hold buffers that the user has let go of.
      for (const std::shared_ptr<Queue>& queue : queues()) queue->drain();
      result = owner->enter()->cuMemAlloc(&address, bytes);
    }
    if (result != Result::success) {
      fail_with(result, fmt::format("allocating {} bytes on {}", bytes, info_.id));
    }
    return own_memory({std::move(owner), address});
  }

  backend::Pool& pool() override { return pool_; }

  std::shared_ptr<backend::Memory> register_memory(std::span<std::byte> memory) override {
    return cuda::register_memory(context(), memory);
  }

  std::shared_ptr<backend::Memory> adopt_memory(std::uint64_t address, std::size_t bytes) override {
    return cuda::adopt_memory(context(), address, bytes);
  }

  std::shared_ptr<backend::Module> load(const Program& program,
                                        const LoadOptions& /*options*/) override {
    return load_module(context(), info_, program);
  }

  std::shared_ptr<backend::Queue> make_queue() override {
    return queue_on(issuer()->create_stream());
  }

  std::shared_ptr<const backend::Graph> make_graph(
      std::vector<backend::Command> commands) override {
    return issuer()->make_graph(std::move(commands));
  }

  backend::EncodedTensorMap encode(const backend::TensorLayout& layout) override {
    return encode_tensor_map(*context(), info_, layout);
  }

  [[nodiscard]] bool is_peer(const backend::Device& other) const override {
    const auto* gpu = dynamic_cast<const Device*>(&other);
    return gpu != nullptr && gpu->driver_.path == driver_.path;
  }

  void connect(backend::Device& peer) override {
    auto& other = static_cast<Device&>(peer);
    if (const std::lock_guard lock(mutex_); !connected_.insert(other.handle_).second) return;
    // Only for speed: without direct access the driver copies through the host. Other code may
    // have enabled it already.
    const std::shared_ptr<Context> own = context();
    const Context::Current driver = own->enter();
    int can = 0;
    if (driver->cuDeviceCanAccessPeer(&can, handle_, other.handle_) == Result::success &&
        can != 0) {
      driver->cuCtxEnablePeerAccess(other.context()->handle(), 0);
    }
  }

  void* native_handle() override { return context()->handle(); }

  std::shared_ptr<backend::Queue> adopt_queue(void* handle) override {
    if (reinterpret_cast<std::size_t>(handle) == stream_per_thread) {
      fail(ErrorCode::invalid_argument,
           "the per-thread default stream cannot be adopted, since any thread may use a Stream");
    }
    auto* const stream = static_cast<StreamHandle>(handle);
    ContextHandle its_context = nullptr;
    check(context()->enter()->cuStreamGetCtx(stream, &its_context), "adopting a stream");
    if (its_context != context()->handle()) {
      fail(ErrorCode::invalid_argument,
           fmt::format("the stream is not of the primary context of {}", info_.id));
    }
    return queue_on(OwnedStream::borrow(context(), stream));
  }

  std::shared_ptr<backend::Event> adopt_event(void* handle) override {
    if (handle == nullptr) fail(ErrorCode::invalid_argument, "a null event cannot be adopted");
    return std::make_shared<Event>(OwnedEvent::borrow(context(), static_cast<EventHandle>(handle)));
  }

 private:
  /// Made on first use: a context takes time and memory, and a list of devices needs none.
  std::shared_ptr<Issuer> issuer() {
    const std::lock_guard lock(mutex_);
    if (!issuer_)
      issuer_ = std::make_shared<Issuer>(std::make_shared<Context>(driver_, handle_), info_);
    return issuer_;
  }

  std::shared_ptr<Context> context() { return issuer()->context(); }

  std::shared_ptr<Queue> queue_on(OwnedStream stream) {
    auto queue = std::make_shared<Queue>(issuer(), std::move(stream));
    const std::lock_guard lock(mutex_);
    std::erase_if(queues_, [](const std::weak_ptr<Queue>& old) { return old.expired(); });
    queues_.push_back(queue);
    return queue;
  }

  std::vector<std::shared_ptr<Queue>> queues() {
    std::vector<std::shared_ptr<Queue>> alive;
    const std::lock_guard lock(mutex_);
    for (const std::weak_ptr<Queue>& weak : queues_) {
      if (auto queue = weak.lock()) alive.push_back(std::move(queue));
    }
    return alive;
  }

  Driver driver_;
  DeviceHandle handle_ = 0;
  DeviceInfo info_;

  ForkSafeMutex mutex_;
  std::shared_ptr<Issuer> issuer_;
  std::vector<std::weak_ptr<Queue>> queues_;
  std::set<DeviceHandle> connected_;
  backend::Pool pool_{*this};
};

/// The GPUs that are open, by driver and ordinal, so that two handles to one GPU are equal.
struct OpenDevices {
  ForkSafeMutex mutex;
  std::map<std::pair<std::string, int>, std::weak_ptr<Device>> devices;
};

}  // namespace

std::vector<std::shared_ptr<backend::Device>> open_devices() {
  const Driver driver = Driver::load();
  int count = 0;
  check_available(driver.cuDeviceGetCount(&count), listing);
  if (count <= 0) check_available(Result::no_device, listing);

  static OpenDevices& open = *new OpenDevices;  // never destroyed, for static destructors' sake
  const std::lock_guard lock(open.mutex);
  std::vector<std::shared_ptr<backend::Device>> devices;
  for (int ordinal = 0; ordinal < count; ++ordinal) {
    std::weak_ptr<Device>& slot = open.devices[{driver.path, ordinal}];
    std::shared_ptr<Device> device = slot.lock();
    if (!device) slot = device = std::make_shared<Device>(driver, ordinal);
    devices.push_back(std::move(device));
  }
  return devices;
}

}  // namespace heddle::cuda
