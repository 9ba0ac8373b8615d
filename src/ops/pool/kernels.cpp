#include "ops/pool/kernels.hpp"

#include <limits>
#include <string>

#include "ops/kernel_parts.hpp"

namespace heddle::ops {
namespace {

using std::int64_t;

/// Calls `body` with the index of each element of a window that is not padding, along one axis.
template <class Body>
void for_each_tap(const Operands& in, const std::string& axis, const Index& output,
                  const Body& body) {
  const Index size = in.size("size_" + axis);
  const Index first = output * in.size("stride_" + axis) - in.size("padding_" + axis);
  if (!in.flag("is_unrolled")) {
    const Index end = min(first + in.size("window_" + axis), size);
    return for_range(max(first, 0), end, [&](const Index& tap) { body(tap, 0); });
  }
  const int64_t window = in.constant("window_" + axis);
  const int64_t padding = in.constant("padding_" + axis);
  for (int64_t tap = 0; tap < window; ++tap) {
    // Only so many taps at each end can be padding. A negative index is a huge one without its
    // sign.
    guarded(
        tap < padding || tap >= window - padding,
        [&] { return cast<unsigned>(first + tap) < cast<unsigned>(size); },
        [&] { body(first, tap); });
  }
}

template <class T>
void pool_one(const Operands& in, const Index& plane, const Index& y, const Index& x) {
  const bool is_max = in.flag("is_max");
  const Index width = in.size("size_x");
  const AnyPtr image = in.array("x") + plane * in.size("size_y") * width;
  Var<T> result = is_max ? -std::numeric_limits<T>::infinity() : T{0};
  for_each_tap(in, "y", y, [&](const Index& row, int64_t down) {
    const AnyPtr line = image + (row + down) * width;
    for_each_tap(in, "x", x, [&](const Index& column, int64_t across) {
      const Val element = (line + column + across).load().to<T>();
      result = is_max ? max_or_nan<T>(result, element) : result + element;
    });
  });
  if (!is_max) result /= in.number<T>("area");
  (in.array("out") + ((plane * in.size("out_y") + y) * in.size("out_x") + x))
      .store(result, reuse_of(in));
}

}  // namespace

template <class T>
void gpu_pool(const Operands& in) {
  const Index number = global_index<int64_t>();
  guarded(
      is_ragged(in, "count", in.block().x), [&] { return number < in.size("count"); },
      [&] {
        const Index row = number / in.size("out_x");
        const Index plane = row / in.size("out_y");
        pool_one<T>(in, plane, row - plane * in.size("out_y"), number - row * in.size("out_x"));
      });
}

template <class T>
void cpu_pool(const Operands& in) {
  const int64_t lanes = in.block().x;
  const Index bands = tiles_of(in.size("out_y"), pooled_band);
  const Index plane = block_number() / bands;
  const Index top = (block_number() - plane * bands) * pooled_band;
  for_range(top, min(top + pooled_band, in.size("out_y")), [&](const Index& y) {
    for_range(0, in.size("out_x"), lanes, [&](const Index& left) {
      const Index x = left + thread_number();
      guarded(
          is_ragged(in, "out_x", lanes), [&] { return cast<int>(x) < cast<int>(in.size("out_x")); },
          [&] { pool_one<T>(in, plane, y, x); });
    });
  });
}

template void gpu_pool<float>(const Operands&);
template void gpu_pool<double>(const Operands&);
template void cpu_pool<float>(const Operands&);
template void cpu_pool<double>(const Operands&);

}  // namespace heddle::ops
