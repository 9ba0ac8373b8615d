// Tensor copies, clusters and `wgmma`, mostly through libcu++'s wrappers of the instructions.

#include <cooperative_groups.h>

#include <cuda/ptx>

namespace ptx = cuda::ptx;
using cuda::std::uint64_t;

struct alignas(64) Map {
  uint64_t bits[16];
};

__device__ void expect(uint64_t* barrier, unsigned bytes) {
  ptx::mbarrier_init(barrier, 1);
  ptx::fence_proxy_async();
  ptx::mbarrier_arrive_expect_tx(ptx::sem_release, ptx::scope_cta, ptx::space_shared, barrier,
                                 bytes);
}

__device__ void wait(uint64_t* barrier) {
  while (!ptx::mbarrier_try_wait_parity(ptx::sem_acquire, ptx::scope_cluster, barrier, 0)) {
  }
}

// Gives the words of shared memory that a box of a tensor with three axes fills.
extern "C" __global__ void load_box(const __grid_constant__ Map map, int x, int y, int z,
                                    unsigned* out, int words) {
  __shared__ alignas(1024) unsigned box[2048];
  __shared__ uint64_t barrier;
  if (threadIdx.x == 0) {
    asm volatile("prefetch.tensormap [%0];" ::"l"(&map));
    asm volatile("cp.async.bulk.prefetch.tensor.3d.L2.global [%0, {0, 0, 0}];" ::"l"(&map));
    expect(&barrier, 4 * words);
    ptx::cp_async_bulk_tensor(ptx::space_cluster, ptx::space_global, box, &map, {x, y, z},
                              &barrier);
  }
  __syncthreads();
  wait(&barrier);
  for (int i = threadIdx.x; i < words; i += blockDim.x) out[i] = box[i];
}

// Stores, or adds, a box of 8 by 8 that holds the numbers from 1.
extern "C" __global__ void store_box(const __grid_constant__ Map map, int x, int y, int adds) {
  __shared__ alignas(128) unsigned box[64];
  box[threadIdx.x] = threadIdx.x + 1;
  ptx::fence_proxy_async();
  __syncthreads();
  if (threadIdx.x != 0) return;
  if (adds) {
    asm volatile(
        "cp.reduce.async.bulk.tensor.2d.global.shared::cta.add.bulk_group [%0, {%1, %2}], [%3];" ::
            "l"(&map),
        "r"(x), "r"(y), "l"(__cvta_generic_to_shared(box))
        : "memory");
  } else {
    asm volatile(
        "cp.async.bulk.tensor.2d.global.shared::cta.bulk_group [%0, {%1, %2}], [%3];" ::"l"(&map),
        "r"(x), "r"(y), "l"(__cvta_generic_to_shared(box))
        : "memory");
  }
  ptx::cp_async_bulk_commit_group();
  ptx::cp_async_bulk_wait_group_read(ptx::n32_t<0>());
}

// Gives the first 4 words of `words`, by a copy of the map that has been pointed there.
extern "C" __global__ void load_elsewhere(const __grid_constant__ Map map, Map* room,
                                          const unsigned* words, unsigned* out) {
  __shared__ alignas(128) Map copy;
  __shared__ alignas(128) unsigned box[4];
  __shared__ uint64_t barrier;
  const uint64_t draft = __cvta_generic_to_shared(&copy);
  if (threadIdx.x == 0) {
    copy = map;
    asm volatile(
        "tensormap.replace.tile.global_address.shared::cta.b1024.b64 [%0], %1;" ::"l"(draft),
        "l"(words)
        : "memory");
  }
  __syncwarp();
  asm volatile(
      "tensormap.cp_fenceproxy.global.shared::cta.tensormap::generic.release.gpu.sync.aligned "
      "[%0], [%1], 128;" ::"l"(room),
      "l"(draft)
      : "memory");
  __syncwarp();
  if (threadIdx.x != 0) return;
  ptx::fence_proxy_tensormap_generic(ptx::sem_acquire, ptx::scope_gpu, room, ptx::n32_t<128>());
  expect(&barrier, sizeof box);
  ptx::cp_async_bulk_tensor(ptx::space_cluster, ptx::space_global, box, room, {0}, &barrier);
  wait(&barrier);
  for (int i = 0; i < 4; ++i) out[i] = box[i];
}

