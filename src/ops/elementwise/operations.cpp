// AXPY, the activations and `map`.

#include <fmt/core.h>

#include "heddle/dsl/math.hpp"
#include "heddle/ops/elementwise.hpp"
#include "ops/arrays.hpp"
#include "ops/elementwise/activations.hpp"
#include "ops/elementwise/map.hpp"
#include "ops/library.hpp"

namespace heddle::ops {
namespace {

using Kind = Parameter::Kind;

Parameter input_x() { return {.name = "x", .summary = "the input", .may_be_output = true}; }
Parameter count_n() { return {"n", Kind::dimension, "the number of elements", 1 << 20}; }

Layout like_x(const Request& request) {
  const Array& x = request.array("x");
  require_floating(request, x);
  return {x.type, x.shape};
}

std::vector<Layout> one_row(const Request& request) {
  return {{request.type(), {request.integer("n")}}};
}

/// Gives `map` its count and its variant, and plans it.
void plan_sized(Plan& plan, Map map) {
  map.count = plan.dimension("n", map.output.size());
  map.is_for_cpu = wants_cpu_shape(plan);
  plan_map(plan, std::move(map));
}

template <auto single, auto twice>
AnyVal activate(const Operands& /*in*/, std::span<const AnyVal> x) {
  if (x[0].type() == ElementType::f64) return twice(x[0].to<double>());
  return single(x[0].to<float>());
}

template <auto single, auto twice>
Definition activation(const std::string& name, const char* summary) {
  return {.name = name,
          .summary = summary,
          .parameters = {input_x(), {"out", Kind::output, "of the same type and shape"}, count_n()},
          .result = like_x,
          .plan =
              [name](Plan& plan) {
                plan_sized(plan, {.name = name,
                                  .kernel = map_kernel<activate<single, twice>>,
                                  .inputs = {plan.array("x")},
                                  .output = plan.array("out")});
              },
          .example = one_row,
          .variants = gpu_and_cpu};
}

template <class T>
AnyVal scale_and_add(const Operands& in, std::span<const AnyVal> x) {
  return fma(x[0].to<T>(), in.number<T>("alpha"), x[1].to<T>());
}

void plan_axpy(Plan& plan) {
  const Array& y = plan.array("y");
  plan_sized(plan, {.name = "axpy",
                    .kernel = by_precision(y.type, map_kernel<scale_and_add<float>>,
                                           map_kernel<scale_and_add<double>>),
                    .inputs = {plan.array("x"), y},
                    .output = y,
                    .operands = {{"alpha", plan.number("alpha", computed_type(y.type))}}});
}

AnyVal users_function(const Operands& in, std::span<const AnyVal> x) {
  return in.function("function").body(x);
}

Layout map_result(const Request& request) {
  const std::vector<Array> inputs = request.arrays("inputs");
  const std::vector<ElementType>& wanted = request.function("function").parameters;
  if (inputs.size() != wanted.size()) {
    request.refuse(fmt::format("the function takes {} numbers, but there are {} inputs",
                               wanted.size(), inputs.size()));
  }
  for (std::size_t i = 0; i < inputs.size(); ++i)
    require_readable_as(request, inputs[i], wanted[i]);
  const Array& out = request.array("out");
  return {out.type, out.shape};
}

void plan_users_map(Plan& plan) {
  plan_sized(plan, {.name = "map",
                    .kernel = map_kernel<users_function>,
                    .inputs = plan.arrays("inputs"),
                    .output = plan.array("out"),
                    .operands = {{"function", plan.function("function")}}});
}

void call(std::string_view name, const Stream& stream, const AnyView& x, const AnyView& out,
          CallSite site) {
  find(name).dispatch(stream, {{"x", x}, {"out", out}}, site);
}

}  // namespace

std::vector<Definition> elementwise_definitions() {
  using Single = Activations<float>;
  using Twice = Activations<double>;
  return {
      {.name = "axpy",
       .summary = "y = alpha x + y",
       .parameters = {input_x(),
                      {"y", Kind::update, "of the same type and shape"},
                      {"alpha", Kind::number, "the factor of x", 1.0},
                      count_n()},
       .result = like_x,
       .plan = plan_axpy,
       .example = one_row,
       .variants = gpu_and_cpu},
      activation<Single::relu, Twice::relu>("relu", "max(x, 0)"),
      activation<Single::sigmoid, Twice::sigmoid>("sigmoid", "1 / (1 + exp(-x))"),
      activation<Single::tanh, Twice::tanh>("tanh", "the hyperbolic tangent"),
      activation<Single::gelu, Twice::gelu>("gelu", "x (1 + erf(x / sqrt(2))) / 2"),
      activation<Single::silu, Twice::silu>("silu", "x sigmoid(x)"),
      {.name = "map",
       .summary = "a function of the DSL, applied to each element",
       .parameters = {{"function", Kind::function, "takes an element of each input"},
                      {.name = "inputs",
                       .kind = Kind::inputs,
                       .summary = "these broadcast to the output's shape",
                       .is_optional = true,
                       .may_be_output = true},
                      {"out", Kind::output, "the results, converted to its type"},
                      count_n()},
       .result = map_result,
       .plan = plan_users_map,
       .variants = gpu_and_cpu},
  };
}

void axpy(const Stream& stream, double alpha, const AnyView& x, const AnyView& y, CallSite site) {
  find("axpy").dispatch(stream, {{"x", x}, {"y", y}, {"alpha", alpha}}, site);
}

void relu(const Stream& stream, const AnyView& x, const AnyView& out, CallSite site) {
  call("relu", stream, x, out, site);
}

void sigmoid(const Stream& stream, const AnyView& x, const AnyView& out, CallSite site) {
  call("sigmoid", stream, x, out, site);
}

void tanh(const Stream& stream, const AnyView& x, const AnyView& out, CallSite site) {
  call("tanh", stream, x, out, site);
}

void gelu(const Stream& stream, const AnyView& x, const AnyView& out, CallSite site) {
  call("gelu", stream, x, out, site);
}

void silu(const Stream& stream, const AnyView& x, const AnyView& out, CallSite site) {
  call("silu", stream, x, out, site);
}

}  // namespace heddle::ops
