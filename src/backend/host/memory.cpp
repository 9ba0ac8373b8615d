#include "backend/host/memory.hpp"

#include "backend/host/arena.hpp"

namespace heddle::host {
namespace {

class HostMemory final : public backend::Memory {
 public:
  HostMemory(std::uint64_t address, std::shared_ptr<Allocation> owner)
      : address_(address), owner_(std::move(owner)) {}

  [[nodiscard]] std::uint64_t address() const override { return address_; }
  [[nodiscard]] std::byte* host_address() const override {
    return reinterpret_cast<std::byte*>(address_);
  }

 private:
  std::uint64_t address_;
  std::shared_ptr<Allocation> owner_;
};

}  // namespace

std::shared_ptr<backend::Memory> allocate(backend::MemoryKind kind, std::size_t bytes) {
  auto allocation = std::make_shared<Allocation>(bytes);
  if (kind == backend::MemoryKind::device) return allocation;
  return std::make_shared<HostMemory>(allocation->address(), allocation);
}

std::shared_ptr<backend::Memory> borrow(std::byte* start) {
  return std::make_shared<HostMemory>(reinterpret_cast<std::uint64_t>(start), nullptr);
}

}  // namespace heddle::host
