#pragma once

// A pass is one launch, and one trip through memory. It sees its source as an array
// `[outer, radix, remaining, done, inner]`, transforms the second axis, multiplies by twiddles, and
// writes `[outer, remaining, radix, done, inner]`. That is a step of Stockham's algorithm: once
// `remaining` is 1, the result is in its natural order. The `radix` numbers of one transform are a
// *column*, which a block works through in *stages* of butterflies.

#include <optional>
#include <vector>

#include "heddle/ops/plan.hpp"

namespace heddle::ops::fourier {

/// How memory holds a signal.
enum class Form : std::uint8_t {
  complex,
  real,
  half,  ///< complex, and only the first half of a real signal's spectrum
};

/// An array that a pass reads or writes. What it lacks reads as zero, and is not written.
struct Signal {
  Array array;
  Form form = Form::complex;
  Size length = 0;     ///< of the transformed axis, in memory
  bool swaps = false;  ///< the real and the imaginary part
  /// Multiplies a source after the swap. Its conjugate multiplies a target before the swap.
  std::optional<Array> chirp;
};

struct Pass {
  int radix = 1;
  Size outer = 1, remaining = 1, done = 1, inner = 1;
  Signal source, target;
  Size n = 1;  ///< the length of the user's transform
  bool divides_by_n = false;
  /// Multiplies the result. Where the target has a chirp too, the pass then swaps the parts and
  /// transforms again, which makes it a whole convolution.
  std::optional<Array> spectrum;

  [[nodiscard]] ElementType type() const { return source.array.type; }
  [[nodiscard]] Size columns() const { return outer * remaining * done * inner; }
  /// Whether each column is contiguous in the target; and in the source.
  [[nodiscard]] bool writes_rows() const { return done.value() * inner.value() == 1; }
  [[nodiscard]] bool reads_rows() const { return writes_rows() && remaining.value() == 1; }
  /// Those that `PassMemory` needs.
  [[nodiscard]] std::vector<Operand> operands(Plan& plan) const;
};

/// A way to do passes.
struct Variant {
  int longest_row = 0;     ///< the largest radix of a pass that reads rows
  int longest_column = 0;  ///< and of any other
  bool convolves = false;  ///< in one pass
  void (*launch)(Plan&, const Pass&) = nullptr;
};
[[nodiscard]] Variant gpu_variant(const DeviceInfo& device, ElementType type);
[[nodiscard]] Variant cpu_variant(const DeviceInfo& device, ElementType type);

/// The operand with a stage's twiddles.
[[nodiscard]] std::string twiddles_of_stage(std::size_t stage);

}  // namespace heddle::ops::fourier
