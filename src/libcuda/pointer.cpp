// Questions about addresses, and hints about them. All memory is the host's, so hints do nothing.

#include <cstring>

#include "libcuda/api.hpp"
#include "libcuda/driver.hpp"
#include "libcuda/pool.hpp"
#include "libcuda/stream.hpp"

namespace heddle::libcuda {
namespace {

using Kind = Allocation::Kind;

constexpr Ordinal host_ordinal = -1;
constexpr Ordinal no_ordinal = -2;

/// With no allocation, the answer is the attribute's empty value.
void answer(void* value, PointerAttribute attribute, Address address, const Allocation* known) {
  require(value != nullptr, "there is no room for the answer");
  const Allocation none{};
  const Allocation& own = known == nullptr ? none : *known;
  const auto give = [&](auto result) {
    if (known == nullptr) result = {};
    std::memcpy(value, &result, sizeof result);
  };
  using enum PointerAttribute;
  switch (attribute) {
    case context: return give(own.context == nullptr ? 0 : own.context->id);
    case memory_type: return give(own.is_on_host() ? MemoryType::host : MemoryType::device);
    case device_pointer: return give(address);
    case host_pointer: return give(own.is_seen_by_host() ? address : 0);
    case sync_memops: return give(own.has_synchronous_copies ? 1U : 0U);
    case buffer_id:
    case memory_block_id: return give(own.id);
    case is_managed: return give(own.kind == Kind::managed ? 1U : 0U);
    case device_ordinal: *static_cast<Ordinal*>(value) = known == nullptr ? no_ordinal : 0; return;
    case range_start_addr:
    case mapping_base_addr: return give(known == nullptr ? 0 : own.start());
    case range_size:
    case mapping_size: return give(own.bytes);
    case mapped: return give(1U);
    case access_flags: return give(Protection::readwrite);
    case mempool_handle: return give(own.pool ? own.pool->id : 0);
    case is_legacy_cuda_ipc_capable:
    case is_gpu_direct_rdma_capable:
    case allowed_handle_types: return give(0U);
  }
  refuse(Result::invalid_value, "there is no such attribute");
}

const Allocation& host_allocation(void* host) {
  static_cast<void>(current_context());
  const Allocation& allocation = driver().addresses.holding(reinterpret_cast<Address>(host), 1);
  require(allocation.is_seen_by_host(), "the address is not the host's");
  return allocation;
}

void check_managed(Address address, std::size_t bytes) {
  require(driver().addresses.holding(address, bytes).kind == Kind::managed,
          "the memory is not managed");
}

MemoryLocation location_of(Ordinal device) {
  return {device == host_ordinal ? LocationType::host : LocationType::device, device};
}

}  // namespace

void get_address_range(Address* start, std::size_t* bytes, Address address) {
  static_cast<void>(current_context());
  const Allocation* allocation = driver().addresses.find(address);
  if (allocation == nullptr) refuse(Result::not_found, "the address is in no allocation");
  offer(start, allocation->start());
  offer(bytes, allocation->bytes);
}

void get_device_pointer(Address* address, void* host, unsigned flags) {
  host_allocation(host);
  require(flags == 0, "the flags must be 0");
  at(address) = reinterpret_cast<Address>(host);
}

void get_pinned_flags(unsigned* flags, void* host) {
  at(flags) = host_allocation(host).flags | static_cast<unsigned>(Flag::memhostalloc_devicemap);
}

void get_pointer_attribute(void* value, PointerAttribute attribute, Address address) {
  const Allocation& allocation = driver().addresses.holding(address, 1);
  require(attribute != PointerAttribute::host_pointer || allocation.is_seen_by_host(),
          "the host cannot reach the memory");
  answer(value, attribute, address, &allocation);
}

void get_pointer_attributes(unsigned count, PointerAttribute* attributes, void** values,
                            Address address) {
  const Allocation* allocation = driver().addresses.find(address);
  for (unsigned i = 0; i < count; ++i)
    answer((&at(values))[i], (&at(attributes))[i], address, allocation);
}

void set_pointer_attribute(const void* value, PointerAttribute attribute, Address address) {
  Allocation& allocation = driver().addresses.holding(address, 1);
  require(attribute == PointerAttribute::sync_memops, "the attribute cannot be set");
  allocation.has_synchronous_copies = at(static_cast<const std::uint8_t*>(value)) != 0;
}

void advise(Address address, std::size_t bytes, Advice advice, MemoryLocation /*location*/) {
  check_managed(address, bytes);
  require(advice >= Advice::set_read_mostly && advice <= Advice::unset_accessed_by,
          "there is no such advice");
}

void advise_device(Address address, std::size_t bytes, Advice advice, Ordinal device) {
  advise(address, bytes, advice, location_of(device));
}

void prefetch(Address address, std::size_t bytes, MemoryLocation location, unsigned flags,
              StreamHandle stream) {
  static_cast<void>(usable_stream(stream));
  check_managed(address, bytes);
  check_location(location);
  require(flags == 0, "the flags must be 0");
}

void prefetch_to_device(Address address, std::size_t bytes, Ordinal device, StreamHandle stream) {
  prefetch(address, bytes, location_of(device), 0, stream);
}

void attach_memory(StreamHandle stream, Address address, std::size_t bytes, unsigned flags) {
  static_cast<void>(usable_stream(stream));
  check_managed(address, bytes);
  require(flags != 0 && ends_at(flags, Flag::mem_attach_single), "there is no such flag");
}

}  // namespace heddle::libcuda
