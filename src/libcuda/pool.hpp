#pragma once

#include <array>
#include <memory>

#include "libcuda/address_space.hpp"
#include "libcuda/objects.hpp"

namespace heddle::libcuda {

/// Only keeps accounts: the memory of all comes from the device's own pool.
class Pool final : public Object {
 public:
  using Handle = PoolHandle;
  static constexpr Result invalid = Result::invalid_value;

  Pool(Allocation::Kind memory_kind, std::size_t limit) : kind(memory_kind), most_bytes(limit) {}

  const Allocation::Kind kind;
  const std::size_t most_bytes;
  std::array<int, 3> reuse_policies = {1, 1, 1};
  std::uint64_t release_threshold = 0;
  std::uint64_t used_bytes = 0;
  std::uint64_t most_used_bytes = 0;
  std::uint64_t most_reserved_bytes = 0;
};

/// Pinned unless it is of the device alone, since `check` cannot follow what the host does.
[[nodiscard]] inline backend::MemoryKind backing_of(Allocation::Kind kind) {
  return kind == Allocation::Kind::device ? backend::MemoryKind::device
                                          : backend::MemoryKind::pinned;
}

/// Gives the program an allocation of a pool, and enters it in the accounts.
Address hand_out(Allocation allocation);

/// Takes the allocation that starts there from the program, and from its pool's accounts.
[[nodiscard]] Allocation take_back(Address start);

void check_location(MemoryLocation location);

}  // namespace heddle::libcuda
