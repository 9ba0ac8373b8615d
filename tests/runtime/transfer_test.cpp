// Copies, fills, and the kinds of memory.

#include <array>
#include <cstring>
#include <random>
#include <set>

#include "runtime/transfers.hpp"
#include "support/refusal.hpp"

namespace heddle::test {
namespace {

INSTANTIATE_TEST_SUITE_P(, Transfers, ::testing::ValuesIn(every_device_once()),
                         ::testing::PrintToStringParamName());

template <std::size_t size>
using Bytes = std::array<std::uint8_t, size>;

/// Copies and fills random views of one buffer, which often overlap, beside a model of it.
template <std::size_t element_bytes>
void expect_random_transfers(const Stream& stream) {
  using T = Bytes<element_bytes>;
  std::mt19937 random(element_bytes);
  const auto element = [&] {
    T value{};
    for (std::uint8_t& byte : value) byte = static_cast<std::uint8_t>(random());
    return value;
  };
  std::vector<T> model(700);
  std::ranges::generate(model, element);
  const Buffer buffer = stream.upload(model);
  int done = 0;
  for (int round = 0; round < 150; ++round) {
    Shape shape;
    for (std::size_t rank = random() % 5; rank > 0; --rank) shape.push_back(1 + random() % 4);
    const auto choose = [&] {
      Strides strides = shape;
      for (std::size_t& stride : strides)
        stride = std::array{0, 1, 1, 1, 2, 4, 4, 12, 16, 48}[random() % 10];
      const std::size_t offset = random() % 100;
      return std::pair(buffer.strided(shape, strides, offset), positions(shape, strides, offset));
    };
    const auto from = choose();
    const auto to = choose();
    if (std::set(to.second.begin(), to.second.end()).size() < to.second.size()) {
      HEDDLE_EXPECT_ERROR(stream.copy(from.first, to.first), invalid_argument, "overlap");
      HEDDLE_EXPECT_ERROR(stream.fill(to.first, T{}), invalid_argument, "overlap");
      continue;
    }
    const std::vector<T> before = model;
    stream.copy(from.first, to.first);
    for (std::size_t i = 0; i < to.second.size(); ++i) model[to.second[i]] = before[from.second[i]];
    if (++done % 3 == 0) {
      // One that repeats a byte, one that repeats two, and one that does not.
      T value = element();
      const std::size_t period = std::array<std::size_t, 3>{1, 2, element_bytes}[random() % 3];
      for (std::size_t i = period; i < element_bytes; ++i) value[i] = value[i - period];
      stream.fill(to.first, value);
      for (const int at : to.second) model[at] = value;
    }
    if (done % 4 == 0) {
      ASSERT_TRUE(stream.download(buffer) == model) << element_bytes << " bytes, round " << round;
    }
  }
  EXPECT_TRUE(stream.download(buffer) == model) << element_bytes;
  EXPECT_GT(done, 50);
}

TEST_P(Transfers, RandomCopiesAndFillsChangeExactlyTheirElements) {
  expect_random_transfers<1>(stream());
  expect_random_transfers<2>(stream());
  expect_random_transfers<3>(stream());
  expect_random_transfers<8>(stream());
  expect_random_transfers<20>(stream());
}

TEST_P(Transfers, LargeOnesAreSplitWithoutSeams) {
  // Rows of 1.2 MB, so that parts and pieces end inside them.
  constexpr std::size_t rows = 5;
  constexpr std::size_t columns = 300'004;
  const Buffer<int> matrix(device(), {rows, columns});
  const View inner = matrix.slice(4, columns, {.axis = 1});
  stream().fill(matrix, -2);
  stream().upload(counting(inner.size()), inner);
  std::vector<int> expected(matrix.size(), -2);
  int next = 0;
  for (const int at : positions(inner.shape(), inner.strides(), 4)) expected[at] = next++;
  EXPECT_TRUE(stream().download(matrix) == expected);
  EXPECT_TRUE(stream().download(inner) == counting(inner.size()));
}

TEST_P(Transfers, ALargeBatchOfMatricesIsTransposed) {
  const View from =
      stream().upload(counting(std::size_t{3} * 301 * 333)).reshape({3, 301, 333}).transpose(1, 2);
  const Buffer<int> to(device(), from.shape());
  stream().copy(from, to);
  EXPECT_TRUE(stream().download(to) == positions(from.shape(), from.strides(), 0));
}

TEST_P(Transfers, ManyUploadsKeepTheirOwnData) {
  const Buffer<int> out(device(), {2500, 2});
  for (int i = 0; i < 2500; ++i)
    stream().upload(std::array{i, 2500 + i}, out.reshape({2, 2500}).slice(i, i + 1, {.axis = 1}));
  EXPECT_TRUE(stream().download(out) == counting(5000));
}

TEST_P(Transfers, CopiesCheckShapesAndTypes) {
  const View matrix = stream().upload(counting(6)).reshape({2, 3});
  const Buffer<int> other(device(), {3, 2});
  HEDDLE_EXPECT_ERROR(stream().copy(matrix, other), invalid_argument,
                      "transfer_test.cpp:", "[2, 3] into one of shape [3, 2]");
  HEDDLE_EXPECT_ERROR(stream().copy(matrix, Buffer<int>(device(), 7)), invalid_argument, "[7]");
  HEDDLE_EXPECT_ERROR(stream().copy(AnyView(matrix), stream().allocate(ElementType::f32, {2, 3})),
                      invalid_argument, "i32", "f32");

  const AnyView row = stream().allocate(ElementType::i32, 6);
  stream().copy(AnyView(matrix.transpose()), row);
  stream().copy(row.as<int>(), other);
  EXPECT_EQ(stream().download(other), (std::vector{0, 3, 1, 4, 2, 5}));
  stream().copy(matrix.slice(0, 0), HostBuffer<int>(device(), {0, 3}));
  stream().fill(stream().allocate<int>(0), 1);
}

TEST_P(Transfers, PinnedMemoryGoesBothWays) {
  const HostBuffer<int> in(device(), {2, 3});
  const HostBuffer<int> out(device(), {3, 2});
  const Buffer<int> on_device(device(), {2, 3});
  std::ranges::copy(counting(6), in.host().begin());
  stream().copy(in, on_device);
  stream().copy(on_device.transpose(), out);
  stream().record().synchronize();
  EXPECT_TRUE(std::ranges::equal(out.host(), std::vector{0, 3, 1, 4, 2, 5}));
  EXPECT_EQ(stream().download(out.slice(1, 2)), (std::vector{1, 4}));
  EXPECT_TRUE(HostBuffer<int>(device(), 0).host().empty());
}

TEST_P(Transfers, TheLastViewOfBorrowedMemoryWaitsForEveryStream) {
  std::vector<int> own(400'000);
  const Stream other(device());
  {
    const auto borrowed = HostBuffer<int>::borrow(device(), own);
    EXPECT_EQ(borrowed.host().data(), own.data());
    stream().fill(borrowed.slice(0, 200'000), 7);
    other.fill(borrowed.slice(200'000, 400'000), 7);
  }
  EXPECT_EQ(std::ranges::count(own, 7), 400'000);

  std::optional graph = Graph(device(), [&](const Stream& recording) {
    recording.fill(HostBuffer<int>::borrow(device(), own), 8);
  });
  other.launch(*graph);
  graph.reset();
  EXPECT_EQ(std::ranges::count(own, 8), 400'000);
}

TEST_P(Transfers, AdoptedMemoryKeepsItsOwnerUntilTheWorkIsDone) {
  auto owner = std::make_shared<Buffer<int>>(stream().upload(counting(8)));
  const Buffer<int> kept = *owner;
  const std::weak_ptr<Buffer<int>> weak = owner;
  {
    const View adopted = View<int>::adopt(device(), kept.address() + 8, {2, 2}, std::move(owner));
    stream().copy(kept.slice(3, 7), adopted.transpose());
    EXPECT_FALSE(weak.expired());
  }
  EXPECT_TRUE(weak.expired());
  EXPECT_EQ(Stream(device()).download(kept), (std::vector{0, 1, 3, 5, 4, 6, 6, 7}));
  EXPECT_EQ(stream().download(
                AnyView::adopt(device(), ElementType::i32, kept.address() + 28, 1).as<int>()),
            std::vector{7});
  HEDDLE_EXPECT_ERROR(View<int>::adopt(device(), 0, 1), invalid_argument,
                      "transfer_test.cpp:", "0x0");
  HEDDLE_EXPECT_ERROR(View<int>::adopt(device(), kept.address() + 2, 1), invalid_argument,
                      "aligned to 4");
}

TEST_P(Transfers, AStreamGetsItsOwnFreedMemoryBackInOrder) {
  if (on_check()) GTEST_SKIP() << "'check' has no pool, so that it sees a use after free";

  device().trim();
  const Buffer<int> results(device(), {20, 1000});
  std::set<std::uint64_t> addresses;
  std::vector<int> expected;
  for (int i = 0; i < 20; ++i) {
    const Buffer scratch = stream().allocate<int>(1000 + i);
    addresses.insert(scratch.address());
    stream().fill(scratch, i);
    stream().copy(scratch.slice(0, 1000), results.slice(i, i + 1));
    expected.resize(expected.size() + 1000, i);
  }
  EXPECT_EQ(addresses.size(), 1U);
  EXPECT_TRUE(stream().download(results) == expected);
  EXPECT_EQ(Stream(device()).allocate<int>(1000).address(), *addresses.begin());  // now it is idle
  HEDDLE_EXPECT_ERROR(stream().allocate<char>(std::size_t{1} << 60), out_of_memory,
                      "transfer_test.cpp:");
}

TEST_P(Transfers, ALongChainOfWaitsKeepsItsOrder) {
  const std::array streams = {stream(), Stream(device()), Stream(device())};
  const Buffer relay = stream().upload(counting(600, 42));
  std::optional<Event> last = stream().record();
  for (std::size_t i = 1; i < 600; ++i) {
    const Stream& next = streams[i % 3];
    next.wait(*last);
    next.copy(relay.slice(i - 1, i), relay.slice(i, i + 1));
    last = next.record();
  }
  stream().wait(*last);
  last.reset();
  EXPECT_EQ(stream().download(relay), std::vector(600, 42));
}

TEST_P(Transfers, AGraphRunsNothingUntilItIsLaunchedAndKeepsWhatItNeeds) {
  const HostBuffer<double> in(device(), 1);
  const Buffer out = stream().upload(std::vector<double>(4));
  const Graph inner(device(), [&](const Stream& recording) {
    const Buffer scratch = recording.allocate<double>(3);
    recording.fill(scratch, 0.1);
    recording.upload(std::vector{5.0}, scratch.slice(1, 2));
    recording.copy(in, scratch.slice(2, 3));
    recording.copy(scratch, out.slice(0, 3));
  });
  const Graph outer(device(), [&](const Stream& recording) {
    recording.copy(out.slice(2, 3), out.slice(3, 4));
    recording.launch(inner);
  });
  EXPECT_EQ(stream().download(out), std::vector<double>(4));
  for (const double round : {1.0, 2.0, 3.0}) {
    // These would take the graph's own memory from the pool, were it free.
    stream().fill(stream().allocate<double>(3), 9.9);
    in.host()[0] = round;
    stream().launch(outer);
    stream().launch(Graph(device(), [](const Stream& /*recording*/) {}));
    EXPECT_EQ(stream().download(out), (std::vector{0.1, 5.0, round, round - 1}));
  }
}

TEST_P(Transfers, AStreamThatRecordsRefusesToWait) {
  const Buffer<int> buffer(device(), 1);
  const Event event = stream().record();
  std::optional<Stream> escaped;
  const Graph graph(device(), [&](const Stream& recording) {
    HEDDLE_EXPECT_ERROR(recording.download(buffer), invalid_argument,
                        "transfer_test.cpp:", "HostBuffer");
    HEDDLE_EXPECT_ERROR(recording.synchronize(), invalid_argument, "records a graph");
    HEDDLE_EXPECT_ERROR(recording.record(), invalid_argument, "record an event");
    HEDDLE_EXPECT_ERROR(recording.wait(event), invalid_argument, "wait for an event");
    HEDDLE_EXPECT_ERROR(recording.native_handle(), invalid_argument, "other code");
    escaped = recording;
  });
  HEDDLE_EXPECT_ERROR(escaped->fill(buffer, 1), invalid_argument, "after its graph");
}

TEST_P(Transfers, NativeHandlesComeOutAndGoBackIn) {
  if (!on_gpu()) {
    HEDDLE_EXPECT_ERROR(stream().native_handle(), unsupported, "'cuda'");
    HEDDLE_EXPECT_ERROR(Stream::adopt(device(), nullptr), unsupported, "'cuda'");
    return;
  }
  const Buffer<int> buffer(device(), 3);
  stream().fill(buffer, 4);
  const Event filled = stream().record();
  const Stream other(device());
  Stream::adopt(device(), other.native_handle())
      .wait(Event::adopt(device(), filled.native_handle()));
  EXPECT_EQ(other.download(buffer), std::vector(3, 4));
  EXPECT_TRUE(filled.is_done());
}

}  // namespace
}  // namespace heddle::test
