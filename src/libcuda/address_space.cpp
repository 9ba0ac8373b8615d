#include "libcuda/address_space.hpp"

#include "libcuda/call.hpp"

namespace heddle::libcuda {

Address AddressSpace::add(Allocation allocation) {
  const Address start = allocation.start();
  const bool is_registered = allocation.kind == Allocation::Kind::registered;
  allocation.id = ++last_id_;
  if (allocations_.try_emplace(start, std::move(allocation)).second && is_registered) ++registered_;
  return start;
}

Allocation* AddressSpace::find(Address address) {
  const auto after = allocations_.upper_bound(address);
  if (after == allocations_.begin()) return nullptr;
  auto& [start, allocation] = *std::prev(after);
  return address - start < allocation.bytes ? &allocation : nullptr;
}

Allocation& AddressSpace::holding(Address address, std::size_t bytes) {
  Allocation* allocation = find(address);
  if (allocation == nullptr) refuse(Result::invalid_value, "the address is in no allocation");
  require(bytes <= allocation->bytes - (address - allocation->start()),
          "the range goes past the end of its allocation");
  return *allocation;
}

bool AddressSpace::overlaps(Address address, std::size_t bytes) {
  const auto next = allocations_.lower_bound(address);
  return find(address) != nullptr || (next != allocations_.end() && next->first - address < bytes);
}

Allocation AddressSpace::remove(Address start) {
  auto entry = allocations_.extract(start);
  if (!entry) refuse(Result::invalid_value, "no allocation starts at the address");
  if (entry.mapped().kind == Allocation::Kind::registered) --registered_;
  return std::move(entry.mapped());
}

std::vector<Allocation> AddressSpace::remove_all_of(const Context& context) {
  std::vector<Allocation> removed;
  for (auto next = allocations_.begin(); next != allocations_.end();) {
    const auto entry = next++;
    if (entry->second.context == &context) removed.push_back(remove(entry->first));
  }
  return removed;
}

}  // namespace heddle::libcuda
