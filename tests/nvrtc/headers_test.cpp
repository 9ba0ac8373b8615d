// The host's standard library is the judge of the headers that Heddle gives NVRTC.

#include <fmt/core.h>

#include <cfloat>
#include <cinttypes>
#include <climits>
#include <cmath>
#include <cstdint>
#include <limits>
#include <type_traits>

#include "nvrtc/fixture.hpp"

namespace heddle::test {
namespace {

/// Compiles here, and is kept as text for NVRTC.
#define HEDDLE_ON_BOTH_SIDES(...) __VA_ARGS__ constexpr const char* shared_text = #__VA_ARGS__;

// clang-format off
HEDDLE_ON_BOTH_SIDES(
  enum class Small : short {};
  struct Empty {};
  union Either { int i; float f; };
  struct Fussy final : Empty { int i; Fussy(const Fussy&) = delete; Fussy(Fussy&&) = default; };
  struct Calm { int operator()(int) noexcept; };
  struct Loud { Loud(int); Loud(Loud&&) noexcept(false); Loud& operator=(Loud&&) noexcept(false); };
  struct Pinned { Pinned(Pinned&&) = delete; [[maybe_unused]] friend void swap(Pinned&, Pinned&) noexcept {} };
  template <template <class...> class Trait, class... First>
  struct Answers {
    template <class... T> struct Of { static constexpr bool each[] = {Trait<First..., T>::value...}; };
    using All = Of<void, const void, bool, char, const signed char, char16_t, wchar_t, int, volatile unsigned,
                   long, unsigned long long, float, const double, int*, int* const, const int*, int&, const int&,
                   int&&, int[3], const int[2][3], int(int), int (*)(int), int Fussy::*, int (Fussy::*)(),
                   decltype(nullptr), Small, Empty, const Empty, Either, Fussy, Loud, Pinned>;
  };
)
// clang-format on

template <class Answer>
std::string answers_agree(std::string_view name) {
  std::string text;
  for (int i = 0; const bool answer : Answer::All::each) {
    text +=
        fmt::format("static_assert(Answers<std::{}>::All::each[{}] == {});\n", name, i++, answer);
  }
  return text;
}

template <class T>
std::string has_value(std::string_view expression, T value) {
  if constexpr (std::is_floating_point_v<T>) {
    return fmt::format("static_assert({0} == {1:a} && sizeof({0}) == {2});\n", expression,
                       double{value}, sizeof(T));
  } else {
    return fmt::format(
        "static_assert((unsigned long long)({0}) == {1}ULL && sizeof({0}) == {2} && "
        "((decltype({0}))-1 < 1) == {3});\n",
        expression, static_cast<unsigned long long>(value), sizeof(T), std::is_signed_v<T>);
  }
}

#define HEDDLE_TRAIT(...) answers_agree<Answers<std::__VA_ARGS__>>(#__VA_ARGS__)
#define HEDDLE_VALUE(...) has_value(#__VA_ARGS__, __VA_ARGS__)
#define HEDDLE_TYPE(...)                                                \
  fmt::format("static_assert(std::is_same_v<{}, {}>);\n", #__VA_ARGS__, \
              cuda_type_name<__VA_ARGS__>())

template <class T>
std::string limits_agree() {
  using L = std::numeric_limits<T>;
  return fmt::format("{{ using L = std::numeric_limits<const {}>;\n", cuda_type_name<T>()) +
         HEDDLE_VALUE(L::max()) + HEDDLE_VALUE(L::min()) + HEDDLE_VALUE(L::lowest()) +
         HEDDLE_VALUE(L::epsilon()) + HEDDLE_VALUE(L::denorm_min()) + HEDDLE_VALUE(+L::digits) +
         HEDDLE_VALUE(+L::digits10) + HEDDLE_VALUE(+L::max_digits10) + HEDDLE_VALUE(+L::is_signed) +
         HEDDLE_VALUE(+L::is_integer) + HEDDLE_VALUE(+L::is_modulo) +
         HEDDLE_VALUE(+L::has_infinity) + HEDDLE_VALUE(+L::min_exponent) +
         HEDDLE_VALUE(+L::max_exponent10) + "}\n";
}

class StandardHeaders : public Nvrtc {
 protected:
  static void expect_clean(const std::string& source, const CudaOptions& options = {}) {
    EXPECT_EQ(compile(source, options).compiler_output().log, "");
  }

