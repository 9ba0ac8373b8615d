// The kernel library: operations fetched by name, bound by parameter name, and specialised.

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <complex>
#include <functional>
#include <numbers>
#include <ostream>
#include <vector>

#include "heddle/ops.hpp"
#include "scenarios.hpp"

namespace heddle::examples {
namespace {

using Floats = std::vector<float>;
using Formula = std::function<double(int)>;
using std::numbers::pi;

Floats tabulate(int count, const Formula& formula) {
  Floats values(count);
  for (int i = 0; i < count; ++i) values[i] = static_cast<float>(formula(i));
  return values;
}

/// To about five digits of `scale`, or of the value itself. NaN is near nothing.
bool near(double value, double wanted, double scale = 0) {
  return std::abs(value - wanted) <= 1e-5 * std::max(std::abs(wanted), scale);
}

bool all_near(const Floats& values, const Formula& wanted, double scale = 0) {
  for (int i = 0; i < std::ssize(values); ++i) {
    if (!near(values[i], wanted(i), scale)) return false;
  }
  return !values.empty();
}

/// The stream that the operations run on, and the verdict on them so far.
struct Tour {
  Stream stream;
  std::ostream& out;
  bool is_right = true;

  [[nodiscard]] View<float> upload(const Floats& values, const Shape& shape) const {
    return stream.upload(values).reshape(shape);
  }

  /// Full of NaN, so that an element that is never written fails.
  [[nodiscard]] View<float> blank(const Shape& shape) const {
    Buffer<float> buffer(stream.device(), shape);
    stream.fill(buffer, NAN);
    return buffer;
  }

  /// The registry knows the result's shape, and works out the launches.
  [[nodiscard]] Floats call(std::string_view name, ops::Bindings arguments) const {
    const ops::Operation operation = ops::find(name);
    const std::vector<std::int64_t> shape = operation.result(arguments).shape;
    const View<float> result = blank(std::vector<std::size_t>(shape.begin(), shape.end()));
    arguments.push_back({"out", result});
    operation.dispatch(stream, arguments);
    return stream.download(result);
  }

