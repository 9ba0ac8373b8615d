#include <type_traits>

#include "kernel.cuh"

#define b ((int)blockIdx.x)
#define t ((int)threadIdx.x)

// data[0] is a message, and these are flags.
constexpr int flag = 64, second_flag = 128;

__device__ void await(int* word, int value = 1) {
  while (atomicAdd(word, 0) != value) continue;
}

#define RELEASE(scope, word) \
  asm volatile("st.release." scope ".b32 [%0], 1;" ::"l"(word) : "memory")
#define ACQUIRE(scope, word)     \
  for (int seen = 0; seen == 0;) \
  asm volatile("ld.acquire." scope ".b32 %0, [%1];" : "=r"(seen) : "l"(word) : "memory")

KERNEL(barrier_does_not_order_blocks) {  // 2 x 32
  data[32 * b + t] = 1;                  // race
  __syncthreads();
  fresh[32 * b + t] = data[32 * (b ^ PLANTED) + 31 - t];  // race
}

KERNEL(blocks_far_apart) {                         // 1000 x 1
  if (b == 0) data[0] = 1;                         // race
  if (b == 999) fresh[0] = data[zero + !PLANTED];  // race
}

KERNEL(sum_without_an_atomic) {  // 4 x 1
  if (PLANTED) data[0] += 1;     // race
  MEND(atomicAdd(data, 1));
}

KERNEL(stores_of_other_values) {  // 4 x 64
  data[0] = 1 + PLANTED * b;      // race
}

KERNEL(read_beside_stores_of_one_value) {     // 2 x 32
  data[0] = 1;                                // race
  fresh[32 * b + t] = data[zero + !PLANTED];  // race
}

KERNEL(plain_read_beside_an_atomic) {                                             // 2 x 1
  if (b == 0) atomicAdd(data, 1);                                                 // race
  if (b == 1) fresh[0] = *(std::conditional_t<PLANTED, int, volatile int>*)data;  // race
}

KERNEL(plain_read_seeds_only_a_compare_and_swap) {  // 4 x 64
  int old = data[0];                                // race
  if (PLANTED) fresh[64 * b + t] = old;
  for (int assumed = ~old; assumed != old;) {
    assumed = old;
    old = atomicCAS(data, assumed, assumed + t + 1);  // race
  }
}

KERNEL(plain_read_seeds_a_compare_and_swap_elsewhere) {    // 2 x 1
  int old = *(PLANTED ? data + b : data);                  // race
  atomicCAS(PLANTED ? data + 1 - b : data, old, old + 1);  // race
}

KERNEL(clean_floating_point_maximum_by_compare_and_swap) {  // 4 x 64
  int old = data[0];
  int assumed;
  do {
    assumed = old;
    old = atomicCAS(data, assumed, __float_as_int(fmaxf(__int_as_float(assumed), b + t)));
  } while (assumed != old);
}

KERNEL(writer_has_no_fence) {  // 2 x 1
  if (b == 0) {
    data[0] = 7;  // race
    MEND(__threadfence());
    atomicExch(data + flag, 1);
  } else {
    await(data + flag);
    __threadfence();
    fresh[0] = data[0];  // race
  }
}

KERNEL(reader_has_no_fence) {  // 2 x 1
  if (b == 1) {
    data[0] = 7;  // race
    __threadfence();
    atomicExch(data + flag, 1);
  } else {
    await(data + flag);
    MEND(__threadfence());
    fresh[0] = data[0];  // race
  }
}

KERNEL(write_comes_after_the_fence) {  // 2 x 1
  if (b == 0) {
    MEND(data[0] = 7);
    __threadfence();
    if (PLANTED) data[0] = 7;  // race
    atomicExch(data + flag, 1);
  } else {
    await(data + flag);
    __threadfence();
    fresh[0] = data[0];  // race
  }
}

KERNEL(fence_has_the_scope_of_a_block) {  // 2 x 1
  volatile int* ready = data + flag;
  if (b == 0) {
    data[0] = 7;  // race
    PLANTED ? __threadfence_block() : __threadfence_system();
    *ready = 1;
  } else {
    while (*ready == 0) continue;
    __threadfence();
    fresh[0] = data[0];  // race
  }
}

