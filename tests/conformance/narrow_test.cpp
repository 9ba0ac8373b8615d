// The headers for f16, bf16 and fp8, and the intrinsics for packed integers. Each is built for an
// old and a new target, because the headers emulate the instructions that a target lacks.

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>

#include "conformance/cuda_fixture.hpp"

namespace heddle::test {
namespace {

struct Format {
  int precision;
  int lowest_exponent;  ///< of a normal number
  double largest;
  bool saturates = false;

  /// `excess` is what `x` lacks of the exact value. It only decides ties.
  [[nodiscard]] double round(double x, double excess = 0) const {
    if (std::isnan(x) || x == 0) return x;
    const int step = std::clamp(std::ilogb(x), lowest_exponent, 1000) - precision + 1;
    double steps = std::ldexp(x, -step);
    if (steps - std::floor(steps) == 0.5 && excess != 0) steps += std::copysign(0.25, excess);
    const double nearest = std::ldexp(std::rint(steps), step);
    if (std::fabs(nearest) <= largest) return nearest;
    return std::copysign(saturates ? largest : INFINITY, x);
  }

  [[nodiscard]] double sum(double a, double b) const {
    const double total = a + b;
    return round(total, std::fabs(a) > std::fabs(b) ? b - (total - a) : a - (total - b));
  }

  /// Of a format with 16 bits.
  [[nodiscard]] double value_of(std::uint16_t bits) const {
    const int unit = 1 << (precision - 1);
    const int exponent = (bits & 0x7fff) / unit;
    const int fraction = bits % unit;
    const double size = std::ldexp(fraction + (exponent > 0 ? unit : 0),
                                   std::max(exponent, 1) + lowest_exponent - precision);
    return (bits >> 15 ? -1 : 1) * (size <= largest ? size : fraction == 0 ? INFINITY : NAN);
  }
};

constexpr Format half = {11, -14, 65504};
constexpr Format bfloat16 = {8, -126, 0x1.fep127};
constexpr Format e4m3 = {4, -6, 448, true};
constexpr Format e5m2 = {3, -14, 57344, true};

class Narrow : public CudaKernels {
 protected:
  Narrow() : CudaKernels("narrow.cu") {}

  void for_both_targets(const std::function<void()>& checks) {
    if (device().info().compute_capability.major < 8) GTEST_SKIP() << "No GPU: of sm_80 or newer";
    for (const char* target : {"compute_80", "compute_90"}) {
      SCOPED_TRACE(target);
      if (use({.architecture = target})) checks();
    }
  }

  template <class In>
  void check(const std::string& name, const std::vector<In>& x, std::uint32_t threads,
             const std::vector<double>& expected) {
    const std::size_t results = expected.size() / threads;
    for_both_targets([&] {
      const Buffer out = zeros<float>(expected.size());
      run(name, {.grid = {threads / 128}, .block = {128}}, {stream().upload(x), out});
      const std::vector found = stream().download(out);
      for (std::size_t i = 0; i < found.size(); ++i) {
        const bool is_same =
            found[i] == expected[i] && std::signbit(found[i]) == std::signbit(expected[i]);
        ASSERT_TRUE(std::isnan(expected[i]) ? std::isnan(found[i]) : is_same)
            << "result " << i % results << " of thread " << i / results << " is " << found[i]
            << ", not " << expected[i];
      }
    });
  }

