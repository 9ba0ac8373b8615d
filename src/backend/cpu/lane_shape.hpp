#pragma once

#include <span>

#include "backend/cpu/gang.hpp"
#include "backend/host/code.hpp"

namespace heddle::cpu {

/// How a value differs from lane to lane.
struct LaneShape {
  enum class Kind : std::uint8_t {
    undefined,  ///< any value will do
    strided,    ///< the `i`th lane of a run holds `base + i * stride`; only the base is kept
    varying,    ///< kept as a vector
  };
  Kind kind = Kind::undefined;
  bool floating = false;  ///< best kept in a floating-point register

  // The rest is about strided values.
  std::int64_t stride = 0;
  bool per_run = false;  ///< each run has a base of its own
  /// Some lanes may break the rule: an index wrapped or was clamped, or lanes that took different
  /// paths met. They are rare, so they are tracked as a set and served by slow code.
  bool may_deviate = false;
  std::uint8_t depth = 0;      ///< how many operations the slow code repeats to get such a lane
  std::uint8_t low_zeros = 0;  ///< of the base
  host::Bits bound = ~host::Bits{0};  ///< no lane, on or off, exceeds it as an unsigned number
  std::optional<host::Bits> constant;

  [[nodiscard]] static LaneShape of_constant(host::Bits value);
  [[nodiscard]] static LaneShape uniform(bool per_run = false) {
    return {.kind = Kind::strided, .per_run = per_run};
  }
  [[nodiscard]] static LaneShape varying() { return {.kind = Kind::varying}; }

  [[nodiscard]] bool is_varying() const { return kind == Kind::varying; }
  /// The same in all lanes of a run.
  [[nodiscard]] bool is_uniform_in_runs() const {
    return !is_varying() && stride == 0 && !may_deviate;
  }
  [[nodiscard]] bool is_uniform() const { return is_uniform_in_runs() && !per_run; }
  bool operator==(const LaneShape&) const = default;
};

/// The shape that covers both.
[[nodiscard]] LaneShape join(const LaneShape& a, const LaneShape& b);

/// Whether no run of this strided value of `bits` bits passes from the largest signed or unsigned
/// number to the smallest.
[[nodiscard]] bool never_wraps(const LaneShape& shape, int bits, const Gang& gang);

/// For a compute step. Where the result is strided, its base is the step applied to the sources'
/// bases.
[[nodiscard]] LaneShape shape_of_computation(const host::Step& step,
                                             std::span<const LaneShape> sources, int result_bits,
                                             bool feeds_address, const Gang& gang);

[[nodiscard]] LaneShape shape_of_query(const host::Query& query, const host::Code& code,
                                       const Gang& gang);

/// Whether the step sign- or zero-extends its first source, or both of its factors.
[[nodiscard]] bool widens(const ptx::Form& form);

/// The type of the step's `index`th source.
[[nodiscard]] ptx::Type source_type(const ptx::Form& form, std::size_t index);

}  // namespace heddle::cpu