KERNEL(release_has_the_scope_of_a_block) {  // 2 x 1
  if (b == 0) {
    data[0] = 7;  // race
    if (PLANTED) RELEASE("cta", data + flag);
    MEND(RELEASE("gpu", data + flag));
  } else {
    ACQUIRE("gpu", data + flag);
    fresh[0] = data[0];  // race
  }
}

KERNEL(acquire_has_the_scope_of_a_block) {  // 2 x 1
  if (b == 0) {
    data[0] = 7;  // race
    RELEASE("gpu", data + flag);
  } else {
    if (PLANTED) ACQUIRE("cta", data + flag);
    MEND(ACQUIRE("sys", data + flag));
    fresh[0] = data[0];  // race
  }
}

KERNEL(release_and_acquire_are_transitive) {  // 3 x 1
  if (b == 2) {
    data[0] = 7;  // race
    RELEASE("gpu", data + flag);
  } else if (b == 1) {
    if (PLANTED) await(data + flag);
    MEND(ACQUIRE("gpu", data + flag));
    RELEASE("gpu", data + second_flag);
  } else {
    ACQUIRE("gpu", data + second_flag);
    fresh[0] = data[0];  // race
  }
}

KERNEL(barriers_carry_order_to_and_from_a_flag) {  // 2 x 64
  if (b == 0) data[t] = 7;                         // race
  MEND(__syncthreads());
  if (b == 0 && t == 0) RELEASE("gpu", data + flag);
  if (b == 1 && t == 63) ACQUIRE("gpu", data + flag);
  __syncthreads();
  if (b == 1) fresh[t] = data[t];  // race
}

KERNEL(acquire_orders_only_its_own_thread) {  // 2 x 32
  if (b == 0 && t == 0) {
    data[0] = 7;  // race
    RELEASE("gpu", data + flag);
  }
  if (b == 1 && t == 0) ACQUIRE("gpu", data + flag);
  MEND(__syncwarp());
  if (b == 1 && t == 1) fresh[0] = data[0];  // race
}

KERNEL(last_block_sums_the_others) {  // 4 x 32
  __shared__ bool is_last;
  fresh[32 * b + t] = t;  // race
  MEND(__threadfence());
  __syncthreads();
  if (t == 0) is_last = atomicAdd(data + flag, 1) == gridDim.x - 1;
  __syncthreads();
  if (!is_last) return;
  __threadfence();
  for (int block = 0; block < gridDim.x; ++block) data[t] += fresh[32 * block + t];  // race
}

KERNEL(lock_has_no_fences) {  // 3 x 40
  while (atomicCAS(data + flag, 0, 1) != 0) continue;
  MEND(__threadfence());
  data[0] += 1;  // race
  MEND(__threadfence());
  atomicExch(data + flag, 0);
}

KERNEL(clean_atomics_beside_volatile_accesses) {  // 2 x 64
  volatile int* word = data;
  if (t % 32 == 0) *word = b + t;
  atomicAdd(data, 1);
  fresh[64 * b + t] = *word;
}

KERNEL(store_of_the_same_value_gives_no_order) {  // 2 x 1
  if (b == 0) data[zero] = 1;                     // race
  if (b == 0) RELEASE("gpu", data + flag);
  if (b == 1) data[2 * zero] = 1;
  if (b == 1) __threadfence();
  if (b == 1 && !PLANTED) ACQUIRE("gpu", data + flag);
  if (b == 1) data[3 * zero] = 2;  // race
}

KERNEL(only_an_update_continues_a_release) {  // 3 x 1
  if (b == 0) {
    data[0] = 7;  // race
    RELEASE("gpu", data + flag);
  } else if (b == 1) {
    await(data + flag);
    if (PLANTED) *(volatile int*)(data + flag) = 2;
    MEND(atomicAdd(data + flag, 1));
  } else {
    await(data + flag, 2);
    __threadfence();
    fresh[0] = data[0];  // race
  }
}

KERNEL(write_is_ordered_after_all_readers_but_one) {  // 9 x 1
  if (b < 8) {
    fresh[b] = data[0];  // race
    if (!PLANTED || b != 3) __threadfence();
    atomicAdd(data + flag, 1);
  } else {
    await(data + flag, 8);
    __threadfence();
    data[0] = 1;  // race
  }
}
