#include "kernel.cuh"

__device__ char variable[10];
__constant__ char table[16] = {1, 2, 3};
__constant__ int first_words[4] = {1, 2, 3, 4};
__constant__ int second_words[4] = {5, 6, 7, 8};

KERNEL(global_store_one_byte_over) {
  ((char*)data)[1023 + PLANTED] = 1;  // out-of-bounds
}

KERNEL(global_load_one_byte_before) {
  data[9] = ((char*)data)[-PLANTED];  // out-of-bounds
}

KERNEL(global_atomic_over) {
  atomicAdd(&data[255 + PLANTED], 1);  // out-of-bounds
}

KERNEL(global_index_without_a_bounds_check) {  // 3 x 96
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (PLANTED || i < 256) data[i] = i;  // out-of-bounds
}

KERNEL(global_far_from_every_buffer) {
  data[PLANTED * (1ll << 40)] = 1;  // out-of-bounds
}

KERNEL(global_null_pointer) {
  int* pointer = PLANTED ? (int*)(long long)zero : data;
  *pointer = 1;  // out-of-bounds
}

KERNEL(global_variable_one_byte_over) {
  variable[zero + 9 + PLANTED] = 1;  // out-of-bounds
}

KERNEL(heap_one_byte_over) {
  volatile char* block = (char*)malloc(10);
  block[9 + PLANTED] = 1;  // out-of-bounds
  free((void*)block);
}

KERNEL(shared_one_byte_over) {
  __shared__ volatile char bytes[33];
  bytes[zero + 32 + PLANTED] = 1;  // out-of-bounds
}

KERNEL(shared_into_the_next_array) {  // 1 x 32
  __shared__ int first[32], second[32];
  first[threadIdx.x] = zero;
  second[threadIdx.x] = zero + 1;
  __syncthreads();
  data[threadIdx.x] = first[threadIdx.x + PLANTED];  // out-of-bounds
  fresh[threadIdx.x] = second[31 - threadIdx.x];
}

KERNEL(shared_into_the_array_before) {  // 1 x 32
  __shared__ int first[32], second[32];
  first[threadIdx.x] = zero;
  second[threadIdx.x] = zero + 1;
  __syncthreads();
  data[threadIdx.x] = second[(int)threadIdx.x - PLANTED];  // out-of-bounds
  fresh[threadIdx.x] = first[31 - threadIdx.x];
}

KERNEL(shared_into_the_middle_of_the_next_array) {
  __shared__ volatile int first[32], second[32];
  second[zero + 16] = 1;
  first[zero + 16 + 32 * PLANTED] = 2;  // out-of-bounds
}

__device__ __noinline__ void set(char* bytes, int index) {
  bytes[index] = 1;  // out-of-bounds in shared_through_a_generic_pointer
}

KERNEL(shared_through_a_generic_pointer) {
  __shared__ char first[16], second[16];
  set((char*)data, zero);
  set(second, zero);
  set(first, zero + 15 + PLANTED);
}

KERNEL(dynamic_shared_one_byte_over) {
  extern __shared__ char dynamic[];
  dynamic[127 + PLANTED] = 1;  // out-of-bounds
}

KERNEL(local_store_one_byte_over) {  // 1 x 2
  char bytes[64];
  for (int i = 0; i < 64; ++i) bytes[i] = i;
  bytes[zero + 63 + PLANTED] = 1;  // out-of-bounds
  data[threadIdx.x] = bytes[zero];
}

KERNEL(local_load_one_byte_before) {  // 1 x 2
  char bytes[64];
  for (int i = 0; i < 64; ++i) bytes[i] = i;
  data[threadIdx.x] = bytes[zero - PLANTED];  // out-of-bounds
}

KERNEL(constant_one_byte_over) {
  data[0] = table[zero + 15 + PLANTED];  // out-of-bounds
}

KERNEL(constant_into_the_next_array) {
  data[0] = first_words[zero + 3 + PLANTED];  // out-of-bounds
  data[1] = second_words[zero];
}

KERNEL(global_misaligned_word) {
  *moved(data, zero + 4 + 2 * PLANTED) = 1;  // misaligned
}

KERNEL(global_misaligned_vector) {
  *(int4*)fresh = *(int4*)moved(data, zero + 16 + 8 * PLANTED);  // misaligned
}

KERNEL(global_misaligned_atomic) {
  atomicAdd((unsigned long long*)moved(data, zero + 8 + 4 * PLANTED), 1);  // misaligned
}

KERNEL(shared_misaligned_word) {
  __shared__ volatile int words[4];
  *moved(words, zero + 4 + PLANTED) = 1;  // misaligned
}

KERNEL(local_misaligned_word) {
  int words[8];
  for (int i = 0; i < 8; ++i) words[i] = i;
  data[0] = *moved(words, zero + 4 + PLANTED);  // misaligned
}

KERNEL(constant_misaligned_word) {
  data[0] = *moved(first_words, zero + 4 + PLANTED);  // misaligned
}

KERNEL(heap_load_after_free) {
  volatile int* block = (int*)malloc(16);
  *block = 1;
  if (PLANTED) free((void*)block);
  data[0] = *block;  // use-after-free
  MEND(free((void*)block));
}

KERNEL(heap_store_after_free_and_another_allocation) {
  volatile int* old = (int*)malloc(16);
  *old = 1;
  free((void*)old);
  volatile int* block = (int*)malloc(16);
  *block = 2;
  *(PLANTED ? old : block) = 3;  // use-after-free
  free((void*)block);
}
