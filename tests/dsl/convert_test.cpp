#include <algorithm>
#include <bit>
#include <optional>

#include "dsl/fixture.hpp"

namespace heddle::test {
namespace {

using std::int64_t;
using std::uint64_t;

template <class... T>
struct Types {};
using Numbers = Types<std::int8_t, std::uint8_t, std::int16_t, std::uint16_t, int, unsigned,
                      int64_t, uint64_t, float, double>;

/// A number as 64 bits, by way of the widest type of its kind. All NaNs are alike.
template <class T>
int64_t widen(T value) {
  if constexpr (std::floating_point<T>) {
    return std::isnan(value) ? -1 : std::bit_cast<int64_t>(double{value});
  } else {
    return static_cast<int64_t>(+value);
  }
}

template <class T>
Val<int64_t> widen(Val<T> value) {
  if constexpr (std::floating_point<T>) {
    return select(value != Val(value), -1, bit_cast<int64_t>(cast<double>(value)));
  } else {
    return cast<int64_t>(value);
  }
}

template <class To, class From>
std::optional<int64_t> host_cast(From value) {
  if constexpr (std::floating_point<From> && detail::Integer<To>) {
    using Limits = std::numeric_limits<To>;
    if (std::isnan(value)) return std::nullopt;
    if (value <= static_cast<From>(Limits::min())) return widen(Limits::min());
    if (value >= static_cast<From>(Limits::max())) return widen(Limits::max());
  }
  return widen(static_cast<To>(value));
}

template <class From, class... To>
void expect_casts_from(Dsl& test, Types<To...> /*targets*/) {
  std::vector<From> values = corner_values<From>();
  if constexpr (std::floating_point<From>) {
    values.insert(values.end(), {From(127.9), From(-128.9), From(255.5), From(70000), From(3e9),
                                 From(-3e9), From(1e19)});
  }
  const From last = values.back();
  constexpr int targets = sizeof...(To) + 1;
  const auto kernel = test.build([&](Ptr<const From> in, Ptr<int64_t> out) {
    int slot = 0;
    for (const Val<From>& value : {Val(in[thread_index().x]), Val(last)}) {
      const Ptr<int64_t> own = out + thread_index().x * (2 * targets);
      for (const auto& result : {widen(cast<bool>(value)), widen(cast<To>(value))...}) {
        own[slot++] = result;
      }
    }
  });
  const Buffer<int64_t> out(test.stream().device(), values.size() * 2 * targets);
  test.stream().launch(kernel, {.block = {static_cast<unsigned>(values.size())}},
                       test.stream().upload(values), out);

  const std::vector<int64_t> results = test.stream().download(out);
  std::size_t slot = 0;
  for (const From loaded : values) {
    for (const From value : {loaded, last}) {
      for (const auto wanted : {host_cast<bool>(value), host_cast<To>(value)...}) {
        ASSERT_EQ(results[slot], wanted.value_or(results[slot]))
            << +value << " of " << sizeof(From) << " bytes, to type " << slot % targets;
        ++slot;
      }
    }
  }
}

template <class... T>
void expect_casts(Dsl& test, Types<T...> types) {
  (expect_casts_from<T>(test, types), ...);
}

TEST_P(Dsl, CastsBetweenAllTypesAreStaticCastsThatSaturate) { expect_casts(*this, Numbers()); }

TEST_P(Dsl, APredicateIsCastToOneOrZero) {
  const auto results = run<double>(2, {.block = {2}}, [](Ptr<double> out) {
    Val p = thread_index().x == 1;
    out[thread_index().x] = cast<double>(p) + cast<double>(cast<float>(p) * 2) +
                            cast<double>(cast<std::int8_t>(p) * 4) +
                            cast<double>(cast<uint64_t>(p) * 8);
  });
  EXPECT_EQ(results, (std::vector<double>{0, 15}));
}

TEST_P(Dsl, CastsRoundAsAsked) {
  constexpr double step = 0x1p-23;  // between floats, just above 1
  const auto results = run<double>(20, {.block = {1}}, [&](Ptr<double> out) {
    using enum Rounding;
    Val zero = thread_index().x;
    int slot = 0;
    for (const Rounding rounding : {nearest_even, toward_zero, down, up}) {
      out[slot++] = cast<double>(cast<int>(cast<float>(zero) + 2.5f, rounding));
      out[slot++] = cast<double>(cast<std::int8_t>(cast<double>(zero) - 3.5, rounding));
      out[slot++] = cast<double>(cast<float>(zero - 16'777'219, rounding));
      out[slot++] = cast<double>(cast<float>(cast<double>(zero) + (1 + 0.75 * step), rounding));
      out[slot++] = cast<double>(cast<int64_t>(zero) + (int64_t{1} << 53) + 1, rounding);
    }
  });
  EXPECT_EQ(results, (std::vector<double>{2, -4, -16'777'220, 1 + step, 0x1p53,  //
                                          2, -3, -16'777'218, 1,        0x1p53,  //
                                          2, -4, -16'777'220, 1,        0x1p53,  //
                                          3, -3, -16'777'218, 1 + step, 0x1p53 + 2}));
}

TEST_P(Dsl, BitCastKeepsTheBits) {
  expect_each_thread(
      [](Val<int> t) {
        Val doubled = bit_cast<float>(bit_cast<int>(cast<float>(t + 1)) + (1 << 23));
        Val negated = bit_cast<double>(bit_cast<uint64_t>(cast<double>(t)) ^ (uint64_t{1} << 63));
        Val byte = bit_cast<std::int8_t>(cast<std::uint8_t>(t * 5));
        return cast<int>(doubled) * 100'000 + cast<int>(negated) * 1000 + cast<int>(byte) +
               bit_cast<int>(Val(0x1p-149f));
      },
      [](int t) { return (t + 1) * 200'000 - t * 1000 + (t * 5 < 128 ? t * 5 : t * 5 - 256) + 1; });
}

TEST_P(Dsl, ACastOfAVariableDoesNotFollowIt) {
  expect_each_thread(
      [](Val<int> t) {
        Var v = t;
        Val same = cast<int>(v);
        Val without_sign = cast<unsigned>(v);
        Val bits = bit_cast<unsigned>(v);
        Val wide = cast<int64_t>(v);
        v = 1000;
        return same + cast<int>(without_sign + bits) + cast<int>(wide + cast<int64_t>(v));
      },
      [](int t) { return 4 * t + 1000; });
}

TEST_P(Dsl, ParametersOfEveryTypeArrive) {
  const auto kernel = build([](Val<bool> yes, Val<std::int8_t> a, Val<double> b, Val<bool> no,
                               Val<std::uint16_t> c, const Val<float>& d, Val<std::uint8_t> e,
                               Val<int64_t> f, Val<std::int16_t> g, Val<unsigned> h,
                               Ptr<double> out) {
    int slot = 0;
    const auto put = [&](const auto&... values) { ((out[slot++] = cast<double>(values)), ...); };
    put(yes, a, b, no, c, d, e, f, g, h);
  });
  const Buffer<double> out(device(), 10);
  stream().launch(kernel, {.block = {1}}, true, -128, 0.1, false, 65'535, 1.5f, 255, -5'000'000'000,
                  -300, 4'000'000'000, out);
  EXPECT_EQ(stream().download(out),
            (std::vector<double>{1, -128, 0.1, 0, 65'535, 1.5, 255, -5e9, -300, 4e9}));
}

}  // namespace
}  // namespace heddle::test
