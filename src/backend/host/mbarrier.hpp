#pragma once

#include <cstdint>

#include "backend/host/meaning.hpp"

namespace heddle::host {

/// The 8 bytes of an `mbarrier`, which are also the state that an arrival gives.
struct Mbarrier {
  static constexpr int count_bits = 20;

  std::uint64_t pending : count_bits;  ///< arrivals
  std::uint64_t expected : count_bits;
  std::uint64_t phase : 1;
  std::uint64_t bytes : 23;  ///< still to come, in two's complement

  [[nodiscard]] std::int64_t pending_bytes() const { return sign_extend(bytes, 23); }
  /// Counts the bytes of a copy that has ended.
  void receive(std::uint64_t count);
  /// Does an `mbarrier` instruction or a `cp.async.mbarrier.arrive`, and gives its result.
  Bits apply(const ptx::Form& form, Bits operand);

 private:
  void end_phase_if_complete();
};

/// How many arrivals the instruction makes.
[[nodiscard]] Bits arrivals_of(const ptx::Form& form, Bits operand);
/// Whether it is a `test_wait` or a `try_wait`.
[[nodiscard]] bool tests_phase(const ptx::Form& form);

}  // namespace heddle::host
