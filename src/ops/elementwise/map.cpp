#include "ops/elementwise/map.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "ops/arrays.hpp"

namespace heddle::ops {
namespace {

using std::int64_t;

struct Axis {
  int64_t extent = 1;
  std::vector<int64_t> strides;  ///< of each array
};

/// The fewest axes that walk all the arrays, with the output's finest last.
std::vector<Axis> merge_axes(std::span<const Array> arrays) {
  const Array& output = arrays.back();
  std::vector<Axis> axes;
  for (int index = 0; index < output.rank(); ++index) {
    if (output.shape[index] == 1) continue;
    Axis& axis = axes.emplace_back(Axis{output.shape[index], std::vector<int64_t>(arrays.size())});
    std::ranges::transform(arrays, axis.strides.begin(),
                           [&](const Array& array) { return array.strides[index]; });
  }
  if (axes.empty()) return {{1, std::vector<int64_t>(arrays.size(), 1)}};
  std::ranges::sort(axes, std::greater(), [](const Axis& axis) { return axis.strides.back(); });
  for (std::size_t inner = axes.size() - 1; inner > 0; --inner) {
    const Axis& fine = axes[inner];
    const auto continues = [&](int64_t coarse, int64_t stride) {
      return coarse == stride * fine.extent;
    };
    if (!std::ranges::equal(axes[inner - 1].strides, fine.strides, continues)) continue;
    axes[inner - 1] = {axes[inner - 1].extent * fine.extent, fine.strides};
    axes.erase(axes.begin() + static_cast<std::ptrdiff_t>(inner));
  }
  return axes;
}

/// How many elements a thread of a GPU can move at once, in every array.
int vector_width(std::span<const Array> arrays, std::span<const Axis> axes) {
  int width = 8;
  for (const Array& array : arrays)
    width = std::min(width, bytes_of(array.type) == 1 ? 4 : 16 / bytes_of(array.type));
  for (std::size_t i = 0; i < arrays.size(); ++i) {
    if (axes.back().strides[i] == 0) continue;
    const auto keeps_alignment = [&](const Axis& axis) { return axis.strides[i] % width == 0; };
    if (axes.back().strides[i] != 1 || !arrays[i].is_aligned(width * size_of(arrays[i].type)) ||
        !std::ranges::all_of(axes.first(axes.size() - 1), keeps_alignment)) {
      return 1;
    }
  }
  return width;
}

AnyVal same(const Operands& /*in*/, std::span<const AnyVal> elements) { return elements[0]; }

}  // namespace

void plan_map(Plan& plan, Map map) {
  std::vector<Array> arrays = std::move(map.inputs);
  for (Array& input : arrays) input = broadcast(plan, std::move(input), map.output.shape);
  if (map.count.value() == 0) return;
  const bool is_in_place = std::ranges::count(arrays, map.output.memory, &Array::memory) != 0;
  const bool streams = outgrows_caches(map.output) && !is_in_place;
  arrays.push_back(std::move(map.output));

  std::vector<Axis> axes = merge_axes(arrays);
  if (map.is_for_cpu && axes.back().extent < 16) {
    std::swap(axes.back(), *std::ranges::max_element(axes, {}, &Axis::extent));
  }
  // Short rows would leave most of a GPU's block idle, so there each thread finds its own place.
  const bool is_flat = !map.is_for_cpu && axes.size() > 1 && axes.back().extent < 512;
  const int threads = map.is_for_cpu ? 32 : 256;
  const int width = map.is_for_cpu || is_flat ? 1 : vector_width(arrays, axes);
  const int unroll = map.is_for_cpu ? 2 : is_flat ? 1 : width == 1 ? 4 : 2;
  const int tile = map.is_for_cpu ? 32768 : threads * width * unroll;
  const Size n = axes.size() == 1 || is_flat ? map.count : Size::variable(axes.back().extent);

  std::vector<Operand> operands = std::move(map.operands);
  for (std::size_t i = 0; i < arrays.size(); ++i) {
    operands.push_back(
        {i + 1 == arrays.size() ? "out" : fmt::format("x{}", i), std::move(arrays[i])});
    for (std::size_t axis = 0; axis < axes.size(); ++axis) {
      const Size stride = Size::variable(axes[axis].strides[i]).or_fixed(0);
      operands.push_back({fmt::format("stride{}_{}", i, axis), stride.or_fixed(1)});
    }
  }
  for (std::size_t axis = 1; axis < axes.size(); ++axis)
    operands.push_back({fmt::format("extent{}", axis), Size::variable(axes[axis].extent)});
  operands.insert(operands.end(), {{"n", n},
                                   {"inputs", static_cast<int>(arrays.size()) - 1},
                                   {"rank", static_cast<int>(axes.size())},
                                   {"is_flat", is_flat},
                                   {"width", width},
                                   {"unroll", unroll},
                                   {"tile", tile},
                                   {"streams", streams}});
  plan.launch({.name = std::move(map.name),
               .kernel = map.kernel,
               .shape = {.grid = plan.grid(map.count / n * n.tiles_of(tile)),
                         .block = {static_cast<std::uint32_t>(threads)}},
               .operands = std::move(operands),
               .gang_width = 32});
}

void copy(Plan& plan, const Array& from, const Array& to) {
  plan_map(plan, {.name = "copy",
                  .kernel = map_kernel<same>,
                  .inputs = {from},
                  .output = to,
                  .count = Size::variable(to.size()),
                  .is_for_cpu = is_processor(plan.device())});
}

Array contiguous(Plan& plan, const Array& array) {
  if (array.is_contiguous()) return array;
  Array dense = plan.scratch({array.type, array.shape});
  copy(plan, array, dense);
  return dense;
}

void write_contiguous(Plan& plan, const Array& output,
                      const std::function<void(const Array&)>& write) {
  if (output.is_contiguous()) return write(output);
  const Array dense = plan.scratch({output.type, output.shape});
  write(dense);
  copy(plan, dense, output);
}

}  // namespace heddle::ops
