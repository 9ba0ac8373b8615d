#include <algorithm>
#include <numeric>

#include "dsl/fixture.hpp"
#include "support/suite.hpp"

namespace heddle::test {
namespace {

using std::int64_t;

void saxpy(Val<int> n, Val<float> a, Ptr<const float> x, Ptr<float> y) {
  Val i = block_index().x * block_size().x + thread_index().x;
  when(i < n, [&] { y[i] = a * x[i] + y[i]; });
}

template <class T>
std::vector<T> counting(std::size_t count) {
  std::vector<T> values(count);
  std::iota(values.begin(), values.end(), T{});
  return values;
}

TEST_P(Dsl, SaxpyStopsAtItsCount) {
  const int n = 1000;
  Buffer x = stream().upload(counting<float>(n + 1)), y = stream().upload(counting<float>(n + 1));
  stream().launch(build(saxpy), cover(n), n, 2.5f, x, y);
  std::vector<float> wanted = counting<float>(n + 1);
  for (int i = 0; i < n; ++i) wanted[i] *= 3.5f;
  EXPECT_EQ(stream().download(y), wanted);
}

/// Fills 100 cells with their numbers, and reads them back through each kind of index.
template <class T>
Val<int> read_in_every_way(Ptr<T> cells, Val<int> t) {
  for_range(0, 100, [&](Val<int> i) { cells[i] = cast<T>(i); });
  const Ptr<const T> middle = cells + 50;
  Var moving = t;
  const Ptr<const T> kept = middle + moving;
  moving = 3;
  Var<int> digest;
  for (const Val<T>& value : std::initializer_list<Val<T>>{
           middle[-t], middle[cast<unsigned>(t)], middle[-cast<int64_t>(t)],
           middle[cast<std::uint64_t>(t)], middle[cast<std::int8_t>(-t)],
           (middle - cast<unsigned>(t))[1], (middle - cast<int64_t>(t) - 2)[0], (t + middle)[-7],
           (cells - t)[99], kept[0], middle[moving], cells[std::size_t{99}]}) {
    digest = digest * 3 + cast<int>(value);
  }
  return digest;
}

int host_digest(int t) {
  int digest = 0;
  for (const int cell :
       {50 - t, 50 + t, 50 - t, 50 + t, 50 - t, 51 - t, 48 - t, 43 + t, 99 - t, 50 + t, 53, 99}) {
    digest = digest * 3 + cell;
  }
  return digest;
}

template <class T>
void expect_indexing(Dsl& test) {
  const auto expected = [](int t) { return host_digest(t); };
  test.expect_each_thread([](Val<int> t) { return read_in_every_way(local_array<T>(100), t); },
                          expected);
  test.expect_each_thread(
      [](Val<int> t) { return read_in_every_way(shared_array<T>(45, 100)[t], t); }, expected);

  const auto kernel = test.build([](Ptr<T> cells, Ptr<int> out) {
    Val t = thread_index().x;
    out[t] = read_in_every_way(Ptr2D(cells, 100)[cast<int64_t>(t)], t);
  });
  const Buffer<int> out(test.stream().device(), 45);
  test.stream().launch(kernel, {.block = {45}}, Buffer<T>(test.stream().device(), 4500), out);
  std::vector<int> wanted = counting<int>(45);
  std::ranges::transform(wanted, wanted.begin(), host_digest);
  EXPECT_EQ(test.stream().download(out), wanted);
}

TEST_P(Dsl, EveryKindOfIndexWorksInEveryKindOfMemory) {
  expect_indexing<std::uint8_t>(*this);
  expect_indexing<float>(*this);
  expect_indexing<int64_t>(*this);
}

TEST_P(Dsl, OffsetsBeyondFourGigabytesAreExact) {
  constexpr int64_t far = 3'000'000'000;
  const auto kernel = build([&](Ptr<int> out, Val<int64_t> wide, Val<unsigned> narrow) {
    (out - wide)[far] = 1;
    (out + far + 1)[-wide] = 2;
    (out - far + 2)[narrow] = 3;
    Ptr2D(out - far, far)[thread_index().x + 1][3] = 4;
  });
  const Buffer out = stream().upload(std::vector<int>(4));
  stream().launch(kernel, {.block = {1}}, out, far, far);
  EXPECT_EQ(stream().download(out), (std::vector{1, 2, 3, 4}));
}

TEST_P(Dsl, ASharedAddressMayPassBelowZeroOnItsWay) {
  expect_each_thread(
      [](Val<int> t) {
        const Ptr<int> cells = shared_array<int>(45);
        cells[t] = t;
        barrier();
        return Val((cells - (t + 2000))[2044]);
      },
      [](int t) { return 44 - t; });
}

TEST_P(Dsl, ArraysMayFillTheirLimit) {
  HEDDLE_SKIP_UNLESS(device().info().limits.shared_bytes >= 48 << 10,
                     "Not on OpenCL: this device has less than 48 KiB of shared memory");
  expect_each_thread(
      [](Val<int> t) {
        const Ptr2D<int> rows = shared_array<int>(96, 128);
        rows[95][127 - t] = t;
        Var<std::int64_t> row(95);
        return Val(rows[row][127 - t]);
      },
      [](int t) { return t; });
}

TEST_P(Dsl, ATileIsTransposedThroughSharedMemory) {
  const auto results = run<int>(35, {.block = {7, 5}}, [](Ptr<int> out) {
    const Ptr2D<int> tile = shared_array<int>(5, 8);
    const Index3 t = thread_index();
    tile[t.y][t.x] = t.y * 10 + t.x;
    barrier();
    Val i = t.y * 7 + t.x;
    out[i] = tile[i % 5][i / 5];
  });
  for (int i = 0; i < 35; ++i) EXPECT_EQ(results[i], i % 5 * 10 + i / 5);
}

TEST_P(Dsl, DynamicSharedMemoryIsDividedAndApartFromStatic) {
  const LaunchShape shape{.grid = {3}, .block = {64}, .shared_bytes = std::size_t{64} * 12};
  const auto results = run<double>(3, shape, [](Ptr<double> out) {
    const Ptr<double> sums = dynamic_shared<double>();
    const Ptr<int> weights = pointer_cast<int>(sums + block_size().x);
    const Ptr<int> extra = shared_array<int>(64);
    Val t = thread_index().x;
    weights[t] = t;
    extra[t] = block_index().x;
    barrier();
    sums[t] = cast<double>(weights[63 - t] + extra[t ^ 1]);
    Var half = 32;
    while_loop([&] { return half > 0; },
               [&] {
                 barrier();
                 when(t < half, [&] { sums[t] += sums[t + half]; });
                 half /= 2;
               });
    when(t == 0, [&] { out[block_index().x] = dynamic_shared<double>()[0]; });
  });
  EXPECT_EQ(results, (std::vector<double>{2016, 2080, 2144}));
}

TEST_P(Dsl, AnAddressIsNotReusedAfterItsBlockOrItsIndexChanges) {
  expect_each_thread(
      [](Val<int> t) {
        const Ptr<int> cells = local_array<int>(4);
        Var<int> i;
        cells[i] = 5;
        i = 1;
        cells[i] = 6;
        Val j = 2 + t % 2;
        when(t < 9, [&] { cells[j] = block_size().x; });
        cells[j] = block_size().x + t;
        return cells[0] * 1000 + cells[cells[0] - 4] * 100 + cells[j];
      },
      [](int t) { return 5645 + t; });
}

TEST_P(Dsl, APredicateIsOneByteInMemory) {
  const auto kernel = build([](Ptr<std::uint8_t> bytes) {
    const Ptr<bool> flags = pointer_cast<bool>(bytes);
    const Ptr<bool> staged = shared_array<bool>(4);
    Val t = thread_index().x;
    staged[t] = flags[t];
    staged[t] ^= t == 1;
    flags[t] = staged[t];
  });
  const Buffer bytes = stream().upload(std::vector<std::uint8_t>{0, 1, 1, 200, 9});
  stream().launch(kernel, {.block = {4}}, bytes);
  EXPECT_EQ(stream().download(bytes), (std::vector<std::uint8_t>{0, 0, 1, 1, 9}));
}

/// Reverses each group of `N`, by way of shared and local memory, and halves it.
template <class T, std::size_t N>
void expect_vectors(Dsl& test) {
  const auto kernel = test.build([](Ptr<const T> in, Ptr<T> out) {
    Val first = thread_index().x * int{N};
    const Ptr<T> staged = shared_array<T>(20 * N) + first;
    const Ptr<T> own = local_array<T>(N);
    store_vector(staged, load_vector<N>(in + first));
    store_vector(own, load_vector<N>(staged));
    const auto v = load_vector<N>(own);
    if constexpr (N == 2) {
      store_vector(out + first, {v[1] / 2, own[0] / 2});
    } else {
      store_vector(out + first, {v[3] / 2, v[2] / 2, v[1] / 2, own[0] / 2});
    }
  });
  std::vector<T> values(20 * N);
  std::vector<T> wanted(values.size());
  for (std::size_t i = 0; i < values.size(); ++i) {
    values[i] = static_cast<T>(static_cast<int>(i) * 3 - 100);
    wanted[i ^ (N - 1)] = static_cast<T>(values[i] / 2);
  }
  const Buffer<T> out(test.stream().device(), values.size());
  test.stream().launch(kernel, {.block = {20}}, test.stream().upload(values), out);
  EXPECT_EQ(test.stream().download(out), wanted);
}

TEST_P(Dsl, VectorsAreLoadedAndStoredInOrder) {
  expect_vectors<float, 4>(*this);
  expect_vectors<double, 2>(*this);
  expect_vectors<std::int8_t, 4>(*this);
  expect_vectors<std::uint16_t, 2>(*this);
  expect_vectors<int64_t, 2>(*this);
}

TEST_P(Dsl, AnAddressShowsDistanceAndAlignment) {
  const auto results = run<std::uint64_t>(4, {.block = {1}}, [](Ptr<std::uint64_t> out) {
    const Ptr<char> odd = shared_array<char>(3);
    const Ptr<float> aligned = shared_array<float>(8, {.alignment = 256});
    store_vector(out, {(out + 5).address() - out.address(), 7});
    out[2] = (aligned + 3).address() % 256;
    out[3] = (odd + (thread_index().x + 2)).address() - odd.address();
  });
  EXPECT_EQ(results, (std::vector<std::uint64_t>{40, 7, 12, 2}));
}

TEST_P(Dsl, LaunchBoundsRefuseALargerBlock) {
  const auto kernel = build([](Ptr<int> out) { out[thread_index().x] = 1; },
                            {.bounds = {.max_threads = Dim3{8}, .min_blocks = 2}});
  const Buffer out = stream().upload(std::vector<int>(9));
  EXPECT_THROW(stream().launch(kernel, {.block = {9}}, out), InputError);
  stream().launch(kernel, {.block = {8}}, out);
  EXPECT_EQ(stream().download(out), (std::vector{1, 1, 1, 1, 1, 1, 1, 1, 0}));
}

TEST_P(Dsl, KernelsShareAModule) {
  ptx::Builder builder;
  for (const int factor : {2, 5}) {
    trace_into(builder, "times" + std::to_string(factor), [&](Ptr<int> x) {
      dynamic_shared<int>()[0] = x[0];
      x[0] = dynamic_shared<int>()[0] * factor;
    });
  }
  keep(Program(ptx::print(builder.finish())));
  const Module module = load(builder.finish());
  const Buffer x = stream().upload(std::vector{3});
  for (const char* name : {"times2", "times5"}) {
    stream().launch(module.kernel<int*>(name), {.block = {1}, .shared_bytes = 4}, x);
  }
  EXPECT_EQ(stream().download(x), std::vector{30});
}

}  // namespace
}  // namespace heddle::test
