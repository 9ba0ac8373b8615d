#include <cuda/atomic>
#include <cuda/semaphore>

using cuda::memory_order_acquire;
using cuda::memory_order_relaxed;
using cuda::memory_order_release;

template <class T>
using OnDevice = cuda::atomic_ref<T, cuda::thread_scope_device>;

struct Summary {
  unsigned long long sum;
  long long lowest;
  double total;
  float largest;
  unsigned parity, product, odd;
  unsigned short shorts[2];
  unsigned char bytes[4];
};

__global__ void summarize(const unsigned* x, Summary* out) {
  __shared__ cuda::atomic<unsigned, cuda::thread_scope_block> odd;
  const unsigned v = x[blockIdx.x * blockDim.x + threadIdx.x];
  if (threadIdx.x == 0) odd.store(0, memory_order_relaxed);
  __syncthreads();
  odd += v % 2;
  cuda::atomic_ref<unsigned long long, cuda::thread_scope_system>(out->sum).fetch_add(v);
  OnDevice<long long>(out->lowest).fetch_min(int(v), memory_order_relaxed);
  OnDevice<double>(out->total).fetch_sub(v, cuda::memory_order_acq_rel);
  OnDevice<float>(out->largest).fetch_max(v % 100000);
  OnDevice<unsigned>(out->parity).fetch_xor(v, memory_order_release);
  // These are narrower than the hardware's atomics, and share a word.
  OnDevice<unsigned short>(out->shorts[v % 2]).fetch_add(v >> 8);
  OnDevice<unsigned char>(out->bytes[v % 4]).fetch_add(v >> 8);
  OnDevice<unsigned> product(out->product);
  unsigned seen = product.load(memory_order_relaxed);
  while (!product.compare_exchange_weak(seen, seen * (v | 1))) {
  }
  __syncthreads();
  if (threadIdx.x == 0) OnDevice<unsigned>(out->odd) += odd.load();
}

// In each of these, `counts[0]` and `counts[1]` are plain memory that the lock guards.
__device__ void count(unsigned* counts) {
  counts[0] += 1;
  counts[1] += counts[0];
}

__global__ void spin_lock(unsigned* lock, unsigned* counts) {
  OnDevice<unsigned> taken(*lock);
  while (taken.exchange(1, memory_order_acquire)) __nanosleep(20);
  count(counts);
  taken.store(0, memory_order_release);
}

__global__ void ticket_lock(unsigned* lock, unsigned* counts) {
  OnDevice<unsigned> next(lock[0]), serving(lock[1]);
  const unsigned ticket = next.fetch_add(1, memory_order_relaxed);
  while (serving.load(memory_order_acquire) != ticket) {
  }
  count(counts);
  serving.store(ticket + 1, memory_order_release);
}

__global__ void waiting_lock(unsigned* lock, unsigned* counts) {
  OnDevice<unsigned> taken(*lock);
  while (taken.exchange(1, memory_order_acquire)) taken.wait(1, memory_order_relaxed);
  count(counts);
  taken.store(0, memory_order_release);
  taken.notify_one();
}

__device__ cuda::binary_semaphore<cuda::thread_scope_device> semaphore(1);

__global__ void semaphore_lock(unsigned*, unsigned* counts) {
  semaphore.acquire();
  count(counts);
  semaphore.release();
}

// Each thread waits for the one after it, so the last must run first.
__global__ void relay(const unsigned* x, unsigned* y) {
  __shared__ unsigned turn, value;
  cuda::atomic_ref<unsigned, cuda::thread_scope_block> whose(turn);
  if (threadIdx.x == 0) turn = blockDim.x - 1, value = 0;
  __syncthreads();
  while (whose.load(memory_order_acquire) != threadIdx.x) {
  }
  y[threadIdx.x] = value = 3 * value + x[threadIdx.x];
  whose.store(threadIdx.x - 1, memory_order_release);
}

// A scan in one pass. A tile's status has its state in the high word and a sum in the low one.
__global__ void look_back_scan(const unsigned* x, unsigned* y, unsigned long long* status) {
  constexpr unsigned long long own_sum = 1ULL << 32, whole_prefix = 2ULL << 32;
  __shared__ unsigned warp_sums[4], before;
  const int tile = blockIdx.x, lane = threadIdx.x % 32, warp = threadIdx.x / 32;
  unsigned sum = x[tile * 128 + threadIdx.x];
  for (int d = 1; d < 32; d *= 2) {
    const unsigned lower = __shfl_up_sync(~0U, sum, d);
    if (lane >= d) sum += lower;
  }
  if (lane == 31) warp_sums[warp] = sum;
  __syncthreads();
  for (int w = 0; w < warp; ++w) sum += warp_sums[w];
  if (warp == 3) {
    OnDevice<unsigned long long> mine(status[tile]);
    if (lane == 31) mine.store(own_sum | sum, memory_order_release);
    unsigned prefix = 0;
    for (int last = tile - 1;; last -= 32) {
      unsigned long long seen = whole_prefix;
      do {
        if (last >= lane)
          seen = OnDevice<unsigned long long>(status[last - lane]).load(memory_order_acquire);
      } while (__any_sync(~0U, seen == 0));
      const unsigned whole = __ballot_sync(~0U, seen >= whole_prefix);
      unsigned part = whole == 0 || lane < __ffs(whole) ? unsigned(seen) : 0;
      for (int d = 16; d > 0; d /= 2) part += __shfl_xor_sync(~0U, part, d);
      prefix += part;
      if (whole != 0) break;
    }
    if (lane == 31) {
      mine.store(whole_prefix | (prefix + sum), memory_order_release);
      before = prefix;
    }
  }
  __syncthreads();
  y[tile * 128 + threadIdx.x] = before + sum;
}

// The block that finishes last adds up the others' results.
__global__ void last_block_sums(const unsigned* x, volatile unsigned* partial, unsigned* done,
                                unsigned* total) {
  __shared__ unsigned sum;
  __shared__ bool is_last;
  if (threadIdx.x == 0) sum = 0;
  __syncthreads();
  atomicAdd_block(&sum, x[blockIdx.x * blockDim.x + threadIdx.x]);
  __syncthreads();
  if (threadIdx.x == 0) {
    partial[blockIdx.x] = sum;
    __threadfence();
    is_last = atomicInc(done, gridDim.x - 1) == gridDim.x - 1;
  }
  __syncthreads();
  if (is_last && threadIdx.x < gridDim.x) atomicAdd_system(total, partial[threadIdx.x]);
}

// Open addressing, with 256 slots and keys that are not zero.
__global__ void count_in_a_hash_table(const unsigned* x, unsigned long long* keys,
                                      unsigned* counts) {
  const unsigned long long key = x[blockIdx.x * blockDim.x + threadIdx.x] + 1;
  for (unsigned slot = key * key % 256;; slot = (slot + 1) % 256) {
    const unsigned long long found = atomicCAS(keys + slot, 0, key);
    if (found == 0 || found == key) {
      atomicAdd(counts + slot, 1);
      return;
    }
  }
}
