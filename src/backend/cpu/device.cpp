#include "backend/cpu/device.hpp"

#include "backend/cpu/module.hpp"
#include "backend/host/memory.hpp"
#include "backend/host/module_memory.hpp"
#include "backend/host/processor.hpp"
#include "backend/host/queue.hpp"
#include "backend/host/tensor_map.hpp"
#include "backend/pool.hpp"

namespace heddle::cpu {
namespace {

class Device final : public backend::Device {
 public:
  [[nodiscard]] const DeviceInfo& info() const override { return info_; }
  MemoryInfo memory() override { return host::host_memory(); }

  std::shared_ptr<backend::Memory> allocate(backend::MemoryKind kind, std::size_t bytes) override {
    return host::allocate(kind, bytes);
  }

  backend::Pool& pool() override { return pool_; }

  std::shared_ptr<backend::Memory> register_memory(std::span<std::byte> memory) override {
    return host::borrow(memory.data());
  }

  std::shared_ptr<backend::Memory> adopt_memory(std::uint64_t address,
                                                std::size_t /*bytes*/) override {
    return host::borrow(reinterpret_cast<std::byte*>(address));
  }

  std::shared_ptr<backend::Module> load(const Program& program,
                                        const LoadOptions& options) override {
    return load_module(program, options);
  }

  std::shared_ptr<backend::Queue> make_queue() override { return host::make_queue(); }

  std::shared_ptr<const backend::Graph> make_graph(
      std::vector<backend::Command> commands) override {
    return host::make_graph(std::move(commands));
  }

  backend::EncodedTensorMap encode(const backend::TensorLayout& layout) override {
    return host::encode_tensor_map(layout);
  }

 private:
  backend::Pool pool_{*this};
  DeviceInfo info_{.id = "cpu",
                   .name = host::processor_name(),
                   .compute_capability = {8, 0},
                   .limits = host::device_limits(),
                   .processors = host::thread_count(),
                   .vector_bytes = host::vector_bytes(),
                   .l1_cache_bytes = host::cache_bytes(1),
                   .l2_cache_bytes = host::cache_bytes(2)};
};

}  // namespace

std::shared_ptr<backend::Device> open_device() {
  // Never destroyed: a static destructor may still use it.
  static const auto* const device =
      new std::shared_ptr<backend::Device>(std::make_shared<Device>());
  return *device;
}

}  // namespace heddle::cpu
