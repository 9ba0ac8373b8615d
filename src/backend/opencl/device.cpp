#include "backend/opencl/device.hpp"

#include <map>
#include <tuple>

#include "backend/opencl/exit.hpp"
#include "backend/opencl/imposed_limits.hpp"
#include "backend/opencl/module.hpp"
#include "backend/opencl/queue.hpp"
#include "backend/opencl/trial.hpp"
#include "backend/pool.hpp"
#include "base/environment.hpp"
#include "base/fail.hpp"

namespace heddle::opencl {
namespace {

/// How long the end of the process waits for work that nothing else has waited for.
constexpr std::chrono::seconds patience_at_exit{10};

/// It is never destroyed.
class Device final : public backend::Device {
 public:
  Device(const Api& api, Description description, std::size_t ordinal)
      : context_(api, std::move(description), ordinal) {
    call_before_exit([this] { queues_.drain_within(patience_at_exit); });
  }

  [[nodiscard]] const DeviceInfo& info() const override { return context_.info(); }
  [[nodiscard]] DeviceKind kind() const { return context_.description().kind; }

  MemoryInfo memory() override {
    const std::size_t total = context_.description().global_bytes;
    return {total - context_.allocated_bytes(), total};
  }

  std::shared_ptr<backend::Memory> allocate(backend::MemoryKind kind, std::size_t bytes) override {
    if (kind == backend::MemoryKind::pinned) return allocate_on_host(bytes);
    // The queues may hold buffers that the user has let go of.
    const MemoryInfo now = memory();
    if (bytes > now.free_bytes && bytes <= now.total_bytes) queues_.drain();
    return Buffer::make(context_, bytes);
  }

  backend::Pool& pool() override { return pool_; }

  std::shared_ptr<backend::Memory> register_memory(std::span<std::byte> memory) override {
    return borrow_from_host(memory.data());
  }

  std::shared_ptr<backend::Memory> adopt_memory(std::uint64_t address, std::size_t bytes) override {
    return opencl::adopt_memory(context_, address, bytes);
  }

  std::shared_ptr<backend::Module> load(const Program& program,
                                        const LoadOptions& /*options*/) override {
    return load_module(context_, programs_, program);
  }

  std::shared_ptr<backend::Queue> make_queue() override { return queues_.make(); }

  std::shared_ptr<const backend::Graph> make_graph(
      std::vector<backend::Command> commands) override {
    for (const backend::Command& command : commands) {
      // What a replay would refuse is refused now.
      if (const auto* launch = std::get_if<backend::Launch>(&command))
        std::ignore = kernel_of(*launch).buffers_of(*launch);
    }
    return std::make_shared<const backend::Graph>(std::move(commands));
  }

 private:
  Context context_;
  Programs programs_{context_};
  Queues queues_{context_, programs_};
  backend::Pool pool_{*this};
};

/// So that two handles to one device are equal. Under other limits it is another device.
struct OpenDevices {
  ForkSafeMutex mutex;
  std::map<std::tuple<const Api*, std::string>, std::vector<std::shared_ptr<backend::Device>>>
      lists;
};

}  // namespace

std::vector<std::shared_ptr<backend::Device>> open_devices() {
  const Api& api = Api::load();
  const std::string limits = environment(limits_variable);
  static OpenDevices& open = *new OpenDevices;
  const std::scoped_lock lock(open.mutex);
  std::vector<std::shared_ptr<backend::Device>>& devices = open.lists[{&api, limits}];
  if (!devices.empty()) return devices;

  std::vector<Description> descriptions = describe_devices(api);
  watch_for_exit();
  for (Description& description : descriptions) impose_limits(limits, description);
  devices.reserve(descriptions.size());
  for (Description& description : descriptions)
    devices.push_back(std::make_shared<Device>(api, std::move(description), devices.size()));
  return devices;
}

void require_sound_installation() {
  if (Api::is_loaded()) return;
  const Trial trial = try_in_a_child();
  if (trial != Trial::crashed && trial != Trial::hung) return;
  fail(ErrorCode::device_unavailable,
       trial == Trial::hung ? "an OpenCL implementation hangs when it is asked for its devices"
                            : "an OpenCL implementation crashes when it is asked for its devices",
       {.remedy = "Repair or remove it (see /etc/OpenCL/vendors), or set OCL_ICD_VENDORS to a "
                  "folder with only the others' files."});
}

bool may_have_discrete_gpu() {
  if (Api::is_loaded()) return true;
  if (!may_have_gpu()) return false;
  const Trial trial = try_in_a_child();
  return trial == Trial::found_discrete_gpu || trial == Trial::not_made;
}

bool is_gpu(const backend::Device& device) {
  return static_cast<const Device&>(device).kind() <= DeviceKind::integrated_gpu;
}

bool is_discrete_gpu(const backend::Device& device) {
  return static_cast<const Device&>(device).kind() == DeviceKind::discrete_gpu;
}

}  // namespace heddle::opencl
