// The maximum here may drop a NaN: that comes back through the sum.

#include "ops/softmax/rows.hpp"

#include <algorithm>
#include <bit>
#include <limits>

#include "heddle/dsl/warp.hpp"
#include "ops/arrays.hpp"
#include "ops/elementwise/activations.hpp"

namespace heddle::ops {
namespace {

using std::int64_t;

template <class T>
constexpr T lowest = -std::numeric_limits<T>::infinity();

template <class T>
Val<T> larger(const Val<T>& a, const Val<T>& b) {
  return select(b > a, b, a);
}

template <class T>
Val<T> add(const Val<T>& a, const Val<T>& b) {
  return a + b;
}

/// Over the threads of one row of the block, for each of them.
template <class T, class Combine>
Val<T> across_team(const Operands& in, const Val<T>& own, const Combine& combine) {
  Var<T> result = own;
  for (int bits = warp_size / 2; bits > 0; bits /= 2)
    result = combine(result, shuffle_xor(result, bits));
  const int warps = static_cast<int>(in.block().x) / warp_size;
  if (warps == 1) return result;
  const Ptr<T> of_warps = shared_array<T>(warps);
  when(lane_index() == 0, [&] { of_warps[thread_index().x / warp_size] = result; });
  barrier();
  std::vector<Val<T>> all;
  all.reserve(warps);
  for (int warp = 0; warp < warps; ++warp) all.emplace_back(of_warps[warp]);
  return combine_pairwise<Val<T>>(all, combine);
}

template <class T>
void gpu_rows(const Operands& in) {
  const int team = static_cast<int>(in.block().x);
  const int width = in.constant("width");
  const int items = in.constant("items");
  const int64_t teams = in.block().y;
  const Index row = block_number() * teams + cast<int64_t>(thread_index().y);
  if (teams > 1 && is_ragged(in, "rows", teams))
    when(row >= in.size("rows"), [] { exit_thread(); });
  const Index column = thread_number() * int64_t{width};
  const Index first = row * in.size("n") + column;
  const std::optional<int64_t> n = in.known_size("n");
  const auto for_each_vector = [&](const auto& body) {
    for (int item = 0; item < items; item += width) {
      const int64_t offset = int64_t{item} * team;
      if (n && offset >= *n) break;
      guarded(
          !n || offset + int64_t{team} * width > *n, [&] { return column < in.size("n") - offset; },
          [&] { body(item, offset); });
    }
  };

  std::vector<Var<T>> x(items, Var<T>(lowest<T>));
  for_each_vector([&](int item, int64_t offset) {
    const std::vector<AnyVal> loaded = (in.array("x") + first + offset).load_vector(width);
    for (int i = 0; i < width; ++i) x[item + i] = loaded[i].to<T>();
  });
  const std::vector<Val<T>> elements(x.begin(), x.end());
  const Val most = across_team(in, combine_pairwise<Val<T>>(elements, larger<T>), larger<T>);
  std::vector<Val<T>> powers;
  powers.reserve(items);
  for (const Val<T>& element : elements) powers.push_back(exp_below_zero(element - most));
  const Val sum = across_team(in, combine_pairwise<Val<T>>(powers, add<T>), add<T>);

  const bool is_log = in.flag("is_log");
  const Val norm = is_log ? log(sum) : 1 / sum;
  for_each_vector([&](int item, int64_t offset) {
    std::vector<AnyVal> results;
    results.reserve(width);
    for (int i = item; i < item + width; ++i)
      results.emplace_back(is_log ? elements[i] - most - norm : powers[i] * norm);
    (in.array("out") + first + offset).store_vector(results, reuse_of(in));
  });
}

template <class T>
void cpu_rows(const Operands& in) {
  constexpr int64_t lanes = warp_size;
  const bool is_log = in.flag("is_log");
  const Index n = in.size("n");
  const Index whole = n / lanes * lanes;
  const auto walk = [&](const auto& body) {
    for_range(0, whole, lanes, body);
    if (is_ragged(in, "n", lanes)) when(whole + thread_number() < n, [&] { body(whole); });
  };
  const Index first = block_number() * n + thread_number();
  const AnyPtr x = in.array("x") + first;
  const AnyPtr out = in.array("out") + first;
  const Ptr<T> powers = dynamic_shared<T>() + thread_index().x;

  Var<T> own_most = lowest<T>;
  walk([&](const Index& i) { own_most = larger<T>(own_most, (x + i).load().to<T>()); });
  const Val most = across_team<T>(in, own_most, larger<T>);

  // Kahan's summation.
  Var<T> own_sum;
  Var<T> excess;
  const AnyPtr next_row = x + select(block_index().x + 1 < grid_size().x, n, 0);
  walk([&](const Index& i) {
    (next_row + i).prefetch();
    const Val power = exp_below_zero((x + i).load().to<T>() - most);
    if (!is_log) powers[i] = power;
    const Val term = power - excess;
    const Val next = own_sum + term;
    excess = next - own_sum - term;
    own_sum = next;
  });
  const Val sum = across_team<T>(in, own_sum, add<T>);

  const Val norm = is_log ? log(sum) : 1 / sum;
  walk([&](const Index& i) {
    (out + i).store(is_log ? (x + i).load().to<T>() - most - norm : powers[i] * norm, reuse_of(in));
  });
}

/// A thread for each row, where one row would leave most of a vector idle.
template <class T>
void cpu_short_rows(const Operands& in) {
  constexpr int64_t lanes = warp_size;
  const bool is_log = in.flag("is_log");
  const int64_t n = in.constant("length");
  const Index row = block_number() * lanes + thread_number();
  when(row >= in.size("rows"), [] { exit_thread(); });
  const AnyPtr x = in.array("x") + row * n;
  const AnyPtr out = in.array("out") + row * n;
  const Ptr<T> columns = shared_array<T>(n * lanes, {.alignment = 64}) + thread_index().x;

  Var<T> most = lowest<T>;
  for_range(0, n, [&](const Index& i) {
    const Val element = (x + i).load().to<T>();
    columns[i * lanes] = element;
    most = larger<T>(most, element);
  });
  Var<T> sum;
  for_range(0, n, [&](const Index& i) {
    const Val shifted = columns[i * lanes] - most;
    const Val power = exp_below_zero(shifted);
    columns[i * lanes] = is_log ? shifted : power;
    sum += power;
  });
  const Val norm = is_log ? log(Val<T>(sum)) : 1 / sum;
  for_range(0, n, [&](const Index& i) {
    (out + i).store(is_log ? columns[i * lanes] - norm : columns[i * lanes] * norm);
  });
}

std::vector<Operand> operands_of(const SoftmaxRows& rows) {
  return {{"x", rows.input},
          {"out", rows.output},
          {"n", rows.lines.n},
          {"is_log", rows.is_log},
          {"streams", outgrows_caches(rows.output) && rows.input.memory != rows.output.memory}};
}

}  // namespace

void plan_gpu_rows(Plan& plan, const SoftmaxRows& rows) {
  const int n = static_cast<int>(rows.lines.n.value());
  const int team = n <= 512 ? warp_size : 256;
  const int teams = 256 / team;
  const int items = std::max(static_cast<int>(std::bit_ceil(static_cast<unsigned>(n))) / team, 1);
  const int widest = std::min(16 / bytes_of(rows.input.type), items);
  const std::size_t bytes = widest * size_of(rows.input.type);
  const bool is_aligned =
      n % widest == 0 && rows.input.is_aligned(bytes) && rows.output.is_aligned(bytes);
  std::vector<Operand> operands = operands_of(rows);
  operands.insert(
      operands.end(),
      {{"rows", rows.lines.outer}, {"items", items}, {"width", is_aligned ? widest : 1}});
  plan.launch(
      {.name = rows.name,
       .kernel = by_precision(rows.input.type, gpu_rows<float>, gpu_rows<double>),
       .shape = {.grid = plan.grid(rows.lines.outer.tiles_of(teams)),
                 .block = {static_cast<std::uint32_t>(team), static_cast<std::uint32_t>(teams)}},
       .operands = std::move(operands)});
}

void plan_cpu_rows(Plan& plan, const SoftmaxRows& rows) {
  // Each length is a kernel of its own, which a few rows would not repay.
  if (rows.lines.n.value() < warp_size && rows.lines.outer.value() >= warp_size) {
    return plan.launch(
        {.name = rows.name,
         .kernel = by_precision(rows.input.type, cpu_short_rows<float>, cpu_short_rows<double>),
         .shape = {.grid = plan.grid(rows.lines.outer.tiles_of(warp_size)), .block = {warp_size}},
         .operands = {{"x", rows.input},
                      {"out", rows.output},
                      {"rows", rows.lines.outer},
                      {"length", Size::fixed(rows.lines.n.value())},
                      {"is_log", rows.is_log}},
         .gang_width = warp_size});
  }
  const std::size_t row_bytes = rows.lines.n.value() * size_of(computed_type(rows.input.type));
  plan.launch({.name = rows.name,
               .kernel = by_precision(rows.input.type, cpu_rows<float>, cpu_rows<double>),
               .shape = {.grid = plan.grid(rows.lines.outer),
                         .block = {warp_size},
                         .shared_bytes = rows.is_log ? 0 : row_bytes},
               .operands = operands_of(rows)});
}

}  // namespace heddle::ops
