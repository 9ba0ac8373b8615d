#include "ops/reduce/reduction.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "ops/arrays.hpp"

namespace heddle::ops {
namespace {

using std::int64_t;

constexpr int warp = 32;

struct Pass {
  Walk walk = Walk::lines;
  int chunk = 0;  ///< the steps that a thread takes
  int ways = 1;   ///< so many neighbours of a line are taken side by side, to fill a warp
  Size chunks = 1;
  Size warps = 0;
};

Pass choose_pass(const Lines& lines, bool is_for_cpu, bool is_first) {
  const auto [outer, n, inner] = lines;
  Pass pass;
  if (inner.value() == 1 && n.value() >= warp) {
    pass.walk = Walk::rows;
    pass.chunk = is_for_cpu ? 512 : is_first ? 128 : 32;
    pass.chunks = n.tiles_of(pass.chunk * warp);
    pass.warps = outer * pass.chunks;
  } else if (n.value() > 0 && (inner.value() >= warp || n.value() >= int64_t{2} * warp)) {
    pass.walk = Walk::columns;
    pass.chunk = 128;
    pass.ways = inner.value() >= warp ? 1 : warp;
    pass.chunks = n.tiles_of(pass.chunk * pass.ways);
    pass.warps = outer * pass.chunks * (inner * pass.ways).tiles_of(warp);
  } else {
    pass.warps = (outer * inner).tiles_of(warp);
  }
  return pass;
}

/// How many elements a thread of a GPU can load at once.
int vector_width(const Array& input, const Lines& lines) {
  const int width = bytes_of(input.type) == 1 ? 4 : 16 / bytes_of(input.type);
  const bool rows_align = lines.outer.value() == 1 || lines.n.value() % width == 0;
  return rows_align && input.is_aligned(width * size_of(input.type)) ? width : 1;
}

}  // namespace

void plan_reduction(Plan& plan, const Reduction& reduction) {
  if (reduction.output.size() == 0) return;
  Lines lines = reduction.lines;
  std::vector<Array> states;
  for (bool is_first = true; is_first || !states.empty(); is_first = false) {
    const Pass pass = choose_pass(lines, reduction.is_for_cpu, is_first);
    const Size parts = pass.chunks * pass.ways;
    const bool has_vectors = is_first && pass.walk == Walk::rows && !reduction.is_for_cpu;
    const int warps = reduction.is_for_cpu ? 1 : 8;
    std::vector<Operand> operands = reduction.operands;
    operands.insert(operands.end(),
                    {{"type", static_cast<int>(reduction.type)},
                     {"outer", lines.outer},
                     {"n", lines.n},
                     {"inner", lines.inner},
                     {"walk", static_cast<int>(pass.walk)},
                     {"chunk", pass.chunk},
                     {"chunks", pass.chunks.or_fixed(1)},
                     {"ways", pass.ways},
                     {"warps", pass.warps},
                     {"unroll", !is_first              ? 4
                                : reduction.is_for_cpu ? 8
                                                       : 16},
                     {"width", has_vectors ? vector_width(reduction.input, lines) : 1}});
    if (is_first) operands.push_back({"x", reduction.input});
    if (is_first && reduction.centre) operands.push_back({"centre", *reduction.centre});
    for (std::size_t i = 0; i < states.size(); ++i)
      operands.push_back({fmt::format("from{}", i), states[i]});
    states.clear();
    lines.n = parts;
    if (parts.value() == 1) operands.push_back({"out", reduction.output});
    for (std::size_t i = 0; i < reduction.state.size() && parts.value() > 1; ++i) {
      states.push_back(
          plan.scratch({reduction.state[i], {reduction.output.size() * parts.value()}}));
      operands.push_back({fmt::format("to{}", i), states.back()});
    }
    plan.launch({.name = reduction.name,
                 .kernel = reduction.kernel,
                 .shape = {.grid = plan.grid(pass.warps.tiles_of(warps)),
                           .block = {warp, static_cast<std::uint32_t>(warps)}},
                 .operands = std::move(operands),
                 // Left to itself, ptxas may spill to fit one more block.
                 .options = {.bounds = {.min_blocks = 2}},
                 .gang_width = warp});
  }
}

Lines lines_of(Plan& plan, const Array& array) {
  const bool has_axis = plan.has("axis");
  const int axis = has_axis ? axis_of(plan, array) : 0;
  const std::span<const int64_t> shape = array.shape;
  return {plan.dimension("batch", product(shape.first(axis))).or_fixed(1),
          plan.dimension("n", has_axis ? shape[axis] : array.size()),
          plan.dimension("inner", has_axis ? product(shape.subspan(axis + 1)) : 1).or_fixed(1)};
}

std::vector<Parameter> with_line_dimensions(std::vector<Parameter> parameters) {
  constexpr auto dimension = Parameter::Kind::dimension;
  parameters.insert(parameters.end(),
                    {{"n", dimension, "the length of the axis, or of everything", {}, true},
                     {"batch", dimension, "the product of the axes before it", {}, true},
                     {"inner", dimension, "the product of the axes after it", {}, true}});
  return parameters;
}

std::vector<Layout> example_of_lines(const Request& request) {
  const auto size = [&](std::string_view name, int64_t otherwise) {
    return request.has(name) ? request.integer(name) : otherwise;
  };
  if (!request.has("axis")) return {{request.type(), {size("n", 1 << 24)}}};
  constexpr int64_t most_axes = 32;
  const int64_t axis = std::clamp(request.integer("axis"), -most_axes, most_axes);
  const bool has_inner = axis != -1 && (axis != 1 || request.has("inner"));
  std::vector<int64_t> shape(axis < 0 ? 1 : axis, 1);
  if (!shape.empty()) shape.back() = size("batch", has_inner ? 1 : 1024);
  shape.push_back(size("n", 1024));
  if (has_inner) shape.push_back(size("inner", 1024));
  if (axis < -2) shape.resize(shape.size() + (-axis - 2), 1);
  return {{request.type(), shape}};
}

}  // namespace heddle::ops
