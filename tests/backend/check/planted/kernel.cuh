// See ../planted_test.cpp for how the kernels of this folder are run.

#define KERNEL(name) extern "C" __global__ void name(int* data, int* fresh, int zero)
#define MEND(statement) \
  if (!PLANTED) statement

constexpr unsigned all_lanes = 0xffffffff;

template <class T>
__device__ T* moved(T* pointer, int bytes) {
  return (T*)((char*)pointer + bytes);
}
