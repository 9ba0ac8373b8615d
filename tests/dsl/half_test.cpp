#include <algorithm>
#include <bit>
#include <random>

#include "dsl/fixture.hpp"

namespace heddle::test {
namespace {

using Exact = long double;

template <class T, auto number>
concept Holds = requires { typename std::bool_constant<(Val<T>(number), true)>; };
template <class A, class B>
concept Multiplies = requires(A a, B b) { a* b; };
template <class A>
concept Compares = requires(A a) { a == a; } || requires(A a) { a < a; };

static_assert(Holds<Half, 2048> && !Holds<Half, 2049> && Holds<Half, -65504> &&
              !Holds<Half, 65536>);
static_assert(Holds<BFloat16, 1 << 30> && !Holds<BFloat16, 257> && Holds<Packed<Half>, 0>);
static_assert(Multiplies<Val<Half>, Half> && !Multiplies<Val<Half>, float> &&
              !Multiplies<Val<Half>, Val<BFloat16>> && !Multiplies<Val<Packed<Half>>, Val<Half>>);
static_assert(Compares<Val<Half>> && !Compares<Val<Packed<Half>>>);

/// A format by its definition, with nothing of Heddle's.
template <class T>
struct Format {
  static constexpr int fraction_bits = std::same_as<T, Half> ? 10 : 7;
  static constexpr int infinity = 0x8000 - (1 << fraction_bits);

  static T from_bits(unsigned bits) { return std::bit_cast<T>(static_cast<std::uint16_t>(bits)); }

  /// Infinity counts as the next power of two.
  static Exact magnitude(int bits) {
    const int exponent = std::max(bits >> fraction_bits, 1);
    const int bias = infinity >> (fraction_bits + 1);
    return std::ldexp(Exact(bits - ((exponent - 1) << fraction_bits)),
                      exponent - bias - fraction_bits);
  }

  static Exact value(T number) {
    const int bits = number.bits & 0x7fff;
    const Exact size = bits < infinity ? magnitude(bits) : bits == infinity ? INFINITY : NAN;
    return bits == number.bits ? size : -size;
  }

  static Exact round(Exact x, Rounding rounding = Rounding::nearest_even) {
    if (!std::isfinite(x)) return x;
    const Exact size = std::abs(x);
    int bits = 0;
    for (int step = 0x4000; step > 0; step /= 2) {
      if (bits + step < infinity && magnitude(bits + step) <= size) bits += step;
    }
    const Exact middle = (magnitude(bits) + magnitude(bits + 1)) / 2;
    const bool away =
        rounding == Rounding::nearest_even
            ? size > middle || (size == middle && bits % 2 == 1)
            : size > magnitude(bits) && rounding == (x < 0 ? Rounding::down : Rounding::up);
    return std::copysign(value(from_bits(bits + (away ? 1 : 0))), x);
  }

