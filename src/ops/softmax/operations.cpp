#include <algorithm>

#include "heddle/ops/operation.hpp"
#include "heddle/ops/softmax.hpp"
#include "ops/arrays.hpp"
#include "ops/elementwise/activations.hpp"
#include "ops/elementwise/map.hpp"
#include "ops/library.hpp"
#include "ops/reduce/reducers.hpp"
#include "ops/softmax/rows.hpp"

namespace heddle::ops {
namespace {

using Kind = Parameter::Kind;
using std::int64_t;

/// From an element, and its line's maximum and sum of exponentials.
template <class T>
AnyVal normalise(const Operands& in, std::span<const AnyVal> x) {
  const Val shifted = x[0].to<T>() - x[1].to<T>();
  if (in.flag("is_log")) return shifted - log(x[2].to<T>());
  const Val power = exp_below_zero(shifted);
  return power / x[2].to<T>();
}

/// For any axis and length: two reductions, and a map.
void plan_in_passes(Plan& plan, const SoftmaxRows& rows, bool is_for_cpu) {
  const auto [outer, n, inner] = rows.lines;
  const auto reduce = [&](Reduction reduction, std::optional<Array> centre) {
    reduction.input = rows.input;
    reduction.lines = rows.lines;
    reduction.centre = std::move(centre);
    reduction.output = plan.scratch({reduction.type, {outer.value(), 1, inner.value()}});
    reduction.is_for_cpu = is_for_cpu;
    plan_reduction(plan, reduction);
    return reduction.output;
  };
  const ElementType type = rows.input.type;
  const Array most = reduce(seeking(type, Extreme::greatest), {});
  const Array sum = reduce(summing_exponentials(type), most);
  const std::vector<int64_t> shape{outer.value(), n.value(), inner.value()};
  plan_map(plan, {.name = rows.name,
                  .kernel = by_precision(type, map_kernel<normalise<float>>,
                                         map_kernel<normalise<double>>),
                  .inputs = {rows.input.reshape(shape), most, sum},
                  .output = rows.output.reshape(shape),
                  .count = outer * n * inner,
                  .is_for_cpu = is_for_cpu,
                  .operands = {{"is_log", rows.is_log}}});
}

void plan_softmax(Plan& plan, const std::string& name, bool is_log) {
  const Array& x = plan.array("x");
  const Lines lines = lines_of(plan, x);
  const bool is_for_cpu = wants_cpu_shape(plan);
  if (x.size() == 0) return;
  const int64_t cached_bytes = std::min<int64_t>(
      longest_cpu_row_bytes, static_cast<int64_t>(plan.device().limits.shared_bytes));
  const int64_t longest =
      is_for_cpu ? cached_bytes / bytes_of(computed_type(x.type)) : longest_gpu_row;
  write_contiguous(plan, plan.array("out"), [&](const Array& out) {
    const SoftmaxRows rows{name, contiguous(plan, x), out, lines, is_log};
    if (lines.inner.value() != 1 || lines.n.value() > longest)
      return plan_in_passes(plan, rows, is_for_cpu);
    is_for_cpu ? plan_cpu_rows(plan, rows) : plan_gpu_rows(plan, rows);
  });
}

Definition definition(const std::string& name, std::string summary, bool is_log) {
  return {.name = name,
          .summary = std::move(summary),
          .parameters = with_line_dimensions(
              {{.name = "x", .summary = "the input", .may_be_output = true},
               {"out", Kind::output, "of the same type and shape"},
               {"axis", Kind::integer, "along which the results sum to 1", -1}}),
          .result =
              [](const Request& request) {
                const Array& x = request.array("x");
                require_floating(request, x);
                static_cast<void>(axis_of(request, x));
                return Layout{x.type, x.shape};
              },
          .plan = [=](Plan& plan) { plan_softmax(plan, name, is_log); },
          .example = example_of_lines,
          .variants = gpu_and_cpu};
}

}  // namespace

std::vector<Definition> softmax_definitions() {
  return {definition("softmax", "exp(x) over its sum along an axis", false),
          definition("log_softmax", "the logarithm of softmax", true)};
}

void softmax(const Stream& stream, const AnyView& x, const AnyView& out, SoftmaxOptions options,
             CallSite site) {
  find("softmax").dispatch(stream, {{"x", x}, {"out", out}, {"axis", options.axis}}, site);
}

void log_softmax(const Stream& stream, const AnyView& x, const AnyView& out, SoftmaxOptions options,
                 CallSite site) {
  find("log_softmax").dispatch(stream, {{"x", x}, {"out", out}, {"axis", options.axis}}, site);
}

}  // namespace heddle::ops
