// Printing, assertions and raw PTX.

#include <gmock/gmock.h>

#include "dsl/fixture.hpp"
#include "support/refusal.hpp"

namespace heddle::test {
namespace {

using Int = Val<int>;
using P = Ptr<int>;

TEST_P(Dsl, PrintfShowsEachKindOfArgument) {
  const auto kernel = build([](Val<int> n) {
    when(thread_index().x == 1, [&] {
      device_printf("100%% \"caf\xc3\xa9\";\n");
      device_printf("%d %lld|%5.2f|%-4s|%c %#x %u %d %g %hd %llu\n", n, cast<std::int64_t>(n) << 33,
                    cast<float>(n) / 4, std::string("ab"), 'z', 255, cast<unsigned>(n), n < 0,
                    Half(0.5), cast<std::int8_t>(n), UINT64_MAX);
    });
  });
  testing::internal::CaptureStdout();
  stream().launch(kernel, {.block = {3}}, -3);
  stream().synchronize();
  EXPECT_EQ(testing::internal::GetCapturedStdout(),
            "100% \"caf\xc3\xa9\";\n"
            "-3 -25769803776|-0.75|ab  |z 0xff 4294967293 1 0.5 -3 18446744073709551615\n");
}

TEST_P(Dsl, PrintfShowsAPointerIntoAnyMemory) {
  const auto kernel = build([](P p) { device_printf("%p %p %p", p, p + 1, shared_array<int>(1)); });
  testing::internal::CaptureStdout();
  stream().launch(kernel, {.block = {1}}, Buffer<int>(device(), 2));
  stream().synchronize();
  std::istringstream printed(testing::internal::GetCapturedStdout());
  std::array<std::uint64_t, 3> addresses{};
  printed >> std::hex >> addresses[0] >> addresses[1] >> addresses[2];
  EXPECT_EQ(addresses[1] - addresses[0], 4u);
  EXPECT_NE(addresses[2], 0u);
}

TEST(Printf, AFormatMustFitItsArguments) {
  expect_refused("'%d' does not fit argument 2, which is a float of 32 bits",
                 [](P p) { device_printf("%d %d", p[0], 1.0f); });
  expect_refused("integer of 64 bits", [](P) { device_printf("%d", std::int64_t{1}); });
  expect_refused("integer of 32 bits", [](P p) { device_printf("%lld", p[0]); });
  expect_refused("integer of 32 bits", [](P p) { device_printf("%hd", p[0]); });
  expect_refused("is an unsigned", [](P) { device_printf("%d", 1u); });
  expect_refused("is an integer", [](P) { device_printf("%u", 1); });
  expect_refused("is a pointer", [](P p) { device_printf("%s", p); });
  expect_refused("is a string", [](P) { device_printf("%f", "1"); });
  expect_refused("packed pair", [](P) { device_printf("%f", Packed<Half>{}); });
  expect_refused("takes 2 arguments, but 1", [](P) { device_printf("%d%d", 1); });
  expect_refused("takes 0 arguments, but 1", [](P) { device_printf("%%d", 1); });
  for (const char* format : {"%n", "%*d", "%", "%.", "%5%", "%zu", "%hhd", "%Lf", "%ls", "%1$d"}) {
    expect_refused("cannot print", [&](P) { device_printf(format, 1); });
  }
  expect_refused("zero byte", [](P) { device_printf(std::string_view("a\0b", 3)); });
  expect_refused("at most 32", [](P) {
    std::string format;
    for (int i = 0; i < 33; ++i) format += "%lu";
    [&]<std::size_t... I>(std::index_sequence<I...>) {
      device_printf(format, I...);
    }(std::make_index_sequence<33>());
  });
}

TEST_P(Dsl, AssertionsAndTrapsFailTheLaunchOnlyWhereTheyAreMet) {
  const std::string place = "text_test.cpp:" + std::to_string(__LINE__ + 2);
  const auto kernel = build([](Int limit) {
    device_assert(thread_index().x != limit, "the limit is out of reach");
    when(limit < 0, [] { trap(); });
  });
  const auto launch = [&](int limit) {
    stream().launch(kernel, {.block = {40}}, limit);
    stream().synchronize();
  };
  EXPECT_NO_THROW(launch(40));
  if (on_gpu()) return;  // A failure would leave it unusable.
  HEDDLE_EXPECT_ERROR(launch(39), assertion, place, "the limit is out of reach");
  HEDDLE_EXPECT_ERROR(launch(-1), trap, "trap");
}

TEST_P(Dsl, RawPtxHasItsOwnRegistersAndLabelsEachTime) {
  const auto triangle = [](Int n) {
    Var<int> sum;
    inline_ptx(R"(
      .reg .s32 %r<2>; .reg .pred done;
      mov.s32 %r1, %1;  // %r1 is no register of the kernel
    top:
      setp.le.s32 done, %r1, 0;
      @done bra end;
      add.s32 %0, %0, %r1;
      sub.s32 %r1, %r1, 1;
      bra top;
    end:)",
               sum, n);
    return Int(sum);
  };
  expect_each_thread([&](Int t) { return triangle(triangle(t % 5)); },
                     [](int t) { return std::array{0, 1, 6, 21, 55}[t % 5]; });
}

TEST_P(Dsl, RawPtxTakesOperandsOfEveryKind) {
  const auto kernel = [](P out) {
    Var<std::int8_t> narrow(100);
    Var<bool> flag;
    Var<Half> half;
    const Ptr cells = shared_array<int>(2);
    inline_ptx("add.s32 %0, %0, %3; setp.eq.s32 %1, %4, 0; cvt.rn.f16.f32 %2, %5;", narrow, flag,
               half, 100, out[0], 6.0f);
    inline_ptx("st.shared.s32 [%0], 7; st.global.s32 [%1+4], 8;", cells + 1, out + 3);
    out[0] = cast<int>(narrow);
    out[1] = cast<int>(flag);
    out[2] = cast<int>(half);
    out[3] = cells[1];
  };
  EXPECT_THAT(run<int>(5, {.block = {1}}, kernel), testing::ElementsAre(-56, 1, 6, 7, 8));
}

TEST_P(Dsl, RawPtxMayHaveSelectorsVectorsAndWideRegisters) {
  const auto traced = [](Int t) {
    Var<int> result;
    inline_ptx(R"(.reg .v2 .b64 pair; .reg .b128 wide;
                  cvt.u64.u32 pair.x, %1; mov.b64 pair.y, 0;
                  mov.b128 wide, {pair.y, pair.x}; mov.b128 {pair.x, pair.y}, wide;
                  cvt.u32.u64 %0, pair.y;
                  vadd.s32.s32.s32 %0, %0, %2.b1;)",
               result, t, t << 9);
    return Int(result);
  };
  expect_each_thread(traced, [](int t) { return 3 * t; });
}

