// The kernel library on a GPU, beside cuBLAS, cuFFT, CUB and a device copy. On another device it
// runs at small sizes, which tries the benchmark itself.

#include <fmt/core.h>

#include <fstream>
#include <stdexcept>

#include "chart.hpp"
#include "command_line.hpp"
#include "gpu_peers.hpp"
#include "heddle/dsl.hpp"

namespace heddle::bench {
namespace {

/// Queued together, so that the GPU does not wait for the host between them.
constexpr int calls_per_sample = 8;

class GpuBench {
 public:
  BenchProgram program() {
    return {"Times the kernel library on a GPU beside its peers, and checks every result.",
            {{"--device", &device_, "cuda by default"},
             {"--sizes", &sizes_, "full or small; else full on a GPU alone"},
             {"--chart", &chart_, "Draw the ratios in this SVG file"},
             {"--cublas", &files_.cublas, "The library's file; else it is looked for"},
             {"--cufft", &files_.cufft, "Likewise"},
             {"--cub", &files_.cub, "Likewise, for libcub_peer.so"}},
            [this](const TableOptions& options) { return rows(options); },
            [this](std::span<const Row> rows, const TableOptions& options) {
              return measure(rows, options);
            }};
  }

 private:
  using Peer = std::vector<Contender> (GpuPeers::*)(const Problem&) const;

  std::vector<Row> rows(const TableOptions& options) {
    if (!sizes_.empty() && sizes_ != "full" && sizes_ != "small") {
      throw std::invalid_argument("--sizes is full or small");
    }
    const bool is_full = sizes_.empty() ? device_.starts_with("cuda") : sizes_ == "full";
    std::vector<Row> rows;
    const auto add = [&](const std::string& name, const std::string& title,
                         std::optional<double> target, Peer peer, auto make,
                         const auto&... values) {
      rows.push_back({name, title, target, [=, this, &options] {
                        const Problem problem = make(*stream_, values...);
                        Contest contest = enter_bound(*stream_, problem, options);
                        if (!options.is_alone) contest.peers = (*peers_.*peer)(problem);
                        contest.calls_per_sample = calls_per_sample;
                        return contest;
                      }});
    };
    for (const auto& [type, full, target] : {std::tuple{ElementType::bf16, 4096, 0.9},
                                             {ElementType::bf16, 8192, 0.9},
                                             {ElementType::f32, 4096, 0.8}}) {
      const int side = is_full ? full : full / 128;
      add(fmt::format("gemm_{}_{}", name_of(type), full),
          fmt::format("{} GEMM {}³", name_of(type), side), target, &GpuPeers::cublas, gemm_problem,
          GemmSize{side, side, side}, type);
    }

    // Five times an H100's second-level cache.
    const std::size_t count = is_full ? 1 << 26 : 1 << 14;
    const std::string size = is_full ? ", 2²⁶" : ", 2¹⁴";
    const Peer copy = &GpuPeers::device_copy;
    add("axpy", "AXPY" + size, 0.9, copy, axpy_problem, count, calls_per_sample);
    for (const std::string name : {"sum", "max"}) {
      add(name + "_copy", name + size, 0.9, copy, reduction_problem, name, count);
      add(name + "_cub", name + size, {}, &GpuPeers::cub, reduction_problem, name, count);
    }
    for (const std::string name : {"relu", "sigmoid", "tanh", "gelu"}) {
      add(name, name + size, 0.9, copy, activation_problem, name, count);
    }
    for (const std::size_t columns : {1024, 4096}) {
      add(fmt::format("softmax_{}", columns),
          fmt::format("softmax, {}×{}", count / columns, columns), 0.9, copy, softmax_problem,
          count / columns, columns);
    }
    // The last three are awkward: 2³·5³, a prime, and 11·13·17.
    for (const std::size_t length : {256, 1024, 4096, 1000, 1009, 2431}) {
      const std::size_t batch = count / 4 / length;
      add(fmt::format("fft_{}", length), fmt::format("FFT, {} of length {}", batch, length), 0.8,
          &GpuPeers::cufft, fft_problem, batch, length);
    }
    rows.push_back({"launch", "a launch, on the host", {}, [this] { return launch(); }, 1e-3});
    return rows;
  }

  /// What queueing costs the host. The kernel counts its launches.
  Contest launch() {
    constexpr int launches = 256;  // the driver's queue holds these without a wait
    const Stream& stream = *stream_;
    const Kernel kernel =
        stream.device().load(trace("count", [](Ptr<float> count) { count[0] = count[0] + 1.0f; }));
    const auto count = std::make_shared<CheckedOutput>(stream, ElementType::f32, 1,
                                                       Answer{{launches}}, std::vector{0.0});
    const Problem problem{.output = count};
    const auto run = [=, view = count->view().as<float>()] {
      stream.launch(kernel, {.grid = {1}, .block = {1}}, view);
    };
    return {.heddle = {"Heddle", problem, run},
            .peers = peers_->raw_launch(kernel, problem),
            .calls_per_sample = launches,
            .stopwatch = host_milliseconds};
  }

  Table measure(std::span<const Row> rows, const TableOptions& options) {
    const Stream& stream = stream_.emplace(Device::named(device_));
    const DeviceInfo& info = stream.device().info();
    const std::string title =
        fmt::format("{} ({}){}", info.name, info.id,
                    is_gpu(stream) ? "" : ": these figures say nothing of a GPU");
    fmt::print("{}. The targets are for an H100.\n\n{}\n", title,
               peers_.emplace(stream, files_).describe());
    Table table = print_table(rows, options, [&](const std::function<void()>& work) {
      const Event start = stream.record();
      work();
      return stream.record().milliseconds_since(start);
    });
    if (!chart_.empty() &&
        !(std::ofstream(chart_) << chart(title, table.standings) << std::flush)) {
      throw std::runtime_error("cannot write " + chart_);
    }
    return table;
  }

  std::string device_ = "cuda";
  std::string sizes_;
  std::string chart_;
  PeerFiles files_;
  std::optional<Stream> stream_;
  std::optional<GpuPeers> peers_;
};

}  // namespace
}  // namespace heddle::bench

int main(int argc, char** argv) {
  heddle::bench::GpuBench bench;
  return heddle::bench::run_program(bench.program(), argc, argv);
}
