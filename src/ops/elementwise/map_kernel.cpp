// A block takes one tile of a row, and walks it in steps that give each thread `unroll` vectors.

#include <fmt/core.h>

#include "ops/elementwise/map.hpp"
#include "ops/kernel_parts.hpp"

namespace heddle::ops {
namespace {

using std::int64_t;

class MapKernel {
 public:
  MapKernel(const Operands& in, Formula* formula)
      : in_(in),
        formula_(formula),
        inputs_(in.constant("inputs")),
        last_axis_(in.constant("rank") - 1) {
    arrays_.reserve(inputs_ + 1);
    for (int i = 0; i < inputs_; ++i) arrays_.push_back(in.array(fmt::format("x{}", i)));
    arrays_.push_back(in.array("out"));
  }

  void one_element_each() {
    const Index element = global_index<int64_t>();
    when(element < in_.size("n"), [&] {
      move_to(element, last_axis_);
      apply({constant_index(0)}, 1);
    });
  }

  void tile_of_row() {
    const int64_t threads = in_.block().x;
    const int64_t tile = in_.constant("tile");
    const int width = in_.constant("width");
    const int unroll = in_.constant("unroll");
    const int64_t step = threads * width * unroll;
    const Index n = in_.size("n");
    const Index start =
        (last_axis_ == 0 ? block_number() : block_number() % tiles_of(n, tile)) * tile;
    if (last_axis_ > 0) move_to(block_number() / tiles_of(n, tile), last_axis_ - 1);
    move_along(last_axis_, start);

    const Index count = is_ragged(in_, "n", tile) ? min(n - start, tile) : tile;
    const Index whole = count / step * step;
    const Index own = thread_number() * int64_t{width};
    if (step == tile) {
      guarded(
          is_ragged(in_, "n", tile), [&] { return count == tile; },
          [&] {
            std::vector<Index> places;
            places.reserve(unroll);
            for (int i = 0; i < unroll; ++i) places.push_back(own + i * threads * width);
            apply(places, width);
          });
    } else {
      // A processor's prefetcher keeps more lines in flight for several streams than for one.
      const Index part = whole / int64_t{unroll};
      for_range(0, part, threads * width, [&](const Index& first) {
        for (int64_t i = 0; i < unroll; ++i) apply({own + first + part * i}, width);
      });
    }
    if (is_ragged(in_, "n", step))
      for_range(whole + thread_number(), count, threads, [&](const Index& i) { apply({i}, 1); });
  }

 private:
  [[nodiscard]] static std::string stride_name(int array, int axis) {
    return fmt::format("stride{}_{}", array, axis);
  }
  [[nodiscard]] AnyPtr along(int array, int axis, const Index& index) const {
    return arrays_[array] + index * in_.size(stride_name(array, axis));
  }
  void move_along(int axis, const Index& index) {
    for (int i = 0; i <= inputs_; ++i) arrays_[i] = along(i, axis, index);
  }

  /// `number` counts the places of the axes up to `axis`, in C order.
  void move_to(const Index& number, int axis) {
    if (axis == 0) return move_along(0, number);
    const Index extent = in_.size(fmt::format("extent{}", axis));
    const Index rest = number / extent;
    move_along(axis, number - rest * extent);
    move_to(rest, axis - 1);
  }

  /// All loads come first, so that a GPU has them in flight together.
  void apply(const std::vector<Index>& places, int width) {
    std::vector<std::vector<AnyVal>> elements(places.size() * width);
    for (std::size_t place = 0; place < places.size(); ++place) {
      for (int i = 0; i < inputs_; ++i) {
        const bool repeats = in_.known_size(stride_name(i, last_axis_)) == 0;
        const auto loaded = along(i, last_axis_, places[place]).load_vector(repeats ? 1 : width);
        for (int lane = 0; lane < width; ++lane)
          elements[place * width + lane].push_back(loaded[repeats ? 0 : lane]);
      }
    }
    for (std::size_t place = 0; place < places.size(); ++place) {
      std::vector<AnyVal> results;
      results.reserve(width);
      for (int lane = 0; lane < width; ++lane)
        results.push_back(formula_(in_, elements[place * width + lane]));
      along(inputs_, last_axis_, places[place]).store_vector(results, reuse_of(in_));
    }
  }

  const Operands& in_;
  Formula* formula_;
  int inputs_;
  int last_axis_;
  std::vector<AnyPtr> arrays_;  // the output last
};

}  // namespace

void trace_map(const Operands& in, Formula* formula) {
  MapKernel kernel(in, formula);
  in.flag("is_flat") ? kernel.one_element_each() : kernel.tile_of_row();
}

}  // namespace heddle::ops
