// The generators of curand_kernel.h.

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <set>

#include "conformance/cuda_fixture.hpp"

namespace heddle::test {
namespace {

class Curand : public CudaKernels {
 protected:
  Curand() : CudaKernels("random.cu") {}
};

HEDDLE_TEST_ON_EVERY_DEVICE(Curand);

/// Philox4x32-10, of Salmon, Moraes, Dror and Shaw.
std::array<std::uint32_t, 4> philox(std::array<std::uint32_t, 4> c,
                                    std::array<std::uint32_t, 2> key) {
  const auto low = [](std::uint64_t wide) { return static_cast<std::uint32_t>(wide); };
  for (int round = 0; round < 10; ++round) {
    const std::uint64_t first = std::uint64_t{0xd2511f53} * c[0];
    const std::uint64_t second = std::uint64_t{0xcd9e8d57} * c[2];
    c = {low(second >> 32) ^ c[1] ^ key[0], low(second), low(first >> 32) ^ c[3] ^ key[1],
         low(first)};
    key = {key[0] + 0x9e3779b9, key[1] + 0xbb67ae85};
  }
  return c;
}

/// Kolmogorov's distance from the standard normal distribution; NaN if any sample is.
template <class T>
double distance_from_normal(std::vector<T> samples) {
  if (std::ranges::any_of(samples, [](T x) { return std::isnan(x); })) return NAN;
  std::ranges::sort(samples);
  double distance = 0;
  for (std::size_t i = 0; i < samples.size(); ++i) {
    const double share = (static_cast<double>(i) + 0.5) / static_cast<double>(samples.size());
    distance =
        std::max(distance, std::fabs(std::erfc(-samples[i] / std::numbers::sqrt2) / 2 - share));
  }
  return distance;
}

TEST_P(Curand, PhiloxGivesItsPublishedSequence) {
  std::vector<std::uint32_t> expected;
  for (std::uint32_t i = 0; i < 2 * 50; ++i) {
    const std::array words = philox({i % 2, 0, i / 2, 0}, {0x89abcdef, 0x01234567});
    expected.insert(expected.end(), words.begin(), words.end());
  }
  const Buffer out = zeros(expected.size());
  run("philox", {.grid = {1}, .block = {50}}, {std::uint64_t{0x0123456789abcdef}, out});
  EXPECT_EQ(stream().download(out), expected);
}

TEST_P(Curand, SkippingAheadIsTheSameAsDrawing) {
  const Buffer skipped = zeros(20);
  const Buffer drawn = zeros(std::size_t{37} * 20);
  run("skip_and_draw", {.grid = {1}, .block = {20}}, {skipped, drawn});
  const std::vector all = stream().download(drawn);
  EXPECT_EQ(std::set(all.begin(), all.end()).size(), all.size());
  std::vector<std::uint32_t> expected(20);
  for (std::size_t i = 0; i < expected.size(); ++i) expected[i] = all[37 * i];
  EXPECT_EQ(stream().download(skipped), expected);
}

TEST_P(Curand, NormalSamplesAreNormal) {
  const Buffer single = zeros<float>(4096);
  const Buffer twice = zeros<double>(4096);
  run("normals", {.grid = {32}, .block = {128}}, {single, twice});
  // The seed is fixed. One true sample in a thousand would be this far off.
  const double limit = 1.95 / std::sqrt(4096);
  EXPECT_LT(distance_from_normal(stream().download(single)), limit);
  EXPECT_LT(distance_from_normal(stream().download(twice)), limit);
}

}  // namespace
}  // namespace heddle::test
