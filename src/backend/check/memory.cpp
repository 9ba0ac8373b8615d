#include "backend/check/memory.hpp"

#include "backend/check/timeline.hpp"

namespace heddle::check {
namespace {

class OwnMemory final : public backend::Memory {
 public:
  OwnMemory(backend::MemoryKind kind, std::size_t bytes)
      : allocation_(std::make_shared<host::Allocation>(bytes)),
        is_pinned_(kind == backend::MemoryKind::pinned) {
    const Region::Kind region_kind = is_pinned_ ? Region::Kind::host : Region::Kind::device;
    Timeline::instance().change([region_kind, start = allocation_->address(), bytes](World& world) {
      world.add({region_kind, "", start, bytes, reinterpret_cast<std::byte*>(start)});
    });
  }
  OwnMemory(const OwnMemory&) = delete;
  OwnMemory& operator=(const OwnMemory&) = delete;

  ~OwnMemory() override {
    Timeline::instance().change(
        [allocation = std::move(allocation_)](World& world) { world.free(allocation->address()); });
  }

  [[nodiscard]] std::uint64_t address() const override { return allocation_->address(); }
  [[nodiscard]] std::byte* host_address() const override {
    return is_pinned_ ? reinterpret_cast<std::byte*>(address()) : nullptr;
  }

 private:
  std::shared_ptr<host::Allocation> allocation_;
  bool is_pinned_;
};

class UsersMemory final : public backend::Memory {
 public:
  UsersMemory(std::byte* start, std::size_t bytes) : start_(start) {
    Timeline::instance().change([key = key(), start, bytes](World& world) {
      world.borrow(key,
                   {Region::Kind::host, "", reinterpret_cast<std::uint64_t>(start), bytes, start});
    });
  }
  UsersMemory(const UsersMemory&) = delete;
  UsersMemory& operator=(const UsersMemory&) = delete;

  ~UsersMemory() override {
    Timeline::instance().change([key = key()](World& world) { world.give_back(key); });
  }

  [[nodiscard]] std::uint64_t address() const override {
    return reinterpret_cast<std::uint64_t>(start_);
  }
  [[nodiscard]] std::byte* host_address() const override { return start_; }

 private:
  [[nodiscard]] std::uint64_t key() const { return reinterpret_cast<std::uint64_t>(this); }

  std::byte* start_;
};

}  // namespace

std::shared_ptr<backend::Memory> allocate(backend::MemoryKind kind, std::size_t bytes) {
  return std::make_shared<OwnMemory>(kind, bytes);
}

std::shared_ptr<backend::Memory> borrow(std::byte* start, std::size_t bytes) {
  return std::make_shared<UsersMemory>(start, bytes);
}

void let_go(std::shared_ptr<backend::Memory>& memory) {
  if (dynamic_cast<OwnMemory*>(memory.get()) != nullptr)
    memory = std::make_shared<backend::BorrowedMemory>(memory->address(), nullptr);
}

}  // namespace heddle::check
