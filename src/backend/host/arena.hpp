#pragma once

#include <cstdint>
#include <map>
#include <mutex>

#include "backend/backend.hpp"
#include "backend/host/system.hpp"
#include "base/fork.hpp"

namespace heddle::host {

/// The one range of addresses from which all memory that a kernel can reach comes. Pages that are
/// not in an allocation are inaccessible.
class Arena {
 public:
  /// Every allocation has this much readable memory on each side, so that a vector load need not
  /// mask the lanes that are off.
  static constexpr std::uint64_t slack = 1024;
  /// An access this far from a confined address is still inside the reservation.
  static constexpr std::uint64_t margin = std::uint64_t{4} << 20;

  [[nodiscard]] static Arena& instance();

  [[nodiscard]] AddressRange reservation() const { return reservation_; }
  /// Where accesses are confined to.
  [[nodiscard]] AddressRange interior() const;
  /// An address with `margin` inaccessible bytes on each side, which stray ones are turned into.
  [[nodiscard]] std::uint64_t trap_address() const { return reservation_.start + margin; }

 private:
  friend class Allocation;
  Arena();

  /// Accessible pages of `bytes`, and the whole extent taken for them, with its guard.
  std::pair<AddressRange, AddressRange> take(std::uint64_t bytes);
  void give_back(AddressRange pages, AddressRange extent);
  void add_free(AddressRange extent);

  AddressRange reservation_;
  std::uint64_t total_memory_;
  ForkSafeMutex mutex_;
  std::map<std::uint64_t, std::uint64_t> free_;  // from start to size
  std::uint64_t cursor_ = 0;
  std::uint64_t live_count_ = 0;
  std::uint64_t live_bytes_ = 0;
};

/// Memory in the arena, which starts as zeros.
class Allocation final : public backend::Memory {
 public:
  explicit Allocation(std::uint64_t bytes, std::uint64_t alignment = 256);
  ~Allocation() override;
  Allocation(const Allocation&) = delete;
  Allocation& operator=(const Allocation&) = delete;

  [[nodiscard]] std::uint64_t address() const override { return address_; }

 private:
  AddressRange pages_;
  AddressRange extent_;
  std::uint64_t address_;
};

}  // namespace heddle::host
