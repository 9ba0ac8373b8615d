#include <fmt/core.h>

#include <array>

#include "heddle/ops/operation.hpp"
#include "heddle/ops/pool.hpp"
#include "ops/arrays.hpp"
#include "ops/elementwise/map.hpp"
#include "ops/library.hpp"
#include "ops/pool/kernels.hpp"

namespace heddle::ops {
namespace {

using Kind = Parameter::Kind;
using std::int64_t;

/// Of an image's side and of a window's, so that the kernels may compare in 32 bits.
constexpr int64_t longest = int64_t{1} << 30;

struct Axis {
  int64_t window = 0, stride = 0, padding = 0;

  [[nodiscard]] Size outputs(Size size) const {
    return (size + Size::fixed(2 * padding - window)) / Size::fixed(stride) + 1;
  }
};

int64_t setting(const Request& request, std::string_view name, std::size_t axis, int64_t least) {
  const std::vector<int64_t>& values = request.integers(name);
  const bool is_pair = values.size() == 2;
  if ((!is_pair && values.size() != 1) || values[is_pair ? axis : 0] < least ||
      values[is_pair ? axis : 0] > longest) {
    request.refuse(
        fmt::format("'{}' cannot be {}", name, to_string(values)),
        fmt::format("Give one number, or a height and a width, from {} to {}.", least, longest));
  }
  return values[is_pair ? axis : 0];
}

/// Down, and then across.
std::array<Axis, 2> axes_of(const Request& request) {
  const Array& x = request.array("x");
  require_floating(request, x);
  if (x.rank() < 2) request.refuse(fmt::format("{} has no height and width", x.to_string()));
  std::array<Axis, 2> axes;
  for (std::size_t i = 0; i < axes.size(); ++i) {
    const Axis axis{setting(request, "kernel", i, 1),
                    setting(request, request.has("stride") ? "stride" : "kernel", i, 1),
                    setting(request, "padding", i, 0)};
    const int64_t size = x.shape[x.shape.size() - 2 + i];
    if (axis.padding > axis.window / 2)
      request.refuse(fmt::format("a padding of {} is more than half of a kernel of {}",
                                 axis.padding, axis.window));
    if (size == 0 || size + 2 * axis.padding < axis.window) {
      request.refuse(fmt::format("{} is too small for a kernel of {} with a padding of {}",
                                 x.to_string(), to_string(request.integers("kernel")),
                                 to_string(request.integers("padding"))));
    }
    if (size > longest)
      request.refuse(fmt::format("{} has a side of more than {}", x.to_string(), longest), {},
                     ErrorCode::limit_exceeded);
    axes[i] = axis;
  }
  return axes;
}

Layout pooled(const Request& request) {
  const std::array axes = axes_of(request);
  Layout layout{request.type(), request.array("x").shape};
  for (std::size_t i = 0; i < axes.size(); ++i) {
    int64_t& extent = layout.shape[layout.shape.size() - 2 + i];
    extent = axes[i].outputs(Size::variable(extent)).value();
  }
  return layout;
}

void plan_pool(Plan& plan, const std::string& name, bool is_max) {
  const Array& x = plan.array("x");
  const auto [down, across] = axes_of(plan);
  const std::span<const int64_t> shape = x.shape;
  const Size planes = plan.dimension("batch", product(shape.first(shape.size() - 2)));
  const Size height = plan.dimension("height", shape[shape.size() - 2]);
  const Size width = plan.dimension("width", shape.back());
  const Size count = planes * down.outputs(height) * across.outputs(width);
  const int64_t strip = (longest_pooled_strip - across.window) / across.stride / 32 * 32;
  const bool line_fits =
      longest_pooled_strip * size_of(computed_type(x.type)) <= plan.device().limits.shared_bytes;
  const bool is_for_cpu =
      wants_cpu_shape(plan) && line_fits && strip > 0 && across.outputs(width).value() >= 4;

  // A large window is often the whole image, so it must not make a kernel for each size.
  const int64_t area = down.window * across.window;
  const bool is_unrolled = area <= 25;
  const auto size_of_window = [&](int64_t value) {
    return is_unrolled ? Size::fixed(value) : Size::variable(value);
  };
  std::vector<Operand> operands{
      {"x", contiguous(plan, x)},
      {"count", count},
      {"area", Number{static_cast<double>(area), is_unrolled, computed_type(x.type)}},
      {"is_max", is_max},
      {"is_unrolled", is_unrolled},
      {"streams", outgrows_caches(plan.array("out"))}};
  const auto add_axis = [&](const std::string& letter, const Axis& axis, Size size) {
    operands.insert(operands.end(), {{"size_" + letter, size},
                                     {"out_" + letter, axis.outputs(size)},
                                     {"window_" + letter, size_of_window(axis.window)},
                                     {"stride_" + letter, size_of_window(axis.stride).or_fixed(1)},
                                     {"padding_" + letter, size_of_window(axis.padding)}});
  };
  add_axis("y", down, height);
  add_axis("x", across, width);
  Size blocks = count.tiles_of(256);
  if (is_for_cpu) {
    const Size strips = across.outputs(width).tiles_of(size_of_window(strip)).or_fixed(1);
    operands.insert(
        operands.end(),
        {{"strip", size_of_window(strip)}, {"strips", strips}, {"rows", planes * height}});
    blocks = planes * down.outputs(height).tiles_of(pooled_band) * strips;
  }
  write_contiguous(plan, plan.array("out"), [&](const Array& out) {
    operands.push_back({"out", out});
    plan.launch({.name = name,
                 .kernel = is_for_cpu ? by_precision(x.type, cpu_pool<float>, cpu_pool<double>)
                                      : by_precision(x.type, gpu_pool<float>, gpu_pool<double>),
                 .shape = {.grid = plan.grid(blocks), .block = {is_for_cpu ? 32u : 256u}},
                 .operands = std::move(operands),
                 .gang_width = 32});
  });
}

Definition definition(const std::string& name, std::string summary, bool is_max) {
  return {.name = name,
          .summary = std::move(summary),
          .parameters = {{"x", Kind::input, "images along the last two axes, such as NCHW"},
                         {"out", Kind::output, "one number for each place of the window"},
                         {"kernel", Kind::integers, "the window's side, or its height and width"},
                         {"stride", Kind::integers, "likewise; by default the kernel", {}, true},
                         {"padding", Kind::integers, "likewise; at most half of the kernel", 0},
                         {"batch", Kind::dimension, "the number of images, N times C", 64},
                         {"height", Kind::dimension, "of an image", 256},
                         {"width", Kind::dimension, "of an image", 256}},
          .result = pooled,
          .plan = [=](Plan& plan) { plan_pool(plan, name, is_max); },
          .example =
              [](const Request& request) {
                return std::vector<Layout>{{request.type(),
                                            {1, request.integer("batch"), request.integer("height"),
                                             request.integer("width")}}};
              },
          .variants = gpu_and_cpu};
}

void call(std::string_view name, const Stream& stream, const AnyView& x, const AnyView& out,
          const PoolOptions& options, CallSite site) {
  const auto pair = [](HeightWidth both) { return Value(both.height, both.width); };
  find(name).dispatch(stream,
                      {{"x", x},
                       {"out", out},
                       {"kernel", pair(options.kernel)},
                       {"stride", pair(options.stride.value_or(options.kernel))},
                       {"padding", pair(options.padding)}},
                      site);
}

}  // namespace

std::vector<Definition> pool_definitions() {
  return {definition("max_pool2d", "the greatest element of each window, or a NaN", true),
          definition("avg_pool2d", "the mean of each window, with its padding as zeros", false)};
}

void max_pool2d(const Stream& stream, const AnyView& x, const AnyView& out,
                const PoolOptions& options, CallSite site) {
  call("max_pool2d", stream, x, out, options, site);
}

void avg_pool2d(const Stream& stream, const AnyView& x, const AnyView& out,
                const PoolOptions& options, CallSite site) {
  call("avg_pool2d", stream, x, out, options, site);
}

}  // namespace heddle::ops
