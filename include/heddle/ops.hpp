#pragma once

// The kernel library. See docs/library.md.

#include "heddle/ops/elementwise.hpp"
#include "heddle/ops/fft.hpp"
#include "heddle/ops/gemm.hpp"
#include "heddle/ops/operation.hpp"
#include "heddle/ops/pool.hpp"
#include "heddle/ops/reduce.hpp"
#include "heddle/ops/softmax.hpp"
#include "heddle/ops/tune.hpp"
