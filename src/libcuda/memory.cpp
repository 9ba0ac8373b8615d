// Memory that is allocated at once, and freed after a wait.

#include "backend/pool.hpp"
#include "base/rounding.hpp"
#include "libcuda/api.hpp"
#include "libcuda/capture.hpp"
#include "libcuda/driver.hpp"
#include "libcuda/pool.hpp"

namespace heddle::libcuda {
namespace {

using Kind = Allocation::Kind;

Address allocate(Kind kind, std::size_t bytes, unsigned flags = 0) {
  const std::shared_ptr<Context> context = current_context();
  require(bytes > 0, "the size is 0");
  forbid_during_captures();
  std::shared_ptr<backend::Memory> memory =
      driver().backend().pool().allocate(backing_of(kind), bytes);
  return driver().addresses.add({kind, std::move(memory), bytes, context.get(), flags});
}

/// A kernel knows memory only by its address, so any unfinished work may be using it.
void release(Address start) {
  forbid_during_captures();
  const std::uint64_t id = driver().addresses.holding(start, 1).id;
  for (const std::shared_ptr<Context>& context : std::vector(driver().open_contexts))
    context->drain();
  // The work may have failed, and other threads have had their turn.
  static_cast<void>(current_context());
  require(driver().addresses.holding(start, 1).id == id, "the memory has been freed");
  static_cast<void>(take_back(start));
}

const Allocation* starting_at(Address start) {
  static_cast<void>(current_context());
  const Allocation* allocation = driver().addresses.find(start);
  return allocation != nullptr && allocation->start() == start ? allocation : nullptr;
}

}  // namespace

void get_memory_info(std::size_t* free_bytes, std::size_t* total_bytes) {
  static_cast<void>(current_context());
  const MemoryInfo memory = driver().device.memory();
  offer(free_bytes, memory.free_bytes);
  offer(total_bytes, memory.total_bytes);
}

void allocate_on_device(Address* address, std::size_t bytes) {
  Address& made = at(address);
  made = allocate(Kind::device, bytes);
}

void allocate_pitched(Address* address, std::size_t* pitch, std::size_t width_bytes,
                      std::size_t height, unsigned element_bytes) {
  require(element_bytes == 4 || element_bytes == 8 || element_bytes == 16,
          "an element must have 4, 8 or 16 bytes");
  at(pitch) = round_up(width_bytes, 512);
  std::size_t bytes = 0;
  if (*pitch < width_bytes || __builtin_mul_overflow(*pitch, height, &bytes))
    refuse(Result::out_of_memory, "no machine has that much");
  allocate_on_device(address, bytes);
}

void allocate_managed(Address* address, std::size_t bytes, unsigned flags) {
  require(flags == static_cast<unsigned>(Flag::mem_attach_global) ||
              flags == static_cast<unsigned>(Flag::mem_attach_host),
          "managed memory is attached globally or to the host");
  Address& made = at(address);
  made = allocate(Kind::managed, bytes);
}

void free_on_device(Address address) {
  const Allocation* allocation = starting_at(address);
  if (address == 0) return;
  require(allocation != nullptr && (allocation->pool || allocation->kind == Kind::device ||
                                    allocation->kind == Kind::managed),
          "no allocation of the device starts at the address");
  release(address);
}

void allocate_pinned(void** start, std::size_t bytes) { allocate_pinned_with(start, bytes, 0); }

void allocate_pinned_with(void** start, std::size_t bytes, unsigned flags) {
  static_cast<void>(current_context());
  require(ends_at(flags, Flag::memhostalloc_writecombined), "there is no such flag");
  at(start) = nullptr;
  if (bytes > 0) *start = reinterpret_cast<void*>(allocate(Kind::pinned, bytes, flags));
}

void free_pinned(void* start) {
  const Allocation* allocation = starting_at(reinterpret_cast<Address>(start));
  if (start == nullptr) return;
  require(allocation != nullptr && allocation->kind == Kind::pinned,
          "no pinned allocation starts at the address");
  release(allocation->start());
}

void register_memory(void* start, std::size_t bytes, unsigned flags) {
  const std::shared_ptr<Context> context = current_context();
  const auto address = reinterpret_cast<Address>(start);
  require(start != nullptr && address + bytes > address, "the range is empty or is none");
  require(ends_at(flags, Flag::memhostregister_read_only), "there is no such flag");
  if (has(flags, Flag::memhostregister_iomemory)) refuse_unsupported("for a device's memory");
  if (driver().addresses.overlaps(address, bytes))
    refuse(Result::host_memory_already_registered, "the driver has some of the memory already");
  forbid_during_captures();
  std::shared_ptr<backend::Memory> memory =
      driver().backend().register_memory({static_cast<std::byte*>(start), bytes});
  driver().addresses.add({Kind::registered, std::move(memory), bytes, context.get(), flags});
}

void unregister_memory(void* start) {
  const Allocation* allocation = starting_at(reinterpret_cast<Address>(start));
  require(start != nullptr, "the address is null");
  if (allocation == nullptr || allocation->kind != Kind::registered)
    refuse(Result::host_memory_not_registered, "no registered range starts at the address");
  release(allocation->start());
}

}  // namespace heddle::libcuda