  /// Each pair of corners, and then any numbers.
  static std::array<std::vector<T>, 2> operands() {
    constexpr unsigned one = infinity >> (fraction_bits + 1) << fraction_bits;
    constexpr unsigned top = infinity;
    const auto corners = {0u,           0x8000u, 1u,  0x8003u,      one,    one + 1,
                          0x8000 | one, top - 1, top, 0x8000 | top, top + 1};
    std::array<std::vector<T>, 2> lists;
    std::mt19937 random(5);
    const auto add = [&](unsigned a, unsigned b) {
      lists[0].push_back(from_bits(a));
      lists[1].push_back(from_bits(b));
    };
    for (const unsigned a : corners) {
      for (const unsigned b : corners) add(a, b);
    }
    while (lists[0].size() < 1000) {
      const auto a = static_cast<unsigned>(random());
      add(a, a ^ (a >> 16 & (lists[0].size() % 2 == 0 ? 0x8fff : 0xffff)));
    }
    return lists;
  }
};

template <class T>
void expect_host_conversions() {
  for (unsigned bits = 0; bits <= 0xffff; bits += 3) {
    const T number = Format<T>::from_bits(bits);
    const Exact exact = Format<T>::value(number);
    ASSERT_TRUE(identical<Exact>(static_cast<float>(number), exact)) << bits;
    const auto near = static_cast<double>(exact * 1.003);
    ASSERT_TRUE(identical(Format<T>::value(T(near)), Format<T>::round(near))) << near;
  }
}

TEST(ShortFloats, ConvertOnTheHost) {
  expect_host_conversions<Half>();
  expect_host_conversions<BFloat16>();
}

Exact lesser(Exact a, Exact b) {
  return a == b && std::signbit(a) ? a : a == b ? b : std::fmin(a, b);
}

/// A sum that is not exact must not look like a tie.
Exact fma(Exact a, Exact b, Exact c) {
  const Exact product = a * b;
  const Exact sum = product + c;
  const Exact lost = std::abs(product) > std::abs(c) ? product - sum + c : c - sum + product;
  return std::abs(lost) > 0 ? std::nextafter(sum, lost * INFINITY) : sum;
}

constexpr int case_count = 14;

/// The same text serves the kernel and, with `Exact`, the host.
template <class V>
V compute(int which, const V& a, const V& b) {
  using std::abs, std::copysign, std::floor, std::rint, std::sqrt;
  switch (which) {
    case 0: return a + b;
    case 1: return a - b;
    case 2: return a * b;
    case 3: return a / b;
    case 4: return fma(a, b, -a);
    case 5: return -abs(b);
    case 6: return sqrt(a);
    case 7: return floor(a);
    case 8: return rint(a);
    case 9: return copysign(a, abs(b) + 1) * 0;
    case 10: return a * -3;
    case 11: return 100 - b;
    default:
      if constexpr (std::same_as<V, Exact>) {
        return which == 12 ? lesser(a, b) : -lesser(-a, -b);
      } else {
        return which == 12 ? min(a, b) : max(a, b);
      }
  }
}

/// `Computed` is `T`, or a pair of it.
template <class T, class Computed>
void expect_arithmetic(Dsl& test) {
  using F = Format<T>;
  const auto [a, b] = F::operands();
  const int count = static_cast<int>(a.size() * sizeof(T) / sizeof(Computed));
  const auto kernel = test.build([&](Ptr<const T> x, Ptr<const T> y, Ptr<T> out) {
    const Val i = global_index();
    const Val<Computed> first = pointer_cast<const Computed>(x)[i];
    const Var<Computed> second = pointer_cast<const Computed>(y)[i];
    for (int which = 0; which < case_count; ++which) {
      (pointer_cast<Computed>(out) + i)[which * count] =
          compute<Val<Computed>>(which, first, second);
    }
  });
  const Stream& stream = test.stream();
  const Buffer<T> out(stream.device(), a.size() * case_count);
  stream.launch(kernel, {.grid = {static_cast<unsigned>(count / 50)}, .block = {50}},
                stream.upload(a), stream.upload(b), out);
  const std::vector<T> results = stream.download(out);
  for (std::size_t i = 0; i < results.size(); ++i) {
    const int which = static_cast<int>(i / a.size());
    const Exact x = F::value(a[i % a.size()]);
    const Exact y = F::value(b[i % a.size()]);
    ASSERT_TRUE(identical(F::value(results[i]), F::round(compute(which, x, y))))
        << "case " << which << " of " << x << " and " << y << " is " << F::value(results[i]);
  }
}

TEST_P(Dsl, ShortFloatsAndTheirPairsRoundEachOperationOnce) {
  expect_arithmetic<Half, Half>(*this);
  expect_arithmetic<Half, Packed<Half>>(*this);
  expect_arithmetic<BFloat16, BFloat16>(*this);
  expect_arithmetic<BFloat16, Packed<BFloat16>>(*this);
}

template <class T>
void expect_comparisons_and_functions(Dsl& test) {
  using F = Format<T>;
  const auto [a, b] = F::operands();
  const auto orders = test.map<int, T>(a, b, [](Val<T> x, Val<T> y) {
    return cast<int>(x < y) + 2 * cast<int>(x != y) + 4 * cast<int>(cast<bool>(x)) +
           8 * cast<int>(cast<T>(x >= y));
  });
  const auto chosen =
      test.map<T, T>(a, b, [](Val<T> x, Val<T> y) { return select(x < 0, exp(x), tanh(y)); });
  for (std::size_t i = 0; i < a.size(); ++i) {
    const Exact x = F::value(a[i]);
    const Exact y = F::value(b[i]);
    ASSERT_EQ(orders[i], (x < y) + 2 * (x != y) + 4 * (x != 0) + 8 * (x >= y)) << x << " " << y;
    const Exact exact = x < 0 ? std::exp(x) : std::tanh(y);
    const Exact result = F::value(chosen[i]);
    ASSERT_TRUE(identical(result, F::round(exact * (1 - 0x1p-22))) ||
                identical(result, F::round(exact * (1 + 0x1p-22))))
        << x << " " << y;
  }
}

TEST_P(Dsl, ShortFloatsCompareSelectAndHaveTheElementaryFunctions) {
  expect_comparisons_and_functions<Half>(*this);
  expect_comparisons_and_functions<BFloat16>(*this);
}

/// The four roundings of each value fill one 64-bit word.
template <class T, class From>
void expect_rounding(Dsl& test, const std::vector<From>& values) {
  using F = Format<T>;
  const auto words = test.map<std::uint64_t, From>(values, values, [](Val<From> x, Val<From>) {
    Var<std::uint64_t> word;
    for (int mode = 0; mode < 4; ++mode) {
      const Val bits = bit_cast<std::uint16_t>(cast<T>(x, static_cast<Rounding>(mode)));
      word |= cast<std::uint64_t>(bits) << (16 * mode);
    }
    return Val(word);
  });
  for (std::size_t i = 0; i < values.size(); ++i) {
    Exact exact = 0;
    if constexpr (std::is_arithmetic_v<From>) {
      exact = values[i];
    } else {
      exact = Format<From>::value(values[i]);
    }
    for (int mode = 0; mode < 4; ++mode) {
      const Exact result = F::value(F::from_bits(static_cast<unsigned>(words[i] >> (16 * mode))));
      ASSERT_TRUE(identical(result, F::round(exact, static_cast<Rounding>(mode))))
          << exact << " in mode " << mode << " is " << result;
    }
  }
}

template <class T, class Other>
void expect_conversions(Dsl& test) {
  // Rounding to a float first would take the numbers that are just past a tie for the tie.
  constexpr int tie = Format<T>::fraction_bits + 1;
  std::vector<double> doubles = corner_values<double>();
  doubles.insert(doubles.end(), {1 + 1.0 / (1 << tie), -1 - 1.0 / (1 << tie) - 0x1p-40, 65519.99,
                                 65520, 0x1.00000001p-25, 0x1.00000001p-134, 3.4e38});
  expect_rounding<T>(test, doubles);
  expect_rounding<T>(test, corner_values<float>());
  constexpr std::int64_t big = (std::int64_t{1} << 62) + (std::int64_t{1} << (62 - tie));
  expect_rounding<T, std::int64_t>(test, {0, -2049, big, big + 1, -big - 1, INT64_MAX, INT64_MIN});
  expect_rounding<T, unsigned>(test, {0, 257, 0x8080'0001, UINT32_MAX});
  expect_rounding<T>(test, corner_values<std::int16_t>());
  expect_rounding<T>(test, Format<Other>::operands()[1]);

  const std::vector<T> values = Format<T>::operands()[1];
  const auto wide =
      test.map<double, T>(values, values, [](Val<T> x, Val<T>) { return cast<double>(x); });
  const auto whole = test.map<int, T>(values, values, [](Val<T> x, Val<T>) {
    return cast<int>(cast<std::int8_t>(bit_cast<T>(bit_cast<std::int16_t>(x))));
  });
  for (std::size_t i = 0; i < values.size(); ++i) {
    const Exact exact = Format<T>::value(values[i]);
    ASSERT_TRUE(identical<Exact>(wide[i], exact)) << exact;
    if (std::isnan(exact)) continue;
    ASSERT_EQ(whole[i], static_cast<int>(std::clamp<Exact>(exact, -128, 127)));
  }
}

TEST_P(Dsl, ConversionsToShortFloatsRoundOnceInEachDirection) {
  expect_conversions<Half, BFloat16>(*this);
  expect_conversions<BFloat16, Half>(*this);
}

TEST_P(Dsl, ShortFloatsArePassedPackedAndLoadedAsVectors) {
  const auto kernel = build([](Val<Half> a, Val<BFloat16> b, Val<Packed<Half>> c, Ptr<Half> out) {
    const auto [low, high] = unpack(c);
    const Ptr tile = shared_array<Half>(4);
    store_vector(tile, {a, cast<Half>(b), high, low});
    const auto [first, second] = load_vector<2>(pointer_cast<Packed<Half>>(tile));
    store_vector(pointer_cast<Packed<Half>>(out),
                 {first, second, select(a > 1, pack(a, Half(0.25)), c), Packed{Half(7), Half(8)}});
  });
  const Buffer<Half> out(device(), 8);
  stream().launch(kernel, {.block = {1}}, Half(1.5), BFloat16(-2), Packed{Half(3), Half(4)}, out);
  const std::vector<Half> results = stream().download(out);
  const std::array wanted{1.5, -2.0, 4.0, 3.0, 1.5, 0.25, 7.0, 8.0};
  for (std::size_t i = 0; i < 8; ++i) EXPECT_EQ(Format<Half>::value(results[i]), wanted[i]) << i;
}

TEST(ShortFloats, NeedNoNewerTargetThanTheyUse) {
  EXPECT_EQ(target_of([](Ptr<int> p) { p[0] = cast<int>(pointer_cast<BFloat16>(p)[2]); }), 50);
  EXPECT_EQ(target_of([](Ptr<int> p) { pointer_cast<Half>(p)[2] = cast<Half>(p[0]); }), 50);
  EXPECT_EQ(target_of([](Ptr<int> p) { pointer_cast<Packed<Half>>(p)[0] += 1; }), 53);
  EXPECT_EQ(target_of([](Ptr<int> p) { pointer_cast<BFloat16>(p)[0] *= 3; }), 80);
}

}  // namespace
}  // namespace heddle::test
