#include "ops/fft/tables.hpp"

#include <fmt/core.h>

#include <numbers>

#include "heddle/dsl/bits.hpp"
#include "heddle/dsl/control.hpp"
#include "heddle/dsl/convert.hpp"
#include "heddle/dsl/threads.hpp"
#include "ops/arrays.hpp"
#include "ops/fft/complex.hpp"

namespace heddle::ops::fourier {
namespace {

using std::int64_t;
using std::uint64_t;

/// exp(πi/2 · part / whole), for an angle of π/4 at most.
template <class T>
Complex<T> small_turn(const Val<int64_t>& part, const Val<int64_t>& whole);

template <>
Complex<double> small_turn(const Val<int64_t>& part, const Val<int64_t>& whole) {
  const Val angle = cast<double>(part) / cast<double>(whole) * (std::numbers::pi / 2);
  const Val cosine = cos(angle);
  return {cosine, sin(angle)};
}

/// `float` is too short for the angle, and a device may lack `double`. So this sums Taylor's series
/// in fractions of 64 bits, and rounds once.
template <>
Complex<float> small_turn(const Val<int64_t>& part, const Val<int64_t>& whole) {
  constexpr uint64_t nearly_one = ~uint64_t{0};
  constexpr auto quarter_pi = static_cast<uint64_t>(std::numbers::pi_v<long double> * 0x1p62L);
  const Val ratio = cast<uint64_t>(abs(part)) * (nearly_one / cast<uint64_t>(whole));
  const Val angle = multiply_high(ratio, quarter_pi) << 1;
  const Val square = multiply_high(angle, angle);
  // What the series that ends with this power takes from its first term, as a share of it.
  const auto shortfall = [&](uint64_t last_power) {
    Var<uint64_t> share;
    for (uint64_t power = last_power; power > 1; power -= 2) {
      share =
          multiply_high(square - multiply_high(square, share), nearly_one / (power * (power - 1)));
    }
    return Val<uint64_t>(share);
  };
  const Val cosine = cast<float>(nearly_one - shortfall(12)) * 0x1p-64f;
  const Val sine = cast<float>(angle - multiply_high(angle, shortfall(11))) * 0x1p-64f;
  return {cosine, select(part < 0, -sine, sine)};
}

/// exp(-2πi · part / whole). Quarter turns are taken out exactly, so that the roots on the axes are
/// exact.
template <class T>
Complex<T> root_of_unity(const Val<int64_t>& part, const Val<int64_t>& whole) {
  const Val quarters = (part * 8 + whole) / (whole * 2);
  const auto [cosine, sine] = small_turn<T>(part * 4 - quarters * whole, whole);
  const Val is_odd = (quarters & 1) != 0;
  const Val sign = select((quarters & 2) != 0, Val<T>(-1), Val<T>(1));
  return {select(is_odd, -sine, cosine) * sign, select(is_odd, -cosine, -sine) * sign};
}

template <class T>
Complex<T> chirp(const Val<int64_t>& j, const Val<int64_t>& n) {
  const Val square = cast<uint64_t>(j) * cast<uint64_t>(j);
  return root_of_unity<T>(cast<int64_t>(square % cast<uint64_t>(n * 2)), n * 2);
}

/// Writes the `i`th number of the table, whose parts lie `group` apart.
template <class Entry>
void tabulate(const Operands& operands, const Val<int64_t>& group, const Entry& entry) {
  const Val i = global_index<int64_t>();
  when(i < operands.size("count"), [&] {
    const auto value = entry(i);
    const AnyPtr place = operands.array("table") + (i * 2 - i % group);
    place.store(value.re);
    (place + group).store(value.im);
  });
}

template <class T>
void twiddle_kernel(const Operands& operands) {
  const Val group = operands.size("group");
  const Val columns = operands.size("columns");
  tabulate(operands, group, [&](const Val<int64_t>& i) {
    const Val row = i / (group * columns) * group + i % group;
    return root_of_unity<T>(row * (i / group % columns), operands.size("count"));
  });
}

template <class T>
void chirp_kernel(const Operands& operands) {
  tabulate(operands, 1, [&](const Val<int64_t>& j) { return chirp<T>(j, operands.size("n")); });
}

template <class T>
void filter_kernel(const Operands& operands) {
  const Val n = operands.size("n");
  const Val length = operands.size("count");
  tabulate(operands, 1, [&](const Val<int64_t>& i) {
    const Val j = min(i, length - i);
    const Val weight = select(j < n, 1 / cast<T>(length), Val<T>(0));
    const Complex<T> value = chirp<T>(j, n);
    return Complex<T>{value.re * weight, -value.im * weight};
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
          .kernel = by_precision(type, twiddle_kernel<float>, twiddle_kernel<double>),
          .operands = {{"columns", Size::variable(twiddles.columns)},
                       {"group", Size::variable(twiddles.group)}}});
  });
}

Array chirp_table(Plan& plan, ElementType type, int64_t n, int64_t count) {
  return plan.table(fmt::format("chirp {}", n), {type, {count, 2}},
                    [&](Plan& filler, const Array& table) {
                      fill(filler, table,
                           {.name = "fft_chirp",
                            .kernel = by_precision(type, chirp_kernel<float>, chirp_kernel<double>),
                            .operands = {{"n", Size::variable(n)}}});
                    });
}

Array chirp_filter(Plan& plan, ElementType type, int64_t n, int64_t length) {
  Array filter = plan.scratch({type, {length, 2}});
  fill(plan, filter,
       {.name = "fft_filter",
        .kernel = by_precision(type, filter_kernel<float>, filter_kernel<double>),
        .operands = {{"n", Size::variable(n)}}});
  return filter;
}

}  // namespace heddle::ops::fourier
