#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <unordered_map>

#include "backend/host/arena.hpp"
#include "base/fork.hpp"

namespace heddle::host {

/// Where the `malloc` of every kernel takes memory from. Its books are outside the arena, so a
/// kernel that writes past an allocation cannot damage them.
class Heap {
 public:
  static constexpr std::uint64_t bytes = std::uint64_t{64} << 20;

  [[nodiscard]] static Heap& instance();

  /// Aligned to at least 16 bytes; 0 if there is no room.
  [[nodiscard]] std::uint64_t allocate(std::uint64_t size, std::uint64_t alignment);
  /// False if that address is not an allocation's.
  [[nodiscard]] bool release(std::uint64_t address);

 private:
  Heap();
  void add_gap(std::uint64_t start, std::uint64_t size);
  /// Gives its size.
  std::uint64_t remove_gap(std::map<std::uint64_t, std::uint64_t>::iterator gap);

  Allocation memory_{bytes};
  ForkSafeMutex mutex_;
  std::map<std::uint64_t, std::uint64_t> gaps_;                     // from start to size
  std::set<std::pair<std::uint64_t, std::uint64_t>> gaps_by_size_;  // size and start
  std::unordered_map<std::uint64_t, std::uint64_t> sizes_;
};

}  // namespace heddle::host
