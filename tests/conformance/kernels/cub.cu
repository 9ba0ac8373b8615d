#include <cub/block/block_discontinuity.cuh>
#include <cub/block/block_histogram.cuh>
#include <cub/block/block_load.cuh>
#include <cub/block/block_merge_sort.cuh>
#include <cub/block/block_radix_sort.cuh>
#include <cub/block/block_reduce.cuh>
#include <cub/block/block_scan.cuh>
#include <cub/block/block_store.cuh>
#include <cub/warp/warp_merge_sort.cuh>
#include <cub/warp/warp_reduce.cuh>
#include <cub/warp/warp_scan.cuh>

struct Larger {
  template <class T>
  __device__ T operator()(T a, T b) const {
    return a < b ? b : a;
  }
};

struct Less {
  __device__ bool operator()(unsigned a, unsigned b) const { return a < b; }
};

struct Differs {
  __device__ bool operator()(unsigned a, unsigned b) const { return a != b; }
};

// x -> scale * x + shift. Composing these is not commutative, so it shows a wrong order.
struct Affine {
  unsigned scale, shift;
};

struct Compose {
  __device__ Affine operator()(Affine a, Affine b) const {
    return {a.scale * b.scale, a.shift * b.scale + b.shift};
  }
};

template <cub::BlockReduceAlgorithm Algorithm, class T, int Threads>
__device__ T sum_tile(const unsigned* x, int count) {
  using Reduce = cub::BlockReduce<T, Threads, Algorithm>;
  __shared__ typename Reduce::TempStorage storage;
  return Reduce(storage).Sum(threadIdx.x < count ? T(x[threadIdx.x]) : T(77), count);
}

// Blocks of 96 threads, of which `count` have a value.
__global__ void block_sums(const unsigned* x, int count, double* out) {
  x += blockIdx.x * 96;
  const double sums[] = {
      double(sum_tile<cub::BLOCK_REDUCE_WARP_REDUCTIONS, unsigned, 96>(x, count)),
      sum_tile<cub::BLOCK_REDUCE_WARP_REDUCTIONS, float, 96>(x, count),
      double(sum_tile<cub::BLOCK_REDUCE_RAKING, long long, 96>(x, count)),
      sum_tile<cub::BLOCK_REDUCE_RAKING_COMMUTATIVE_ONLY, double, 96>(x, count)};
  if (threadIdx.x == 0)
    for (int i = 0; i < 4; ++i) out[4 * blockIdx.x + i] = sums[i];
}

// A block of 10 by 5 threads, so its last warp is not full.
__global__ void block_maximum(const int* x, int* out) {
  using Reduce = cub::BlockReduce<int, 10, cub::BLOCK_REDUCE_WARP_REDUCTIONS, 5>;
  __shared__ Reduce::TempStorage storage;
  int items[3];
  cub::LoadDirectBlocked(threadIdx.y * 10 + threadIdx.x, x, items);
  const int largest = Reduce(storage).Reduce(items, Larger());
  if (threadIdx.x + threadIdx.y == 0) *out = largest;
}

// One block of 128 threads walks over the array, and carries a prefix from tile to tile.
template <cub::BlockScanAlgorithm Algorithm, cub::BlockLoadAlgorithm In,
          cub::BlockStoreAlgorithm Out>
__device__ void scan_array(const unsigned* x, int count, unsigned* y) {
  using Load = cub::BlockLoad<unsigned, 128, 4, In>;
  using Scan = cub::BlockScan<unsigned, 128, Algorithm>;
  using Store = cub::BlockStore<unsigned, 128, 4, Out>;
  __shared__ union {
    typename Load::TempStorage load;
    typename Scan::TempStorage scan;
    typename Store::TempStorage store;
  } storage;
  unsigned total = 0;
  auto prefix = [&](unsigned tile) { return (total += tile) - tile; };
  for (int start = 0; start < count; start += 512) {
    unsigned items[4];
    Load(storage.load).Load(x + start, items, count - start, 0);
    __syncthreads();
    Scan(storage.scan).ExclusiveSum(items, items, prefix);
    __syncthreads();
    Store(storage.store).Store(y + start, items, count - start);
    __syncthreads();
  }
}

__global__ void scan_raking(const unsigned* x, int count, unsigned* y) {
  scan_array<cub::BLOCK_SCAN_RAKING, cub::BLOCK_LOAD_TRANSPOSE, cub::BLOCK_STORE_TRANSPOSE>(
      x, count, y);
}

__global__ void scan_by_warps(const unsigned* x, int count, unsigned* y) {
  scan_array<cub::BLOCK_SCAN_WARP_SCANS, cub::BLOCK_LOAD_WARP_TRANSPOSE,
             cub::BLOCK_STORE_WARP_TRANSPOSE>(x, count, y);
}

__global__ void scan_compositions(Affine* x) {
  using Scan = cub::BlockScan<Affine, 160, cub::BLOCK_SCAN_RAKING_MEMOIZE>;
  __shared__ Scan::TempStorage storage;
  Scan(storage).InclusiveScan(x[threadIdx.x], x[threadIdx.x], Compose());
}

