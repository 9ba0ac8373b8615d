#include "kernel.cuh"

#define t ((int)threadIdx.x)

__device__ void clear(volatile int* words) {
  words[t] = 0;
  __syncthreads();
}

KERNEL(shared_read_after_write_between_warps) {  // 1 x 64
  __shared__ int words[64];
  words[t] = t;  // race
  MEND(__syncthreads());
  data[t] = words[63 - t];  // race
}

KERNEL(shared_written_by_the_first_warp) {  // 1 x 64
  __shared__ int word;
  if (t == 0) word = zero;  // race
  MEND(__syncthreads());
  if (t == 63) data[0] = word;  // race
}

KERNEL(shared_written_by_the_last_warp) {  // 1 x 64
  __shared__ int word;
  if (t == 63) word = zero;  // race
  MEND(__syncthreads());
  if (t == 0) data[0] = word + 1;  // race
}

KERNEL(shared_write_after_read) {  // 1 x 64
  __shared__ int words[64];
  clear(words);
  data[t] = words[63 - t];  // race
  MEND(__syncthreads());
  words[t] = t + 1;  // race
}

KERNEL(shared_write_after_many_reads_of_which_one_is_its_own) {  // 1 x 128
  __shared__ int words[128];
  clear(words);
  data[t] = words[0];  // race
  if (PLANTED) __syncwarp();
  MEND(__syncthreads());
  if (t == 127) words[0] = 1;  // race
}

KERNEL(shared_stores_of_other_values) {  // 1 x 64
  __shared__ int words[2];
  words[zero] = 1 + PLANTED * (t / 32);  // race
  __syncthreads();
  data[t] = words[0];
}

KERNEL(shared_stores_of_other_values_by_one_instruction) {  // 1 x 32
  __shared__ int words[2];
  words[zero] = 1 + PLANTED * t;  // race
  __syncthreads();
  data[t] = words[0];
}

KERNEL(shared_bytes_of_one_word) {  // 1 x 128
  __shared__ char bytes[4];
  if (t % 32 == 0) bytes[t / 32 % (4 - PLANTED)] = t;  // race
  __syncthreads();
  data[t] = bytes[zero];
}

KERNEL(shared_byte_inside_a_vector) {  // 1 x 64
  __shared__ int4 vectors[16];
  clear((int*)vectors);
  if (t == 0) ((char*)vectors)[16 - PLANTED] = 1;  // race
  if (t == 32) *(int4*)data = vectors[zero];       // race
}

KERNEL(shared_atomic_beside_a_plain_store) {  // 1 x 64
  __shared__ int counts[64];
  clear(counts);
  if (t == 0) counts[0] = 5;  // race
  MEND(__syncthreads());
  atomicAdd(&counts[zero], 1);  // race
}

KERNEL(shared_between_lanes) {  // 1 x 32
  __shared__ int words[32];
  words[t] = t;  // race
  MEND(__syncwarp());
  data[t] = words[t ^ 1];  // race
}

KERNEL(shared_between_lanes_through_volatile_alone) {  // 1 x 32
  __shared__ volatile int words[64];
  clear(words);
  words[t] = t;  // race
  MEND(__syncwarp());
  data[t] = words[t ^ 16];  // race
}

KERNEL(warp_sync_does_not_order_other_warps) {  // 1 x 64
  __shared__ int words[64];
  words[t] = t;  // race
  __syncwarp();
  data[t] = words[t ^ (PLANTED ? 32 : 16)];  // race
}

KERNEL(warp_sync_orders_only_its_members) {  // 1 x 32
  __shared__ int words[32];
  words[t] = t;  // race
  __syncwarp(t < 16 ? 0xffff : 0xffff0000);
  data[t] = words[t ^ (PLANTED ? 16 : 8)];  // race
}

KERNEL(warp_syncs_order_transitively) {  // 1 x 32
  __shared__ int words[2];
  if (t == 0) words[0] = zero;  // race
  if (!PLANTED && t < 2) __syncwarp(0b011);
  if (t == 1 || t == 2) __syncwarp(0b110);
  if (t == 2) data[0] = words[zero];  // race
}

