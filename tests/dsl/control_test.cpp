#include <climits>
#include <utility>

#include "dsl/fixture.hpp"

namespace heddle::test {
namespace {

TEST_P(Dsl, WhenAndOtherwiseNest) {
  expect_each_thread(
      [](Val<int> t) {
        Var result = -1;
        when(t % 2 == 0, [&] { when(t > 20, [&] { result = t; }); }).otherwise([&] {
          when(t % 3 == 0, [&] { result = 300; }).otherwise([&] { result = 7 * t; });
        });
        when(true, [&] { result += 1; }).otherwise([&] { result = 0; });
        when(false, [&] { result = 0; });
        return Val(result);
      },
      [](int t) { return 1 + (t % 2 == 0 ? (t > 20 ? t : -1) : (t % 3 == 0 ? 300 : 7 * t)); });
}

TEST_P(Dsl, OtherwiseIgnoresChangesToTheCondition) {
  expect_each_thread(
      [](Val<int> t) {
        Var first = t < 10;
        Var<int> runs;
        when(first, [&] {
          first = false;
          runs += 1;
        }).otherwise([&] { runs += 10; });
        return Val(runs);
      },
      [](int t) { return t < 10 ? 1 : 10; });
}

/// A digest of the counter's values, in order.
template <class T>
Val<int> traced_turns(Val<T> begin, Val<T> end, Val<T> step) {
  Var<unsigned> digest = 1u;
  for_range(begin, end, step, [&](Val<T> i) { digest = digest * 31 + cast<unsigned>(i); });
  return cast<int>(digest);
}

int host_turns(std::int64_t begin, std::int64_t end, std::int64_t step) {
  unsigned digest = 1;
  for (auto i = begin; step > 0 ? i < end : i > end; i += step) {
    digest = digest * 31 + static_cast<unsigned>(i);
  }
  return static_cast<int>(digest);
}

TEST_P(Dsl, CountedLoopsGoUpAndDown) {
  for (const int step : {1, 3, -1, -4}) {
    expect_each_thread([&](Val<int> t) { return traced_turns<int>(t - 20, 2, step); },
                       [&](int t) { return host_turns(t - 20, 2, step); });
  }
  expect_each_thread([](Val<int> t) { return traced_turns<int>(t, 22, t % 4 * 2 - 3); },
                     [](int t) { return host_turns(t, 22, t % 4 * 2 - 3); });
}

TEST_P(Dsl, ACounterNeverOverflows) {
  expect_each_thread([](Val<int> t) { return traced_turns<int>(INT_MAX - t, INT_MAX, 7); },
                     [](int t) { return host_turns(INT_MAX - t, INT_MAX, 7); });
  expect_each_thread([](Val<int> t) { return traced_turns<int>(INT_MIN, INT_MAX, (1 << 30) + t); },
                     [](int t) { return host_turns(INT_MIN, INT_MAX, (1 << 30) + t); });
  expect_each_thread([](Val<int> t) { return traced_turns<int>(t, INT_MIN, INT_MIN); },
                     [](int t) { return host_turns(t, INT_MIN, INT_MIN); });
  expect_each_thread(
      [](Val<int> t) { return traced_turns<unsigned>(cast<unsigned>(t), UINT_MAX, 0xc000'0000); },
      [](int t) { return host_turns(t, UINT_MAX, 0xc000'0000); });
  constexpr std::int64_t far = 10'000'000'000;
  expect_each_thread(
      [&](Val<int> t) { return traced_turns(cast<std::int64_t>(t), Val(far), Val(far / 3)); },
      [&](int t) { return host_turns(t, far, far / 3); });
}

TEST_P(Dsl, ALoopReadsItsBoundsOnce) {
  expect_each_thread(
      [](Val<int> t) {
        Var end = t;
        Var step = 1;
        for_range(0, end, step, [&](Val<int>) {
          end += 2;
          step += 1;
        });
        return Val(end);
      },
      [](int t) { return 3 * t; });
}

TEST_P(Dsl, BreakAndContinueBelongToTheInnermostLoop) {
  expect_each_thread(
      [](Val<int> t) {
        Var<int> sum;
        for_range(0, 9, [&](Val<int> i) {
          when((i + t) % 3 == 0, [] { continue_loop(); });
          Var<int> j;
          while_loop([] { return true; },
                     [&] {
                       ++j;
                       when(j == 2, [] { continue_loop(); });
                       when(j > i, [] { break_loop(); });
                       sum += j * t;
                     });
          when(sum > 500, [] { break_loop(); });
          sum += 1;
        });
        return Val(sum);
      },
      [](int t) {
        int sum = 0;
        for (int i = 0; i < 9; ++i) {
          if ((i + t) % 3 == 0) continue;
          for (int j = 1; j <= i; ++j) sum += j == 2 ? 0 : j * t;
          if (sum > 500) break;
          sum += 1;
        }
        return sum;
      });
}

TEST_P(Dsl, AConditionalLoopCountsCollatzSteps) {
  expect_each_thread(
      [](Val<int> t) {
        Var n = t + 1;
        Var steps = 0;
        while_loop([&] { return n != 1; },
                   [&] {
                     n = select(n % 2 == 0, n / 2, 3 * n + 1);
                     steps++;
                   });
        return Val(steps);
      },
      [](int t) {
        int steps = 0;
        for (int n = t + 1; n != 1; n = n % 2 == 0 ? n / 2 : 3 * n + 1) ++steps;
        return steps;
      });
}

TEST_P(Dsl, LazyOperatorsSkipTheirRightSide) {
  expect_each_thread(
      [](Val<int> t) {
        Var<int> calls;
        const auto odd = [&] {
          calls += 1;
          return t % 2 == 1;
        };
        Val both = t < 20 && odd;
        Val either = t < 10 || odd;
        return calls * 4 + cast<int>(both) * 2 + cast<int>(either);
      },
      [](int t) {
        return ((t < 20) + (t >= 10)) * 4 + (t < 20 && t % 2 == 1) * 2 + (t < 10 || t % 2 == 1);
      });
}

TEST_P(Dsl, AThreadThatExitsDoesNoMore) {
  const auto results = run<int>(6, {.block = {6}}, [](Ptr<int> out) {
    Val t = thread_index().x;
    for_range(0, 4, [&](Val<int> i) {
      when(i == t, [] { exit_thread(); });
      out[t] += 1;
    });
    out[t] += 100;
  });
  EXPECT_EQ(results, (std::vector{0, 1, 2, 3, 104, 104}));
}

TEST_P(Dsl, CopiesAndMovesOfAVariableAreIndependent) {
  expect_each_thread(
      [](Val<int> t) {
        Var a = 0;
        Var b = 1;
        for_range(0, t, [&](Val<int>) {
          a += b;
          std::swap(a, b);
        });
        Val before = a;
        std::vector<Var<int>> copies(2, a);
        copies.push_back(b);
        a = 0;
        copies[0] = 0;
        std::array<Var<int>, 2> zeros{};
        zeros[1] = copies[1];
        return before + zeros[0] - zeros[1] + copies[1];
      },
      [](int t) {
        int a = 0;
        for (int b = 1; t > 0; --t) a = std::exchange(b, a + b);
        return a;
      });
}

TEST_P(Dsl, OperandsAreReadAfterTheSideEffectsBesideThem) {
  expect_each_thread(
      [](Val<int> t) {
        const Ptr<int> cells = local_array<int>(2);
        cells[0] = 0;
        Var<int> v;
        const auto change = [&] {
          v += 1;
          cells[1] = t;
          return Val(100);
        };
        Val element = cells[v] + change();
        Val left = v + change();
        Val right = change() - v;
        return element * 1'000'000 + left * 1000 + right;
      },
      [](int t) { return (t + 100) * 1'000'000 + 102 * 1000 + 97; });
}

TEST_P(Dsl, IndicesHaveThreeDimensions) {
  const LaunchShape shape{.grid = {2, 3, 4}, .block = {5, 3, 2}};
  constexpr int threads = 24 * 30;
  const auto results = run<int>(std::size_t{3} * threads, shape, [](Ptr<int> out) {
    const auto flat = [](const Index3& index, const Index3& size) {
      return (index.z * size.y + index.y) * size.x + index.x;
    };
    const auto digits = [](const Index3& i) { return i.z * 100 + i.y * 10 + i.x; };
    const Ptr<int> own =
        out + (flat(block_index(), grid_size()) * 30 + flat(thread_index(), block_size())) * 3;
    own[0] = digits(block_index()) * 1000 + digits(thread_index());
    own[1] = digits(grid_size()) * 1000 + digits(block_size());
    own[2] = global_index() * 100 + cast<int>(global_index<std::int64_t>());
  });
  std::vector<int> wanted;
  for (int i = 0; i < threads; ++i) {
    const int b = i / 30;
    const int t = i % 30;
    wanted.push_back((b / 6 * 100 + b / 2 % 3 * 10 + b % 2) * 1000 + t / 15 * 100 + t / 5 % 3 * 10 +
                     t % 5);
    wanted.push_back(432'235);
    wanted.push_back((b % 2 * 5 + t % 5) * 101);
  }
  EXPECT_EQ(results, wanted);
}

}  // namespace
}  // namespace heddle::test