  void check_arithmetic(const std::string& name, const Format& format) {
    constexpr std::uint32_t threads = 8192;
    std::vector x = random_numbers<std::uint16_t>(std::size_t{3} * threads);
    std::vector<double> expected;
    for (std::size_t i = 0; i < x.size(); i += 3) {
      if (i % 2 == 0) x[i + 1] = static_cast<std::uint16_t>(x[i] ^ (x[i + 1] & 0x87ff));
      const double a = format.value_of(x[i]);
      const double b = format.value_of(x[i + 1]);
      const double c = format.value_of(x[i + 2]);
      expected.insert(expected.end(), {format.sum(a, b), format.sum(a, -b), format.round(a * b),
                                       format.sum(a * b, c), format.sum(a, c), format.sum(c, b),
                                       format.round(a * c), format.round(c * b), std::fmax(a, b),
                                       std::rint(a), a < b ? 1.0 : 0.0, format.round(a * 3)});
    }
    check(name, x, threads, expected);
  }
};

HEDDLE_TEST_ON_EVERY_DEVICE(Narrow);

TEST_P(Narrow, HalfArithmeticRoundsOnce) { check_arithmetic("half_arithmetic", half); }
TEST_P(Narrow, Bfloat16ArithmeticRoundsOnce) { check_arithmetic("bfloat16_arithmetic", bfloat16); }

TEST_P(Narrow, Fp8RoundsAtAndBesideEveryTie) {
  std::vector<float> x;
  std::vector<double> expected;
  for (std::uint32_t top = 0; top < 1 << 13; ++top) {
    for (const std::uint32_t bits : {(top << 19) - 1, top << 19, (top << 19) + 1}) {
      x.push_back(std::bit_cast<float>(bits));
      const double short_range = e4m3.round(x.back());
      const double long_range = e5m2.round(x.back());
      expected.insert(expected.end(), {short_range, long_range, short_range, long_range});
    }
  }
  check("through_fp8", x, 3 << 13, expected);
}

/// Applies `operation` to each lane of three words.
template <class Lane>
std::uint32_t by_lane(const std::uint32_t* words, int (*operation)(int, int, int)) {
  std::uint32_t result = 0;
  for (unsigned shift = 0; shift < 32; shift += 8 * sizeof(Lane)) {
    const auto lane = [&](int i) -> int { return static_cast<Lane>(words[i] >> shift); };
    const auto bits = static_cast<std::make_unsigned_t<Lane>>(operation(lane(0), lane(1), lane(2)));
    result |= std::uint32_t{bits} << shift;
  }
  return result;
}

TEST_P(Narrow, PackedIntegersAreWorkedOnLaneByLane) {
  using std::max;
  using std::min;
  const std::vector x = random_numbers(std::size_t{3} * 1024);
  std::vector<std::uint32_t> expected;
  for (std::size_t i = 0; i < x.size(); i += 3) {
    const std::uint32_t* w = &x[i];
    const std::uint32_t distances =
        by_lane<std::int16_t>(w, [](int a, int b, int) { return std::abs(a - b); });
    expected.insert(
        expected.end(),
        {by_lane<std::int16_t>(w, [](int a, int b, int c) { return max({a, b, c}); }),
         by_lane<std::uint16_t>(w, [](int a, int b, int c) { return min({a, b, c}); }),
         by_lane<std::int16_t>(w, [](int a, int b, int) { return max(min(a, b), 0); }),
         by_lane<std::int16_t>(w,
                               [](int a, int b, int c) {
                                 return max<int>({static_cast<std::int16_t>(a + b), c, 0});
                               }),
         by_lane<std::uint16_t>(w, [](int a, int b, int c) { return min((a + b) % 65536, c); }),
         by_lane<std::int32_t>(w, [](int a, int b, int) { return max({a, b, 0}); }),
         by_lane<std::int8_t>(w, [](int a, int b, int) { return std::clamp(a + b, -128, 127); }),
         by_lane<std::uint16_t>(w, [](int a, int b, int) { return max(a - b, 0); }),
         by_lane<std::uint8_t>(w, [](int a, int b, int) { return std::abs(a - b); }),
         by_lane<std::int8_t>(w,
                              [](int a, int b, int) { return (a + b + (a + b < 0 ? -1 : 1)) / 2; }),
         distances / 65536 + distances % 65536,
         by_lane<std::int8_t>(w, [](int a, int b, int) { return a > b ? -1 : 0; })});
  }
  for_both_targets([&] {
    const Buffer out = zeros(expected.size());
    run("packed_integers", {.grid = {8}, .block = {128}}, {stream().upload(x), out});
    EXPECT_EQ(stream().download(out), expected);
  });
}

}  // namespace
}  // namespace heddle::test
