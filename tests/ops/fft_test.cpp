#include "heddle/ops/fft.hpp"

#include <fmt/format.h>

#include <cmath>
#include <complex>
#include <limits>
#include <numbers>
#include <random>

#include "ops/fft_reference.hpp"
#include "ops/fixture.hpp"

namespace heddle::test {
namespace {

using std::int64_t;
using Lengths = std::vector<int64_t>;
using Pair = std::complex<float>;

struct Case {
  std::string name;
  Lengths signal;  ///< the batch, and the transformed axes
  bool is_planned = false;
  std::optional<int64_t> bins;  ///< that an inverse real transform is given
};

Shape shape_of(const Lengths& extents) {
  return std::vector<std::size_t>(extents.begin(), extents.end());
}

template <class T>
std::vector<T> noise(std::size_t count) {
  std::mt19937 random(count);
  std::uniform_real_distribution<T> uniform(-1, 1);
  std::vector<T> values(count);
  for (T& value : values) value = uniform(random);
  return values;
}

/// The bound of docs/fft.md, for each transform of the batch.
template <class T>
void expect_within_bound(const std::vector<T>& got, const Samples& wanted, int64_t points) {
  ASSERT_EQ(got.size(), wanted.values.size());
  const double bound = std::numeric_limits<T>::epsilon() * (2 + std::log2(points) / 2);
  const std::size_t count = got.size() / wanted.shape.front();
  for (std::size_t first = 0; first < got.size(); first += count) {
    long double error = 0, norm = 0;
    for (std::size_t i = first; i < first + count; ++i) {
      error += (got[i] - wanted.values[i]) * (got[i] - wanted.values[i]);
      norm += wanted.values[i] * wanted.values[i];
    }
    ASSERT_LE(std::sqrt(error), bound * std::sqrt(norm)) << "in transform " << first / count;
  }
}

class Fft : public OnLibraryDevices {
 protected:
  template <class T>
  void verify(const Case& test, const std::string& variant) {
    SCOPED_TRACE(fmt::format("{} [{}] of {} bytes, {}{}", test.name, fmt::join(test.signal, ", "),
                             sizeof(T), variant, test.is_planned ? ", planned" : ""));
    const int rank = static_cast<int>(test.signal.size()) - 1;
    const int64_t n = test.signal.back();
    Lengths shape = test.signal;
    if (test.name.starts_with("irfft")) shape.back() = test.bins.value_or(n / 2 + 1);
    if (!test.name.starts_with("rfft")) shape.push_back(2);
    const Buffer<T> x(device(), shape_of(shape));
    const std::vector<T> values = noise<T>(x.size());
    stream().upload<T>(values, x);
    const Samples wanted =
        reference_fft(test.name, rank, n, {shape, {values.begin(), values.end()}});
    const Buffer<T> y(device(), shape_of(wanted.shape));

    const bool takes_rank = test.name.ends_with('n');
    if (test.is_planned) {
      const ops::FftnOptions options{takes_rank ? std::optional(rank) : std::nullopt, variant};
      ops::FftPlan(test.name, x, y, options).dispatch(stream());
    } else {
      ops::Bindings arguments{{"x", x}, {"out", y}, {"n", n}, {"variant", variant}};
      if (takes_rank) arguments.push_back({"rank", rank});
      ops::find(test.name).dispatch(stream(), arguments);
    }
    int64_t points = 1;
    for (int axis = 1; axis <= rank; ++axis) points *= test.signal[axis];
    expect_within_bound(stream().download(y), wanted, points);
    EXPECT_TRUE(stream().download(x) == values) << "the input has changed";
  }

  template <class T = float>
  void verify(const std::vector<Case>& tests, const std::vector<std::string>& chosen = {}) {
    for (const std::string& variant : chosen.empty() ? variants() : chosen) {
      for (const Case& test : tests) verify<T>(test, variant);
    }
  }

