#include "ops/gemm/traced.hpp"

#include <fmt/core.h>

namespace heddle::ops {
namespace {

template <class T>
AnyVal scale_and_add(const Operands& in, const Val<T>& sum, const AnyPtr& old) {
  const Val scaled = in.known_number("alpha") == 1.0 ? sum : sum * in.number<T>("alpha");
  if (in.known_number("beta") == 0.0) return scaled;
  return fma(old.load().to<T>(), in.number<T>("beta"), scaled);
}

}  // namespace

TracedMatrix::TracedMatrix(const Operands& in, const std::string& name, const Index& batch)
    : data(in.array(name) + batch * in.size(name + "_batch")),
      row_stride(in.size(name + "_row")),
      column_stride(in.size(name + "_column")) {}

TilePlace place_of_tile(const Operands& in, const Index& tile, const Index& rows, int columns) {
  const Index across = tiles_of(in.size("n"), columns);
  const Index band = tile / across;
  const Index column = (tile - band * across) * constant_index(columns);
  if (!in.flag("is_batched")) return {0, band * rows, column};
  const Index down = (in.size("m") + (rows - 1)) / rows;
  const Index batch = band / down;
  return {batch, (band - batch * down) * rows, column};
}

TilePlace place_of_tile(const Operands& in, const Index& tile, int rows, int columns) {
  return place_of_tile(in, tile, constant_index(rows), columns);
}

GemmOutput::GemmOutput(const Operands& in, const Index& batch) : in_(in), c_(in, "c", batch) {
  const auto next_name = [&] { return fmt::format("input{}", inputs_.size()); };
  while (in.has(next_name())) inputs_.emplace_back(in, next_name(), batch);
}

AnyVal GemmOutput::finish(const Index& row, const Index& column, const AnyVal& sum) const {
  const AnyPtr old = in_.known_number("beta") == 0.0 ? c_.data : c_.at(row, column);
  std::vector<AnyVal> arguments{sum.type() == ElementType::f64
                                    ? scale_and_add(in_, sum.to<double>(), old)
                                    : scale_and_add(in_, sum.to<float>(), old)};
  if (!in_.has("epilogue")) return arguments.front();
  for (const TracedMatrix& input : inputs_) arguments.push_back(input.at(row, column).load());
  return in_.function("epilogue").body(arguments);
}

}  // namespace heddle::ops
