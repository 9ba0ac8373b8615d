#include "ops/gemm/problem.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "ops/arrays.hpp"

namespace heddle::ops {
namespace {

using std::int64_t;

Array transposed(Array array) {
  const int last = array.rank() - 1;
  std::swap(array.shape[last], array.shape[last - 1]);
  std::swap(array.strides[last], array.strides[last - 1]);
  return array;
}

/// As it is multiplied, with a batch axis.
std::array<int64_t, 3> shape_of_factor(const Request& request, const Array& array,
                                       bool is_transposed) {
  require_floating(request, array);
  if (array.rank() != 2 && array.rank() != 3)
    request.refuse(fmt::format("{} is neither a matrix nor a batch of them", array.to_string()));
  const auto last = array.shape.rbegin();
  return {array.rank() == 3 ? last[2] : 1, last[is_transposed ? 0 : 1],
          last[is_transposed ? 1 : 0]};
}

/// A stride is fixed where it is 0 or 1, or follows from fixed dimensions.
Matrix matrix_of(const Request& request, const Array& given, Size batch, Size rows, Size columns) {
  Array array = broadcast(request, given, {batch.value(), rows.value(), columns.value()});
  std::vector<int64_t>& strides = array.strides;
  if (columns.value() == 1) strides[2] = 1;
  if (rows.value() == 1) strides[1] = columns.value() * strides[2];
  if (batch.value() == 1) strides[0] = 0;
  const Size batch_stride = Size::variable(strides[0]).or_fixed(0).or_fixed(rows * columns);
  const Size row_stride = Size::variable(strides[1]).or_fixed(0).or_fixed(1).or_fixed(columns);
  const Size column_stride = Size::variable(strides[2]).or_fixed(0).or_fixed(1).or_fixed(rows);
  return {std::move(array), batch_stride, row_stride, column_stride};
}

void take_epilogue(Plan& plan, Gemm& gemm) {
  const std::vector<Array> inputs = plan.arrays("epilogue_inputs");
  if (!plan.has("epilogue") && inputs.empty()) return;
  gemm.epilogue = &plan.function("epilogue");
  const std::vector<ElementType>& wanted = gemm.epilogue->parameters;
  if (wanted.size() != inputs.size() + 1) {
    plan.refuse(fmt::format("the epilogue takes {} numbers, but gets the result and {} inputs",
                            wanted.size(), inputs.size()));
  }
  require_readable_as(plan, plan.array("c"), wanted[0]);
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    require_readable_as(plan, inputs[i], wanted[i + 1]);
    const Array input = broadcast(plan, inputs[i], plan.array("c").shape);
    gemm.epilogue_inputs.push_back(matrix_of(plan, input, gemm.batch, gemm.m, gemm.n));
  }
}

}  // namespace

Layout gemm_result(const Request& request) {
  const Array& given_a = request.array("a");
  const Array& given_b = request.array("b");
  const auto a = shape_of_factor(request, given_a, request.integer("trans_a") != 0);
  const auto b = shape_of_factor(request, given_b, request.integer("trans_b") != 0);
  require_same_type(request, given_a, given_b);
  const auto refuse = [&](std::string_view what, int64_t of_a, int64_t of_b) {
    const auto describe = [&](const Array& array) {
      return array.to_string() + (request.integer("trans_" + array.name) != 0 ? " transposed" : "");
    };
    request.refuse(fmt::format("{} and {} differ in their {}: {} and {}", describe(given_a),
                               describe(given_b), what, of_a, of_b));
  };
  if (a[2] != b[1]) refuse("inner dimension", a[2], b[1]);
  if (a[0] != b[0] && a[0] != 1 && b[0] != 1) refuse("batch", a[0], b[0]);
  if (given_a.rank() == 2 && given_b.rank() == 2) return {given_a.type, {a[1], b[2]}};
  return {given_a.type, {a[0] == 1 ? b[0] : a[0], a[1], b[2]}};
}

Gemm gemm_problem(Plan& plan) {
  const bool transposes_a = plan.integer("trans_a") != 0;
  const bool transposes_b = plan.integer("trans_b") != 0;
  const auto a = shape_of_factor(plan, plan.array("a"), transposes_a);
  const auto b = shape_of_factor(plan, plan.array("b"), transposes_b);
  const Array& c = plan.array("c");
  Gemm gemm{.type = c.type};
  gemm.m = plan.dimension("m", a[1]);
  gemm.n = plan.dimension("n", b[2]);
  gemm.k = plan.dimension("k", a[2]);
  gemm.batch = plan.dimension("batch", c.rank() == 3 ? c.shape[0] : 1);
  if (c.rank() == 2) gemm.batch = 1;
  const auto factor = [&](const Array& given, bool is_transposed, Size rows, Size columns) {
    return is_transposed ? matrix_of(plan, transposed(given), gemm.batch, rows, columns)
                         : matrix_of(plan, given, gemm.batch, rows, columns);
  };
  gemm.a = factor(plan.array("a"), transposes_a, gemm.m, gemm.k);
  gemm.b = factor(plan.array("b"), transposes_b, gemm.k, gemm.n);
  gemm.c = matrix_of(plan, c, gemm.batch, gemm.m, gemm.n);
  gemm.alpha = plan.number("alpha", computed_type(c.type));
  gemm.beta = plan.number("beta", computed_type(c.type));
  if (gemm.alpha.value == 0 || gemm.k.value() == 0) {
    gemm.alpha = {0, true, gemm.alpha.type};
    gemm.k = 0;
  }
  if (gemm.beta.value == 0) gemm.beta = {0, true, gemm.beta.type};
  take_epilogue(plan, gemm);
  // Every variant writes along the rows of `c`.
  if (gemm.c.row_stride.value() < gemm.c.column_stride.value()) return transposed(std::move(gemm));
  return gemm;
}

Matrix transposed(const Matrix& matrix) {
  return {transposed(matrix.array), matrix.batch_stride, matrix.column_stride, matrix.row_stride};
}

Gemm transposed(Gemm gemm) {
  std::swap(gemm.m, gemm.n);
  std::swap(gemm.a, gemm.b);
  for (Matrix* matrix : {&gemm.a, &gemm.b, &gemm.c}) *matrix = transposed(*matrix);
  for (Matrix& matrix : gemm.epilogue_inputs) matrix = transposed(matrix);
  return gemm;
}

void add_operands(std::vector<Operand>& operands, const std::string& name, const Matrix& matrix) {
  operands.push_back({name, matrix.array});
  operands.push_back({name + "_batch", matrix.batch_stride});
  operands.push_back({name + "_row", matrix.row_stride});
  operands.push_back({name + "_column", matrix.column_stride});
}

std::vector<Operand> output_operands(const Gemm& gemm) {
  std::vector<Operand> operands;
  operands.reserve(32);
  operands = {{"m", gemm.m},         {"n", gemm.n},       {"k", gemm.k},
              {"alpha", gemm.alpha}, {"beta", gemm.beta}, {"is_batched", gemm.batch.value() > 1}};
  add_operands(operands, "c", gemm.c);
  if (gemm.epilogue != nullptr) operands.push_back({"epilogue", *gemm.epilogue});
  for (std::size_t i = 0; i < gemm.epilogue_inputs.size(); ++i)
    add_operands(operands, fmt::format("input{}", i), gemm.epilogue_inputs[i]);
  return operands;
}

std::vector<Operand> all_operands(const Gemm& gemm) {
  std::vector<Operand> operands = output_operands(gemm);
  add_operands(operands, "a", gemm.a);
  add_operands(operands, "b", gemm.b);
  return operands;
}

}  // namespace heddle::ops
