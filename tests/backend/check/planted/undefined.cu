#include "kernel.cuh"

// A branch that the compiler cannot turn into a select.
__device__ void branch_on(int value, int* counter) {
  if (value > 5) atomicAdd(counter, 1);
}

KERNEL(global_decides_a_branch) {
  MEND(fresh[0] = 1);
  int value = fresh[zero];  // uninitialized
  branch_on(value, data);
}

KERNEL(global_decides_an_address) {
  MEND(fresh[0] = 1);
  int value = fresh[zero];  // uninitialized
  data[value & 7] = 1;
}

KERNEL(global_feeds_an_atomic) {
  MEND(fresh[0] = 1);
  int value = fresh[zero];  // uninitialized
  atomicAdd(data, value);
}

KERNEL(global_counter_is_never_cleared) {  // 1 x 32
  atomicAdd(PLANTED ? fresh : data, 1);    // uninitialized
}

KERNEL(global_reaches_the_host_as_a_result) {  // 1 x 32
  float* sums = (float*)(PLANTED ? fresh : data);
  float value = sums[threadIdx.x];  // uninitialized
  sums[threadIdx.x] = 2.0f * value + 1.0f;
}

KERNEL(global_word_has_one_unwritten_byte) {
  for (int i = 0; i < 4 - PLANTED; ++i) ((volatile char*)fresh)[i] = 1;
  int value = fresh[zero];  // uninitialized
  branch_on(value, data);
}

KERNEL(heap_decides_a_branch) {
  volatile int* block = (int*)malloc(16);
  MEND(*block = 1);
  int value = *block;  // uninitialized
  branch_on(value, data);
  free((void*)block);
}

KERNEL(shared_reaches_the_host_as_a_result) {  // 1 x 32
  __shared__ int words[32];
  if (threadIdx.x < 32 - PLANTED) words[threadIdx.x] = zero;
  __syncthreads();
  int value = words[31 - threadIdx.x];  // uninitialized
  data[threadIdx.x] = value + 1;
}

KERNEL(shared_is_not_inherited_from_an_earlier_block) {  // 300 x 1
  __shared__ volatile int word;
  if (!PLANTED || blockIdx.x < 299) word = 1;
  int value = word;  // uninitialized
  branch_on(value, data);
}

KERNEL(shared_histogram_is_never_cleared) {  // 1 x 32
  __shared__ int bins[4];
  if (!PLANTED && threadIdx.x < 4) bins[threadIdx.x] = 0;
  __syncthreads();
  atomicAdd(&bins[threadIdx.x % 4], 1);  // uninitialized
  __syncthreads();
  data[threadIdx.x] = bins[threadIdx.x % 4];
}

KERNEL(dynamic_shared_decides_an_address) {
  extern __shared__ int dynamic[];
  dynamic[PLANTED] = 1;
  int value = dynamic[zero];  // uninitialized
  data[value & 7] = 1;
}

KERNEL(local_decides_a_branch) {  // 2 x 2
  int words[8];
  bool is_last = blockIdx.x == 1 && threadIdx.x == 1;
  words[zero + (PLANTED && is_last)] = 1;
  int value = words[2 * zero];  // uninitialized
  branch_on(value, data);
}

KERNEL(through_arithmetic_and_conversions) {
  MEND(fresh[0] = 1);
  int value = fresh[zero];  // uninitialized
  double wide = (double)value * 1.5 + data[1];
  branch_on(__popc((int)sqrtf((float)wide) ^ 77), data);
}

KERNEL(through_the_side_that_a_select_takes) {
  int value = fresh[0];  // uninitialized
  int chosen;
  asm("{.reg .pred p; setp.ne.s32 p, %2, 0; selp.b32 %0, %1, 3, p;}"
      : "=r"(chosen)
      : "r"(value), "r"(zero + PLANTED));
  branch_on(chosen, data);
}

KERNEL(through_the_condition_of_a_select) {
  MEND(fresh[0] = 1);
  int value = fresh[zero];  // uninitialized
  asm("{.reg .pred p; setp.ne.s32 p, %1, 0; selp.b32 %0, 2, 3, p;}" : "=r"(data[0]) : "r"(value));
}

KERNEL(through_a_shuffle) {  // 1 x 32
  if (threadIdx.x != 7) fresh[threadIdx.x] = 1;
  int value = fresh[threadIdx.x + zero];  // uninitialized
  value = __shfl_sync(all_lanes, value, 6 + PLANTED);
  if (threadIdx.x != 7) branch_on(value, data);
}

KERNEL(through_a_vote) {  // 1 x 32
  if (!PLANTED || threadIdx.x != 7) fresh[threadIdx.x] = 1;
  int value = fresh[threadIdx.x + zero];  // uninitialized
  int votes = __ballot_sync(all_lanes, value);
  if (threadIdx.x == 0) data[0] = votes;
}

KERNEL(through_shared_local_and_global_memory) {
  __shared__ volatile int word;
  int words[8];
  MEND(fresh[0] = 1);
  int value = fresh[zero];  // uninitialized
  word = value;
  words[zero] = word;
  data[1 + zero] = words[2 * zero];
  branch_on(((volatile int*)data)[1], data);
}

__device__ __noinline__ int twice(int value) { return 2 * value; }

KERNEL(through_a_call) {
  MEND(fresh[0] = 1);
  int value = fresh[zero];  // uninitialized
  branch_on(twice(value), data);
}

struct alignas(8) Padded {
  char tag;
  int number;
};

KERNEL(padding_is_copied_but_not_used) {
  __shared__ volatile long long staged;
  Padded* records = (Padded*)fresh;
  records->tag = 1;
  records->number = 2;
  staged = ((long long*)fresh)[zero];  // uninitialized
  ((long long*)data)[1] = staged;
  branch_on(((char*)data)[zero + 8 + PLANTED], data);
}

KERNEL(clean_copies_of_unwritten_memory) {  // 1 x 32
  __shared__ int4 staged[32];
  staged[threadIdx.x] = ((int4*)fresh)[threadIdx.x];
  __syncthreads();
  ((int4*)data)[threadIdx.x] = staged[31 - threadIdx.x];
  ((char*)data)[512 + threadIdx.x] = ((char*)fresh)[threadIdx.x];
}

KERNEL(clean_result_that_is_overwritten) {
  ((volatile int*)data)[0] = fresh[0] + 1;
  ((volatile int*)data)[0] = 2;
}

KERNEL(clean_sums_of_lanes_that_nobody_uses) {  // 1 x 32
  if (threadIdx.x < 8) fresh[threadIdx.x] = 1;
  int sum = fresh[threadIdx.x + zero];
  for (int step = 4; step > 0; step /= 2) sum += __shfl_down_sync(all_lanes, sum, step);
  if (threadIdx.x == 0) data[0] = sum;
}

KERNEL(clean_bit_fields_set_in_an_unwritten_word) {
  volatile int* word = fresh;
  *word = (*word & ~0xff) | 7;
  branch_on(*word & 0xff, data);
  *word = 0;
}

KERNEL(list_has_no_first_head) {
  __shared__ int head;
  MEND(head = -1);
  data[0] = atomicExch(&head, zero);  // uninitialized
}
