#include <array>
#include <bit>
#include <cstdint>

#include "runtime/kernels.hpp"
#include "support/devices.hpp"
#include "support/refusal.hpp"

namespace heddle::test {
namespace {

struct Pair {
  std::int32_t count;
  double weight;
};

enum class Colour : std::int16_t { red = -2 };

// What a typed launch accepts is decided by the compiler.

template <class AKernel, class... Given>
concept Takes = requires(Stream stream, AKernel kernel, Given... given) {
  stream.launch(kernel, cover(1), given...);
  stream.launch(kernel, LaunchShape{}, given...);
};

static_assert(Takes<Kernel<>> && !Takes<Kernel<>, int>);
static_assert(Takes<Kernel<int, float>, int, float> && !Takes<Kernel<int, float>, int>);
static_assert(!Takes<Kernel<float>, double> && !Takes<Kernel<double>, float>);
static_assert(!Takes<Kernel<int>, float> && !Takes<Kernel<int>, bool> && !Takes<Kernel<bool>, int>);
static_assert(Takes<Kernel<float*>, Buffer<float>> && Takes<Kernel<const float*>, View<float>>);
static_assert(Takes<Kernel<void*>, Buffer<Pair>> && Takes<Kernel<float*>, std::nullptr_t>);
static_assert(!Takes<Kernel<float*>, Buffer<int>> && !Takes<Kernel<float*>, AnyView>);
static_assert(!Takes<Kernel<float*>, float*> && !Takes<Kernel<float*>, std::vector<float>>);
static_assert(!Takes<Kernel<float*>, std::uint64_t> &&
              !Takes<Kernel<std::uint64_t>, Buffer<float>>);
static_assert(Takes<Kernel<Pair>, Pair> && !Takes<Kernel<Half>, BFloat16>);
static_assert(Takes<Kernel<Colour>, Colour> && !Takes<Kernel<Colour>, std::int16_t>);
static_assert(!std::constructible_from<Argument, float*> &&
              !std::constructible_from<Argument, const char*>);

template <class Parameter, auto Constant>
concept Holds =
    requires { typename std::bool_constant<(detail::TypedArgument<Parameter>(Constant), true)>; };

static_assert(Holds<unsigned, 0> && !Holds<unsigned, -1> && Holds<std::uint64_t, 7>);
static_assert(Holds<std::int8_t, -128> && !Holds<std::int8_t, -129> && !Holds<std::int8_t, 128>);
static_assert(Holds<int, 2147483647U> && !Holds<int, 2147483648U> &&
              !Holds<std::int64_t, UINT64_MAX>);
static_assert(Holds<float, -16777216> && !Holds<float, 16777217> && Holds<float, INT64_MIN>);
static_assert(Holds<double, 16777217> && !Holds<double, UINT64_MAX>);

/// Writes each of its arguments to `out`, as 64 bits.
const Program echo(with_header(R"(
.visible .entry echo(.param .u8 echo_flag, .param .u64 echo_out, .param .s16 echo_colour,
                     .param .align 8 .b8 echo_pair[16], .param .align 2 .b8 echo_half[2],
                     .param .f64 echo_wide, .param .u64 .ptr .align 1 echo_pointer) {
  .reg .b64 %d<2>;
  ld.param.u64 %d0, [echo_out];
  ld.param.u8 %d1, [echo_flag];       st.global.u64 [%d0], %d1;
  ld.param.s16 %d1, [echo_colour];    st.global.u64 [%d0+8], %d1;
  ld.param.s32 %d1, [echo_pair];      st.global.u64 [%d0+16], %d1;
  ld.param.b64 %d1, [echo_pair+8];    st.global.u64 [%d0+24], %d1;
  ld.param.u16 %d1, [echo_half];      st.global.u64 [%d0+32], %d1;
  ld.param.b64 %d1, [echo_wide];      st.global.u64 [%d0+40], %d1;
  ld.param.u64 %d1, [echo_pointer];   st.global.u64 [%d0+48], %d1;
  ret;
})"));

std::vector<std::int64_t> echoed(std::uint64_t pointer) {
  return {1,
          -2,
          -7,
          std::bit_cast<std::int64_t>(0.25),
          0x3C00,
          std::bit_cast<std::int64_t>(3.0),
          static_cast<std::int64_t>(pointer)};
}

TEST_P(OnEveryDevice, TypedArgumentsOfEveryKindArrive) {
  const Kernel kernel =
      load(echo).kernel<bool, std::int64_t*, Colour, Pair, Half, double, const void*>("echo");
  const Buffer<std::int64_t> out(device(), 7);
  stream().launch(kernel, {.block = {1}}, true, out, Colour::red, Pair{-7, 0.25},
                  std::bit_cast<Half>(std::uint16_t{0x3C00}), 3, out.slice(2, 4));
  EXPECT_EQ(stream().download(out), echoed(out.address() + 16));
}

TEST_P(OnEveryDevice, UntypedArgumentsArriveByPositionAndByName) {
  const AnyKernel kernel = load(echo).kernel("echo");
  const Pair pair = {-7, 0.25};
  const std::array one = {std::byte{0x00}, std::byte{0x3C}};

  const AnyView out = AnyView::allocate(device(), ElementType::i64, 7);
  stream().launch(kernel, {.block = {1}},
                  {true, out, Colour::red, Argument::structure(pair),
                   std::bit_cast<Half>(std::uint16_t{0x3C00}), 3.0, out});
  EXPECT_EQ(stream().download(out.as<std::int64_t>()), echoed(out.address()));

  const Buffer<std::int64_t> second(device(), 7);
  stream().launch(kernel, {.block = {1}},
                  {std::uint8_t{1},
                   {"wide", 3.0},
                   {"pointer", nullptr},
                   {"out", second},
                   {"half", Argument::number(ElementType::f16, one)},
                   {"colour", std::int16_t{-2}},
                   {"pair", Argument::structure(std::as_bytes(std::span(&pair, 1)))}});
  EXPECT_EQ(stream().download(second), echoed(0));
}

TEST_P(OnEveryDevice, BadArgumentsAreRefusedBeforeAnythingRuns) {
  const AnyKernel kernel = load(saxpy());
  const Buffer y = stream().upload(std::vector{1.0f, 2.0f, 3.0f});
  const auto launch = [&](const std::vector<Argument>& arguments) {
    stream().launch(kernel, cover(3), arguments);
  };
  HEDDLE_EXPECT_ERROR(
      launch({3, 2.0, y, y}), invalid_argument, "argument_test.cpp:",
      "kernel 'saxpy' takes a 4-byte float as argument 2 ('a'), but was given an 8-byte double");
  HEDDLE_EXPECT_ERROR(launch({3, 2, y, y}), invalid_argument, "was given a 4-byte integer");
  HEDDLE_EXPECT_ERROR(launch({3.0f, 2.0f, y, y}), invalid_argument, "takes a 4-byte integer");
  HEDDLE_EXPECT_ERROR(launch({y.size(), 2.0f, y, y}), invalid_argument, "an 8-byte integer");
  HEDDLE_EXPECT_ERROR(launch({y, 2.0f, y, y}), invalid_argument, "was given a pointer");
  HEDDLE_EXPECT_ERROR(launch({3, 2.0f, 1.0, y}), invalid_argument, "integer or a pointer");
  HEDDLE_EXPECT_ERROR(launch({3, 2.0f, y}), invalid_argument, "takes 4 arguments, but was given 3",
                      "a (a 4-byte float)");
  HEDDLE_EXPECT_ERROR(launch({3, 2.0f, y, {"z", y}}), invalid_argument, "no parameter 'z'");
  HEDDLE_EXPECT_ERROR(launch({3, 2.0f, y, {"x", y}}), invalid_argument, "('x') twice");
  HEDDLE_EXPECT_ERROR(launch({3, {"a", 2.0f}, y, y}), invalid_argument, "after one by name");
  HEDDLE_EXPECT_ERROR(launch({2, 2.0f, y.slice(0, 3, {.step = 2}), y}), invalid_argument,
                      "not contiguous");
  HEDDLE_EXPECT_ERROR(stream().launch(kernel, cover(0), {3}), invalid_argument, "4 arguments");
  HEDDLE_EXPECT_ERROR(Argument::number(ElementType::f32, {}), invalid_argument, "4 bytes, not 0");
  EXPECT_EQ(stream().download(y), (std::vector{1.0f, 2.0f, 3.0f}));
}

TEST_P(OnEveryDevice, ATypedKernelIsCheckedAgainstThePtx) {
  const Module module = load(echo);
  HEDDLE_EXPECT_ERROR(module.kernel<int>("echo"), invalid_argument,
                      "argument_test.cpp:", "takes 7 arguments");
  HEDDLE_EXPECT_ERROR(
      (module.kernel<bool, void*, short, std::array<int, 3>, Half, double, void*>("echo")),
      invalid_argument, "a 16-byte struct as argument 4 ('pair'), but was given a 12-byte struct");
  HEDDLE_EXPECT_ERROR((module.kernel<bool, void*, short, Pair, short, double, void*>("echo")),
                      invalid_argument, "a 2-byte struct as argument 5");
  HEDDLE_EXPECT_ERROR((module.kernel<bool, void*, Half, Pair, Half, double, void*>("echo")),
                      invalid_argument, "was given a 2-byte f16");
  HEDDLE_EXPECT_ERROR((module.kernel<bool, void*, short, Pair, Half, double, std::size_t>("echo")),
                      invalid_argument, "takes a pointer as argument 7");
  HEDDLE_EXPECT_ERROR(module.kernel("ecco"), not_found, "no kernel 'ecco'", "are: echo.");
}

}  // namespace
}  // namespace heddle::test
