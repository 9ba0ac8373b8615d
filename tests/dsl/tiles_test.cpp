// Tiles, and the instructions up to sm_80.

#include "dsl/fixture.hpp"
#include "dsl/tiles_fixture.hpp"

namespace heddle::test {
namespace {

using detail::SumOf;

class Ampere : public OnTarget<8> {
 protected:
  template <class T>
  void expect_wmma_product(int extent, int depth, MatrixOrder a_order, MatrixOrder b_order) {
    const auto kernel = build([&](Ptr<const T> a, Ptr<const T> b, Ptr<SumOf<T>> c) {
      wmma::Accumulator<T> sums;
      sums.load(c, extent, MatrixOrder::row_major);
      sums.add_product({a, a_order == MatrixOrder::row_major ? depth : extent, a_order},
                       {b, b_order == MatrixOrder::row_major ? extent : depth, b_order});
      sums.store(c, extent, MatrixOrder::row_major);
    });
    std::vector<SumOf<T>> expected = small_product<SumOf<T>>(extent, extent, depth);
    const Buffer c = stream().upload(expected);
    stream().launch(
        kernel, {.block = {32}},
        stream().upload(small_matrix<T>(1, extent, depth, a_order == MatrixOrder::column_major)),
        stream().upload(small_matrix<T>(2, depth, extent, b_order == MatrixOrder::column_major)),
        c);
    for (SumOf<T>& sum : expected) sum *= 2;
    EXPECT_EQ(stream().download(c), expected) << name_of(element_type_of<T>);
  }

