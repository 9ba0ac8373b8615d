#include <cassert>
#include <cstdio>

__global__ void indices(unsigned* out) {
  const unsigned block = (blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
  const unsigned thread = (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
  unsigned lane, bytes;
  asm("mov.u32 %0, %%laneid;" : "=r"(lane));
  asm("mov.u32 %0, %%dynamic_smem_size;" : "=r"(bytes));
  out += 3 * (block * blockDim.x * blockDim.y * blockDim.z + thread);
  out[0] = threadIdx.x | threadIdx.y << 4 | threadIdx.z << 8 | blockIdx.x << 12 | blockIdx.y << 16 |
           blockIdx.z << 20 | gridDim.z << 24;
  out[1] = lane;
  out[2] = bytes;
}

struct Mixed {
  signed char small;
  double real;
  short table[5];
  bool flag;
};

__device__ __noinline__ Mixed changed(Mixed copy, int i) {
  copy.table[i % 5] *= copy.small;
  copy.real += 1;
  return copy;
}

__device__ __noinline__ double sum_of(const Mixed& m) {
  double sum = m.flag ? m.real : 0;
  for (const short entry : m.table) sum += entry;
  return sum;
}

__global__ void structs(signed char first, Mixed copied, const __grid_constant__ Mixed fixed,
                        double* out) {
  const int t = threadIdx.x;
  copied.table[t % 3] = t;
  out[t] = first + sum_of(changed(copied, t)) + 1000 * sum_of(fixed) + fixed.table[t % 5];
}

struct Named {
  const char* name;
  const int* value;
};

__constant__ float filter[3];
__constant__ int squares[] = {0, 1, 4, 9};
__device__ int launches = 40;
__device__ Named names[] = {{"count", &launches}, {"square", squares + 3}};

__global__ void use_variables(const float* x, float* y) {
  static __device__ int kept = 5;
  const int t = threadIdx.x;
  const Named& named = names[t % 2];
  y[t] = filter[0] * x[t] + filter[1] * x[t + 1] + filter[2] * squares[t % 4] + named.name[t % 5] +
         *named.value + kept;
  __syncthreads();
  if (t == 0) ++launches, kept *= 2;
}

// Not inlined, so its pointer is generic.
__device__ __noinline__ void insertion_sort(int* x, int count) {
  for (int i = 1; i < count; ++i) {
    const int key = x[i];
    int j = i;
    for (; j > 0 && x[j - 1] > key; --j) x[j] = x[j - 1];
    x[j] = key;
  }
}

// Each thread sorts 9 numbers, in the space that its index chooses.
__global__ void sort_anywhere(int* x) {
  __shared__ int shared[64][9];
  int local[9];
  int* const global = x + 9 * threadIdx.x;
  int* const chosen = threadIdx.x % 3 == 0   ? local
                      : threadIdx.x % 3 == 1 ? shared[threadIdx.x]
                                             : global;
  for (int i = 0; i < 9; ++i) chosen[i] = global[i];
  insertion_sort(chosen, 9);
  for (int i = 0; i < 9; ++i) global[i] = chosen[i];
}

// Each thread runs a program of its own, 16 steps of three bits.
__global__ void interpret(const unsigned long long* programs, unsigned* out) {
  unsigned a = threadIdx.x, b = 1;
  for (int step = 0; step < 16; ++step) {
    switch (programs[threadIdx.x] >> 3 * step & 7) {
      case 0: a += b; break;
      case 1: b = a / (b | 1); break;
      case 2: a = __brev(a); [[fallthrough]];
      case 3: b ^= a; break;
      case 4: step += a & 1; continue;
      case 5: a = __umulhi(a, b) + 7; break;
      case 6:
        if (a % 7 == 0) goto done;
        break;
      default: a = __funnelshift_l(a, a, b);
    }
    ++b;
  }
done:
  out[threadIdx.x] = a + b;
}

struct Shape {
  __device__ virtual ~Shape() {}
  __device__ virtual int area() const = 0;
};

struct Square : Shape {
  int side;
  __device__ explicit Square(int s) : side(s) {}
  __device__ int area() const override { return side * side; }
};

struct Pair : Shape {
  Shape *left, *right;
  int* destroyed;
  __device__ Pair(Shape* l, Shape* r, int* d) : left(l), right(r), destroyed(d) {}
  __device__ ~Pair() override {
    delete left;
    delete right;
    atomicAdd(destroyed, 1);
  }
  __device__ int area() const override { return left->area() + right->area(); }
};

// Thread t gets the squares of 0 to t % 5.
__global__ void make_shapes(Shape** shapes, int* destroyed) {
  Shape* shape = new Square(0);
  for (int i = 1; i <= threadIdx.x % 5; ++i) shape = new Pair(shape, new Square(i), destroyed);
  shapes[threadIdx.x] = shape;
}

__global__ void measure_shapes(Shape** shapes, int* areas) {
  Shape* const shape = shapes[blockDim.x - 1 - threadIdx.x];
  areas[blockDim.x - 1 - threadIdx.x] = shape->area();
  delete shape;
}

__device__ int queens(int size, int row, unsigned columns, unsigned rising, unsigned falling) {
  if (row == size) return 1;
  int ways = 0;
  for (unsigned open = ~(columns | rising | falling) & ((1 << size) - 1); open != 0;
       open &= open - 1) {
    const unsigned bit = open & -open;
    ways += queens(size, row + 1, columns | bit, (rising | bit) << 1, (falling | bit) >> 1);
  }
  return ways;
}

// The lanes come back from the recursion at different times, and then work together.
__global__ void count_queens(int* ways) {
  ways[threadIdx.x] = __shfl_xor_sync(0xff, queens(threadIdx.x + 1, 0, 0, 0, 0), 7);
}

__device__ float halve(float x) { return x / 2; }
__device__ float negate(float x) { return -x; }
__device__ float (*operations[])(float) = {halve, negate, sqrtf};

__global__ void call_through_pointers(float* x) {
  x[threadIdx.x] = operations[threadIdx.x % 3](x[threadIdx.x]);
}

// Together the rounds ask for more than the heap's 8 MiB.
__global__ void use_the_heap(int* sums, int* refused) {
  __shared__ int* common;
  const int t = threadIdx.x;
  if (t == 0) common = static_cast<int*>(malloc(4 * blockDim.x));
  __syncthreads();
  common[t] = 0;
  for (int round = 0; round < 40; ++round) {
    const int count = 1000 + 7 * t;
    int* const own = static_cast<int*>(malloc(4 * count));
    own[0] = t, own[count - 1] = round;
    __syncthreads();
    common[t] += own[0] + own[count - 1] + reinterpret_cast<size_t>(own) % 16;
    free(own);
  }
  __syncthreads();
  sums[blockIdx.x * blockDim.x + t] = common[blockDim.x - 1 - t];
  __syncthreads();
  if (t == 0) free(common);
  free(nullptr);
  void* volatile too_much = malloc(size_t{1} << 46);
  *refused = too_much == nullptr;
}

__global__ void print_formats(float single, long long wide, int* counts) {
  counts[0] = printf("%d %5u|%-4x|%#o %+i %c %% %hd\n", -7, 42U, 255U, 8U, 3, 'k', short(-2));
  printf("%f %.2e %g %8.3f %a\n", single, 12345.678, 1e-5, -single, 0.75);
  printf("%lld %llu %lx %s %.3s %5s|\n", wide, wide, 1UL << 40, "text", names[1].name, "ab");
  counts[1] = printf("no arguments\n");
}

__global__ void print_from_threads() {
  if (threadIdx.x % 16 == 3) printf("block %d thread %d\n", blockIdx.x, threadIdx.x);
}

__global__ void check_positive(const int* x) {
  assert(x[blockIdx.x * blockDim.x + threadIdx.x] > 0);
}

__global__ void trap_unless_positive(const int* x) {
  if (x[blockIdx.x * blockDim.x + threadIdx.x] <= 0) __trap();
  __syncthreads();
}
