#include <fmt/core.h>

#include <algorithm>

#include "heddle/ops/reduce.hpp"
#include "ops/arrays.hpp"
#include "ops/elementwise/map.hpp"
#include "ops/library.hpp"
#include "ops/reduce/reducers.hpp"

namespace heddle::ops {
namespace {

using Kind = Parameter::Kind;
using std::int64_t;

/// The first of `types`, without the axis; or the output's own type and shape, where they will do.
Layout reduced(const Request& request, std::initializer_list<ElementType> types) {
  const Array& x = request.array("x");
  Layout layout{*types.begin(), {}};
  std::vector<int64_t> kept = x.shape;
  if (request.has("axis")) {
    const int axis = axis_of(request, x);
    layout.shape = x.shape;
    layout.shape.erase(layout.shape.begin() + axis);
    kept[axis] = 1;
  }
  if (!request.has("out")) return layout;
  const Array& out = request.array("out");
  if (request.has("axis") ? out.shape == kept : out.size() == 1) layout.shape = out.shape;
  if (std::ranges::count(types, out.type) != 0) layout.type = out.type;
  return layout;
}

Layout of_own_type(const Request& request) {
  return reduced(request, {request.type(), computed_type(request.type())});
}

Layout of_floats(const Request& request) {
  require_floating(request, request.array("x"));
  return of_own_type(request);
}

Layout of_sum(const Request& request) {
  const ElementType type = request.type();
  if (is_floating(type)) return of_own_type(request);
  return reduced(request, {type >= ElementType::u8 ? ElementType::u64 : ElementType::i64, type});
}

void require_elements(const Request& request) {
  const Array& x = request.array("x");
  if ((request.has("axis") ? x.shape[axis_of(request, x)] : x.size()) == 0)
    request.refuse(fmt::format("{} has no elements to choose from", x.to_string()));
}

Layout of_extreme(const Request& request) {
  require_elements(request);
  return of_own_type(request);
}

Layout of_position(const Request& request) {
  require_elements(request);
  return reduced(request, {ElementType::i64});
}

Layout of_users_operator(const Request& request) {
  const Function& combine = request.function("combine");
  if (combine.parameters.size() != 2 || !request.function("identity").parameters.empty())
    request.refuse("'combine' must take two numbers, and 'identity' none");
  for (const ElementType type : combine.parameters)
    require_readable_as(request, request.array("x"), type);
  return of_own_type(request);
}

/// `choose` may plan reductions of its own first, through `run`.
using Run = std::function<void(Reduction, const Array& output)>;
using Choose = std::function<Reduction(Plan&, const Lines&, const Run& run)>;

Definition reduction(std::string name, std::string summary, Layout (*result)(const Request&),
                     const Choose& choose, std::vector<Parameter> more = {}) {
  more.insert(more.begin(), {{"x", Kind::input, "the input"},
                             {"out", Kind::output, "of its shape without the axis"},
                             {"axis", Kind::integer, "by default, all of them", {}, true}});
  const auto plan_it = [choose](Plan& plan) {
    const Lines lines = lines_of(plan, plan.array("x"));
    const bool is_for_cpu = wants_cpu_shape(plan);
    const Array x = contiguous(plan, plan.array("x"));
    const Run run = [&](Reduction chosen, const Array& output) {
      chosen.input = x;
      chosen.lines = lines;
      chosen.output = output;
      chosen.is_for_cpu = is_for_cpu;
      plan_reduction(plan, chosen);
    };
    write_contiguous(plan, plan.array("out"),
                     [&](const Array& out) { run(choose(plan, lines, run), out); });
  };
  return {
      std::move(name),  std::move(summary), with_line_dimensions(std::move(more)), result, plan_it,
      example_of_lines, gpu_and_cpu};
}

Reduction choose_std(Plan& plan, const Lines& lines, const Run& run) {
  const Array means = plan.scratch({computed_type(plan.type()), {plan.array("out").size()}});
  run(centring(plan.type(), lines.n), means);
  Reduction spread = deviating(plan.type(), lines.n, plan.number("ddof").value);
  spread.centre = means;
  return spread;
}

Choose choose_extreme(Reduction (*make)(ElementType, Extreme), Extreme extreme) {
  return [=](Plan& plan, const Lines&, const Run&) { return make(plan.type(), extreme); };
}

void call(std::string_view name, const Stream& stream, Bindings arguments, std::optional<int> axis,
          CallSite site) {
  if (axis) arguments.push_back({"axis", *axis});
  find(name).dispatch(stream, arguments, site);
}

}  // namespace

std::vector<Definition> reduce_definitions() {
  using enum Extreme;
  return {
      reduction("sum", "the sum", of_sum,
                [](Plan& plan, const Lines&, const Run&) { return summing(plan.type()); }),
      reduction("min", "the least element, or a NaN", of_extreme, choose_extreme(seeking, least)),
      reduction("max", "the greatest element, or a NaN", of_extreme,
                choose_extreme(seeking, greatest)),
      reduction("mean", "the mean", of_floats,
                [](Plan& plan, const Lines& lines, const Run&) {
                  return averaging(plan.type(), lines.n);
                }),
      reduction("std", "the standard deviation", of_floats, choose_std,
                {{"ddof", Kind::number, "the divisor is the count less this", 0.0}}),
      reduction("argmin", "the index of the first least element", of_position,
                choose_extreme(locating, least)),
      reduction("argmax", "the index of the first greatest element", of_position,
                choose_extreme(locating, greatest)),
      reduction(
          "reduce", "a reduction with an operator of the DSL", of_users_operator,
          [](Plan& plan, const Lines&, const Run&) {
            return combining(plan.type(), plan.function("combine"), plan.function("identity"));
          },
          {{"combine", Kind::function, "associative and commutative"},
           {"identity", Kind::function, "takes nothing, and gives the result for no elements"}}),
  };
}

void sum(const Stream& stream, const AnyView& x, const AnyView& out, ReduceOptions options,
         CallSite site) {
  call("sum", stream, {{"x", x}, {"out", out}}, options.axis, site);
}

void min(const Stream& stream, const AnyView& x, const AnyView& out, ReduceOptions options,
         CallSite site) {
  call("min", stream, {{"x", x}, {"out", out}}, options.axis, site);
}

void max(const Stream& stream, const AnyView& x, const AnyView& out, ReduceOptions options,
         CallSite site) {
  call("max", stream, {{"x", x}, {"out", out}}, options.axis, site);
}

void mean(const Stream& stream, const AnyView& x, const AnyView& out, ReduceOptions options,
          CallSite site) {
  call("mean", stream, {{"x", x}, {"out", out}}, options.axis, site);
}

void argmin(const Stream& stream, const AnyView& x, const AnyView& out, ReduceOptions options,
            CallSite site) {
  call("argmin", stream, {{"x", x}, {"out", out}}, options.axis, site);
}

void argmax(const Stream& stream, const AnyView& x, const AnyView& out, ReduceOptions options,
            CallSite site) {
  call("argmax", stream, {{"x", x}, {"out", out}}, options.axis, site);
}

void stddev(const Stream& stream, const AnyView& x, const AnyView& out, StddevOptions options,
            CallSite site) {
  call("std", stream, {{"x", x}, {"out", out}, {"ddof", options.ddof}}, options.axis, site);
}

}  // namespace heddle::ops
