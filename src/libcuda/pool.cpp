// Memory that is allocated and freed in a stream's order.

#include "libcuda/pool.hpp"

#include <algorithm>

#include "backend/pool.hpp"
#include "libcuda/api.hpp"
#include "libcuda/capture.hpp"
#include "libcuda/driver.hpp"

namespace heddle::libcuda {
namespace {

using Kind = Allocation::Kind;

Kind kind_at(MemoryLocation location, AllocationType type) {
  if (type != AllocationType::managed || location.type != LocationType::none)
    check_location(location);
  if (type == AllocationType::managed) return Kind::managed;
  require(type == AllocationType::pinned, "there is no such type of allocation");
  return location.type == LocationType::device ? Kind::device : Kind::pinned;
}

PoolChoice& choice_for(Kind kind) {
  PoolChoice& choice = driver().pools[kind];
  if (!choice.standard) choice.current = choice.standard = objects().make<Pool>(kind, SIZE_MAX);
  return choice;
}

void choose(Kind kind, PoolHandle handle) {
  std::shared_ptr<Pool> pool = find<Pool>(handle);
  require(pool->kind == kind, "the pool is of another kind of memory");
  choice_for(kind).current = std::move(pool);
}

int* policy_of(Pool& pool, PoolAttribute attribute) {
  const unsigned index = static_cast<unsigned>(attribute) - 1;
  return index < pool.reuse_policies.size() ? &pool.reuse_policies[index] : nullptr;
}

std::uint64_t& count_of(Pool& pool, PoolAttribute attribute) {
  using enum PoolAttribute;
  switch (attribute) {
    case release_threshold: return pool.release_threshold;
    case reserved_mem_current:
    case used_mem_current: return pool.used_bytes;
    case reserved_mem_high: return pool.most_reserved_bytes;
    case used_mem_high: return pool.most_used_bytes;
    default: refuse(Result::invalid_value, "there is no such attribute");
  }
}

}  // namespace

void check_location(MemoryLocation location) {
  require(location.type != LocationType::none && location.type <= LocationType::host_numa_current,
          "there is no such kind of location");
  if (location.type == LocationType::device) check_ordinal(location.id);
}

Address hand_out(Allocation allocation) {
  Pool& pool = *allocation.pool;
  pool.used_bytes += allocation.bytes;
  pool.most_used_bytes = std::max(pool.most_used_bytes, pool.used_bytes);
  pool.most_reserved_bytes = std::max(pool.most_reserved_bytes, pool.used_bytes);
  return driver().addresses.add(std::move(allocation));
}

Allocation take_back(Address start) {
  Allocation allocation = driver().addresses.remove(start);
  if (allocation.pool) allocation.pool->used_bytes -= allocation.bytes;
  return allocation;
}

void create_pool(PoolHandle* handle, const PoolProperties* properties) {
  const PoolProperties& given = at(properties);
  const Kind kind = kind_at(given.location, given.type);
  if (given.handle_types != 0) refuse_unsupported("for other processes");
  PoolHandle& made = at(handle);
  const std::size_t limit = given.most_bytes == 0 ? SIZE_MAX : given.most_bytes;
  made = handle_of(*objects().make<Pool>(kind, limit));
}

void destroy_pool(PoolHandle handle) {
  const auto pool = find<Pool>(handle);
  PoolChoice& choice = choice_for(pool->kind);
  require(pool != choice.standard, "a default pool cannot be destroyed");
  if (pool == choice.current) choice.current = choice.standard;
  objects().remove(*pool);
}

void get_default_pool(PoolHandle* handle, MemoryLocation* location, AllocationType type) {
  at(handle) = handle_of(*choice_for(kind_at(at(location), type)).standard);
}

void get_current_pool(PoolHandle* handle, MemoryLocation* location, AllocationType type) {
  at(handle) = handle_of(*choice_for(kind_at(at(location), type)).current);
}

void set_current_pool(MemoryLocation* location, AllocationType type, PoolHandle handle) {
  choose(kind_at(at(location), type), handle);
}

void get_default_device_pool(PoolHandle* handle, Ordinal device) {
  check_ordinal(device);
  at(handle) = handle_of(*choice_for(Kind::device).standard);
}

void get_device_pool(PoolHandle* handle, Ordinal device) {
  check_ordinal(device);
  at(handle) = handle_of(*choice_for(Kind::device).current);
}

void set_device_pool(Ordinal device, PoolHandle handle) {
  check_ordinal(device);
  choose(Kind::device, handle);
}

void get_pool_attribute(PoolHandle handle, PoolAttribute attribute, void* value) {
  const auto pool = find<Pool>(handle);
  if (const int* policy = policy_of(*pool, attribute)) {
    at(static_cast<int*>(value)) = *policy;
  } else {
    at(static_cast<std::uint64_t*>(value)) = count_of(*pool, attribute);
  }
}

void set_pool_attribute(PoolHandle handle, PoolAttribute attribute, void* value) {
  const auto pool = find<Pool>(handle);
  if (int* policy = policy_of(*pool, attribute)) {
    *policy = at(static_cast<int*>(value));
    return;
  }
  std::uint64_t& count = count_of(*pool, attribute);
  const std::uint64_t given = at(static_cast<std::uint64_t*>(value));
  const bool is_threshold = attribute == PoolAttribute::release_threshold;
  require(is_threshold || (given == 0 && &count != &pool->used_bytes),
          "only a high-water mark can be set, and only to 0");
  count = is_threshold ? given : pool->used_bytes;
}

void get_pool_access(Protection* protection, PoolHandle handle, MemoryLocation* location) {
  static_cast<void>(find<Pool>(handle));
  check_location(at(location));
  at(protection) = Protection::readwrite;
}

void set_pool_access(PoolHandle handle, const PoolAccess* accesses, std::size_t count) {
  static_cast<void>(find<Pool>(handle));
  for (std::size_t i = 0; i < count; ++i) {
    const PoolAccess& access = (&at(accesses))[i];
    check_location(access.location);
    if (access.protection != Protection::readwrite) refuse_unsupported("to take access away");
  }
}

void trim_pool(PoolHandle handle, std::size_t /*kept_bytes*/) {
  static_cast<void>(find<Pool>(handle));
  driver().device.trim();
}

void allocate_from_pool(Address* address, std::size_t bytes, PoolHandle handle,
                        StreamHandle stream) {
  const auto pool = find<Pool>(handle);
  const std::shared_ptr<Stream> own = usable_stream(stream);
  at(address) = 0;
  if (bytes == 0) return;
  if (bytes > SIZE_MAX / 2 || pool->used_bytes + bytes > pool->most_bytes)
    refuse(Result::out_of_memory, "the pool may not grow so large");

  // A graph's memory is its own for as long as it lives.
  backend::Pool::Block block = driver().backend().pool().take(
      backing_of(pool->kind), bytes, own->capture ? nullptr : own->next_turn());
  if (own->capture) own->issue(backend::Hold{block.memory}, NodeType::mem_alloc);
  *address = hand_out({.kind = pool->kind,
                       .memory = std::move(block.memory),
                       .bytes = bytes,
                       .pool = pool,
                       .block_bytes = own->capture ? 0 : block.bytes});
  if (own->capture)
    own->capture->graph->memory.allocated.emplace(*address,
                                                  driver().addresses.holding(*address, 1));
}

void allocate_in_order(Address* address, std::size_t bytes, StreamHandle stream) {
  allocate_from_pool(address, bytes, handle_of(*choice_for(Kind::device).current), stream);
}

void free_in_order(Address address, StreamHandle stream) {
  const std::shared_ptr<Stream> own = usable_stream(stream);
  if (address == 0) return;
  const Allocation& found = driver().addresses.holding(address, 1);
  require(found.start() == address && (found.pool || found.kind == Kind::device),
          "no allocation of the device or of a pool starts at the address");
  require(!own->capture || (found.pool && found.block_bytes == 0),
          "a graph can free only what a graph has allocated");
  own->issue(backend::Hold{found.memory}, NodeType::mem_free);
  if (own->capture) {
    GraphMemory& memory = own->capture->graph->memory;
    // Another graph's stays with the program until this one is launched.
    if (memory.allocated.erase(address) == 0) return memory.freed.push_back(address);
  }

  Allocation freed = take_back(address);
  if (freed.block_bytes == 0) return;
  driver().backend().pool().put(
      {std::move(freed.memory), backing_of(freed.kind), freed.block_bytes, own->next_turn()});
}

}  // namespace heddle::libcuda
