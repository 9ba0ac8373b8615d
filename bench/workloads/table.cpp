// To add a kernel: write kernels/NAME.cu and kernels/NAME.cl, and give it a function in this folder
// and a row of the table here.

#include "problems.hpp"

namespace heddle::bench {
namespace {

Problem empty() { return {.size = "one block", .block = {32, 1}, .launches_per_sample = 2000}; }

constexpr auto table = std::to_array<Workload>({
    {"saxpy", "saxpy", saxpy},
    {"gradient", "gradient", gradient},
    {"sgemm_naive", "naive SGEMM", sgemm_naive},
    {"sgemm_tiled", "shared-memory tiled SGEMM", sgemm_tiled},
    {"tree_sum", "shared-memory tree sum", block_sums},
    {"softmax", "softmax, a block for each row", softmax},
    {"mandelbrot", "Mandelbrot, 256 iterations", mandelbrot},
    {"transpose", "tiled transpose, padded 32×33", transpose},
    {"stencil", "five-point stencil with a halo", stencil},
    {"convolution", "5×5 convolution, clamped", convolution},
    {"nbody", "n-body, tiles of float4", nbody},
    {"black_scholes", "Black-Scholes", black_scholes},
    {"histogram", "shared-memory histogram", histogram},
    {"block_scan", "Blelloch block scan", block_scan},
    {"bitonic_sort", "bitonic sort in a block", bitonic_sort},
    {"shuffle_sum", "warp-shuffle sum", block_sums},
    {"layer_norm", "layer norm, float4 loads", layer_norm},
    {"spmv", "sparse matrix times vector", spmv},
    {"grid_stride", "grid-stride triad, 64-bit", grid_stride},
    {"sgemm_registers", "register-tiled SGEMM", sgemm_registers},
    {"particles", "particles, array of structs", particles},
    {"greyscale", "RGB structs to grey", greyscale},
    {"kmeans", "k-means labels", kmeans},
    {"monte_carlo", "Monte Carlo π", monte_carlo},
    {"empty", "empty launch and wait", empty},
    {"hgemm_mma", "f16 mma.sync GEMM", hgemm_mma, true},
});

}  // namespace

std::span<const Workload> workloads() { return table; }

}  // namespace heddle::bench
