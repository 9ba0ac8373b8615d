#include "ops/fft/tables.hpp"

#include <fmt/core.h>

#include <numbers>

#include "heddle/dsl/control.hpp"
#include "heddle/dsl/convert.hpp"
#include "heddle/dsl/threads.hpp"
#include "ops/fft/complex.hpp"

namespace heddle::ops::fourier {
namespace {

using std::int64_t;

/// exp(-2πi · part / whole). Quarter turns are taken out exactly, so that `sin` and `cos` see an
/// angle of π/4 at most, and the roots on the axes are exact.
Complex<double> root_of_unity(const Val<int64_t>& part, const Val<int64_t>& whole) {
  const Val quarters = (part * 8 + whole) / (whole * 2);
  const Val rest = part * 4 - quarters * whole;
  const Val angle = cast<double>(rest) / cast<double>(whole) * (std::numbers::pi / 2);
  const Val cosine = cos(angle);
  const Val sine = sin(angle);
  const Val is_odd = (quarters & 1) != 0;
  const Val sign = select((quarters & 2) != 0, Val<double>(-1), Val<double>(1));
  return {select(is_odd, -sine, cosine) * sign, select(is_odd, -cosine, -sine) * sign};
}

Complex<double> chirp(const Val<int64_t>& j, const Val<int64_t>& n) {
  const Val square = cast<std::uint64_t>(j) * cast<std::uint64_t>(j);
  return root_of_unity(cast<int64_t>(square % cast<std::uint64_t>(n * 2)), n * 2);
}

/// Writes the `i`th number of the table, whose parts lie `group` apart.
template <class Entry>
void tabulate(const Operands& operands, const Val<int64_t>& group, const Entry& entry) {
  const Val i = global_index<int64_t>();
  when(i < operands.size("count"), [&] {
    const Complex<double> value = entry(i);
    const AnyPtr place = operands.array("table") + (i * 2 - i % group);
    place.store(value.re);
    (place + group).store(value.im);
  });
}

void twiddle_kernel(const Operands& operands) {
  const Val group = operands.size("group");
  const Val columns = operands.size("columns");
  tabulate(operands, group, [&](const Val<int64_t>& i) {
    const Val row = i / (group * columns) * group + i % group;
    return root_of_unity(row * (i / group % columns), operands.size("count"));
  });
}

void chirp_kernel(const Operands& operands) {
  tabulate(operands, 1, [&](const Val<int64_t>& j) { return chirp(j, operands.size("n")); });
}

void filter_kernel(const Operands& operands) {
  const Val n = operands.size("n");
  const Val length = operands.size("count");
  tabulate(operands, 1, [&](const Val<int64_t>& i) {
    const Val j = min(i, length - i);
    const Val weight = select(j < n, 1 / cast<double>(length), Val<double>(0));
    const Complex<double> value = chirp(j, n);
    return Complex<double>{value.re * weight, -value.im * weight};
  });
}

void fill(Plan& plan, const Array& table, Launch launch) {
  constexpr int threads = 128;
  const Size count = Size::variable(table.size() / 2);
  launch.shape = {.grid = plan.grid(count.tiles_of(threads)), .block = {threads}};
  launch.operands.push_back({"table", table});
  launch.operands.push_back({"count", count});
  plan.launch(std::move(launch));
}

}  // namespace

Array twiddle_table(Plan& plan, ElementType type, Twiddles twiddles) {
  const Layout layout{type, {twiddles.rows / twiddles.group, twiddles.columns, 2, twiddles.group}};
  return plan.table("twiddles", layout, [&](Plan& filler, const Array& table) {
    fill(filler, table,
         {.name = "fft_twiddles",
          .kernel = twiddle_kernel,
          .operands = {{"columns", Size::variable(twiddles.columns)},
                       {"group", Size::variable(twiddles.group)}}});
  });
}

Array chirp_table(Plan& plan, ElementType type, int64_t n, int64_t count) {
  return plan.table(
      fmt::format("chirp {}", n), {type, {count, 2}}, [&](Plan& filler, const Array& table) {
        fill(filler, table,
             {.name = "fft_chirp", .kernel = chirp_kernel, .operands = {{"n", Size::variable(n)}}});
      });
}

Array chirp_filter(Plan& plan, ElementType type, int64_t n, int64_t length) {
  Array filter = plan.scratch({type, {length, 2}});
  fill(plan, filter,
       {.name = "fft_filter", .kernel = filter_kernel, .operands = {{"n", Size::variable(n)}}});
  return filter;
}

}  // namespace heddle::ops::fourier
