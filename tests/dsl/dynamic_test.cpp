// Types that are known at run time, hints for the caches, and the folding of index arithmetic.

#include "heddle/dsl/dynamic.hpp"

#include <gmock/gmock.h>

#include <numeric>

#include "dsl/fixture.hpp"
#include "support/refusal.hpp"

namespace heddle::test {
namespace {

using std::int64_t;

TEST_P(Dsl, VectorsMoveBetweenRowsThatLieFarApart) {
  const auto check = [&]<class T>(T, int width) {
    constexpr int row = 24;
    constexpr int rows = 77;
    std::vector<T> numbers(std::size_t{row} * rows);
    std::iota(numbers.begin(), numbers.end(), T{1});
    const Buffer memory = stream().upload(numbers);
    const auto reverse = [&](Ptr<T> all) {
      when(global_index() < rows, [&] {
        const AnyPtr own = all + global_index() * row;
        std::vector<AnyVal> values = own.load_vector(width);
        std::ranges::reverse(values);
        (own + 8).store_vector(values);
      });
    };
    stream().launch(build(reverse), cover(rows), memory);
    for (int i = 0; i < rows * width; ++i)
      numbers[i / width * row + 8 + i % width] = numbers[i / width * row + width - 1 - i % width];
    EXPECT_EQ(stream().download(memory), numbers) << sizeof(T) << ' ' << width;
  };
  check(float{}, 4);
  check(int{}, 2);
  check(double{}, 2);
  check(std::int16_t{}, 8);
}

TEST_P(Dsl, HintsChangeNothingAtAnyAlignment) {
  for (const int start : {0, 1}) {
    const std::vector<int> found = run<int>(80, {.block = {70}}, [&](Ptr<int> out) {
      const AnyPtr own = out + start + thread_index().x;
      own.prefetch();
      if (!on_gpu()) (own + (int64_t{1} << 50)).prefetch();
      own.store(cast<float>(thread_index().x) + 1.5f, Reuse::unlikely);
    });
    std::vector<int> expected(80);
    std::iota(expected.begin() + start, expected.begin() + start + 70, 1);
    EXPECT_EQ(found, expected);
  }
}

TEST_P(Dsl, FoldedArithmeticIsThatOfCppAndKeepsWhatAVariableHeld) {
  const std::vector<int64_t> found = run<int64_t>(6, {.block = {1}}, [](Ptr<int64_t> out) {
    const Val<int64_t> a = -7;
    const Val<int64_t> b = 2;
    Var<int64_t> changing(5);
    const Val before = changing * 1;
    changing += 1;
    out[0] = a / b;
    out[1] = a % b;
    out[2] = min(a, b) * max(a, b) - b;
    out[3] = select((a < b) & !(a >= b), b, a);
    out[4] = before;
    out[5] = 0 - changing;
  });
  EXPECT_THAT(found, ::testing::ElementsAre(-3, -1, -16, 2, 5, -6));
}

TEST(Dynamic, ParametersAreAddedWhileTracingAndIdentitiesCostNothing) {
  const Program program = trace("late", [] {
    const Val n = next_parameter<Val<int64_t>>("n");
    next_pointer("out", ElementType::i64).store((n * 1 + 0) / 1 + n * 0);
  });
  EXPECT_EQ(ptx::outline(program.ptx()).kernels.at(0).parameters.at(1).name, "out");
  EXPECT_THAT(program.ptx(), ::testing::Not(::testing::ContainsRegex("(mul|add|div)\\.")));
  HEDDLE_EXPECT_ERROR(
      trace("wide", [] { static_cast<void>(next_pointer("p", ElementType::f64).load_vector(4)); }),
      invalid_kernel, "cannot move 4 numbers of f64");
}

}  // namespace
}  // namespace heddle::test