TEST(RawPtx, IsCheckedAndCannotLeaveItsPlace) {
  const auto refused = [](const char* cause, const char* text) {
    expect_refused(cause, [&](P p) {
      Var<float> x;
      inline_ptx(text, x, Val(p[0]));
    });
  };
  refused("in line 2 of this PTX", "ret;\nplus.f32 %0, %0, %0;");
  refused("the .f32 register %0", "add.s32 %0, %1, 1;");
  refused("'%2' is not", "neg.f32 %0, %2;");
  refused("writes %1", "add.s32 %1, %1, 1;");
  refused("writes %1", "ld.global.v2.b32 {%0, %1}, [0];");
  refused("is not defined", "bra $skip_0;");
  refused("in line 1", "neg.f32 %0, %0");
  refused("in line 1", "ret; /*");
  refused("only registers and labels", "} .entry other() {");
  refused("only registers and labels", ".shared .b8 cell;");
  refused("only registers and labels", "list: .branchtargets one; brx.idx %1, list; one:");
  refused("writes %1", "vadd.s32.s32.s32 %1.b0, %1, %1, %1;");
  EXPECT_EQ(target_of([](P) { inline_ptx("nanosleep.u32 %0;", 5); }), 70);
}

}  // namespace
}  // namespace heddle::test
