// The kinds of memory that a view can be of, and what happens when its last view goes.

#include "runtime/allocate.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <atomic>

#include "backend/pool.hpp"
#include "base/fail.hpp"

namespace heddle {
namespace {

using backend::MemoryKind;
using detail::Access;
using detail::Region;
using detail::Storage;
using detail::StreamState;

/// Goes back to its pool, perhaps while its stream still has work for it.
class PooledStorage final : public Storage {
 public:
  PooledStorage(Device device, backend::Pool::Block block)
      : Storage(std::move(block.memory)),
        device_(std::move(device)),
        block_{nullptr, block.kind, block.bytes, std::move(block.queue)} {}

  ~PooledStorage() override {
    try {
      block_.memory = take_memory();
      if (const auto queue = block_.queue.lock()) queue->submit(backend::Hold{block_.memory});
      if (is_shared_) block_.queue.reset();
      Access::unwrap(device_).pool().put(std::move(block_));
    } catch (const std::exception&) {
      return;  // the device has failed, and the memory is freed instead
    }
  }

  void note_use(StreamState& stream) override {
    const std::shared_ptr<backend::Queue>& queue = stream.shared_queue();
    if (block_.queue.owner_before(queue) || queue.owner_before(block_.queue)) is_shared_ = true;
  }

 private:
  Device device_;
  backend::Pool::Block block_;
  std::atomic<bool> is_shared_ = false;
};

/// The user may free the memory as soon as this is gone, so it waits for the work that uses it.
class UsersStorage final : public Storage {
 public:
  UsersStorage(std::shared_ptr<backend::Memory> memory, std::shared_ptr<const void> owner)
      : Storage(std::move(memory)), owner_(std::move(owner)) {}

  ~UsersStorage() override {
    const std::shared_ptr<backend::Memory> held = take_memory();
    for (const User& user : users_) {
      if (held.use_count() > 1) user.queue->drain();
    }
  }

  [[nodiscard]] bool is_users() const override { return true; }

  void note_use(StreamState& stream) override {
    if (stream.is_recording()) return stream.keep_for_replays(*this);
    std::vector<User> gone;  // destroyed after the lock
    const std::scoped_lock lock(mutex_);
    if (std::ranges::find(users_, stream.shared_queue(), &User::queue) != users_.end()) return;
    const auto rest =
        std::ranges::partition(users_, [](const User& u) { return !u.stream.expired(); });
    gone.assign(rest.begin(), rest.end());
    users_.erase(rest.begin(), rest.end());
    for (const User& user : gone) user.queue->drain();  // its stream's destructor may still be
    users_.push_back({stream.weak_from_this(), stream.shared_queue()});
  }

 private:
  struct User {
    std::weak_ptr<StreamState> stream;
    std::shared_ptr<backend::Queue> queue;
  };

  std::shared_ptr<const void> owner_;
  ForkSafeMutex mutex_;
  std::vector<User> users_;
};

/// A contiguous region in `make_storage(device, bytes)`, whose failure gets the caller's place.
template <class Make>
Region make_region(const Device& device, std::size_t element_bytes, Shape shape, CallSite site,
                   const Make& make_storage) {
  Region region = Access::lay_out(device, element_bytes, std::move(shape), site);
  if (region.empty()) return region;
  try {
    Access::attach(region, make_storage(Access::unwrap(device), region.size_bytes()));
  } catch (const Error& error) {
    fail(error.code(), error.cause(), {site, error.remedy(), error.log()});
  }
  return region;
}

auto new_memory(MemoryKind kind) {
  return [kind](backend::Device& device, std::size_t bytes) {
    return std::make_shared<Storage>(device.pool().allocate(kind, bytes));
  };
}

auto pooled_memory(const Device& handle, MemoryKind kind, std::shared_ptr<backend::Queue> queue) {
  return [&handle, kind, queue = std::move(queue)](backend::Device& device, std::size_t bytes) {
    return std::make_shared<PooledStorage>(handle, device.pool().take(kind, bytes, queue));
  };
}

}  // namespace

Region::Region(const Device& device, std::size_t element_bytes, const Shape& shape, CallSite site)
    : Region(make_region(device, element_bytes, shape, site, new_memory(MemoryKind::device))) {}

Region Region::pinned(const Device& device, std::size_t element_bytes, const Shape& shape,
                      CallSite site) {
  return make_region(device, element_bytes, shape, site, new_memory(MemoryKind::pinned));
}

Region Region::registered(const Device& device, std::size_t element_bytes,
                          std::span<std::byte> memory, CallSite site) {
  return make_region(device, element_bytes, memory.size() / element_bytes, site,
                     [&](backend::Device& own, std::size_t /*bytes*/) {
                       return std::make_shared<UsersStorage>(own.register_memory(memory), nullptr);
                     });
}

Region Region::adopted(const Device& device, std::size_t element_bytes, std::size_t alignment,
                       std::uint64_t address, const Shape& shape, std::shared_ptr<const void> owner,
                       CallSite site) {
  return make_region(
      device, element_bytes, shape, site, [&](backend::Device& own, std::size_t bytes) {
        if (address == 0 || address % alignment != 0 || address + bytes < address) {
          fail(ErrorCode::invalid_argument,
               fmt::format("{:#x} is not the address of {} bytes that are aligned to {}", address,
                           bytes, alignment));
        }
        return std::make_shared<UsersStorage>(own.adopt_memory(address, bytes), std::move(owner));
      });
}

void* Region::host_address() const {
  if (empty()) return nullptr;
  const backend::Place start = Access::place(*this);
  return start.memory->host_address() + start.offset;
}

Region runtime::allocate_in_order(StreamState& stream, std::size_t element_bytes,
                                  const Shape& shape, CallSite site) {
  return make_region(stream.device(), element_bytes, shape, site,
                     pooled_memory(stream.device(), MemoryKind::device, stream.shared_queue()));
}

Region runtime::allocate_staging(const Region& view, CallSite site) {
  return make_region(view.device(), Access::element_bytes(view), view.shape(), site,
                     pooled_memory(view.device(), MemoryKind::pinned, nullptr));
}

}  // namespace heddle
