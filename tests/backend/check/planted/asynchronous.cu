// For sm_90a.

#include "kernel.cuh"

#define t ((int)threadIdx.x)
#define PTX(text, ...) asm volatile(text : : __VA_ARGS__ : "memory")
#define AT(pointer) "r"((unsigned)__cvta_generic_to_shared(pointer))

#define COPY(to, from) PTX("cp.async.ca.shared.global [%0], [%1], 4;", AT(to), "l"(from))
#define COMMIT() PTX("cp.async.commit_group;")
#define WAIT(left) PTX("cp.async.wait_group %0;", "n"(left))
#define INIT(barrier, count) PTX("mbarrier.init.shared.b64 [%0], %1;", AT(barrier), "r"(count))
#define ARRIVE(barrier) PTX("mbarrier.arrive.shared.b64 _, [%0];", AT(barrier))
#define EXPECT(barrier, bytes) \
  PTX("mbarrier.arrive.expect_tx.shared.b64 _, [%0], %1;", AT(barrier), "r"(bytes))
#define PHASE(barrier, parity)                                                                    \
  PTX("{ .reg .pred p; again: mbarrier.try_wait.parity.shared.b64 p, [%0], %1; @!p bra again; }", \
      AT(barrier), "r"(parity))
#define LOAD(to, from, barrier)                                                                   \
  PTX("cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1], 128, [%2];", \
      AT(to), "l"(from), AT(barrier))
#define STORE(to, from)                                                                           \
  PTX("cp.async.bulk.global.shared::cta.bulk_group [%0], [%1], 128; cp.async.bulk.commit_group;", \
      "l"(to), AT(from))
#define PROXY_FENCE() PTX("fence.proxy.async;")
#define CLUSTER_SYNC() PTX("barrier.cluster.arrive; barrier.cluster.wait;")

// One `wgmma` on the first 2,048 bytes of `tile`.
#define MULTIPLY(d, tile)                                                                         \
  asm volatile(                                                                                   \
      "wgmma.fence.sync.aligned; wgmma.mma_async.sync.aligned.m64n8k16.f32.f16.f16 {%0, %1, %2, " \
      "%3}, %4, %4, 1, 1, 1, 0, 0; wgmma.commit_group.sync.aligned;"                              \
      : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3])                                            \
      : "l"((__cvta_generic_to_shared(tile) & 0x3ffff) >> 4 | 0x1000080000)                       \
      : "memory")
#define WAIT_FOR_PRODUCTS() PTX("wgmma.wait_group.sync.aligned 0;")

#define COPY_PART(to, from, bytes) \
  PTX("cp.async.cg.shared.global [%0], [%1], 16, %2;", AT(to), "l"(from), "r"(bytes))
#define STORE_ROW(row) PTX("stmatrix.sync.aligned.m8n8.x1.shared.b16 [%0], {%1};", AT(row), "r"(t))
#define LOAD_ROW(a, b, row)                                               \
  asm volatile("ldmatrix.sync.aligned.m8n8.x2.shared.b16 {%0, %1}, [%2];" \
               : "=r"(a), "=r"(b)                                         \
               : AT(row)                                                  \
               : "memory")

using Barrier = unsigned long long;

KERNEL(copy_is_read_after_a_barrier_but_no_wait) {  // 1 x 32
  __shared__ int tile[32];
  COPY(&tile[t], &data[t]);  // race
  COMMIT();
  MEND(WAIT(0));
  __syncthreads();
  fresh[t] = tile[t];  // race
}

KERNEL(wait_leaves_one_group_too_many) {  // 1 x 32
  __shared__ int tile[96];
  COPY(&tile[t], &data[t]);
  COMMIT();
  COPY(&tile[32 + t], &data[t]);  // race
  COMMIT();
  COPY(&tile[64 + t], &data[t]);
  COMMIT();
  WAIT(1 + PLANTED);
  fresh[t] = tile[t];
  fresh[32 + t] = tile[32 + t];  // race
}

KERNEL(copy_is_never_committed) {  // 1 x 32
  __shared__ int tile[32];
  COPY(&tile[t], &data[t]);  // race
  MEND(COMMIT());
  WAIT(0);
  fresh[t] = tile[t];  // race
}

