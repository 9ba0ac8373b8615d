#include "ops/pool/kernels.hpp"

#include <algorithm>
#include <limits>
#include <string>

#include "heddle/dsl/warp.hpp"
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

/// The maximum or the sum of some elements.
template <class T>
class Pooled {
 public:
  explicit Pooled(const Operands& in) : in_(in), result_(neutral(in)) {}

  [[nodiscard]] static T neutral(const Operands& in) {
    return in.flag("is_max") ? -std::numeric_limits<T>::infinity() : T{0};
  }
  void add(const Val<T>& element) {
    result_ = in_.flag("is_max") ? max_or_nan<T>(result_, element) : result_ + element;
  }
  [[nodiscard]] Val<T> partial() const { return result_; }
  void store(const AnyPtr& out) const {
    out.store(in_.flag("is_max") ? partial() : result_ / in_.number<T>("area"), reuse_of(in_));
  }

 private:
  const Operands& in_;
  Var<T> result_;
};

/// Calls `body` with each multiple of the gang's width, in the lanes that are then below `count`.
template <class Body>
void walk(const Index& count, const Body& body) {
  const Index whole = count / warp_size * warp_size;
  for_range(0, whole, warp_size, body);
  when(thread_index().x < cast<int>(count - whole), [&] { body(whole); });
}

}  // namespace

template <class T>
void gpu_pool(const Operands& in) {
  const Index number = global_index<int64_t>();
  if (is_ragged(in, "count", in.block().x)) when(number >= in.size("count"), [] { exit_thread(); });
  const Index row = number / in.size("out_x");
  const Index plane = row / in.size("out_y");
  const Index x = number - row * in.size("out_x");
  const AnyPtr image = in.array("x") + plane * in.size("size_y") * in.size("size_x");
  Pooled<T> window(in);
  for_each_tap(in, "y", row - plane * in.size("out_y"), [&](const Index& top, int64_t down) {
    const AnyPtr line = image + (top + down) * in.size("size_x");
    for_each_tap(in, "x", x, [&](const Index& left, int64_t across) {
      window.add((line + left + across).load().to<T>());
    });
  });
  window.store(in.array("out") + number);
}

// For each row of results, the window's rows are pooled into one line of shared memory, whose ends
// hold the padding, and then that is pooled across. So the input is read as whole vectors.
template <class T>
void cpu_pool(const Operands& in) {
  const Index width = in.size("size_x");
  const Index stride = in.size("stride_x");
  const Index strips = in.size("strips");
  const Index bands = tiles_of(in.size("out_y"), pooled_band);
  const Index band = block_number() / strips;
  const Index plane = band / bands;
  const Index top = (band - plane * bands) * pooled_band;
  const Index bottom = min(top + pooled_band, in.size("out_y"));
  const Index left = (block_number() - band * strips) * in.size("strip");
  const Index results = min(in.size("out_x") - left, in.size("strip"));

  const Index start = left * stride - in.size("padding_x");
  const Index length = (results - 1) * stride + in.size("window_x");
  const Index before = max(-start, 0);
  const Index inside = min(width - start, length) - before;
  const Ptr<T> line = shared_array<T>(longest_pooled_strip, {.name = "line", .alignment = 64});
  const Ptr<T> own = line + thread_index().x;
  if (in.known_size("padding_x") != 0) {
    walk(before, [&](const Index& i) { own[i] = Pooled<T>::neutral(in); });
    walk(length - before - inside,
         [&](const Index& i) { own[before + inside + i] = Pooled<T>::neutral(in); });
  }

  const Index first = plane * in.size("size_y") * width + start + before;
  const AnyPtr image = in.array("x") + (first + thread_number());
  // Rows that share a page and are read in turns defeat the processor's own prefetcher. So the next
  // band is asked for meanwhile, in parts that are each walked from end to end.
  const Index next_band = plane * in.size("size_y") + bottom * in.size("stride_y");
  const int64_t parts = std::min<int64_t>(in.known_size("stride_y").value_or(0), 4);
  // Some go in each half of a row's work, since a processor drops a burst of such requests.
  const int64_t early_parts = in.known_size("stride_x") == 2 ? (parts + 1) / 2 : parts;
  for_range(top, bottom, [&](const Index& y) {
    std::vector<AnyPtr> ahead;
    ahead.reserve(parts);
    for (int64_t part = 0; part < parts; ++part) {
      const Index row =
          min(next_band + (bottom - top) * part + (y - top), max(in.size("rows") - 2, 0));
      ahead.push_back(in.array("x") + (row * width + start + before));
    }
    walk(inside, [&](const Index& i) {
      for (int64_t part = 0; part < early_parts; ++part)
        (ahead[part] + (i + thread_number())).prefetch();
      Pooled<T> column(in);
      for_each_tap(in, "y", y, [&](const Index& row, int64_t down) {
        column.add((image + (row + down) * width + i).load().to<T>());
      });
      own[before + i] = column.partial();
    });
    warp_barrier();
    const AnyPtr out = in.array("out") +
                       ((plane * in.size("out_y") + y) * in.size("out_x") + left + thread_number());
    walk(results, [&](const Index& i) {
      const Index tap_offset = (i + thread_number()) * stride;
      for (int64_t part = early_parts; part < parts; ++part) (ahead[part] + tap_offset).prefetch();
      const Ptr<T> taps = line + tap_offset;
      Pooled<T> window(in);
      if (in.flag("is_unrolled")) {
        for (int tap = 0; tap < in.constant("window_x"); ++tap) window.add(taps[tap]);
      } else {
        for_range(0, in.size("window_x"), [&](const Index& tap) { window.add(taps[tap]); });
      }
      window.store(out + i);
    });
    warp_barrier();
  });
}

template void gpu_pool<float>(const Operands&);
template void gpu_pool<double>(const Operands&);
template void cpu_pool<float>(const Operands&);
template void cpu_pool<double>(const Operands&);

}  // namespace heddle::ops
