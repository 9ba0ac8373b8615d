#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>
#include <cooperative_groups/scan.h>

namespace cg = cooperative_groups;

// Writes eight results for each thread.
template <class Group>
__device__ void collectives(const Group& group, unsigned x, unsigned* out) {
  out[0] = group.thread_rank();
  out[1] = group.size();
  out[2] = cg::reduce(group, x, cg::plus<unsigned>());
  out[3] = cg::reduce(group, double(x), cg::greater<double>());
  out[4] = cg::inclusive_scan(group, x);
  out[5] = cg::exclusive_scan(group, x);
  out[6] = group.shfl(x, group.size() - 1);
  group.sync();
  out[7] = group.any(x % 16 == 0) + 2 * group.all(x % 16 != 1);
}

template <int Size>
__device__ void in_tiles(const unsigned* x, unsigned* out) {
  __shared__ cg::block_tile_memory<128> memory;
  const cg::thread_block block = cg::this_thread_block(memory);
  collectives(cg::tiled_partition<Size>(block), x[block.thread_rank()],
              out + 8 * block.thread_rank());
}

__global__ void tiles_of_4(const unsigned* x, unsigned* out) { in_tiles<4>(x, out); }
__global__ void tiles_of_32(const unsigned* x, unsigned* out) { in_tiles<32>(x, out); }
__global__ void tiles_of_64(const unsigned* x, unsigned* out) { in_tiles<64>(x, out); }

__global__ void by_label(const unsigned* x, unsigned* out) {
  const cg::thread_block block = cg::this_thread_block();
  const unsigned t = block.thread_rank();
  collectives(cg::labeled_partition(cg::tiled_partition<32>(block), x[t] % 3), x[t], out + 8 * t);
}

__global__ void by_parity(const unsigned* x, unsigned* out) {
  const cg::thread_block block = cg::this_thread_block();
  const unsigned t = block.thread_rank();
  collectives(cg::binary_partition(cg::tiled_partition<32>(block), x[t] % 2), x[t], out + 8 * t);
}

// The lanes that keep a value take their places with one atomic addition.
__global__ void keep_multiples_of_3(const unsigned* x, int count, unsigned* kept, unsigned* total) {
  const cg::grid_group grid = cg::this_grid();
  for (int i = grid.thread_rank(); i < count; i += grid.size()) {
    if (x[i] % 3 != 0) continue;
    const cg::coalesced_group group = cg::coalesced_threads();
    unsigned first;
    if (group.thread_rank() == 0) first = atomicAdd(total, group.size());
    kept[group.shfl(first, 0) + group.thread_rank()] = x[i];
  }
}

// Each step reads what a far block wrote in the step before.
__global__ void mix_over_the_grid(unsigned* x, unsigned* y, int steps) {
  const cg::grid_group grid = cg::this_grid();
  const unsigned i = grid.thread_rank(), count = grid.size();
  for (int step = 0; step < steps; ++step) {
    y[i] = 3 * x[i] + x[count - 1 - (i + 37) % count];
    grid.sync();
    unsigned* const old = x;
    x = y, y = old;
  }
}

// Subtracts the sum of all from each, in one launch.
__global__ void subtract_sum(unsigned* x, unsigned* partial) {
  __shared__ unsigned total;
  const cg::grid_group grid = cg::this_grid();
  const cg::thread_block block = cg::this_thread_block();
  const auto warp = cg::tiled_partition<32>(block);
  if (block.thread_rank() == 0) total = 0;
  block.sync();
  const unsigned own = x[grid.thread_rank()];
  const unsigned sum = cg::reduce(warp, own, cg::plus<unsigned>());
  cg::invoke_one(warp, [&] { atomicAdd(&total, sum); });
  block.sync();
  if (block.thread_rank() == 0) partial[grid.block_rank()] = total;
  grid.sync();
  unsigned all = 0;
  for (unsigned b = warp.thread_rank(); b < grid.num_blocks(); b += 32) all += partial[b];
  x[grid.thread_rank()] = own - cg::reduce(warp, all, cg::plus<unsigned>());
}

__global__ void tell_if_cooperative(unsigned* out) { *out = cg::this_grid().is_valid(); }