KERNEL(another_threads_copy_is_read_with_no_barrier) {  // 1 x 64
  __shared__ int tile[64];
  COPY(&tile[t], &data[t]);  // race
  COMMIT();
  MEND(WAIT(0));
  __syncthreads();
  WAIT(0);
  fresh[t] = tile[63 - t];  // race
}

KERNEL(stage_is_refilled_while_it_is_read) {  // 1 x 64
  __shared__ int tile[64];
  tile[t] = 1;
  __syncthreads();
  fresh[t] = tile[63 - t];  // race
  MEND(__syncthreads());
  COPY(&tile[t], &data[t]);  // race
}

KERNEL(source_changes_under_a_copy) {  // 1 x 32
  __shared__ int tile[32];
  COPY(&tile[t], &data[t]);  // race
  COMMIT();
  MEND(WAIT(0));
  data[t] = 1;  // race
}

KERNEL(copy_reads_past_its_buffer) {  // 1 x 1
  __shared__ alignas(16) int tile[4];
  COPY_PART(tile, data + 256, PLANTED);  // out-of-bounds
}

KERNEL(copy_carries_unwritten_bytes) {  // 1 x 1
  __shared__ int tile[1];
  COPY(tile, PLANTED ? fresh : data);  // uninitialized
  COMMIT();
  WAIT(0);
  data[1] = tile[0] + 1;
}

KERNEL(barrier_expects_too_many_bytes) {  // 1 x 1
  __shared__ alignas(16) int tile[32];
  __shared__ Barrier full;
  INIT(&full, 1);
  EXPECT(&full, 128 + 16 * PLANTED);
  LOAD(tile, data, &full);
  PHASE(&full, 0);  // deadlock
}

KERNEL(barrier_counts_one_copy_of_two) {  // 1 x 1
  __shared__ alignas(16) int tile[64];
  __shared__ Barrier full;
  INIT(&full, 1);
  EXPECT(&full, PLANTED ? 128 : 256);
  LOAD(tile, data, &full);
  LOAD(tile + 32, data, &full);  // race
  PHASE(&full, 0);
  fresh[0] = tile[0];
  fresh[1] = tile[32];  // race
  EXPECT(&full, PLANTED ? 128 : 0);
  PHASE(&full, 1);
}

KERNEL(bulk_load_is_read_before_its_phase) {  // 1 x 1
  __shared__ alignas(16) int tile[32];
  __shared__ Barrier full;
  INIT(&full, 1);
  EXPECT(&full, 128);
  LOAD(tile, data, &full);  // race
  MEND(PHASE(&full, 0));
  fresh[0] = tile[0];  // race
  PHASE(&full, 0);
}

KERNEL(barrier_is_used_before_all_know_of_it) {  // 1 x 64
  __shared__ Barrier barrier;
  if (t == 0) INIT(&barrier, 64);  // race
  MEND(__syncthreads());
  ARRIVE(&barrier);  // race
}

KERNEL(barrier_is_never_made) {  // 1 x 1
  __shared__ Barrier barrier;
  MEND(INIT(&barrier, 1));
  ARRIVE(&barrier);  // barrier
}

KERNEL(producer_does_not_wait_for_its_consumer) {  // 1 x 64
  __shared__ alignas(16) int tile[32];
  __shared__ Barrier full[2], empty;
  if (t == 0) {
    INIT(&full[0], 1);
    INIT(&full[1], 1);
    INIT(&empty, 32);
  }
  __syncthreads();
  if (t < 32) {
    PHASE(&full[0], 0);
    fresh[t] = tile[t];  // race
    ARRIVE(&empty);
  } else if (t == 32) {
    EXPECT(&full[0], 128);
    LOAD(tile, data, &full[0]);
    PHASE(PLANTED ? &full[0] : &empty, 0);
    EXPECT(&full[1], 128);
    LOAD(tile, data, &full[1]);  // race
    PHASE(&full[1], 0);
  }
}

KERNEL(bulk_store_has_no_proxy_fence) {  // 1 x 32
  __shared__ alignas(16) int tile[32];
  tile[t] = t;  // race
  MEND(PROXY_FENCE());
  __syncthreads();
  if (t == 0) STORE(fresh, tile);  // race
  PTX("cp.async.bulk.wait_group.read 0;");
}

