// Bulk copies, clusters and warpgroups.

#include <numeric>

#include "dsl/tiles_fixture.hpp"

namespace heddle::test {
namespace {

using detail::SumOf;

std::vector<int> counting(int count) {
  std::vector<int> numbers(count);
  std::iota(numbers.begin(), numbers.end(), 1);
  return numbers;
}

/// One thread loads a tile, and all wait for it.
template <class T>
void fetch(const SharedTile<T>& tile, const MappedTensor& from, int row, int column) {
  const Pipeline pipeline({.stages = 1});
  when(thread_index().x == 0, [&] {
    from.prefetch();
    const int bytes = tile.rows() * tile.columns() * static_cast<int>(sizeof(T));
    load_tile(tile, from, {row, column}, pipeline.acquire(bytes));
  });
  pipeline.wait();
}

class Hopper : public OnTarget<9, false> {
 protected:
  /// 64×128×64, with operands that come by tensor maps.
  template <class T>
  void expect_wgmma_product(Along along, Swizzle swizzle, bool from_registers = false) {
    constexpr int size = sizeof(T);
    const bool is_outer = along == Along::outer;
    const TileShape a_shape = {64, 64, swizzle};
    const TileShape b_shape = {is_outer ? 64 : 128, is_outer ? 128 : 64, swizzle};
    const auto kernel = build([&](MappedTensor a, MappedTensor b, Ptr<SumOf<T>> c) {
      const SharedTile left(shared_for_tiles<T>(), a_shape);
      const SharedTile right(shared_for_tiles<T>() + a_shape.elements(), b_shape);
      fetch(left, a, 0, 0);
      fetch(right, b, 0, 0);
      const Val warp = thread_index().x / warp_size;
      Accumulator<SumOf<T>> sums(16, 128);
      const auto run = [&](const auto&... operands) {
        wgmma::fence();
        wgmma::add_product(sums, operands...);
        wgmma::commit();
        wgmma::wait();
      };
      if (!from_registers) run(left, along, right, along);
      for (int k = 0; from_registers && k < 64 / mma_depth<T>; ++k) {
        Fragment<T, Side::left> part(16);
        part.load(left.block(16, mma_depth<T>, warp, k), along);
        run(part, right.block(128, mma_depth<T>, 0, k), along);
      }
      sums.update([&](Val<SumOf<T>> sum, Val<int> row, Val<int> column) {
        c[(warp * 16 + row) * 128 + column] = sum;
        return sum;
      });
    });
    const auto map = [&](const std::vector<T>& matrix, const TileShape& shape) {
      return TensorMap(stream().upload(matrix).reshape({shape.rows, shape.columns}),
                       {shape.rows, static_cast<int>(swizzle) / size}, {.swizzle = swizzle});
    };
    const Buffer<SumOf<T>> c(device(), 64 * 128);
    stream().launch(kernel, {.block = {128}, .shared_bytes = 192 * 64 * size + tile_alignment},
                    map(small_matrix<T>(1, 64, 64, is_outer), a_shape),
                    map(small_matrix<T>(2, 64, 128, !is_outer), b_shape), c);
    EXPECT_EQ(stream().download(c), small_product<SumOf<T>>(64, 128, 64))
        << name_of(element_type_of<T>) << " with a swizzle of " << static_cast<int>(swizzle);
  }
};

TEST_P(Hopper, WgmmaMultipliesTilesOfEveryLayout) {
  expect_wgmma_product<Half>(Along::outer, Swizzle::bytes32);
  if (stops_early()) return;
  expect_wgmma_product<Half>(Along::depth, Swizzle::bytes32);
  expect_wgmma_product<BFloat16>(Along::outer, Swizzle::bytes64);
  expect_wgmma_product<BFloat16>(Along::depth, Swizzle::bytes128, true);
  expect_wgmma_product<float>(Along::depth, Swizzle::bytes128);
  expect_wgmma_product<std::int8_t>(Along::depth, Swizzle::bytes64);
}

TEST_P(Hopper, ATileAgreesWithATensorMapOnTheSwizzle) {
  for (const Swizzle swizzle : {Swizzle::bytes32, Swizzle::bytes64, Swizzle::bytes128}) {
    const auto kernel = build([&](MappedTensor matrix) {
      const SharedTile tile(shared_array<int>(std::int64_t{16} * 64, {.alignment = 1024}),
                            {16, 64, swizzle});
      fetch(tile, matrix, 2, 4);
      const Val column = thread_index().x;
      for (int row = 0; row < 16; ++row) tile.at(row, column)[0] += 1000 * (row * 64 + column);
      fence_async_proxy();
      barrier();
      when(column == 0, [&] {
        store_tile(matrix, {2, 4}, tile);
        commit_stores();
        wait_for_stores();
      });
    });
    std::vector<int> expected = counting(15 * 64);
    const Buffer all = stream().upload(expected);
    const TensorMap map(all.reshape({15, 64}).slice(0, 60, {.axis = 1}),
                        {16, static_cast<int>(swizzle) / 4}, {.swizzle = swizzle});
    stream().launch(kernel, {.block = {64}}, map);
    for (int i = 2 * 64; i < 15 * 64; ++i) {
      if (i % 64 >= 4 && i % 64 < 60) expected[i] += 1000 * (i - 2 * 64 - 4);
    }
    EXPECT_EQ(stream().download(all), expected);
  }
}

TEST_P(Hopper, StoreMatricesTransposesWhatLoadMatricesRead) {
  const auto kernel = build([](Ptr<const Half> from, Ptr<Half> to) {
    const Val lane = lane_index();
    const Ptr<Half> rows = shared_array<Half>(256);
    const MemoryBarrier loaded(shared_array<std::uint64_t>(1));
    when(elect_one(), [&] {
      loaded.initialize(1);
      fence_async_proxy();
      loaded.arrive_expecting(256);
      load_bulk(rows, from, 256, loaded);
    });
    barrier();
    loaded.wait(0);
    store_matrices(rows + 128 + lane % 16 * 8, load_matrices<2>(rows + lane % 16 * 8),
                   {.transposed = true});
    fence_async_proxy();
    barrier();
    when(elect_one(), [&] {
      store_bulk(to, rows + 128, 256);
      commit_stores();
      wait_for_store_sources();
    });
  });
  const Buffer<Half> out(device(), 128);
  stream().launch(kernel, {.block = {32}}, stream().upload(small_matrix<Half>(1, 16, 8)), out);
  const std::vector<Half> result = stream().download(out);
  for (int i = 0; i < 128; ++i) {
    EXPECT_EQ(static_cast<float>(result[i]), small_number(1, i / 64 * 8 + i % 8, i / 8 % 8)) << i;
  }
}

TEST_P(Hopper, BlocksOfAClusterReachEachOthersSharedMemory) {
  const auto kernel = build([](Ptr<int> out) {
    const Ptr<int> words = shared_array<int>(2);
    const MemoryBarrier sent(shared_array<std::uint64_t>(1));
    const Val block = block_index().x;
    const Val next = (cluster_rank() + 1) % cluster_blocks();
    words[0] = block;
    sent.initialize(1);
    fence_barrier_initialization();
    cluster_barrier();
    store_to_block(words + 1, next, 10 * block);
    sent.arrive_in_block(next);
    sent.wait(0, BarrierScope::cluster);
    out[block] = words[1] + load_from_block(words, next);
    cluster_barrier();
  });
  const Buffer<int> out(device(), 6);
  stream().launch(kernel, {.grid = {6}, .block = {1}, .cluster = {3}}, out);
  EXPECT_EQ(stream().download(out), (std::vector{21, 2, 10, 54, 35, 43}));
}

TEST_P(Hopper, APipelineFeedsAClusterByMulticast) {
  const auto kernel = build([](Ptr<const int> from, Ptr<int> out) {
    const Ptr2D stages = shared_array<int>(2, 32);
    Pipeline pipeline({.stages = 2, .blocks = 2});
    const Val half = cluster_rank() * 16;
    when(thread_index().x == 32, [&] {
      for_range(0, 7, [&](Val<int> i) {
        load_bulk(stages[pipeline.stage()] + half, from + i * 32 + half, 64, pipeline.acquire(128),
                  {.multicast = 3u});
        pipeline.advance();
      });
      pipeline.drain();
    });
    when(thread_index().x < 32, [&] {
      Var<int> sum;
      for_range(0, 7, [&](Val<int> i) {
        pipeline.wait();
        sum += stages[pipeline.stage()][lane_index()] * (i + 1);
        pipeline.advance();
        pipeline.release_previous();
      });
      out[block_index().x * 32 + lane_index()] = sum;
    });
  });
  const Buffer<int> out(device(), 64);
  stream().launch(kernel, {.grid = {2}, .block = {64}, .cluster = {2}},
                  stream().upload(counting(7 * 32)), out);
  std::vector<int> expected(64);
  for (int i = 0; i < 7 * 64; ++i) expected[i % 64] += (i / 64 * 32 + i % 32 + 1) * (i / 64 + 1);
  EXPECT_EQ(stream().download(out), expected);
}

HEDDLE_TEST_ON_EVERY_DEVICE(Hopper);

}  // namespace
}  // namespace heddle::test