// Each block writes 8 numbers about its cluster.
extern "C" __global__ void know_the_cluster(unsigned* out) {
  const auto cluster = cooperative_groups::this_cluster();
  const unsigned block = blockIdx.y * gridDim.x + blockIdx.x, rank = cluster.block_rank();
  __shared__ unsigned own, arrivals;
  if (threadIdx.x == 0) own = block, arrivals = 0;
  cluster.sync();
  unsigned* next = cluster.map_shared_rank(&own, (rank + 1) % cluster.num_blocks());
  const unsigned neighbour = *next;
  atomicAdd(cluster.map_shared_rank(&arrivals, 0), 1);
  cluster.sync();
  if (threadIdx.x != 0) return;
  const unsigned facts[] = {rank,
                            neighbour,
                            cluster.query_shared_rank(next),
                            arrivals,
                            __clusterIdx().x,
                            __clusterIdx().y,
                            ptx::get_sreg_nclusterid_x(),
                            __isClusterShared(next) + 2 * __isGlobal(next)};
  for (int i = 0; i < 8; ++i) out[8 * block + i] = facts[i];
}

// In clusters of four. Each block loads a quarter of 64 words for all, and then sends its
// neighbour four things. It writes the 64, and the 10 words that it has been sent.
extern "C" __global__ void share(const __grid_constant__ Map map, unsigned* out) {
  const auto cluster = cooperative_groups::this_cluster();
  const int rank = cluster.block_rank();
  __shared__ alignas(128) unsigned quarters[4][32], letter[4], post[12];
  __shared__ uint64_t loaded, sent;
  if (threadIdx.x == 0) {
    for (unsigned& word : post) word = 1000;
    for (unsigned& word : letter) word = rank;
    expect(&loaded, 256);
    expect(&sent, 40);
  }
  cluster.sync();
  if (threadIdx.x == 0) {
    ptx::cp_async_bulk_tensor(ptx::space_cluster, ptx::space_global, quarters[rank], &map,
                              {16 * rank}, &loaded, cuda::std::uint16_t(0xf));
    unsigned* to = cluster.map_shared_rank(post, rank ^ 1);
    uint64_t* barrier = cluster.map_shared_rank(&sent, rank ^ 1);
    ptx::cp_async_bulk(ptx::space_cluster, ptx::space_shared, to, letter, 16, barrier);
    ptx::cp_reduce_async_bulk(ptx::space_cluster, ptx::space_shared, ptx::op_add, to + 4, letter,
                              16, barrier);
    asm volatile(
        "st.async.weak.shared::cluster.mbarrier::complete_tx::bytes.b32 [%0], %1, [%2];" ::"l"(
            __cvta_generic_to_shared(to + 8)),
        "r"(10 + rank), "l"(__cvta_generic_to_shared(barrier))
        : "memory");
    asm volatile(
        "red.async.relaxed.cluster.mbarrier::complete_tx::bytes.min.u32 [%0], %1, [%2];" ::"l"(to +
                                                                                               9),
        "r"(20 + rank), "l"(barrier)
        : "memory");
  }
  wait(&loaded);
  wait(&sent);
  out[74 * blockIdx.x + threadIdx.x] = quarters[threadIdx.x / 16][threadIdx.x % 16];
  if (threadIdx.x < 10) out[74 * blockIdx.x + 64 + threadIdx.x] = post[threadIdx.x];
  cluster.sync();
}

// Four warps give up registers. The other four multiply each of 64 numbers by minus each of the
// first 8, with the bits that tf32 lacks cut off. Each thread writes its first element.
extern "C" __global__ __launch_bounds__(256, 2) void specialise(const float* x, float* out) {
  __shared__ alignas(128) float cores[8][2][8][4];
  const int row = threadIdx.x / 4;
  for (int half = 0; half < 2; ++half)
    cores[row / 8][half][row % 8][threadIdx.x % 4] = half + threadIdx.x % 4 == 0 ? x[row] : 0;
  ptx::fence_proxy_async();
  __syncthreads();
  if (threadIdx.x < 128) {
    asm volatile("setmaxnreg.dec.sync.aligned.u32 24;");
    return;
  }
  const uint64_t descriptor = (__cvta_generic_to_shared(cores) & 0x3ffff) >> 4 | 0x1000080000;
  float d[4] = {1, 1, 1, 1};
  asm volatile(
      "wgmma.fence.sync.aligned; "
      "wgmma.mma_async.sync.aligned.m64n8k8.f32.tf32.tf32 {%0, %1, %2, %3}, %4, %4, 0, -1, 1; "
      "wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;"
      : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3])
      : "l"(descriptor)
      : "memory");
  out[threadIdx.x - 128] = d[0];
}