KERNEL(bulk_store_is_read_back_once_it_has_only_read) {  // 1 x 1
  __shared__ alignas(16) int tile[32];
  for (int& word : tile) word = zero;
  PROXY_FENCE();
  STORE(fresh, tile);  // race
  PTX("cp.async.bulk.wait_group.read 0;");
  MEND(PTX("cp.async.bulk.wait_group 0;"));
  data[0] = fresh[0];  // race
}

KERNEL(block_ends_under_its_bulk_store) {  // 1 x 1
  __shared__ alignas(16) int tile[32];
  for (int& word : tile) word = zero;
  PROXY_FENCE();
  STORE(fresh, tile);  // use-after-free
  MEND(PTX("cp.async.bulk.wait_group.read 0;"));
}

KERNEL(product_is_used_before_its_wait) {  // 1 x 128
  __shared__ int4 tile[128];
  float d[4] = {};
  tile[t] = {};
  PROXY_FENCE();
  __syncthreads();
  MULTIPLY(d, tile);  // race
  MEND(WAIT_FOR_PRODUCTS());
  fresh[t] = __float_as_int(d[0]);  // race
}

KERNEL(factor_changes_under_a_product) {  // 1 x 128
  __shared__ int4 tile[128];
  float d[4] = {};
  tile[t] = {};
  PROXY_FENCE();
  __syncthreads();
  MULTIPLY(d, tile);  // race
  MEND(WAIT_FOR_PRODUCTS());
  __syncthreads();
  tile[t].x = 1;  // race
}

KERNEL(product_lacks_a_warp) {  // 1 x 128
  __shared__ int4 tile[128];
  float d[4] = {};
  tile[t] = {};
  PROXY_FENCE();
  __syncthreads();
  if (t < 128 - 32 * PLANTED) MULTIPLY(d, tile);  // deadlock
  WAIT_FOR_PRODUCTS();
}

// Only the rows of A that nothing has written spoil their rows of the result.
KERNEL(unwritten_row_is_multiplied) {  // 1 x 32
  __shared__ int4 rows[16];
  if (t < 15) rows[t] = {};
  __syncwarp();
  int a, b;
  float d[4];
  LOAD_ROW(a, b, &rows[t % 16]);  // uninitialized
  asm volatile(
      "mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {%0, %1, %2, %3}, {%4, %5}, {%6}, {%7, %7, "
      "%7, %7};"
      : "=f"(d[0]), "=f"(d[1]), "=f"(d[2]), "=f"(d[3])
      : "r"(a), "r"(b), "r"(zero), "f"(0.0f));
  data[t] = d[0];
  if (t < 28 + PLANTED) data[32 + t] = d[3];
}

KERNEL(matrix_row_is_misaligned) {  // 1 x 32
  __shared__ int4 rows[32];
  STORE_ROW(moved(&rows[t], 8 * PLANTED));  // misaligned
}

KERNEL(half_a_warp_stores_a_matrix) {  // 1 x 32
  __shared__ int4 rows[32];
  if (t >= 32 - 16 * PLANTED) return;
  STORE_ROW(&rows[t]);  // barrier
}

#define NEIGHBOURS(word) (*(int*)__cluster_map_shared_rank(&word, blockIdx.x % 2 ^ 1))

KERNEL(neighbour_is_read_after_a_barrier_of_one_block) {  // 4 x 32 paired
  __shared__ int word;
  if (t == 0) word = 1;  // race
  PLANTED ? __syncthreads() : [] { CLUSTER_SYNC(); }();
  fresh[32 * blockIdx.x + t] = NEIGHBOURS(word);  // race
  CLUSTER_SYNC();
}

KERNEL(neighbour_may_have_ended) {  // 2 x 1 paired
  __shared__ int word;
  word = 1;
  CLUSTER_SYNC();
  fresh[blockIdx.x] = NEIGHBOURS(word);  // use-after-free
  MEND(CLUSTER_SYNC());
}

KERNEL(cluster_has_no_such_block) {  // 2 x 1 paired
  __shared__ int word;
  CLUSTER_SYNC();
  if (blockIdx.x == 0) *(int*)__cluster_map_shared_rank(&word, 1 + PLANTED) = 1;  // out-of-bounds
  CLUSTER_SYNC();
}