__global__ void sort_pairs(unsigned* keys, unsigned* places) {
  using Sort = cub::BlockRadixSort<unsigned, 128, 4, unsigned>;
  __shared__ Sort::TempStorage storage;
  unsigned own[4], from[4];
  cub::LoadDirectBlocked(threadIdx.x, keys + blockIdx.x * 512, own);
  for (int i = 0; i < 4; ++i) from[i] = 4 * threadIdx.x + i;
  Sort(storage).Sort(own, from);
  cub::StoreDirectBlocked(threadIdx.x, keys + blockIdx.x * 512, own);
  cub::StoreDirectBlocked(threadIdx.x, places + blockIdx.x * 512, from);
}

__global__ void sort_doubles_down(double* keys) {
  using Sort = cub::BlockRadixSort<double, 64, 3, cub::NullType, 5>;
  __shared__ Sort::TempStorage storage;
  double own[3];
  cub::LoadDirectBlocked(threadIdx.x, keys, own);
  Sort(storage).SortDescendingBlockedToStriped(own);
  cub::StoreDirectStriped<64>(threadIdx.x, keys, own);
}

// Sorts 256 keys, and keeps one of each.
__global__ void distinct(const unsigned* x, unsigned* y) {
  using Sort = cub::BlockMergeSort<unsigned, 64, 4>;
  using Heads = cub::BlockDiscontinuity<unsigned, 64>;
  using Scan = cub::BlockScan<int, 64>;
  __shared__ Sort::TempStorage sort;
  __shared__ Heads::TempStorage heads;
  __shared__ Scan::TempStorage scan;
  unsigned own[4];
  int is_head[4], place[4];
  cub::LoadDirectBlocked(threadIdx.x, x, own);
  Sort(sort).Sort(own, Less());
  Heads(heads).FlagHeads(is_head, own, Differs());
  Scan(scan).ExclusiveSum(is_head, place);
  for (int i = 0; i < 4; ++i)
    if (is_head[i]) y[place[i]] = own[i];
}

template <cub::BlockHistogramAlgorithm Algorithm>
__device__ void count_bytes(const unsigned char* x, unsigned* counts) {
  using Histogram = cub::BlockHistogram<unsigned char, 128, 4, 256, Algorithm>;
  __shared__ typename Histogram::TempStorage storage;
  __shared__ unsigned bins[256];
  unsigned char own[4];
  cub::LoadDirectBlocked(threadIdx.x, x + blockIdx.x * 512, own);
  Histogram(storage).Histogram(own, bins);
  __syncthreads();
  for (int i = threadIdx.x; i < 256; i += 128) atomicAdd(counts + i, bins[i]);
}

__global__ void histogram_by_atomics(const unsigned char* x, unsigned* counts) {
  count_bytes<cub::BLOCK_HISTO_ATOMIC>(x, counts);
}

__global__ void histogram_by_sorting(const unsigned char* x, unsigned* counts) {
  count_bytes<cub::BLOCK_HISTO_SORT>(x, counts);
}

// Groups of `Width` lanes, at the start of each warp where that is no power of two.
template <int Width>
__device__ void warp_primitives(const unsigned* x, unsigned* sums, unsigned* scans) {
  constexpr int stride = 32 % Width == 0 ? Width : 32;
  __shared__ typename cub::WarpReduce<unsigned, Width>::TempStorage reduce[64 / stride];
  __shared__ typename cub::WarpScan<unsigned, Width>::TempStorage scan[64 / stride];
  const int t = threadIdx.x, group = t / stride;
  if (t % stride >= Width) return;
  const unsigned sum = cub::WarpReduce<unsigned, Width>(reduce[group]).Sum(x[t]);
  if (t % stride == 0) sums[t] = sum;
  cub::WarpScan<unsigned, Width>(scan[group]).InclusiveSum(x[t], scans[t]);
}

__global__ void warps_of_32(const unsigned* x, unsigned* sums, unsigned* scans) {
  warp_primitives<32>(x, sums, scans);
}
__global__ void warps_of_8(const unsigned* x, unsigned* sums, unsigned* scans) {
  warp_primitives<8>(x, sums, scans);
}
__global__ void warps_of_7(const unsigned* x, unsigned* sums, unsigned* scans) {
  warp_primitives<7>(x, sums, scans);
}

// A segment starts at each multiple of 5.
__global__ void segment_sums(const unsigned* x, double* sums) {
  __shared__ cub::WarpReduce<double>::TempStorage storage;
  const bool is_head = x[threadIdx.x] % 5 == 0 || threadIdx.x == 0;
  const double sum = cub::WarpReduce<double>(storage).HeadSegmentedSum(x[threadIdx.x], is_head);
  if (is_head) sums[threadIdx.x] = sum;
}

// Each 16 lanes sort 32 keys.
__global__ void warp_sort(unsigned* x) {
  using Sort = cub::WarpMergeSort<unsigned, 2, 16>;
  __shared__ Sort::TempStorage storage[4];
  unsigned own[2];
  cub::LoadDirectBlocked(threadIdx.x, x, own);
  Sort(storage[threadIdx.x / 16]).Sort(own, Less());
  cub::StoreDirectBlocked(threadIdx.x, x, own);
}
