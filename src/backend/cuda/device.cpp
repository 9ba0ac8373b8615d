#include "backend/cuda/device.hpp"

#include <fmt/format.h>

#include <array>
#include <map>
#include <mutex>

#include "backend/cuda/context.hpp"
#include "backend/cuda/module.hpp"
#include "backend/cuda/queue.hpp"
#include "backend/cuda/results.hpp"

namespace heddle::cuda {
namespace {

constexpr std::string_view listing = "listing the GPUs";

class Memory final : public backend::Memory {
 public:
  Memory(std::shared_ptr<Context> context, Address address)
      : address_(std::move(context), address) {}

  [[nodiscard]] std::uint64_t address() const override { return address_.get(); }

 private:
  Owned<Address, &Driver::cuMemFree> address_;
};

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

  [[nodiscard]] const DeviceInfo& info() const override { return info_; }

  MemoryInfo memory() override {
    MemoryInfo memory;
    check(context()->enter()->cuMemGetInfo(&memory.free_bytes, &memory.total_bytes),
          "asking for the GPU's free memory");
    return memory;
  }

  std::shared_ptr<backend::Memory> allocate(std::size_t bytes) override {
    std::shared_ptr<Context> owner = context();
    Address address = 0;
    Result result = owner->enter()->cuMemAlloc(&address, bytes);
    if (result == Result::out_of_memory && !owner->is_stalled()) {
      // The queues may hold buffers that the user has let go of.
      for (const std::shared_ptr<Queue>& queue : queues()) queue->synchronize(std::nullopt);
      result = owner->enter()->cuMemAlloc(&address, bytes);
    }
    if (result != Result::success) {
      fail_with(result, fmt::format("allocating {} bytes on {}", bytes, info_.id));
    }
    return std::make_shared<Memory>(std::move(owner), address);
  }

  std::shared_ptr<backend::Module> load(const Program& program,
                                        const LoadOptions& /*options*/) override {
    return load_module(context(), info_, program);
  }

  std::shared_ptr<backend::Queue> make_queue() override {
    auto queue = std::make_shared<Queue>(context());
    const std::lock_guard lock(mutex_);
    std::erase_if(queues_, [](const std::weak_ptr<Queue>& old) { return old.expired(); });
    queues_.push_back(queue);
    return queue;
  }

 private:
  /// Made on first use: a context takes time and memory, and a list of devices needs none.
  std::shared_ptr<Context> context() {
    const std::lock_guard lock(mutex_);
    if (!context_) context_ = std::make_shared<Context>(driver_, handle_);
    return context_;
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

  std::mutex mutex_;
  std::shared_ptr<Context> context_;
  std::vector<std::weak_ptr<Queue>> queues_;
};

/// The GPUs that are open, by driver and ordinal, so that two handles to one GPU are equal.
struct OpenDevices {
  std::mutex mutex;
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
