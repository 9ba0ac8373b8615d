// The kernel library on `cpu`, beside OpenBLAS, FFTW and a plain copy.

#include <fmt/core.h>

#include "command_line.hpp"
#include "cpu_peers.hpp"

namespace heddle::bench {
namespace {

constexpr std::size_t count = 1 << 24;

/// The peers have finished when they return, so Heddle waits after each call too.
Contest with_peers(const Stream& stream, Contest contest, const TableOptions& options) {
  contest.heddle.run = [stream, queue = contest.heddle.run] {
    queue();
    stream.synchronize();
  };
  if (!options.is_alone) contest.peers = cpu_peers(stream, contest.heddle.problem);
  return contest;
}

Contest small_gemm(const Stream& stream, const TableOptions& options) {
  constexpr int m = 64, n = 48, k = 32;
  Contest contest = enter_bound(stream, gemm_problem(stream, {m, n, k}, ElementType::f32), options,
                                {{"dtype", "f32"},
                                 {"m", m},
                                 {"n", n},
                                 {"k", k},
                                 {"batch", 1},
                                 {"alpha", 1.0},
                                 {"beta", 0.0}});
  contest.calls_per_sample = 1000;
  return with_peers(stream, std::move(contest), options);
}

std::vector<Row> rows(const Stream& stream, const TableOptions& options) {
  std::vector<Row> rows;
  const auto add = [&](const std::string& name, const std::string& title,
                       std::optional<double> target, auto make_problem, const auto&... values) {
    rows.push_back({name, title, target, [=, &options] {
                      const Problem problem = make_problem(stream, values...);
                      return with_peers(stream, enter(stream, problem, options), options);
                    }});
  };
  using enum ElementType;
  add("sgemm_1024", "SGEMM 1024³", 0.8, gemm_problem, GemmSize{1024, 1024, 1024}, f32);
  add("sgemm_oblong", "SGEMM 1024×768×512", 0.8, gemm_problem, GemmSize{1024, 768, 512}, f32);
  add("sgemm_256", "SGEMM 256³", {}, gemm_problem, GemmSize{256, 256, 256}, f32);
  rows.push_back({"sgemm_small", "SGEMM 64×48×32, specialised and bound", 0.8,
                  [=, &options] { return small_gemm(stream, options); }});
  add("dgemm_1024", "DGEMM 1024³", {}, gemm_problem, GemmSize{1024, 1024, 1024}, f64);
  add("axpy", "AXPY, 2²⁴", 0.9, axpy_problem, count, 1);
  add("sum", "sum, 2²⁴", 0.9, reduction_problem, "sum", count);
  add("relu", "relu, 2²⁴", 0.8, activation_problem, "relu", count);
  for (const std::string name : {"sigmoid", "tanh", "gelu"}) {
    add(name, name + ", 2²⁴", 0.5, activation_problem, name, count);
  }
  add("softmax_1024", "softmax, 16384×1024", 0.5, softmax_problem, 16384, 1024);
  add("softmax_4096", "softmax, 4096×4096", 0.5, softmax_problem, 4096, 4096);
  add("softmax_short", "softmax, 2²⁰×10", {}, softmax_problem, 1 << 20, 10);
  for (const std::string kind : {"max", "avg"}) {
    const std::string name = kind + "_pool2d";
    add("pool_2x2_" + kind, name + " 2×2, stride 2, 2²⁴", 0.8, pooling_problem, name, 256,
        Window{2, 2, 0});
    add("pool_3x3_" + kind, name + " 3×3, stride 2, padding 1, 2²⁴", 0.8, pooling_problem, name,
        256, Window{3, 2, 1});
  }
  add("fft_256", "FFT, 4096 of length 256", 0.5, fft_problem, 4096, 256);
  add("fft_4096", "FFT, 256 of length 4096", 0.5, fft_problem, 256, 4096);
  add("fft_long", "FFT, one of length 2²⁰", {}, fft_problem, 1, 1 << 20);
  return rows;
}

Table measure(std::span<const Row> rows, const TableOptions& options) {
  const DeviceInfo device = Device::named("cpu").info();
  fmt::print("{}, {} threads.\n{}\n\n", device.name, device.processors,
             start_cpu_peers(device.processors));
  return print_table(rows, options, host_milliseconds);
}

}  // namespace
}  // namespace heddle::bench

int main(int argc, char** argv) {
  using namespace heddle::bench;
  return run_program(
      {.summary = "Times the kernel library on cpu beside its peers, and checks every result.",
       .rows =
           [](const TableOptions& options) {
             return rows(heddle::Stream(heddle::Device::named("cpu")), options);
           },
       .measure = measure},
      argc, argv);
}