  template <class T>
  [[nodiscard]] View<T> noise_on_device(const Shape& shape) {
    Buffer<T> x(device(), shape);
    stream().upload_bytes(std::as_bytes(std::span<const float>(noise<float>(x.size_bytes() / 4))),
                          ops::FftView(x).parts());
    return x;
  }
};

HEDDLE_TEST_ON_LIBRARY_DEVICES(Fft);

TEST_P(Fft, FindsTheTonesOfASignal) {
  std::vector<Pair> signal(64);
  for (int i = 0; i < 64; ++i) {
    const double turn = 2 * std::numbers::pi * i / 64;
    signal[i] = static_cast<float>(std::sin(5 * turn) + 0.1 * std::sin(20 * turn));
  }
  const Buffer x = stream().upload(signal);
  ops::fft(stream(), x, x);
  std::vector<Pair> wanted(64);
  wanted[5] = -(wanted[59] = {0, 32});
  wanted[20] = -(wanted[44] = {0, 3.2F});
  const std::vector<Pair> got = stream().download(x);
  for (int bin = 0; bin < 64; ++bin) EXPECT_LT(std::abs(got[bin] - wanted[bin]), 1e-5) << bin;
}

TEST_P(Fft, PowersOfTwoAreWithinTheBound) {
  verify({{"fft", {3, 1}},
          {"fft", {9, 2}},
          {"ifft", {70, 16}},
          {"fft", {17, 256}},
          {"fft", {2, 4096}}});
  verify<double>({{"ifft", {3, 4096}}});
}

TEST_P(Fft, LengthsThatTakeSeveralPassesAreWithinTheBound) {
  verify({{"ifft", {3, 60}}, {"fft", {2, std::int64_t{7} * 11 * 13}}, {"fft", {1, 1 << 15}}});
}

TEST_P(Fft, LargePrimesAreWithinTheBound) {
  verify({{"fft", {19, 17}}, {"ifft", {2, 127}}, {"fft", {1, std::int64_t{2} * 17 * 19 * 13}}});
  verify<double>({{"fft", {2, 17}}});
}

TEST_P(Fft, PlansAreWithinTheBound) {
  verify({{"fft", {3, 1000}, true},
          {"fft", {9, 360}, true},
          {"ifft", {5, 21}, true},
          {"rfftn", {2, 3, 4, 19}, true}});
}

TEST_P(Fft, RealTransformsAreWithinTheBound) {
  for (const int64_t n : {1, 17, 30, 64}) verify({{"rfft", {3, n}}, {"irfft", {3, n}}});
}

TEST_P(Fft, InverseRealTransformCutsOrPadsItsSpectrum) {
  verify(
      {{"irfft", {3, 30}, false, 5}, {"irfft", {3, 30}, false, 40}, {"irfft", {2, 17}, false, 30}});
}

TEST_P(Fft, SeveralAxesAreWithinTheBound) {
  verify({{"fft2", {2, 12, 16}},
          {"ifftn", {2, 3, 17, 1, 4}},
          {"rfft2", {1, 4, 64}},
          {"irfftn", {2, 4, 3, 30}}});
}

TEST_P(Fft, GpuVariantIsRightOnThisDevice) {
  verify({{"fft", {17, 256}}, {"ifft", {2, 12}}}, {"gpu"});
}

TEST_P(Fft, EveryShortLengthAndManyLongOnesAreWithinTheBound) {
  if (!is_thorough()) return verify({{"fft", {2, 7}}});
  Lengths lengths{243, 360, 512, 625, 1009, 1024, 2048, 2187, 3003, 4095, 4099, 8192, 16384, 30030};
  for (int64_t n = 1; n <= 50; ++n) lengths.push_back(n);
  const std::vector<std::string> chosen =
      device().info().id == "cpu" ? std::vector<std::string>{"cpu"} : variants();
  for (const int64_t n : lengths) {
    verify({{"fft", {9, n}}, {"rfft", {2, n}}, {"irfft", {2, n}}}, chosen);
    if (on_check()) verify<double>({{"ifft", {2, n}, true}, {"fft2", {1, n, 3}, true}});
  }
  if (!on_check())
    verify({{"fft", {1, 1 << 20}}, {"ifft", {1, 1'000'000}, true}, {"fft2", {1, 2048, 512}}});
}

TEST_P(Fft, TakesMoreBatchesThanAGridHasRows) { verify({{"fft", {66'000, 2}}}); }

TEST_P(Fft, EmptyBatchLaunchesNothing) {
  const Buffer<Pair> x(device(), {0, 17});
  EXPECT_TRUE(ops::FftPlan("fft", x, x).call().kernels().empty());
  ops::ifft(stream(), x, x);
}

TEST_P(Fft, WorksInPlace) {
  for (const std::string& variant : variants()) {
    for (const int n : {2, 17, 60, 256}) {
      const View x = noise_on_device<Pair>({3, n});
      const Buffer<Pair> y(device(), {3, n});
      ops::fft(stream(), x, y, {variant});
      ops::fft(stream(), x, x, {variant});
      EXPECT_EQ(stream().download(x), stream().download(y)) << variant << " " << n;
    }
  }
}

TEST_P(Fft, TakesStridedAndUnalignedViews) {
  const View room = noise_on_device<float>(400);
  const Buffer<float> dense(device(), {3, 16, 2}), wanted(device(), {3, 16, 2});
  for (const View<float>& x :
       {room.slice(1, 97).reshape({3, 16, 2}), room.strided({3, 16, 2}, {1, 6, 3})}) {
    stream().copy<float>(x, dense);
    ops::ifft(stream(), dense, wanted);
    const View y = room.slice(201, 400).strided(x.shape(), x.strides());
    ops::ifft(stream(), x, y);
    EXPECT_EQ(stream().download(y), stream().download(wanted));
  }
}

TEST_P(Fft, NanStaysInItsOwnTransform) {
  for (const int n : {17, 256}) {
    const View x = noise_on_device<Pair>({3, n});
    const float nan = std::numeric_limits<float>::quiet_NaN();
    stream().fill(x.slice(1, 2).slice(3, 4, {.axis = 1}), {nan, nan});
    ops::fft(stream(), x, x);
    const std::vector<Pair> got = stream().download(x);
    for (int i = 0; i < 3 * n; ++i) EXPECT_EQ(std::isnan(got[i].real()), i / n == 1) << i;
  }
}

TEST_P(Fft, EachTypedCallIsUndoneByItsInverse) {
  const View real = noise_on_device<float>({3, 4, 2});
  const View complex = noise_on_device<Pair>({3, 4, 2});
  const Buffer<Pair> spectrum(device(), {3, 4, 2});
  const auto round_trip = [&]<class T>(const char* name, int rank, const View<T>& x, auto forward,
                                       auto inverse) {
    const auto parts_of = [&](const ops::FftView& view) {
      return stream().download(view.parts().as<float>());
    };
    const std::vector<float> values = parts_of(x);
    Samples samples{{3, 4, 2}, {values.begin(), values.end()}};
    if (std::same_as<T, Pair>) samples.shape.push_back(2);
    const Buffer<T> back(device(), x.shape());
    forward(stream(), x, spectrum, {}, CallSite::here());
    inverse(stream(), spectrum, back, {}, CallSite::here());
    expect_within_bound(parts_of(spectrum), reference_fft(name, rank, 2, samples), 24);
    expect_within_bound(parts_of(back), samples, 24);
  };
  round_trip("fft", 1, complex, ops::fft, ops::ifft);
  round_trip("fft", 2, complex, ops::fft2, ops::ifft2);
  round_trip("fft", 3, complex, ops::fftn, ops::ifftn);
  round_trip("rfft", 1, real, ops::rfft, ops::irfft);
  round_trip("rfft", 2, real, ops::rfft2, ops::irfft2);
  round_trip("rfft", 3, real, ops::rfftn, ops::irfftn);
}

TEST_P(Fft, PlanRunsOnOtherViewsOfItsSizesOnly) {
  const View x = noise_on_device<Pair>({5, 21});
  const Buffer<Pair> y(device(), {5, 21}), other(device(), {5, 21});
  const ops::FftPlan plan("ifft", x, y);
  stream().launch(Graph(device(), [&](const Stream& recording) { plan.dispatch(recording); }));
  plan.dispatch(stream(), x, other);
  EXPECT_EQ(stream().download(other), stream().download(y));
  HEDDLE_EXPECT_ERROR(plan.dispatch(stream(), x.reshape({21, 5}), y.reshape({21, 5})),
                      invalid_argument, "specialised for batch = 5", "[21, 5, 2]");
  HEDDLE_EXPECT_ERROR(ops::FftPlan("axpy", x, y), invalid_argument, "no Fourier transform");
}

TEST_P(Fft, RefusesWrongArraysAndWritesNothing) {
  const View y = noise_on_device<Pair>({4, 8});
  const std::vector<Pair> before = stream().download(y);
  const auto of = [&]<class T>(T, const Shape& shape) { return Buffer<T>(device(), shape); };
  HEDDLE_EXPECT_ERROR(ops::fft(stream(), of(0.0F, {4, 8}), y), invalid_argument, "[4, 8]",
                      "not complex");
  HEDDLE_EXPECT_ERROR(ops::fft(stream(), of(0, {4, 8, 2}), y), invalid_argument, "f32 or f64");
  HEDDLE_EXPECT_ERROR(ops::fft(stream(), of(0.0, {4, 8, 2}), y), invalid_argument, "f64 [4, 8, 2]");
  HEDDLE_EXPECT_ERROR(ops::fft(stream(), of(Pair(), {4, 0}), y), invalid_argument, "length of 0");
  HEDDLE_EXPECT_ERROR(ops::fft2(stream(), of(Pair(), 8), y), invalid_argument, "2 of the 1");
  HEDDLE_EXPECT_ERROR(ops::fftn(stream(), y, y, {.rank = 0}), invalid_argument, "0 of the 2");
  HEDDLE_EXPECT_ERROR(ops::rfft(stream(), of(0.0F, {4, 8}), y), invalid_argument, "[4, 5, 2]");
  HEDDLE_EXPECT_ERROR(ops::rfft(stream(), of(Pair(), 4), y), invalid_argument, "real numbers");
  HEDDLE_EXPECT_ERROR(ops::fft(stream(), y.slice(0, 3), y.slice(1, 4)), invalid_argument,
                      "overlaps");
  HEDDLE_EXPECT_ERROR(ops::fft(stream(), y, y, {"gpy"}), invalid_argument, "gpu");
  EXPECT_EQ(stream().download(y), before);
}

TEST_P(Fft, ReachesTheLastRowsOfAHugeBatch) {
  // In the full suite, those rows lie past 2³¹ numbers and 8 GiB.
  const std::size_t rows = is_thorough() && !on_check() ? (1 << 22) + 3 : 20;
  const Buffer<Pair> x(device(), {rows, 256});
  const View last = x.slice(rows - 3, rows);
  const View few = noise_on_device<Pair>({3, 256});
  stream().fill(x, Pair());
  stream().copy(few, last);
  ops::fft(stream(), x, x);
  ops::fft(stream(), few, few);
  EXPECT_EQ(stream().download(last), stream().download(few));
}

using FftSample = Sample<Fft>;
HEDDLE_TEST_ON_OPENCL(FftSample);

TEST_P(FftSample, IsRight) {
  // These share their kernels where they can.
  for (const std::string name : {"fft", "ifft", "rfft", "irfft"})
    verify({{name, {3, 5}}, {name + "2", {3, 5, 5}}, {name + "n", {3, 5, 5, 5}}});
  verify({{"fft", {17, 256}}});
  verify({{"ifft", {19, 17}}}, {"gpu"});
  if (features().f64) verify<double>({{"fft", {3, 64}}}, {"gpu"});
}

}  // namespace
}  // namespace heddle::test
