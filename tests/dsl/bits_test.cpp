#include <bit>

#include "dsl/fixture.hpp"

namespace heddle::test {
namespace {

/// The reference works bit by bit.
template <class T>
void expect_bit_operations(Dsl& test) {
  using V = Val<T>;
  using Unsigned = std::make_unsigned_t<T>;
  constexpr int width = 8 * sizeof(T);
  std::vector<T> a;
  std::vector<T> b;
  for (const T x : corner_values<T>()) {
    for (const T y : corner_values<T>()) {
      a.push_back(x);
      b.push_back(y);
    }
  }
  const auto expect = [&](const char* name, V (*traced)(V, V), const auto& expected) {
    const std::vector<T> results = test.map<T, T>(a, b, [&](V x, V y) { return traced(x, y); });
    for (std::size_t i = 0; i < a.size(); ++i) {
      ASSERT_EQ(results[i], static_cast<T>(expected(a[i], b[i])))
          << name << " of " << a[i] << " and " << b[i];
    }
  };
  const auto bit = [](T x, int i) { return (x >> i & 1) != 0; };
  const auto from_bits = [](const auto& bit_at) {
    Unsigned bits = 0;
    for (int i = 0; i < width; ++i) bits |= Unsigned{bit_at(i)} << i;
    return bits;
  };

  expect(
      "counts",
      [](V x, V) { return cast<T>(popcount(x) + 100 * countl_zero(x) + 10'000 * countr_zero(x)); },
      [](Unsigned x, T) {
        return std::popcount(x) + 100 * std::countl_zero(x) + 10'000 * std::countr_zero(x);
      });
  expect(
      "rotations", [](V x, V y) { return rotl(x, y) + 3 * rotr(x, y) + rotl(x, -5); },
      [](Unsigned x, Unsigned y) {
        const auto count = static_cast<int>(y % width);
        return std::rotl(x, count) + 3 * std::rotr(x, count) + std::rotr(x, 5);
      });
  expect(
      "reversal", [](V x, V) { return reverse_bits(x); },
      [&](T x, T) { return from_bits([&](int i) { return bit(x, width - 1 - i); }); });
  expect(
      "extraction", [](V x, V y) { return extract_bits(x, cast<int>(y & 15), 6); },
      [&](T x, T y) {
        const auto first = static_cast<int>(y & 15);
        return from_bits([&](int i) {
          return (i < 6 || std::is_signed_v<T>) && bit(x, first + std::min(i, 5));
        });
      });
  expect(
      "insertion", [](V x, V y) { return insert_bits(x, 27, 9, y); },
      [&](T x, T y) {
        return from_bits([&](int i) { return i >= 27 && i < 36 ? bit(y, i - 27) : bit(x, i); });
      });
  expect(
      "high product", [](V x, V y) { return multiply_high(x, y); },
      [](T x, T y) {
        __extension__ using Wide = unsigned __int128;
        return static_cast<Wide>(x) * static_cast<Wide>(y) >> width;
      });
}

TEST_P(Dsl, BitOperationsAgreeWithTheHost) {
  expect_bit_operations<int>(*this);
  expect_bit_operations<unsigned>(*this);
  expect_bit_operations<std::int64_t>(*this);
  expect_bit_operations<std::uint64_t>(*this);
}

TEST_P(Dsl, BytesArePermuted) {
  const auto kernel = [](Ptr<unsigned> out) {
    out[0] = permute_bytes(0x3322'1100, 0xf766'5544, 0x1f70);
  };
  EXPECT_EQ(run<unsigned>(1, {.block = {1}}, kernel).front(), 0x11ff'f700u);
}

TEST(Bits, AFieldThatPtxCannotNameIsRefused) {
  expect_refused("but is 256", [](Ptr<int> p) { (void)extract_bits(p[0], 256, 1); });
  expect_refused("but is -1", [](Ptr<int> p) { (void)insert_bits(p[0], 0, -1, 1); });
}

}  // namespace
}  // namespace heddle::test
