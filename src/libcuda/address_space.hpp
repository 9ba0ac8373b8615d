#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <vector>

#include "backend/backend.hpp"
#include "libcuda/types.hpp"

namespace heddle::libcuda {

class Context;
class Pool;

struct Allocation {
  enum class Kind : std::uint8_t { device, variable, managed, pinned, registered };

  Kind kind;
  std::shared_ptr<backend::Memory> memory;
  std::size_t bytes;
  const Context* context = nullptr;  ///< with which it ends; null for pooled memory
  unsigned flags = 0;                ///< of pinned and registered memory
  std::shared_ptr<Pool> pool;
  std::size_t block_bytes = 0;  ///< that it takes of the device's pool
  std::uint64_t id = 0;
  bool has_synchronous_copies = false;

  [[nodiscard]] Address start() const { return memory->address(); }
  [[nodiscard]] bool is_on_host() const { return kind >= Kind::pinned; }
  [[nodiscard]] bool is_seen_by_host() const { return kind >= Kind::managed; }
};

/// The allocations that the program has, by address.
class AddressSpace {
 public:
  Address add(Allocation allocation);
  /// Null where none has the address.
  [[nodiscard]] Allocation* find(Address address);
  /// Refuses unless one allocation has all of it.
  [[nodiscard]] Allocation& holding(Address address, std::size_t bytes);
  [[nodiscard]] bool overlaps(Address address, std::size_t bytes);
  [[nodiscard]] bool has_registered() const { return registered_ > 0; }

  /// The memory lasts while the result does.
  Allocation remove(Address start);
  [[nodiscard]] std::vector<Allocation> remove_all_of(const Context& context);

 private:
  std::map<Address, Allocation> allocations_;
  std::uint64_t last_id_ = 0;
  std::size_t registered_ = 0;
};

}  // namespace heddle::libcuda