  /// 32×32×32 in one warp.
  template <class T>
  void expect_fragment_product(Along along, const TileShape& shape) {
    const auto kernel = build([&](Ptr<const T> a, Ptr<const T> b, Ptr<SumOf<T>> c) {
      const SharedTile left(shared_array<T>(shape.elements(), {.alignment = 1024}), shape);
      const SharedTile right(shared_array<T>(shape.elements(), {.alignment = 1024}), shape);
      copy_async(left, {a, 32}, 32);
      commit_copies();
      StagedTile<T>({b, 32}, {32, 32, 32}).store(right);
      wait_for_copies();
      barrier();
      Accumulator<SumOf<T>> sums(32, 32);
      Fragment<T, Side::left> a_part(32);
      Fragment<T, Side::right> b_part(32);
      constexpr int depth = mma_depth<T>;
      for_range(0, 32 / depth, [&](Val<int> k) {
        const auto part = [&](const SharedTile<T>& tile) {
          return along == Along::depth ? tile.block(32, depth, 0, k) : tile.block(depth, 32, k, 0);
        };
        a_part.load(part(left), along);
        b_part.load(part(right), along);
        sums.add_product(a_part, b_part);
      });
      sums.update([&](Val<SumOf<T>> sum, Val<int> row, Val<int> column) {
        c[row * 32 + column] = sum;
        return sum;
      });
    });
    const Buffer<SumOf<T>> c(device(), 32 * 32);
    stream().launch(kernel, {.block = {32}},
                    stream().upload(small_matrix<T>(1, 32, 32, along == Along::outer)),
                    stream().upload(small_matrix<T>(2, 32, 32, along == Along::depth)), c);
    EXPECT_EQ(stream().download(c), small_product<SumOf<T>>(32, 32, 32))
        << name_of(element_type_of<T>) << " with a swizzle of " << static_cast<int>(shape.swizzle);
  }
};

TEST_P(Ampere, WmmaMultipliesEveryType) {
  using enum MatrixOrder;
  const auto in_halves = [&] { expect_wmma_product<Half>(16, 16, row_major, row_major); };
  if (refuses(in_halves, "needs tensor cores")) return;
  in_halves();
  expect_wmma_product<BFloat16>(16, 16, column_major, row_major);
  expect_wmma_product<float>(16, 8, row_major, column_major);
  expect_wmma_product<std::int8_t>(16, 16, column_major, column_major);
  expect_wmma_product<double>(8, 4, row_major, row_major);
}

TEST_P(Ampere, FragmentsMultiplyTilesOfEveryLayout) {
  const auto in_halves = [&] {
    expect_fragment_product<Half>(Along::depth, {32, 32, Swizzle::bytes64});
  };
  if (refuses(in_halves, "needs tensor cores")) return;
  in_halves();
  if (stops_early()) return;
  expect_fragment_product<BFloat16>(Along::outer, {32, 32, Swizzle::bytes32});
  expect_fragment_product<float>(Along::depth, {32, 32, Swizzle::bytes128});
  expect_fragment_product<float>(Along::outer, {.rows = 32, .columns = 32, .padding = 8});
  expect_fragment_product<std::int8_t>(Along::depth, {32, 32, Swizzle::bytes32});
}

TEST_P(Ampere, TheManualsExampleMultiplies) {
  HEDDLE_SKIP_UNLESS(features().tensor_cores, "Not on OpenCL: it has no tensor cores");
  const auto kernel = build([](Ptr<const Half> a, Ptr<const Half> b, Ptr<float> c) {
    constexpr TileShape shape = {32, 32, Swizzle::bytes64};
    SharedTile left(shared_array<Half>(shape.elements()), shape);
    SharedTile right(shared_array<Half>(shape.elements()), shape);
    copy_async(left, {a, 32}, warp_size);
    copy_async(right, {b, 32}, warp_size);
    commit_copies();
    wait_for_copies();
    barrier();

    Accumulator<float> sums(32, 32);
    Fragment<Half, Side::left> x(32);
    Fragment<Half, Side::right> y(32);
    for (int k = 0; k < 2; ++k) {
      x.load(left.block(32, 16, 0, k), Along::depth);
      y.load(right.block(16, 32, k, 0), Along::outer);
      sums.add_product(x, y);
    }
    sums.update([&](Val<float> sum, Val<int> row, Val<int> column) {
      c[row * 32 + column] = sum;
      return sum;
    });
  });
  const Buffer<float> c(device(), 32 * 32);
  stream().launch(kernel, {.block = {32}}, stream().upload(small_matrix<Half>(1, 32, 32)),
                  stream().upload(small_matrix<Half>(2, 32, 32)), c);
  EXPECT_EQ(stream().download(c), small_product<float>(32, 32, 32));
}

TEST_P(Ampere, MmaMultipliesDoublesInTheLayoutOfTheIsa) {
  HEDDLE_SKIP_UNLESS(features().tensor_cores, "Not on OpenCL: it has no tensor cores");
  const auto kernel = build([](Ptr<const double> a, Ptr<const double> b, Ptr<double> c) {
    const Val lane = lane_index();
    std::array<Var<double>, 2> sums;
    mma<double>(sums, {a[lane]}, {b[lane % 4 * 8 + lane / 4]});
    store_vector(c + lane * 2, sums);
  });
  const Buffer<double> c(device(), 64);
  stream().launch(kernel, {.block = {32}}, stream().upload(small_matrix<double>(1, 8, 4)),
                  stream().upload(small_matrix<double>(2, 4, 8)), c);
  EXPECT_EQ(stream().download(c), small_product<double>(8, 8, 4));
}

TEST_P(Ampere, Tf32RoundsTiesAwayFromZero) {
  const Buffer out = stream().upload(std::vector{1 + 0x1p-11f, -1 - 0x1p-11f, 1 + 0x1p-12f});
  stream().launch(build([](Ptr<float> x) {
                    x[lane_index()] = bit_cast<float>(to_tf32(x[lane_index()]) & 0xffff'e000u);
                  }),
                  {.block = {3}}, out);
  EXPECT_EQ(stream().download(out), (std::vector{1 + 0x1p-10f, -1 - 0x1p-10f, 1.0f}));
}

TEST_P(Ampere, ACopyFillsWithZerosAndABarrierWaitsForIt) {
  const auto copy = [](Ptr<const int> from, Ptr<int> to) {
    const Val t = thread_index().x;
    const Ptr<int> words = shared_array<int>(6);
    const MemoryBarrier copied(shared_array<std::uint64_t>(1));
    when(t == 0, [&] { copied.initialize(6); });
    barrier();
    when(t < 3, [&] {
      copy_async<8>(words + 2 * t, from + 2 * t, 8 - 4 * t);
      copied.arrive_after_copies();
    }).otherwise([&] { copied.arrive(); });
    while_loop([&] { return !copied.is_complete(0); }, [] {});
    to[t] = words[t];
    barrier();
    when(t == 0, [&] { copied.invalidate(); });
  };
  if (refuses([&] { static_cast<void>(build(copy)); }, "needs barriers in memory")) return;
  const auto kernel = build(copy);
  const Buffer<int> out(device(), 6);
  stream().launch(kernel, {.block = {6}}, stream().upload(std::vector{1, 2, 3}), out);
  EXPECT_EQ(stream().download(out), (std::vector{1, 2, 3, 0, 0, 0}));
}

TEST_P(Ampere, AStagedTileIsTransposedAndZeroBeyondItsBounds) {
  const auto kernel = build([](Ptr<const float> from, Ptr<float> to) {
    const SharedTile tile(shared_array<float>(std::int64_t{8} * 20),
                          {.rows = 8, .columns = 16, .padding = 4});
    const GlobalTile<float> part = {from, 1, Val(13), Val(5), Val<std::int64_t>(13)};
    StagedTile(part, {.rows = 16, .columns = 8, .threads = 32, .transposed = true}).store(tile);
    barrier();
    for_range(lane_index(), 128, 32, [&](Val<int> i) { to[i] = tile.at(i / 16, i % 16)[0]; });
  });
  const Buffer<float> out(device(), 128);
  stream().launch(kernel, {.block = {32}}, stream().upload(small_matrix<float>(1, 5, 13)), out);
  std::vector<float> expected(128);
  for (int i = 0; i < 5 * 13; ++i) {
    expected[i / 13 * 16 + i % 13] = static_cast<float>(small_number(1, i / 13, i % 13));
  }
  EXPECT_EQ(stream().download(out), expected);
}

HEDDLE_TEST_ON_EVERY_DEVICE(Ampere);

TEST(Tiles, MistakesAreRefusedAtTheirLine) {
  const auto tile = [](const TileShape& shape) {
    return SharedTile(shared_for_tiles<Half>(), shape);
  };
  const TileShape square = {64, 64, Swizzle::bytes128};
  expect_refused("must be in shared memory", [](Ptr<int> p) { SharedTile(p, {8, 8}); });
  expect_refused("must be in shared memory", [](Ptr<int> p) { (void)load_matrices<2>(p); });
  expect_refused("must be in shared memory", [](Ptr<int> p) { copy_async<4>(p, p); });
  expect_refused("from 0 to 4, but is 5",
                 [](Ptr<int> p) { copy_async<4>(shared_array<int>(1), p, 5); });
  expect_refused("cannot have 20 bytes",
                 [](Ptr<int> p) { store_bulk(p, shared_array<int>(8), 20); });
  expect_refused("pending groups", [](Ptr<int>) { wait_for_copies(-1); });
  expect_refused("limited to 100 registers", [](Ptr<int>) { raise_register_limit(100); });
  expect_refused("number of stages", [](Ptr<int>) { Ring(0); });
  expect_refused("swizzle of 128 bytes", [&](Ptr<int>) { tile({8, 32, Swizzle::bytes128}); });
  expect_refused("blocks of 24x8", [&](Ptr<int>) { (void)tile(square).block(24, 8, 0, 0); });
  expect_refused("from 0 to 63, but is 64", [&](Ptr<int>) { (void)tile(square).at(64, 0); });
  expect_refused("96 threads cannot share", [&](Ptr<int> p) {
    copy_async(tile(square), {pointer_cast<const Half>(p), 64}, 96);
  });
  expect_refused("must be 16x32, but is 64x64", [&](Ptr<int>) {
    Fragment<Half, Side::left>(32).load(tile(square), Along::outer);
  });
  expect_refused("must have a swizzle", [&](Ptr<int>) {
    Accumulator<float> sums(16, 64);
    wgmma::add_product(sums, tile({64, 64}), Along::depth, tile(square), Along::depth);
  });
  expect_refused("no multiple of 16 bytes", [](Ptr<int> p) {
    wmma::Fragment<Half, Side::left>(pointer_cast<Half>(p), 20, MatrixOrder::row_major);
  });
}

TEST(Tiles, AKernelGetsTheLowestTargetThatItNeeds) {
  EXPECT_EQ(target_of([](Ptr<int> p) {
              wmma::Fragment<Half, Side::left>(pointer_cast<Half>(p), 16, MatrixOrder::row_major);
            }),
            70);
  EXPECT_EQ(target_of([](Ptr<int>) { (void)load_matrices<1>(shared_array<int>(4)); }), 75);
  EXPECT_EQ(target_of([](Ptr<int>) { commit_copies(); }), 80);
  EXPECT_EQ(target_of([](Ptr<int>) { (void)elect_one(); }), 90);
}

}  // namespace
}  // namespace heddle::test
