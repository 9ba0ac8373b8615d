#pragma once

#include "backend/cpu/emit_operation.hpp"

namespace heddle::cpu {

/// Turns the addresses of one access into pointers that cannot leave the arena. A stray address
/// becomes the trap address, so the check is a choice without a branch, which LLVM can share
/// between accesses and hoist out of loops.
class Confinement {
 public:
  /// No address is above `highest`; by default, that of the address's shape.
  Confinement(Emission& out, const Operation& operation, std::optional<host::Bits> highest = {});

  [[nodiscard]] IrType address_type() const { return IrType::integer(step_.window ? 32 : 64); }
  [[nodiscard]] Memory memory() const;
  /// How far the lanes of a run may spread, in bytes, if those that are off are read as well.
  [[nodiscard]] std::int64_t readable_spread() const;

  /// For an access at `address`, and others up to `spread` bytes from it. If `is_used` is given
  /// and false, a harmless place.
  Ir pointer(const Ir& address, std::int64_t spread = 0, const std::optional<Ir>& is_used = {});
  /// For a vector of addresses. Lanes that are off get a harmless place.
  Ir pointers(const Ir& addresses);
  /// The same, one at a time. None for a lane that is never on.
  std::function<std::optional<Ir>(int lane)> lane_pointers(const Ir& addresses);

 private:
  Ir is_admitted(const Ir& address);
  Ir has_stray(const Ir& addresses);
  Ir check_all(const Ir& addresses);
  Ir window_base();
  Ir context_pointer(std::size_t offset);

  Emission& out_;
  IrWriter& ir_;
  const Operation& operation_;
  const host::Step& step_;
  bool is_proven_ = false;    // no lane, on or off, can be outside its window
  std::int64_t near_offset_;  // added after the check
  std::int64_t far_offset_;   // added before it
};

}  // namespace heddle::cpu
