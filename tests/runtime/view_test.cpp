#include <cstdint>
#include <map>
#include <random>
#include <set>

#include "runtime/transfers.hpp"
#include "support/refusal.hpp"

namespace heddle::test {
namespace {

TEST_P(Transfers, ViewsSliceTransposeAndReshapeAsNumpyDoes) {
  const View matrix = stream().upload(counting(12)).reshape({3, 4});
  const auto read = [&](const View<int>& view) { return stream().download(view); };
  EXPECT_EQ(matrix.strides(), (Strides{4, 1}));
  EXPECT_EQ(read(matrix.slice(1, 2)), (std::vector{4, 5, 6, 7}));
  EXPECT_EQ(read(matrix.slice(1, 4, {.axis = 1, .step = 2})), (std::vector{1, 3, 5, 7, 9, 11}));
  EXPECT_EQ(read(matrix.transpose()), (std::vector{0, 4, 8, 1, 5, 9, 2, 6, 10, 3, 7, 11}));
  EXPECT_EQ(read(matrix.transpose().slice(2, 3).slice(1, 3, {.axis = 1})), (std::vector{6, 10}));
  EXPECT_EQ(read(matrix.reshape({2, 3, 2}).transpose(0, 1)),
            (std::vector{0, 1, 6, 7, 2, 3, 8, 9, 4, 5, 10, 11}));
  EXPECT_EQ(read(matrix.slice(2, 3).strided({}, {}, 3)), std::vector{11});
  EXPECT_EQ(read(matrix.slice(1, 3, {.step = PTRDIFF_MAX})), (std::vector{4, 5, 6, 7}));
  EXPECT_TRUE(matrix.slice(1, 3).is_contiguous());
  EXPECT_TRUE(matrix.slice(1, 2).transpose().is_contiguous());
  EXPECT_FALSE(matrix.slice(0, 2, {.axis = 1}).is_contiguous());
}

TEST_P(Transfers, RandomLayoutsCopyExactlyTheirElements) {
  constexpr std::size_t size = 200;
  std::mt19937 random(1);
  std::map<std::string, int> seen;
  for (int round = 0; round < 600; ++round) {
    Shape shape;
    Strides strides;
    for (std::size_t rank = random() % 5; rank > 0; --rank) {
      shape.push_back(1 + random() % 4);
      strides.push_back(std::array{0, 1, 1, 2, 3, 4, 6, 8, 12, 16, 30, 70}[random() % 12]);
    }
    const std::size_t offset = random() % 40;
    const std::vector<int> expected = positions(shape, strides, offset);
    std::vector<int> model = counting(size);
    const Buffer buffer = stream().upload(model);
    if (expected.back() >= static_cast<int>(size)) {
      ++seen["outside"];
      HEDDLE_EXPECT_ERROR(buffer.strided(shape, strides, offset), invalid_argument, "outside");
      continue;
    }
    const View view = buffer.strided(shape, strides, offset);
    ASSERT_EQ(stream().download(view), expected) << round;

    const std::vector<int> fresh = counting(expected.size(), 1000);
    if (std::set(expected.begin(), expected.end()).size() < expected.size()) {
      ++seen["overlapping"];
      HEDDLE_EXPECT_ERROR(stream().upload(fresh, view), invalid_argument, "overlap");
    } else {
      ++seen["distinct"];
      stream().upload(fresh, view);
      for (std::size_t i = 0; i < fresh.size(); ++i) model[expected[i]] = fresh[i];
    }
    ASSERT_EQ(stream().download(buffer), model) << round;
  }
  for (const char* kind : {"outside", "overlapping", "distinct"}) EXPECT_GT(seen[kind], 20) << kind;
}

TEST_P(Transfers, LargeStridedViewsDownload) {
  const Buffer buffer = stream().upload(counting(1'000'000));
  for (const auto& [shape, strides] : {std::pair<Shape, Strides>{{1000, 3}, {1000, 7}},
                                       {{3, 100}, {1, 10'000}},
                                       {{500, 700}, {1, 500}}}) {
    EXPECT_TRUE(stream().download(buffer.strided(shape, strides, 5)) ==
                positions(shape, strides, 5));
  }
}

TEST_P(Transfers, EmptyBuffersAndViewsWork) {
  const Buffer<float> none(device(), {3, 0});
  EXPECT_TRUE(none.empty());
  EXPECT_EQ(none.address(), 0U);
  stream().upload(std::vector<float>{}, none.transpose());
  EXPECT_EQ(none.slice(1, 3).reshape({0, 5}).shape(), (Shape{0, 5}));
  EXPECT_TRUE(stream().download(none).empty());
  EXPECT_TRUE(stream().download(stream().upload(counting(4)).slice(4, 4)).empty());
}

TEST_P(Transfers, BadViewsAndCopiesAreRefused) {
  const Buffer<int> matrix(device(), {3, 4});
  constexpr std::size_t half = std::size_t{1} << 63;
  HEDDLE_EXPECT_ERROR(matrix.slice(0, 4), invalid_argument, "view_test.cpp:", "shape [3, 4]");
  HEDDLE_EXPECT_ERROR(matrix.slice(2, 1), invalid_argument, "from 2 to 1");
  HEDDLE_EXPECT_ERROR(matrix.slice(0, 1, {.axis = 2}), invalid_argument, "no axis 2");
  HEDDLE_EXPECT_ERROR(matrix.slice(0, 1, {.step = 0}), invalid_argument, "step");
  HEDDLE_EXPECT_ERROR(matrix.transpose(0, 2), invalid_argument, "no axis 2");
  HEDDLE_EXPECT_ERROR(matrix.reshape({5, 2}), invalid_argument, "which has 10");
  HEDDLE_EXPECT_ERROR(matrix.transpose().reshape(12), invalid_argument, "not contiguous");
  HEDDLE_EXPECT_ERROR(matrix.reshape({half / 2 + 3, 4}), limit_exceeded, "more bytes");
  HEDDLE_EXPECT_ERROR(matrix.strided({3}, {half}), invalid_argument, "outside");
  HEDDLE_EXPECT_ERROR(matrix.strided({2}, {1}, SIZE_MAX), invalid_argument, "outside");
  HEDDLE_EXPECT_ERROR(matrix.slice(0, 1).strided({5}, {1}), invalid_argument, "of 4 elements");
  HEDDLE_EXPECT_ERROR(matrix.strided({2, 2}, {1}), invalid_argument, "differ in length");
  HEDDLE_EXPECT_ERROR(Buffer<int>(device(), -1), invalid_argument, "[-1] has a negative extent");
  HEDDLE_EXPECT_ERROR(Buffer<int>(device(), half >> 10), out_of_memory, "view_test.cpp:");
  HEDDLE_EXPECT_ERROR(stream().upload(counting(11), matrix), invalid_argument, "has 44 bytes");
  std::vector<int> too_long(13);
  HEDDLE_EXPECT_ERROR(stream().download(matrix, too_long), invalid_argument, "has 52 bytes");
}

TEST_P(Transfers, AnUntypedViewKnowsItsType) {
  const AnyView view = AnyView::allocate(device(), *element_type_named("bf16"), {2, 2});
  const std::array<std::uint16_t, 4> bits = {1, 2, 3, 4};
  stream().upload_bytes(std::as_bytes(std::span(bits)), view.transpose());
  std::array<std::uint16_t, 4> read{};
  stream().download_bytes(view, std::as_writable_bytes(std::span(read)));
  EXPECT_EQ(read, (std::array<std::uint16_t, 4>{1, 3, 2, 4}));
  EXPECT_EQ(stream().download(view.slice(1, 2).as<BFloat16>()).at(0).bits, 2);
  HEDDLE_EXPECT_ERROR(view.as<Half>(), invalid_argument, "a view of bf16", "one of f16");
}

template <class T>
void expect_element_type(std::string_view name) {
  EXPECT_EQ(name_of(element_type_of<T>), name);
  EXPECT_EQ(size_of(element_type_of<T>), sizeof(T));
  EXPECT_EQ(element_type_named(name), element_type_of<T>);
}

TEST(ElementTypes, MatchTheirCppTypes) {
  expect_element_type<std::int8_t>("i8");
  expect_element_type<std::int16_t>("i16");
  expect_element_type<std::int32_t>("i32");
  expect_element_type<std::int64_t>("i64");
  expect_element_type<std::uint8_t>("u8");
  expect_element_type<std::uint16_t>("u16");
  expect_element_type<std::uint32_t>("u32");
  expect_element_type<std::uint64_t>("u64");
  expect_element_type<Half>("f16");
  expect_element_type<BFloat16>("bf16");
  expect_element_type<float>("f32");
  expect_element_type<double>("f64");
  EXPECT_FALSE(element_type_named("f128"));
}

}  // namespace
}  // namespace heddle::test
