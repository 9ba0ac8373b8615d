#include <algorithm>
#include <optional>

#include "dsl/fixture.hpp"

namespace heddle::test {
namespace {

using std::int64_t;
using std::uint64_t;

/// An operation on two `T`s, and the host's answer, where it is defined.
template <class T, class Host>
struct Case {
  const char* name;
  Val<T> (*traced)(Val<T>, Val<T>);
  std::optional<Host> (*expected)(Host, Host);
};

/// Tries each case on each pair of corner values: with `b` in a register, and as a constant.
/// Results become `Wide` before the store, which would otherwise hide a narrow result's upper bits.
template <class T, class Wide, class Host>
void expect_cases(Dsl& test, const std::vector<Case<T, Host>>& cases) {
  const std::vector<T> values = corner_values<T>();
  const int count = static_cast<int>(values.size());
  const std::vector<int> constants = {2, count - 1};
  const int rows = 1 + static_cast<int>(constants.size());
  const auto kernel = test.build([&](Ptr<const T> in, Ptr<Wide> out) {
    Val a = in[thread_index().x];
    Val b = in[block_index().x];
    const Ptr<Wide> own = out + global_index() * (rows * static_cast<int>(cases.size()));
    int slot = 0;
    for (const auto& c : cases) {
      own[slot++] = cast<Wide>(c.traced(a, b));
      for (const int j : constants) {
        const bool defined = c.expected(Host{1}, values[j]).has_value();
        own[slot++] = defined ? cast<Wide>(c.traced(a, values[j])) : Val(Wide{});
      }
    }
  });
  const Buffer<Wide> out(test.stream().device(), values.size() * count * rows * cases.size());
  const auto size = static_cast<unsigned>(count);
  test.stream().launch(kernel, {.grid = {size}, .block = {size}}, test.stream().upload(values),
                       out);

  const std::vector<Wide> results = test.stream().download(out);
  auto result = results.begin();
  for (int pair = 0; pair < count * count; ++pair) {
    for (const auto& c : cases) {
      for (int row = 0; row < rows; ++row, ++result) {
        const T a = values[pair % count];
        const T b = values[row == 0 ? pair / count : constants[row - 1]];
        const auto expected = c.expected(a, b);
        if (!expected) continue;
        const auto wanted = static_cast<Wide>(+static_cast<T>(*expected));
        ASSERT_TRUE(identical(*result, wanted))
            << c.name << " of " << +a << " and " << (row == 0 ? "" : "the constant ") << +b
            << " in " << sizeof(T) << " bytes is " << *result << ", not " << wanted;
      }
    }
  }
}

template <class T>
Val<T> comparisons(Val<T> a, Val<T> b) {
  Var<int> bits;
  for (const Val<bool>& holds : {a == b, a != b, a > b, a >= b, a < b, a <= b}) {
    bits = bits * 2 + cast<int>(holds);
  }
  return cast<T>(bits);
}

template <class Host>
std::optional<Host> host_comparisons(Host a, Host b) {
  int bits = 0;
  for (const bool holds : {a == b, a != b, a > b, a >= b, a < b, a <= b}) bits = bits * 2 + holds;
  return static_cast<Host>(bits);
}

// The host computes integers exactly, and then keeps the low bits.
__extension__ using Exact = __int128;
using Answer = std::optional<Exact>;

Answer product(Exact a, Exact b) { return static_cast<uint64_t>(a) * static_cast<uint64_t>(b); }
bool divides(Exact a, Exact b) {
  const bool overflows = b == -1 && (a == INT32_MIN || a == INT64_MIN);
  return b != 0 && !overflows;
}
Answer quotient(Exact a, Exact b) { return divides(a, b) ? Answer(a / b) : std::nullopt; }
Answer rest(Exact a, Exact b) { return divides(a, b) ? Answer(a % b) : std::nullopt; }
int distance(Exact count) { return count < 0 || count > 64 ? 64 : static_cast<int>(count); }
Answer shifted_left(Exact a, Exact b) { return a << distance(b); }
Answer shifted_right(Exact a, Exact b) { return a >> distance(b); }

template <class T>
void expect_integer_operations(Dsl& test) {
  using V = Val<T>;
  std::vector<Case<T, Exact>> cases = {
      {"+", [](V a, V b) { return a + b; }, [](Exact a, Exact b) { return Answer(a + b); }},
      {"-", [](V a, V b) { return a - b; }, [](Exact a, Exact b) { return Answer(a - b); }},
      {"*", [](V a, V b) { return a * b; }, product},
      {"/", [](V a, V b) { return a / b; }, quotient},
      {"%", [](V a, V b) { return a % b; }, rest},
      {"&", [](V a, V b) { return a & b; }, [](Exact a, Exact b) { return Answer(a & b); }},
      {"|", [](V a, V b) { return a | b; }, [](Exact a, Exact b) { return Answer(a | b); }},
      {"^", [](V a, V b) { return a ^ b; }, [](Exact a, Exact b) { return Answer(a ^ b); }},
      {"<<", [](V a, V b) { return a << b; }, shifted_left},
      {">>", [](V a, V b) { return a >> b; }, shifted_right},
      {"~", [](V, V b) { return ~b; }, [](Exact, Exact b) { return Answer(~b); }},
      {"negation", [](V, V b) { return -b; }, [](Exact, Exact b) { return Answer(-b); }},
      {"min", [](V a, V b) { return min(a, b); },
       [](Exact a, Exact b) { return Answer(std::min(a, b)); }},
      {"max", [](V a, V b) { return max(a, b); },
       [](Exact a, Exact b) { return Answer(std::max(a, b)); }},
      {"select", [](V a, V b) { return select((a & 1) == 1, a, b); },
       [](Exact a, Exact b) { return Answer((a & 1) == 1 ? a : b); }},
      {"comparison", comparisons<T>, host_comparisons<Exact>},
  };
  if constexpr (std::is_signed_v<T>) {
    cases.push_back({"abs", [](V, V b) { return abs(b); },
                     [](Exact, Exact b) { return Answer(b < 0 ? -b : b); }});
  }
  expect_cases<T, int64_t>(test, cases);
}

TEST_P(Dsl, NarrowIntegersWrapAtTheirOwnWidth) {
  expect_integer_operations<std::int8_t>(*this);
  expect_integer_operations<std::uint8_t>(*this);
  expect_integer_operations<std::int16_t>(*this);
  expect_integer_operations<std::uint16_t>(*this);
}

TEST_P(Dsl, WideIntegersAgreeWithExactArithmetic) {
  expect_integer_operations<int>(*this);
  expect_integer_operations<unsigned>(*this);
  expect_integer_operations<int64_t>(*this);
  expect_integer_operations<uint64_t>(*this);
}

template <class T>
void expect_floating_operations(Dsl& test) {
  using V = Val<T>;
  using R = std::optional<T>;
  const std::vector<Case<T, T>> cases = {
      {"+", [](V a, V b) { return a + b; }, [](T a, T b) { return R(a + b); }},
      {"-", [](V a, V b) { return a - b; }, [](T a, T b) { return R(a - b); }},
      {"*", [](V a, V b) { return a * b; }, [](T a, T b) { return R(a * b); }},
      {"/", [](V a, V b) { return a / b; }, [](T a, T b) { return R(a / b); }},
      {"negation", [](V, V b) { return -b; }, [](T, T b) { return R(-b); }},
      {"abs", [](V, V b) { return abs(b); }, [](T, T b) { return R(std::abs(b)); }},
      {"sqrt", [](V, V b) { return sqrt(b); }, [](T, T b) { return R(std::sqrt(b)); }},
      {"floor", [](V, V b) { return floor(b); }, [](T, T b) { return R(std::floor(b)); }},
      {"ceil", [](V, V b) { return ceil(b); }, [](T, T b) { return R(std::ceil(b)); }},
      {"trunc", [](V, V b) { return trunc(b); }, [](T, T b) { return R(std::trunc(b)); }},
      {"rint", [](V, V b) { return rint(b); }, [](T, T b) { return R(std::rint(b)); }},
      {"copysign", [](V a, V b) { return copysign(a, b); },
       [](T a, T b) { return R(std::copysign(a, b)); }},
      {"min", [](V a, V b) { return min(a, b); },
       [](T a, T b) {
         return R(a == b && std::signbit(a) ? a : a == b ? b : std::fmin(a, b));
       }},
      {"max", [](V a, V b) { return max(a, b); },
       [](T a, T b) {
         return R(a == b && std::signbit(a) ? b : a == b ? a : std::fmax(a, b));
       }},
      // The rounding error of a product: 0 unless exactly one of the two is fused.
      {"fma", [](V a, V b) { return fma(a, b, -(a * b)); },
       [](T a, T b) { return R(std::fma(a, b, -(a * b))); }},
      {"product and sum", [](V a, V b) { return a * b + -b * a; },
       [](T a, T b) { return R(a * b + -b * a); }},
      {"select", [](V a, V b) { return select(a < 1, a, b); },
       [](T a, T b) { return R(a < 1 ? a : b); }},
      {"comparison", comparisons<T>, host_comparisons<T>},
  };
  expect_cases<T, T>(test, cases);
}

TEST_P(Dsl, FloatingPointIsCorrectlyRoundedAndNeverFusedUnasked) {
  expect_floating_operations<float>(*this);
  expect_floating_operations<double>(*this);
}

TEST_P(Dsl, PredicatesFollowTheirTruthTables) {
  const auto table = [](auto p, auto q, auto r, auto choose) {
    return std::array{p & q, p | q, p ^ q, p & true, false | q, choose(p, q, r)};
  };
  expect_each_thread(
      [&](Val<int> t) {
        Val p = cast<bool>(t & 1);
        Val q = cast<bool>(t & 2);
        Var bits = cast<int>(!p) * 4 + cast<int>(p == q) * 2 + cast<int>(p != q);
        const auto choose = [](Val<bool> c, Val<bool> a, Val<bool> b) { return select(c, a, b); };
        for (const Val<bool>& bit : table(p, q, cast<bool>(t & 4), choose)) {
          bits = bits * 2 + cast<int>(bit);
        }
        return Val(bits);
      },
      [&](int t) {
        const int p = t & 1;
        const int q = t >> 1 & 1;
        int bits = (1 - p) * 4 + (p == q ? 2 : 1);
        for (const int bit :
             table(p, q, t >> 2 & 1, [](int c, int a, int b) { return c ? a : b; })) {
          bits = bits * 2 + bit;
        }
        return bits;
      });
}

TEST_P(Dsl, CompoundAssignmentsMeanWhatTheyDoOnTheHost) {
  const auto steps = [](auto& v, auto t) {
    v += t;
    v *= 37;
    v -= 5;
    v <<= 3;
    v ^= t;
    v /= 3;
    v |= 64;
    v %= 1000;
    v >>= 1;
    v &= ~2;
    ++v;
    v++;
    v++;
    --v;
    v--;
  };
  expect_each_thread(
      [&](Val<int> t) {
        Var v = 1;
        steps(v, t);
        return Val(v);
      },
      [&](int t) {
        int v = 1;
        steps(v, t);
        return v;
      });
}

TEST_P(Dsl, ConstantsMayStandInAnyPlace) {
  const float scale = 0.25f * static_cast<float>(device().info().id.size());  // no literal
  const auto results = run<float>(9, {.block = {1}}, [&](Ptr<float> out) {
    Val three = cast<float>(thread_index().x + 3);
    int slot = 0;
    for (const Val<float>& value :
         {10 - three, three * scale, min(2, three), max(three, 16'777'216), fma(2, three, 1),
          fma(2, 5.0f, three), copysign(7, -three), select(three > 3, 1, three),
          select(three == 3, 1.5f, 2.5f)}) {
      out[slot++] = value;
    }
  });
  EXPECT_EQ(results, (std::vector<float>{7, 3 * scale, 2, 16'777'216, 7, 13, -7, 3, 1.5f}));
}

TEST_P(Dsl, AShiftHasTheTypeOfItsLeftOperand) {
  const auto results = run<uint64_t>(64, {.block = {64}}, [](Ptr<uint64_t> out) {
    out[thread_index().x] = uint64_t{1} << thread_index().x;
  });
  for (int i = 0; i < 64; ++i) EXPECT_EQ(results[i], uint64_t{1} << i);
}

TEST_P(Dsl, ApproximationsAreCloseToTheirFunctions) {
  using V = Val<float>;
  struct Function {
    const char* name;
    V (*traced)(V);
    double (*exact)(double);
  };
  const std::vector<Function> functions = {
      {"divide", [](V x) { return fast::divide(3, x); }, [](double x) { return 3 / x; }},
      {"rcp", [](V x) { return fast::rcp(x); }, [](double x) { return 1 / x; }},
      {"sqrt", [](V x) { return fast::sqrt(x); }, [](double x) { return std::sqrt(x); }},
      {"rsqrt", [](V x) { return fast::rsqrt(x); }, [](double x) { return 1 / std::sqrt(x); }},
      {"exp2", [](V x) { return fast::exp2(x); }, [](double x) { return std::exp2(x); }},
      {"exp", [](V x) { return fast::exp(x); }, [](double x) { return std::exp(x); }},
      {"log2", [](V x) { return fast::log2(x); }, [](double x) { return std::log2(x); }},
      {"log", [](V x) { return fast::log(x); }, [](double x) { return std::log(x); }},
      {"sin", [](V x) { return fast::sin(x); }, [](double x) { return std::sin(x); }},
      {"cos", [](V x) { return fast::cos(x); }, [](double x) { return std::cos(x); }},
      {"tanh", [](V x) { return fast::tanh(x); }, [](double x) { return std::tanh(x); }},
  };
  const auto results = run<float>(functions.size() * 48, {.block = {48}}, [&](Ptr<float> out) {
    Val x = cast<float>(thread_index().x + 1) / 16;
    for (std::size_t f = 0; f < functions.size(); ++f) {
      (out + thread_index().x)[f * 48] = functions[f].traced(x);
    }
  });
  for (std::size_t i = 0; i < results.size(); ++i) {
    const Function& function = functions[i / 48];
    const double exact = function.exact(static_cast<double>(i % 48 + 1) / 16);
    const double bound = function.name == std::string("tanh") ? 1e-3 : 2e-6;
    EXPECT_NEAR(results[i], exact, bound * std::max(1.0, exact)) << function.name;
  }
}

}  // namespace
}  // namespace heddle::test