KERNEL(shuffle_gives_no_order) {  // 1 x 32
  __shared__ int words[32];
  words[t] = t;  // race
  int other = __shfl_xor_sync(all_lanes, t, 1);
  MEND(__syncwarp());
  data[t] = words[other];  // race
}

KERNEL(vote_gives_no_order) {  // 1 x 32
  __shared__ int words[32];
  words[t] = t;  // race
  int last = __popc(__ballot_sync(all_lanes, t > 0));
  MEND(__syncwarp());
  data[t] = words[last];  // race
}

KERNEL(fence_alone_gives_no_order) {  // 1 x 64
  __shared__ int words[64];
  words[t] = t;  // race
  __threadfence();
  MEND(__syncthreads_or(t));
  data[t] = words[63 - t];  // race
}

KERNEL(named_barrier_orders_only_its_members) {  // 1 x 96
  __shared__ int words[96];
  words[t] = t;  // race
  if (t < 32) asm volatile("bar.arrive 1, 64;" ::: "memory");
  if (t / 32 == 1) asm volatile("bar.sync 1, 64;" ::: "memory");
  if (t / 32 == 1 + PLANTED) data[t] = words[t % 32];  // race
}

KERNEL(arriving_at_a_barrier_is_not_waiting) {  // 1 x 64
  __shared__ int words[64];
  words[t] = t;  // race
  if (t < 32) asm volatile("bar.sync 1, 64;" ::: "memory");
  if (t >= 32) asm volatile("bar.arrive 1, 64;" ::: "memory");
  if (t / 32 == PLANTED) data[t] = words[63 - t];  // race
}

KERNEL(shared_flag_between_warps_needs_fences) {  // 1 x 64
  __shared__ int words[64];
  clear(words);
  volatile int* flag = words + 1;
  if (t == 32) {
    words[zero] = 7;  // race
    MEND(__threadfence_block());
    *flag = 1;
  } else if (t == 0) {
    while (*flag == 0) continue;
    MEND(__threadfence_block());
    data[0] = words[2 * zero];  // race
  }
}

KERNEL(global_between_warps) {  // 1 x 64
  data[t] = t + 1;              // race
  MEND(__syncthreads());
  fresh[t] = data[63 - t];  // race
}

KERNEL(global_between_lanes) {  // 1 x 32
  data[t] = t + 1;              // race
  MEND(__syncwarp());
  fresh[t] = data[t ^ 1];  // race
}

KERNEL(clean_each_block_has_its_own_shared_memory) {  // 4 x 1
  __shared__ int words[2];
  words[zero] = blockIdx.x;
  data[blockIdx.x] = words[0];
}

KERNEL(clean_write_of_a_thread_that_then_passes_a_barrier_and_exits) {  // 1 x 64
  __shared__ int words[64];
  words[t] = t;
  __syncthreads();
  if (t >= 32) return;
  data[t] = words[63 - t];
}

KERNEL(warp_synchronous_reduction) {  // 1 x 64
  __shared__ volatile int sums[64];
  sums[t] = t;
  __syncthreads();
  if (t >= 32) return;
  for (int step = 32; step > 0; step /= 2) {
    if (t < step) sums[t] += sums[t + step];  // race
    MEND(__syncwarp());
  }
  if (t == 0) data[0] = sums[0];
}

KERNEL(clean_write_of_a_thread_that_exits_before_the_barrier_is_not_read) {  // 1 x 64
  __shared__ int words[64];
  words[t] = t;
  if (t >= 48) return;
  __syncthreads();
  data[t] = words[47 - t];
}

KERNEL(flag_is_cleared_and_set_by_the_first_thread) {  // 1 x 64
  __shared__ int found[2];
  if (t == 0) found[zero] = 0;  // race
  MEND(__syncthreads());
  if (data[t] == 0) found[2 * zero] = 1;  // race
  __syncthreads();
  fresh[t] = found[0];
}

KERNEL(last_thread_reads_a_sum_that_all_add_to) {  // 1 x 64
  __shared__ int sum;
  if (t == 0) sum = 0;
  __syncthreads();
  atomicAdd(&sum, t);  // race
  MEND(__syncthreads());
  if (t == 63) data[0] = sum;  // race
}
