#pragma once

#include <cstdint>
#include <optional>

#include "backend/host/meaning_warp.hpp"
#include "heddle/dim3.hpp"

namespace heddle::cpu {

using host::Lanes;

/// How a block's threads are dealt to the lanes of gangs. A gang is one or more *runs*, each of
/// threads that follow one another in x. A row that does not fill its last run leaves lanes off.
struct Gang {
  Dim3 block;
  int width = 0;
  int run_length = 0;
  /// Threads are dealt in their linear order whatever the rows are, so nothing is known of %tid.
  bool ignores_rows = false;

  [[nodiscard]] int runs() const { return width / run_length; }
  [[nodiscard]] std::uint32_t runs_per_row() const;
  /// How many gangs a block has.
  [[nodiscard]] std::uint32_t count() const;
  /// Whether lane `l` of gang `g` is the thread whose linear index is `g * width + l`.
  [[nodiscard]] bool is_linear() const;
  /// Less than `run_length` where a row is. The other lanes are never on.
  [[nodiscard]] int threads_per_run() const;
  [[nodiscard]] bool may_be_on(int lane) const { return lane % run_length < threads_per_run(); }
  /// Those that may be on.
  [[nodiscard]] Lanes all_lanes() const;
  [[nodiscard]] Lanes lanes_of_run(int run) const;
  /// Whether every gang has `all_lanes`.
  [[nodiscard]] bool is_full() const {
    return std::uint64_t{count()} * runs() * threads_per_run() == block.count();
  }
  [[nodiscard]] int set_bytes() const { return (width + 7) / 8; }

  /// The linear index in its block.
  [[nodiscard]] std::optional<std::uint32_t> thread_of(std::uint32_t gang, int lane) const;
  /// The lanes that are threads.
  [[nodiscard]] Lanes lanes_of(std::uint32_t gang) const;
};

}  // namespace heddle::cpu
