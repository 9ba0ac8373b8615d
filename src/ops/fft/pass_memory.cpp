#include "ops/fft/pass_memory.hpp"

#include <array>

#include "heddle/dsl/control.hpp"

namespace heddle::ops::fourier {
namespace {

template <class T>
Ptr<T> element(const Ptr<T>& first, const Index& index, int parts = 2) {
  return first + (index * parts).value();
}

template <class T>
Complex<T> load_signal(const Ptr<T>& place, Form form) {
  return form == Form::real ? Complex<T>{place[0], 0} : Complex<T>::load(place);
}

template <class T>
Complex<T> load_or_zero(const Val<bool>& is_there, const Ptr<T>& place, Form form) {
  Var<T> re, im;
  when(is_there, [&] {
    const Complex<T> value = load_signal(place, form);
    re = value.re;
    im = value.im;
  });
  return {re, im};
}

}  // namespace

template <class T>
PassMemory<T>::PassMemory(const Operands& operands)
    : operands_(operands),
      radix_(operands.constant("radix")),
      outer_(operands, "outer"),
      remaining_(operands, "remaining"),
      done_(operands, "done"),
      inner_(operands, "inner") {}

template <class T>
Column PassMemory<T>::column(const Index& tile, int width, const Index& place) const {
  const Index count = outer_ * remaining_ * done_ * inner_;
  Index rest = tile * width + place;
  std::optional<Val<bool>> exists;
  if (width > 1 && !count.is_multiple_of(width)) {
    exists.emplace(rest.value() < count.value());
    rest = min(rest.value(), count.value() - 1);
  }
  return {rest.take_digit(inner_), rest.take_digit(done_), rest.take_digit(remaining_), rest,
          exists};
}

template <class T>
Column PassMemory<T>::column_in_line(const Index& tile, int width, const Index& place) const {
  const std::array extents{inner_, done_, remaining_, outer_};
  constexpr std::size_t last = 3;
  std::size_t cut = 0;
  while (cut < last && extents[cut].is(1)) ++cut;
  std::array<Index, 4> digits;
  Index rest = tile;
  for (std::size_t axis = cut; axis < last; ++axis)
    digits[axis] =
        rest.take_digit(axis == cut ? (extents[cut] + (width - 1)) / width : extents[axis]);
  digits[last] = rest;
  digits[cut] = digits[cut] * width + place;
  std::optional<Val<bool>> exists;
  if (width > 1 && !extents[cut].is_multiple_of(width))
    exists.emplace(digits[cut].value() < extents[cut].value());
  return {digits[0], digits[1], digits[2], digits[3], exists};
}

template <class T>
Ptr<T> PassMemory<T>::pointer(std::string_view name, const Index& index, int parts) const {
  return element(operands_.array(name).template as<T>(), index, parts);
}

template <class T>
Complex<T> PassMemory<T>::load_mirrored(const Ptr<T>& row, const Index& j) const {
  const Val n = operands_.size("n");
  const Val held = min(operands_.size("x_length"), n / 2 + 1);
  const Val mirror = n - j.value();
  Var<T> re, im;
  when(j.value() < held, [&] {
    const auto value = Complex<T>::load(element(row, j * inner_));
    re = value.re;
    // These two bins of a real signal have no imaginary part, whatever the array says.
    im = select((mirror == n) | (mirror == j.value()), Val<T>(0), value.im);
  }).otherwise([&] {
    when((mirror > 0) & (mirror < held), [&] {
      const auto value = Complex<T>::load(element(row, Index(mirror) * inner_));
      re = value.re;
      im = -value.im;
    });
  });
  return {re, im};
}

template <class T>
Reader<T> PassMemory<T>::reader(const Column& column, const Index& position) const {
  const auto form = static_cast<Form>(operands_.constant("x_form"));
  const int parts = form == Form::real ? 1 : 2;
  const Index length(operands_, "x_length");
  const Index step = remaining_ * done_;
  const Index stride = step * inner_;
  const Index first = position * step + column.remaining * done_ + column.done;
  const Ptr<T> row = pointer("x", column.outer * length * inner_ + column.inner, parts);
  const Ptr<T> start = element(row, first * inner_, parts);
  std::optional<Ptr<T>> chirp;
  if (operands_.has("x_chirp")) chirp.emplace(pointer("x_chirp", first));

  return [=, this](int index) -> Complex<T> {
    // A convolution's second half is padding.
    if (chirp && 2 * index >= radix_) return {0, 0};
    const auto load = [&] {
      if (form == Form::half) return load_mirrored(row, first + step * index);
      const Ptr<T> place = element(start, stride * index, parts);
      if (!chirp) return load_signal(place, form);
      return load_or_zero((first + step * index).value() < length.value(), place, form);
    };
    const Complex<T> value = operands_.flag("x_swaps") ? load().swapped() : load();
    return chirp ? value * Complex<T>::load(element(*chirp, step * index)) : value;
  };
}

template <class T>
Writer<T> PassMemory<T>::writer(const Column& column, const Index& position) const {
  const auto form = static_cast<Form>(operands_.constant("y_form"));
  const int parts = form == Form::real ? 1 : 2;
  const Index length(operands_, "y_length");
  const Index stride = done_ * inner_;
  const Index place_in_step = column.remaining * radix_ + position;
  const Index first = place_in_step * done_ + column.done;
  const Ptr<T> start = pointer("y", (column.outer * length + first) * inner_ + column.inner, parts);
  const bool has_chirp = operands_.has("y_chirp");
  const bool has_twiddles = operands_.has("twiddles");
  std::optional<Ptr<T>> factors;
  if (has_twiddles) {
    factors.emplace(pointer("twiddles", place_in_step));
  } else if (has_chirp || operands_.has("spectrum")) {
    factors.emplace(pointer(has_chirp ? "y_chirp" : "spectrum", first));
  }

  return [=, this](int index, const Complex<T>& result) {
    const auto store = [&] {
      std::optional<Complex<T>> value(result);
      if (factors) {
        const auto factor =
            Complex<T>::load(element(*factors, has_twiddles ? index : done_ * index));
        value.emplace(result * (has_chirp ? factor.conjugate() : factor));
      }
      if (operands_.flag("y_swaps")) value.emplace(value->swapped());
      if (operands_.has("scale")) {
        const Val scale = operands_.number<T>("scale");
        value.emplace(Complex<T>{value->re * scale, value->im * scale});
      }
      const Ptr<T> place = element(start, stride * index, parts);
      if (form == Form::real) {
        place[0] = value->re;
      } else {
        store_vector(place, {value->re, value->im});
      }
    };
    if (!has_chirp && form != Form::half) return store();
    if (has_chirp ? 2 * index < radix_ : 2 * index <= radix_)
      when((first + done_ * index).value() < length.value(), store);
  };
}

template class PassMemory<float>;
template class PassMemory<double>;

}  // namespace heddle::ops::fourier