  static constexpr const char* all_headers =
      "#include <cassert>\n#include <cfloat>\n#include <climits>\n#include <cmath>\n"
      "#include <cstddef>\n#include <cstdint>\n#include <cstdio>\n#include <cstdlib>\n"
      "#include <cstring>\n#include <limits>\n#include <type_traits>\n#include <assert.h>\n"
      "#include <float.h>\n#include <limits.h>\n#include <math.h>\n#include <stddef.h>\n"
      "#include <stdint.h>\n#include <stdio.h>\n#include <stdlib.h>\n#include <string.h>\n";
};

TEST_F(StandardHeaders, HaveTheHostsTraits) {
  // clang-format off
  expect_clean(std::string("#include <type_traits>\n") + shared_text + "\n" +
      HEDDLE_TRAIT(is_void) + HEDDLE_TRAIT(is_null_pointer) + HEDDLE_TRAIT(is_integral) +
      HEDDLE_TRAIT(is_floating_point) + HEDDLE_TRAIT(is_arithmetic) + HEDDLE_TRAIT(is_signed) +
      HEDDLE_TRAIT(is_unsigned) + HEDDLE_TRAIT(is_array) + HEDDLE_TRAIT(is_pointer) +
      HEDDLE_TRAIT(is_reference) + HEDDLE_TRAIT(is_lvalue_reference) + HEDDLE_TRAIT(is_rvalue_reference) +
      HEDDLE_TRAIT(is_const) + HEDDLE_TRAIT(is_volatile) + HEDDLE_TRAIT(is_function) +
      HEDDLE_TRAIT(is_object) + HEDDLE_TRAIT(is_scalar) + HEDDLE_TRAIT(is_fundamental) +
      HEDDLE_TRAIT(is_compound) + HEDDLE_TRAIT(is_member_pointer) + HEDDLE_TRAIT(is_member_object_pointer) +
      HEDDLE_TRAIT(is_member_function_pointer) + HEDDLE_TRAIT(is_enum) + HEDDLE_TRAIT(is_class) +
      HEDDLE_TRAIT(is_union) + HEDDLE_TRAIT(is_empty) + HEDDLE_TRAIT(is_final) +
      HEDDLE_TRAIT(is_standard_layout) + HEDDLE_TRAIT(is_trivially_copyable) +
      HEDDLE_TRAIT(is_default_constructible) + HEDDLE_TRAIT(is_copy_constructible) +
      HEDDLE_TRAIT(is_nothrow_move_constructible) + HEDDLE_TRAIT(is_trivially_copy_assignable) +
      HEDDLE_TRAIT(is_move_assignable) + HEDDLE_TRAIT(is_destructible) +
      HEDDLE_TRAIT(is_same, int) + HEDDLE_TRAIT(is_convertible, int) + HEDDLE_TRAIT(is_convertible, int*) +
      HEDDLE_TRAIT(is_base_of, Empty) + HEDDLE_TRAIT(is_constructible, float) +
      HEDDLE_TRAIT(is_assignable, long&) + HEDDLE_TRAIT(is_invocable, int (*)(int)) +
      HEDDLE_TRAIT(is_invocable_r, long, Calm) + HEDDLE_TRAIT(is_invocable_r, int*, Calm) +
      HEDDLE_TRAIT(is_nothrow_invocable, Calm) + HEDDLE_TRAIT(is_nothrow_invocable, int (*)(int)) +
      HEDDLE_TRAIT(is_nothrow_invocable_r, void, Calm) + HEDDLE_TRAIT(is_nothrow_invocable_r, Loud, Calm) +
      HEDDLE_TRAIT(is_nothrow_convertible, int) + HEDDLE_TRAIT(is_swappable) +
      HEDDLE_TRAIT(is_nothrow_swappable) + HEDDLE_TRAIT(is_bounded_array) +
      HEDDLE_VALUE(+std::is_unbounded_array_v<int[]>) + HEDDLE_VALUE(+std::is_unbounded_array_v<int[1]>) +
      "static_assert(std::is_same_v<std::result_of_t<Calm(char)>, int>);\n" +
      HEDDLE_TYPE(std::decay_t<const int (&)[3]>) + HEDDLE_TYPE(std::decay_t<int(int)>) +
      HEDDLE_TYPE(std::decay_t<const volatile int&&>) + HEDDLE_TYPE(std::remove_cvref_t<const int* const&>) +
      HEDDLE_TYPE(std::remove_pointer_t<const int* volatile>) + HEDDLE_TYPE(std::remove_extent_t<int[2][3]>) +
      HEDDLE_TYPE(std::remove_all_extents_t<int[][3]>) + HEDDLE_TYPE(std::add_pointer_t<int&>) +
      HEDDLE_TYPE(std::add_lvalue_reference_t<void>) + HEDDLE_TYPE(std::add_rvalue_reference_t<int&>) +
      HEDDLE_TYPE(std::make_signed_t<const unsigned long>) + HEDDLE_TYPE(std::make_signed_t<char>) +
      HEDDLE_TYPE(std::make_unsigned_t<long long>) + HEDDLE_TYPE(std::make_unsigned_t<Small>) +
      HEDDLE_TYPE(std::underlying_type_t<Small>) + HEDDLE_TYPE(std::common_type_t<char, unsigned, const long&>) +
      HEDDLE_TYPE(std::common_type_t<short, short>) + HEDDLE_TYPE(std::conditional_t<false, int, float>) +
      HEDDLE_TYPE(std::invoke_result_t<float (*)(int), char>) + HEDDLE_VALUE(+std::rank_v<int[][2][3]>) +
      HEDDLE_VALUE(+std::extent_v<int[4][2], 1>) + HEDDLE_VALUE(+std::extent_v<int[][2]>) +
      HEDDLE_VALUE(+std::conjunction_v<std::true_type, std::negation<std::true_type>>) +
      HEDDLE_VALUE(+std::disjunction_v<std::false_type, std::true_type>),
      {.options = {"-default-device"}});
  // clang-format on
}

TEST_F(StandardHeaders, HaveTheHostsConstants) {
  // clang-format off
  expect_clean(std::string(all_headers) + "__global__ void k() {\n" +
      limits_agree<bool>() + limits_agree<char>() + limits_agree<signed char>() +
      limits_agree<unsigned char>() + limits_agree<short>() + limits_agree<unsigned short>() +
      limits_agree<int>() + limits_agree<unsigned>() + limits_agree<long>() +
      limits_agree<unsigned long long>() + limits_agree<float>() + limits_agree<double>() +
      HEDDLE_VALUE(CHAR_BIT) + HEDDLE_VALUE(CHAR_MIN) + HEDDLE_VALUE(CHAR_MAX) + HEDDLE_VALUE(UCHAR_MAX) +
      HEDDLE_VALUE(SHRT_MIN) + HEDDLE_VALUE(USHRT_MAX) + HEDDLE_VALUE(INT_MIN) + HEDDLE_VALUE(UINT_MAX) +
      HEDDLE_VALUE(LONG_MIN) + HEDDLE_VALUE(ULLONG_MAX) + HEDDLE_VALUE(INT8_MIN) + HEDDLE_VALUE(UINT16_MAX) +
      HEDDLE_VALUE(INT32_MAX) + HEDDLE_VALUE(INT64_MIN) + HEDDLE_VALUE(UINT64_MAX) + HEDDLE_VALUE(SIZE_MAX) +
      HEDDLE_VALUE(PTRDIFF_MIN) + HEDDLE_VALUE(UINT32_C(1)) + HEDDLE_VALUE(INT64_C(1)) +
      HEDDLE_VALUE(std::int8_t(-1)) + HEDDLE_VALUE(uint16_t(-1)) + HEDDLE_VALUE(std::uintptr_t(-1)) +
      HEDDLE_VALUE(FLT_MAX) + HEDDLE_VALUE(FLT_MIN) + HEDDLE_VALUE(FLT_EPSILON) + HEDDLE_VALUE(FLT_TRUE_MIN) +
      HEDDLE_VALUE(DBL_MAX) + HEDDLE_VALUE(DBL_EPSILON) + HEDDLE_VALUE(DBL_MANT_DIG) + HEDDLE_VALUE(FLT_MIN_EXP) +
      HEDDLE_VALUE(M_PI) + HEDDLE_VALUE(M_PI_2) + HEDDLE_VALUE(M_PI_4) + HEDDLE_VALUE(M_1_PI) +
      HEDDLE_VALUE(M_2_PI) + HEDDLE_VALUE(M_2_SQRTPI) + HEDDLE_VALUE(M_E) + HEDDLE_VALUE(M_LOG2E) +
      HEDDLE_VALUE(M_LOG10E) + HEDDLE_VALUE(M_LN2) + HEDDLE_VALUE(M_LN10) + HEDDLE_VALUE(M_SQRT2) +
      HEDDLE_VALUE(M_SQRT1_2) +
      HEDDLE_TYPE(decltype(std::sqrt(2))) + HEDDLE_TYPE(decltype(std::sqrt(2.0f))) +
      HEDDLE_TYPE(decltype(std::pow(2.0f, 2.0))) + HEDDLE_TYPE(decltype(std::pow(2, 2U))) +
      HEDDLE_TYPE(decltype(std::fmax(1.0f, 2.0f))) + HEDDLE_TYPE(decltype(std::fmin(1.0f, 2))) +
      HEDDLE_TYPE(decltype(std::fma(1.0f, 2.0f, 3.0f))) + HEDDLE_TYPE(decltype(std::lround(1))) +
      HEDDLE_TYPE(decltype(std::hypot(1.0f, 2.0f, 3.0f))) + HEDDLE_TYPE(decltype(std::hypot(1.0f, 2, 3))) +
      HEDDLE_TYPE(std::float_t) + HEDDLE_TYPE(decltype(std::abs(1.0f))) + HEDDLE_TYPE(decltype(std::abs(1L))) +
      "static_assert(offsetof(float4, z) == 8 && INFINITY > FLT_MAX && HUGE_VAL > DBL_MAX);\n"
      "static_assert(std::numeric_limits<double>::infinity() > DBL_MAX); }\n"
      "#if UINT64_MAX != ULLONG_MAX || INT_MIN >= 0 || CHAR_MIN >= 0\n#error\n#endif\n");
  // clang-format on
}

TEST_F(StandardHeaders, HaveTheHostsIntegerTypesBesideTheToolkits) {
  const std::string own = std::string(all_headers) + "#include <cinttypes>\n";
  const std::string toolkit =
      "#include <cuda/std/cstdint>\n#include <cuda_pipeline.h>\n#include <cuda_awbarrier.h>\n";
  // As values, since a failed assertion would only bring on the other kind of integers.
  const auto same = [](std::string_view type, const std::string& host) {
    return fmt::format(" + std::is_same_v<{}, {}>", type, host);
  };
#define HEDDLE_SAME(type) same(#type, cuda_type_name<type>())
  const std::string value = "#define VALUE (sizeof(PRId64) == " + std::to_string(sizeof(PRId64)) +
                            ")" + HEDDLE_SAME(int64_t) + HEDDLE_SAME(std::uint64_t) +
                            HEDDLE_SAME(uintptr_t) + HEDDLE_SAME(intmax_t) +
                            HEDDLE_SAME(int_fast16_t) + HEDDLE_SAME(uint_least64_t) +
                            HEDDLE_SAME(decltype(INT64_MAX)) + HEDDLE_SAME(decltype(UINT64_C(1))) +
                            HEDDLE_SAME(decltype(INT_FAST32_MIN)) + HEDDLE_SAME(decltype(SIZE_MAX));
#undef HEDDLE_SAME
  EXPECT_EQ(value_after(own + value), 11);
  EXPECT_EQ(value_after(own + toolkit + value), 11);
  EXPECT_EQ(value_after(toolkit + own + value + same("cuda::std::int64_t", "long")), 12);
}

TEST_F(StandardHeaders, LetASourceDeclareEitherKindOfInteger) {
  EXPECT_EQ(value_after("typedef unsigned long uint64_t;\n#define VALUE ushort(1) + ulong(2)"), 3);
  const std::string for_nvrtc = "#include <cuda/std/cstdint>\ntypedef long long int64_t;\n";
  EXPECT_EQ(value_after(for_nvrtc + "#define VALUE sizeof(int64_t)"), 8);
  HEDDLE_EXPECT_ERROR(compile(for_nvrtc + "__device__ typo x;"), invalid_source, "source.cu:3: ");
}

TEST_F(StandardHeaders, ComputeAsTheHostDoes) {
  EXPECT_EQ(value_after(std::string(all_headers) + R"(
__device__ volatile float tiny = 1e-40f, nan_value = NAN;
#define VALUE (std::fpclassify(tiny) == FP_SUBNORMAL) + 2 * std::isnormal((double)tiny) + \
    4 * std::isnan(nan_value) + 8 * std::isunordered(nan_value, 1) + 16 * (std::sqrt(49) == 7) + \
    32 * std::isnan(std::numeric_limits<double>::quiet_NaN()) + 64 * (std::fmax(1.5f, 2) == 2))"),
            127);
}

TEST_F(StandardHeaders, AssertHeedsNdebugAtEachInclusion) {
  const std::string kernel = "#include <cassert>\n__global__ void k(int n) { assert(n > 0); }";
  EXPECT_THAT(compile("#define NDEBUG\n" + kernel).ptx(), Not(HasSubstr("__assertfail")));
  EXPECT_THAT(compile("#undef NDEBUG\n" + kernel, {.defines = {"NDEBUG"}}).ptx(),
              HasSubstr("__assertfail"));
}

TEST_F(StandardHeaders, CompileInEachDialect) {
  for (const char* dialect : {"-std=c++11", "-std=c++14", "-std=c++20"}) {
    expect_clean(all_headers, {.options = {dialect}});
  }
}

TEST_F(StandardHeaders, TellConstantEvaluation) {
  EXPECT_EQ(value_after(R"(#include <type_traits>
__device__ constexpr int when() { return std::is_constant_evaluated() ? 10 : 1; }
constexpr int early = when();
#define VALUE early + when())",
                        {.options = {"-std=c++20"}}),
            11);
}

TEST_F(StandardHeaders, ComeUnaskedAsWithNvccButYieldToTheUsersOwn) {
  EXPECT_EQ(value_after("#define VALUE uint32_t(M_PI) + uint(1 / INFINITY) + (INT_MAX >> 30)"), 4);
  EXPECT_EQ(value_after("typedef short uint32_t;\n#define VALUE sizeof(uint32_t)"), 2);
}

TEST_F(StandardHeaders, MixWithTheToolkitsInEitherOrder) {
  const std::string toolkit =
      "#include <cuda_runtime.h>\n#include <cuda_fp16.h>\n#include <cuda_bf16.h>\n#include "
      "<mma.h>\n"
      "#include <cooperative_groups.h>\n#include <cuda/atomic>\n#include <cuda/std/cmath>\n"
      "#include <cuda/std/cfloat>\n#include <cub/warp/warp_reduce.cuh>\n#include <cuda.h>\n";
  const std::string kernel = R"(
__global__ void k(__half* h, uint64_t* n, float* x) {
  cuda::atomic_ref<std::uint64_t>(*n).fetch_add(UINT64_C(1));
  *x = std::sqrt(float(*h)) + cuda::std::pow(*x, 2) + INFINITY + FLT_MAX + INT32_MAX;
})";
  expect_clean(all_headers + toolkit + kernel);
  expect_clean(toolkit + all_headers + kernel);
}

}  // namespace
}  // namespace heddle::test
