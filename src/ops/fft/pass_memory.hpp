#pragma once

#include <optional>

#include "ops/fft/complex.hpp"
#include "ops/fft/index.hpp"
#include "ops/fft/pass.hpp"

namespace heddle::ops::fourier {

/// Where a column lies along each of its pass's axes.
struct Column {
  Index inner, done, remaining, outer;
  std::optional<Val<bool>> exists;  ///< none where the tiles are known to be whole
};

/// A pass's source and target, as its kernel sees them: with the padding, cropping, mirroring and
/// factors that make real transforms and convolutions of a complex transform.
template <class T>
class PassMemory {
 public:
  explicit PassMemory(const Operands& operands);

  /// With all columns cut into tiles. One that does not exist lies where the last does.
  [[nodiscard]] Column column(const Index& tile, int width, const Index& place) const;
  /// With only the innermost axis that is longer than 1 cut, so that addresses rise evenly with
  /// `place`.
  [[nodiscard]] Column column_in_line(const Index& tile, int width, const Index& place) const;

  /// These reach the column's element `position + index`. With a chirp, `index` alone must tell
  /// which half of the column that is in.
  [[nodiscard]] Reader<T> reader(const Column& column, const Index& position) const;
  [[nodiscard]] Writer<T> writer(const Column& column, const Index& position) const;

 private:
  [[nodiscard]] Ptr<T> pointer(std::string_view name, const Index& index, int parts = 2) const;
  /// Of the source, which is half of a spectrum; `row` is its element 0.
  [[nodiscard]] Complex<T> load_mirrored(const Ptr<T>& row, const Index& j) const;

  const Operands& operands_;
  int radix_;
  Index outer_, remaining_, done_, inner_;
};

}  // namespace heddle::ops::fourier
