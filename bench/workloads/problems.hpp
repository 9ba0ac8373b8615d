// The answers are worked out in double precision, and share no code with the kernels.

#pragma once

#include "../workloads.hpp"

namespace heddle::bench {

// elementwise.cpp
Problem saxpy();
Problem grid_stride();
Problem black_scholes();

// images.cpp
Problem gradient();
Problem mandelbrot();
Problem transpose();
Problem stencil();
Problem convolution();
Problem greyscale();

// products.cpp
Problem sgemm_naive();
Problem sgemm_tiled();
Problem sgemm_registers();
Problem hgemm_mma();
Problem spmv();

// collectives.cpp
Problem block_sums();
Problem softmax();
Problem layer_norm();
Problem histogram();
Problem block_scan();
Problem bitonic_sort();

// points.cpp
Problem nbody();
Problem particles();
Problem kmeans();
Problem monte_carlo();

}  // namespace heddle::bench
