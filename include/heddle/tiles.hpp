#pragma once

// Tensor cores, asynchronous copies and clusters, and the tile layer above them. `heddle.hpp`
// leaves these out, since most kernels need none of them.

#include "heddle/dsl.hpp"
#include "heddle/dsl/async_copy.hpp"
#include "heddle/dsl/cluster.hpp"
#include "heddle/dsl/fragment.hpp"
#include "heddle/dsl/matrix.hpp"
#include "heddle/dsl/memory_barrier.hpp"
#include "heddle/dsl/pipeline.hpp"
#include "heddle/dsl/tile.hpp"
#include "heddle/dsl/tile_copy.hpp"
#include "heddle/dsl/warpgroup.hpp"
#include "heddle/dsl/wmma.hpp"
