// The transforms' parameters and shapes, and the order of their axes.

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "ops/arrays.hpp"
#include "ops/elementwise/map.hpp"
#include "ops/fft/definitions.hpp"
#include "ops/fft/planner.hpp"
#include "ops/library.hpp"

namespace heddle::ops {
namespace {

using fourier::axis_names;
using fourier::Form;
using fourier::Transform;
using std::int64_t;
using Kind = Parameter::Kind;

constexpr std::array transforms{
    Transform{"fft", false, false, 1},   Transform{"ifft", false, true, 1},
    Transform{"rfft", true, false, 1},   Transform{"irfft", true, true, 1},
    Transform{"fft2", false, false, 2},  Transform{"ifft2", false, true, 2},
    Transform{"rfft2", true, false, 2},  Transform{"irfft2", true, true, 2},
    Transform{"fftn", false, false, {}}, Transform{"ifftn", false, true, {}},
    Transform{"rfftn", true, false, {}}, Transform{"irfftn", true, true, {}},
};

/// The shape of the signal, and how many of its axes are a batch.
struct Problem {
  std::vector<int64_t> shape;
  std::size_t batch_axes = 0;
};

Layout layout_of(ElementType type, std::vector<int64_t> shape, Form form) {
  if (form == Form::half) shape.back() = shape.back() / 2 + 1;
  if (form != Form::real) shape.push_back(2);
  return {type, std::move(shape)};
}

Problem problem_of(const Request& request, const Transform& transform) {
  const Array& x = request.array("x");
  if (x.type != ElementType::f32 && x.type != ElementType::f64)
    request.refuse(fmt::format("{} is not of f32 or f64", x.to_string()));
  std::vector<int64_t> shape = x.shape;
  if (transform.source() != Form::real) {
    if (shape.empty() || shape.back() != 2) {
      request.refuse(fmt::format("{} is not complex", x.to_string()),
                     "Give it a last axis of 2, for the real and the imaginary part.");
    }
    shape.pop_back();
  }
  const int64_t axes = std::ssize(shape);
  const int64_t rank = transform.rank        ? *transform.rank
                       : request.has("rank") ? request.integer("rank")
                                             : std::max<int64_t>(axes, 1);
  if (rank < 1 || rank > axes) {
    request.refuse(fmt::format("it cannot transform {} of the {} {}axes of {}", rank, axes,
                               transform.source() == Form::real ? "" : "complex ", x.to_string()));
  }
  if (transform.source() == Form::half)
    shape.back() = request.has("n") ? request.integer("n") : 2 * (shape.back() - 1);
  const int64_t shortest = *std::min_element(shape.end() - rank, shape.end());
  if (shortest < 1) {
    request.refuse(
        fmt::format("the transform of {} would have a length of {}", x.to_string(), shortest),
        "A transform needs one point at least.");
  }
  return {std::move(shape), static_cast<std::size_t>(axes - rank)};
}

/// The batch, and then each transformed axis.
std::vector<Size> sizes_of(Plan& plan, const Transform& transform) {
  const auto [shape, batch_axes] = problem_of(plan, transform);
  std::vector<Size> sizes{plan.dimension("batch", product(std::span(shape).first(batch_axes)))};
  sizes.reserve(shape.size() + 1);
  for (std::size_t axis = batch_axes; axis < shape.size(); ++axis) {
    const std::size_t from_last = shape.size() - 1 - axis;
    sizes.push_back(from_last < axis_names.size()
                        ? plan.dimension(axis_names[from_last], shape[axis])
                        : Size::variable(shape[axis]));
  }
  // A specialisation may name an axis that these arrays lack.
  for (std::size_t lacking = sizes.size() - 1; std::cmp_less(lacking, transform.named_axes());
       ++lacking)
    static_cast<void>(plan.dimension(axis_names[lacking], 1));
  return sizes;
}

/// Passes take contiguous arrays, and move both parts of a number at once.
bool suits_passes(const Array& array, Form form) {
  return array.is_contiguous() && (form == Form::real || array.is_aligned(2 * size_of(array.type)));
}

Size product_of(std::span<const Size> sizes) {
  Size total = 1;
  for (const Size size : sizes) total = total * size;
  return total;
}

/// Transforms every axis but the last, in place from the second on. Gives where the result is.
Array transform_leading_axes(fourier::Planner& planner, std::span<const Size> sizes,
                             bool is_inverse, Array from, const Array& to) {
  for (std::size_t axis = sizes.size() - 2; axis > 0; --axis) {
    const Size n = sizes[axis];
    if (n.value() == 1) continue;
    planner.transform(
        {product_of(sizes.first(axis)), n, product_of(sizes.subspan(axis + 1)), is_inverse},
        {.array = std::exchange(from, to), .length = n}, {.array = to, .length = n});
  }
  return from;
}

void plan_transform(Plan& plan, const Transform& transform) {
  std::vector<Size> sizes = sizes_of(plan, transform);
  const Array& given_x = plan.array("x");
  const Array& given_out = plan.array("out");
  fourier::Planner planner(plan, given_x.type, wants_cpu_shape(plan));
  if (given_out.size() == 0) return;
  Array x = suits_passes(given_x, transform.source()) ? given_x : plan.scratch(given_x);
  const Array out =
      suits_passes(given_out, transform.target()) ? given_out : plan.scratch(given_out);
  if (x.memory != given_x.memory) copy(plan, given_x, x);

  const Size n = sizes.back();
  const fourier::Axis last{product_of(std::span(sizes).first(sizes.size() - 1)), n, 1,
                           transform.is_inverse};
  if (transform.source() == Form::half) {
    sizes.back() = Size::variable(x.shape[x.rank() - 2]).or_fixed(n / 2 + 1);
    if (sizes.size() > 2 && x.size() != 0)
      x = transform_leading_axes(planner, sizes, true, x, plan.scratch(x));
    planner.transform(last, {x, Form::half, sizes.back()}, {out, Form::real, n});
  } else {
    if (transform.is_real) sizes.back() = n / 2 + 1;
    planner.transform(last, {x, transform.source(), n}, {out, transform.target(), sizes.back()});
    transform_leading_axes(planner, sizes, transform.is_inverse, out, out);
  }
  if (out.memory != given_out.memory) copy(plan, out, given_out);
}

std::vector<Layout> example_of(const Request& request, const Transform& transform) {
  const bool has_batch = transform.rank || request.has("rank");
  const int64_t rank =
      transform.rank || !has_batch ? transform.named_axes() : request.integer("rank");
  std::vector<int64_t> shape;
  if (has_batch) shape.push_back(request.integer("batch"));
  for (int64_t axis = std::clamp<int64_t>(rank, 1, axis_names.size()) - 1; axis >= 0; --axis) {
    const char* name = axis_names[axis];
    shape.push_back(request.has(name) ? request.integer(name) : transform.example_length());
  }
  return {layout_of(request.type(), std::move(shape), transform.source())};
}

std::vector<Parameter> parameters_of(const Transform& transform) {
  const Value length = transform.example_length();
  std::vector<Parameter> parameters{
      {.name = "x",
       .kind = Kind::input,
       .summary = transform.is_inverse ? "the spectrum" : "the signal",
       .is_complex = transform.source() != Form::real,
       .may_be_output = !transform.is_real},
      {.name = "out",
       .kind = Kind::output,
       .summary = transform.is_inverse ? "the signal" : "the spectrum",
       .is_complex = transform.target() != Form::real}};
  if (transform.source() == Form::half) {
    parameters.push_back({"n",
                          Kind::integer,
                          "the length of the signal's last axis; by default it is even",
                          {},
                          true});
  } else {
    parameters.push_back({"n", Kind::dimension, "the length of the last axis", length});
  }
  if (transform.named_axes() > 1)
    parameters.push_back({"m", Kind::dimension, "the length of the axis before that", length});
  if (!transform.rank) {
    parameters.push_back(
        {"l", Kind::dimension, "the length of the third axis from the last", length});
    parameters.push_back({"rank",
                          Kind::integer,
                          "how many of the last axes to transform; by default all",
                          {},
                          true});
  }
  parameters.push_back(
      {"batch", Kind::dimension, "the number of transforms", Value(transform.rank == 1 ? 256 : 1)});
  return parameters;
}

Definition define(const Transform& transform) {
  const std::size_t form = transform.rank.value_or(0);
  return {.name = std::string(transform.name),
          .summary = fmt::format(
              "the {}Fourier transform of a {} signal, over {}",
              transform.is_inverse ? "inverse " : "", transform.is_real ? "real" : "complex",
              std::array{"any number of axes", "the last axis", "the last two axes"}[form]),
          .parameters = parameters_of(transform),
          .result =
              [=](const Request& request) {
                return layout_of(request.type(), problem_of(request, transform).shape,
                                 transform.target());
              },
          .plan = [=](Plan& plan) { plan_transform(plan, transform); },
          .example = [=](const Request& request) { return example_of(request, transform); },
          .variants = gpu_and_cpu};
}

}  // namespace

std::optional<Transform> fourier::transform_named(std::string_view name) {
  const auto* found = std::ranges::find(transforms, name, &Transform::name);
  return found == transforms.end() ? std::nullopt : std::optional(*found);
}

std::vector<Definition> fft_definitions() {
  std::vector<Definition> definitions(transforms.size());
  std::ranges::transform(transforms, definitions.begin(), define);
  return definitions;
}

}  // namespace heddle::ops
