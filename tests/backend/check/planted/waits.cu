#include "kernel.cuh"

#define t ((int)threadIdx.x)

// A barrier that the compiler cannot merge with another.
#define BARRIER(operands, tag) asm volatile("bar.sync " operands "; // " tag ::: "memory")

KERNEL(lanes_come_to_different_barriers) {  // 1 x 32
  if (t < 16 * (2 - PLANTED) + zero) {
    BARRIER("0", "low");  // barrier
  } else {
    BARRIER("0", "high");  // barrier
  }
}

KERNEL(warps_come_to_different_barriers) {  // 1 x 64
  if (t < 32 * (2 - PLANTED) + zero) {
    BARRIER("0", "low");  // barrier
  } else {
    BARRIER("0", "high");  // barrier
  }
}

KERNEL(barrier_under_a_condition) {         // 1 x 64
  if (!PLANTED || t < 10) __syncthreads();  // barrier
  data[t] = 1;
  __syncthreads();  // barrier
}

KERNEL(clean_exited_threads_do_not_hold_up_a_barrier) {  // 2 x 96
  __shared__ int words[40];
  if (t >= 40) return;
  words[t] = t;
  __syncthreads();
  data[40 * blockIdx.x + t] = words[39 - t];
}

KERNEL(clean_mask_names_exited_lanes) {  // 1 x 48
  if (t >= 40) return;
  __syncwarp();
  data[t] = __ballot_sync(all_lanes, 1) + __shfl_sync(all_lanes, t, 0);
}

KERNEL(lane_is_missing_from_its_own_mask) {          // 1 x 32
  data[t] = __ballot_sync(all_lanes >> PLANTED, t);  // barrier
}

KERNEL(lane_is_missing_from_its_own_warp_sync) {  // 1 x 32
  __syncwarp(all_lanes << PLANTED);               // barrier
}

KERNEL(lanes_disagree_on_the_mask) {  // 1 x 32
  unsigned mask = t < 16 ? 0xffff : 0xffff0000;
  if (PLANTED && t == 0) mask = all_lanes;
  data[t] = __any_sync(mask, t);  // barrier
}

KERNEL(mask_names_lanes_that_go_elsewhere) {                                  // 1 x 32
  if (t < 16) data[t] = __shfl_xor_sync(PLANTED ? all_lanes : 0xffff, t, 1);  // barrier
  __syncthreads();                                                            // barrier
}

KERNEL(shuffle_from_outside_the_mask) {                            // 1 x 32
  if (t < 16) data[t] = 1 + __shfl_sync(0xffff, t, 15 + PLANTED);  // barrier
}

KERNEL(shuffle_from_a_lane_that_does_not_exist) {         // 1 x 20
  data[t] = 1 + __shfl_sync(all_lanes, t, 19 + PLANTED);  // barrier
}

KERNEL(clean_shuffle_from_outside_the_mask_that_is_not_used) {  // 1 x 32
  if (t >= 16) return;
  int sum = t;
  for (int step = 8; step > 0; step /= 2) sum += __shfl_down_sync(0xffff, sum, step);
  if (t == 0) data[0] = sum;
}

KERNEL(global_flag_is_never_set) {  // 2 x 32
  volatile int* flags = data;
  if (blockIdx.x == 1) flags[PLANTED] = 1;
  while (flags[0] == 0) continue;  // deadlock
}

KERNEL(shared_flag_is_set_beyond_a_barrier) {  // 1 x 64
  __shared__ volatile int flag;
  if (t == 0) flag = 0;
  __syncthreads();
  if (!PLANTED && t == 32) flag = 1;
  while (t == 0 && flag == 0) continue;  // deadlock
  __syncthreads();
  if (t == 32) flag = 1;
}

KERNEL(lock_is_never_released) {                // 2 x 2
  while (atomicCAS(data, 0, 1) != 0) continue;  // deadlock
  MEND(atomicExch(data, 0));
}

KERNEL(lock_by_exchange_is_never_released) {  // 2 x 2
  while (atomicExch(data, 1) != 0) continue;  // deadlock
  MEND(atomicExch(data, 0));
}

KERNEL(blocks_wait_for_each_other) {  // 2 x 1
  MEND(atomicExch(data + blockIdx.x, 1));
  while (atomicAdd(data + 1 - blockIdx.x, 0) == 0) __nanosleep(100);  // deadlock
  atomicExch(data + blockIdx.x, 1);
}

KERNEL(warps_wait_at_barriers_of_different_numbers) {                         // 1 x 64
  asm volatile("bar.sync %0, 64;" ::"r"(1 + PLANTED * (t / 32)) : "memory");  // deadlock
}

KERNEL(clean_wait_for_a_block_that_works_for_long) {  // 2 x 1
  if (blockIdx.x == 1) {
    unsigned state = zero;
    for (int i = 0; i < 100000; ++i) state = state * state + 12345;
    atomicExch(data, state | 1);
  }
  while (atomicAdd(data, 0) == 0) continue;
}

KERNEL(clean_wait_that_gives_up) {
  int tries = 0;
  while (*(volatile int*)data == 0 && tries < 20000) ++tries;
  data[1] = tries;
}
