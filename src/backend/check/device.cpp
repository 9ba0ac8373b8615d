#include "backend/check/device.hpp"

#include "backend/check/memory.hpp"
#include "backend/check/module.hpp"
#include "backend/check/queue.hpp"
#include "backend/host/module_memory.hpp"
#include "backend/host/tensor_map.hpp"
#include "backend/pool.hpp"
#include "base/fail.hpp"

namespace heddle::check {
namespace {

class Device final : public backend::Device {
 public:
  [[nodiscard]] const DeviceInfo& info() const override { return info_; }
  MemoryInfo memory() override { return host::host_memory(); }

  std::shared_ptr<backend::Memory> allocate(backend::MemoryKind kind, std::size_t bytes) override {
    return check::allocate(kind, bytes);
  }

  backend::Pool& pool() override { return pool_; }

  std::shared_ptr<backend::Memory> register_memory(std::span<std::byte> memory) override {
    return borrow(memory.data(), memory.size());
  }

  std::shared_ptr<backend::Memory> adopt_memory(std::uint64_t address, std::size_t bytes) override {
    return borrow(reinterpret_cast<std::byte*>(address), bytes);
  }

  std::shared_ptr<backend::Module> load(const Program& program,
                                        const LoadOptions& /*options*/) override {
    return load_module(program);
  }

  std::shared_ptr<backend::Queue> make_queue() override { return check::make_queue(); }

  std::shared_ptr<const backend::Graph> make_graph(
      std::vector<backend::Command> commands) override {
    return std::make_shared<const backend::Graph>(std::move(commands));
  }

  backend::EncodedTensorMap encode(const backend::TensorLayout& layout) override {
    return host::encode_tensor_map(layout);
  }

 private:
  // It keeps nothing, so that each buffer has its exact size, and is unwritten and new.
  backend::Pool pool_{*this, 0};
  DeviceInfo info_{.id = "check",
                   .name = "Heddle's checking device",
                   .compute_capability = {8, 0},
                   .limits = host::device_limits(),
                   .processors = 1};
};

Kernel& own(backend::Kernel& kernel) {
  auto* checked = dynamic_cast<Kernel*>(&kernel);
  if (checked == nullptr) {
    fail(ErrorCode::invalid_argument, "only the 'check' device can profile a kernel",
         {.remedy = "Load the kernel there."});
  }
  return *checked;
}

}  // namespace

std::shared_ptr<backend::Device> open_device() {
  // Never destroyed: a static destructor may still use it.
  static const auto* const device =
      new std::shared_ptr<backend::Device>(std::make_shared<Device>());
  return *device;
}

void start_profile(backend::Kernel& kernel) { own(kernel).start_profile(); }

std::vector<LineProfile> profile_of(backend::Kernel& kernel) { return own(kernel).profile(); }

}  // namespace heddle::check