  void report(std::string_view name, std::string_view found, bool agrees) {
    out << fmt::format("{:<11} {}: {}\n", name, found, agrees ? "right" : "WRONG");
    is_right = is_right && agrees;
  }
};

/// The host's answer for an element of a times b, where b has n columns.
Formula product(const Floats& a, const Floats& b, int n, int k) {
  return [=](int i) {
    double sum = 0;
    for (int j = 0; j < k; ++j) sum += double{a[i / n * k + j]} * b[j * n + i % n];
    return sum;
  };
}

void linear_algebra(Tour& tour) {
  constexpr int m = 64, k = 32, n = 48;
  const Floats a = tabulate(m * k, [](int i) { return 0.01 * i; });
  const Floats b = tabulate(k * n, [](int i) { return 0.02 * i; });
  const View<float> c = tour.blank({m, n});
  ops::find("gemm").dispatch(tour.stream, {{"a", tour.upload(a, {m, k})},
                                           {"b", tour.upload(b, {k, n})},
                                           {"c", c},
                                           {"alpha", 1.0},
                                           {"beta", 0.0}});
  const Floats found = tour.stream.download(c);
  tour.report(
      "gemm",
      fmt::format("c starts {:.4f}, {:.4f}, and ends {:.2f}", found[0], found[1], found.back()),
      near(found[0], 99.9936) && near(found[1], 100.0928) && near(found.back(), 10310.45) &&
          all_near(found, product(a, b, n, k)));

  const View<float> x = tour.upload(tabulate(1024, [](int i) { return i; }), 1024);
  const View<float> y = tour.upload(tabulate(1024, [](int i) { return i / 2.0; }), 1024);
  ops::find("axpy").dispatch(tour.stream, {{"x", x}, {"y", y}, {"alpha", 2.5}});
  const Floats sums = tour.stream.download(y);
  tour.report("axpy", fmt::format("y is {}, {}, {} ... {}", sums[0], sums[1], sums[2], sums.back()),
              all_near(sums, [](int i) { return 3.0 * i; }));
}

void reductions(Tour& tour) {
  const View<float> x = tour.upload(tabulate(1024, [](int i) { return std::sin(0.1 * i); }), 1024);
  for (const auto& [name, wanted] : {std::pair{"sum", 12.44967},
                                     {"min", -0.999990},
                                     {"max", 0.999998},
                                     {"mean", 0.0121579},
                                     {"std", 0.707653}}) {
    const float found = tour.call(name, {{"x", x}}).at(0);
    tour.report(name, fmt::format("{:.6g}", found), near(found, wanted));
  }
}

void network_layers(Tour& tour) {
  const Floats ramp = tabulate(256, [](int i) { return 0.1 * (i - 128); });
  const View<float> x = tour.upload(ramp, 256);
  const auto activate = [&](std::string_view name, double least, double most, auto function) {
    const Floats found = tour.call(name, {{"x", x}});
    const auto [low, high] = std::ranges::minmax(found);
    tour.report(name, fmt::format("from {:.5g} to {:.6g}", low, high),
                near(low, least) && near(high, most) &&
                    all_near(found, [&](int i) { return function(ramp[i]); }));
  };
  activate("relu", 0, 12.7, [](double v) { return std::max(v, 0.0); });
  activate("sigmoid", 2.76076e-6, 0.999997, [](double v) { return 1 / (1 + std::exp(-v)); });
  activate("tanh", -1, 1, [](double v) { return std::tanh(v); });

  const Floats shares = tour.call("softmax", {{"x", x}});
  tour.report("softmax", fmt::format("last {:.6g}", shares.back()), all_near(shares, [&](int i) {
                return 0.0951625 * std::exp(double{ramp[i]} - ramp.back());
              }));

  for (const auto& [name, first] : {std::pair{"max_pool2d", -11.1}, {"avg_pool2d", -11.95}}) {
    const Floats pooled =
        tour.call(name, {{"x", x.reshape({1, 1, 16, 16})}, {"kernel", 2}, {"stride", 2}});
    const auto wanted = [corner = first](int i) {
      const int row = i / 8, column = i % 8;
      return corner + 3.2 * row + 0.2 * column;
    };
    tour.report(name, fmt::format("first {:.4g}", pooled[0]), all_near(pooled, wanted, 1));
  }
}

/// `n` complex samples of two sines, with the real and imaginary parts in turn.
Floats two_tones(int n) {
  return tabulate(2 * n, [n](int i) {
    const double t = 0.5 * i / n;
    return i % 2 == 0 ? std::sin(2 * pi * 5 * t) + 0.1 * std::sin(2 * pi * 20 * t) : 0;
  });
}

bool is_their_spectrum(const Floats& bins, int n) {
  std::vector<double> wanted(bins.size());
  for (const auto& [bin, height] :
       {std::pair{5, -0.5}, {20, -0.05}, {n - 20, 0.05}, {n - 5, 0.5}}) {
    wanted.at(2 * bin + 1) = height * n;
  }
  return all_near(bins, [&](int i) { return wanted[i]; }, 0.1 * n);
}

void spectrum(Tour& tour) {
  const Floats bins = tour.call("fft", {{"x", tour.upload(two_tones(64), {64, 2})}});
  tour.report("fft",
              fmt::format("bins 5, 20, 44 and 59 are {:.3g}i, {:.3g}i, {:.3g}i and {:.3g}i",
                          bins[11], bins[41], bins[89], bins[119]),
              is_their_spectrum(bins, 64));
}

/// A call in its general form, and with `constants` built into its kernels.
struct Comparison {
  std::string name;
  ops::Bindings constants;
  ops::Bindings arguments;
  View<float> result;
  std::function<bool(const Floats&)> is_right;
};

void compare(Tour& tour, const Comparison& comparison) {
  const Stream& stream = tour.stream;
  const Floats initial = stream.download(comparison.result);
  bool agrees = true;
  const auto median_milliseconds = [&](const ops::Call& call) {
    std::array<double, 3> times{};
    for (double& time : times) {
      stream.upload(initial, comparison.result);
      const Event start = stream.record();
      call.dispatch(stream);
      time = stream.record().milliseconds_since(start);
      agrees = comparison.is_right(stream.download(comparison.result)) && agrees;
    }
    std::ranges::sort(times);
    return times[1];
  };
  const ops::Operation general = ops::find(comparison.name);
  const ops::Call plain = general.bind(stream.device(), comparison.arguments);
  const ops::Call special =
      general.specialize(comparison.constants).bind(stream.device(), comparison.arguments);
  const double before = median_milliseconds(plain), after = median_milliseconds(special);
  tour.report(comparison.name,
              fmt::format("{:.3g} ms specialised, {:.3g} ms in general; variant {}", after, before,
                          special.variant()),
              agrees);
}

void specialised_gemm(Tour& tour) {
  const bool is_slow = tour.stream.device().info().id == "check";
  const int m = is_slow ? 64 : 1024, k = m / 2, n = m * 3 / 4;
  tour.out << fmt::format("Specialised for {}x{} by {}x{}{}:\n", m, k, k, n,
                          is_slow ? ", which on check stands in for 1024x512 by 512x768" : "");
  // The rows of a repeat after 7, so the host has only that many to multiply.
  const Floats a = tabulate(m * k, [&](int i) {
    const int row = i / k, column = i % k;
    return (row % 7 + column % 11) * 0.125;
  });
  const Floats b = tabulate(k * n, [](int i) { return i % 13 * 0.25; });
  const Floats rows = tabulate(7 * n, product(a, b, n, k));
  const View<float> c = tour.blank({m, n});
  compare(tour, {"gemm",
                 {{"dtype", "f32"}, {"m", m}, {"n", n}, {"k", k}, {"alpha", 1.0}, {"beta", 0.0}},
                 {{"a", tour.upload(a, {m, k})}, {"b", tour.upload(b, {k, n})}, {"c", c}},
                 c,
                 [&](const Floats& found) {
                   return all_near(found, [&](int i) { return rows[i % rows.size()]; });
                 }});
}

void specialised_fft(Tour& tour) {
  tour.out << "Specialised for 256 points:\n";
  const View<float> bins = tour.blank({256, 2});
  compare(tour, {"fft",
                 {{"dtype", "f32"}, {"n", 256}},
                 {{"x", tour.upload(two_tones(256), {256, 2})}, {"out", bins}},
                 bins,
                 [](const Floats& found) { return is_their_spectrum(found, 256); }});
}

void specialised_axpy(Tour& tour) {
  constexpr int n = 4096;
  tour.out << "Specialised for alpha = pi:\n";
  const ops::Bindings constants = {{"dtype", "f32"}, {"n", n}, {"alpha", pi}};
  const Floats ramp = tabulate(n, [](int i) { return i; });
  const View<float> y = tour.upload(ramp, n);
  compare(tour, {"axpy",
                 constants,
                 {{"x", tour.upload(ramp, n)}, {"y", y}, {"alpha", pi}},
                 y,
                 [](const Floats& found) {
                   return all_near(found, [](int i) { return (pi + 1) * i; });
                 }});
  const std::string ptx =
      ops::find("axpy").specialize(constants).ptx_for(tour.stream.device().info());
  tour.report("axpy", "its PTX has pi as 0f40490FDB", ptx.find("0f40490FDB") != std::string::npos);
}

}  // namespace

bool library(const Device& device, const ScenarioOptions& /*options*/, std::ostream& out) {
  // `Device::best()` gives a GPU where there is one, and falls back to the CPU.
  const Device best = Device::list().front();
  out << fmt::format("Device: {} ({}), {}\n", device.info().name, device.info().id,
                     device != best            ? "as asked"
                     : best.info().id == "cpu" ? "the best here, since no GPU was found"
                                               : "the best here");
  Tour tour{Stream(device), out};
  for (const auto part : {linear_algebra, reductions, network_layers, spectrum, specialised_gemm,
                          specialised_fft, specialised_axpy}) {
    part(tour);
  }
  return tour.is_right;
}

}  // namespace heddle::examples
