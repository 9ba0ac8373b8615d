// What the cpu device promises beyond right answers.

#include <fmt/format.h>
#include <gtest/gtest.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include <algorithm>
#include <cfenv>
#include <csignal>
#include <thread>

#include "backend/cpu/running.hpp"
#include "support/every_form.hpp"
#include "support/refusal.hpp"
#include "support/scoped_variable.hpp"

namespace heddle::test {
namespace {

bool still_works() {
  return run(kernel_with(store_index), {.grid = {2}, .block = {2}}, Words(4)) == Words{0, 1, 2, 3};
}

INSTANTIATE_TEST_SUITE_P(, OnBothPaths, testing::Bool(),
                         [](const auto& path) { return path.param ? "interpreted" : "compiled"; });

TEST_P(OnBothPaths, AStrayAddressIsAnErrorAndTheProcessGoesOn) {
  // Uniform, contiguous, strided and scattered addresses.
  const std::vector<std::string> shapes = {"mov.u32 %r1, 0;", "shl.b32 %r1, %t, 2;",
                                           "shl.b32 %r1, %t, 7;",
                                           "popc.b32 %r1, %t; shl.b32 %r1, %r1, 2;"};
  const std::vector<std::string> accesses = {
      "ld.u32 %r2, [%d0]; st.u32 [%data], %r2;", "st.u32 [%d0], 1;",
      "setp.eq.u32 %p0, %t, 3; @%p0 st.u32 [%d0], 1;", "red.add.u32 [%d0], 1;"};
  Words host_memory(4096, 7);
  const Stream stream(Device::named("cpu"));
  const Buffer<std::uint32_t> data(stream.device(), 64);
  for (const std::string& shape : shapes) {
    for (const std::string& access : accesses) {
      // Small values of n are distances from the buffer; large ones are addresses.
      const Program program =
          kernel_with(fmt::format("{} cvt.u64.u32 %d0, %r1; add.u64 %d0, %d0, %n; add.u64 %d1, %n, "
                                  "-1; setp.lt.u64 %p1, %d1, 1000000; "
                                  "selp.b64 %d1, %data, 0, %p1; add.u64 %d0, %d0, %d1; {}",
                                  shape, access));
      const auto kernel =
          stream.device().load(program, options).kernel<std::uint32_t*, std::uint64_t>("k");
      for (const std::uint64_t n : {std::uint64_t{0}, std::uint64_t{100000}, std::uint64_t{1} << 63,
                                    reinterpret_cast<std::uint64_t>(host_memory.data())}) {
        stream.launch(kernel, {.grid = {9}, .block = {32}}, data, n);
        HEDDLE_EXPECT_ERROR(stream.synchronize(), illegal_address, "kernel 'k'", "illegal address")
            << shape << access << n;
      }
    }
  }
  EXPECT_EQ(host_memory, Words(4096, 7));
  EXPECT_TRUE(still_works());
}

TEST_P(OnBothPaths, StraysInOtherSpacesAndMisalignedAtomicsAreErrorsToo) {
  for (const char* body :
       {".shared .b32 s[8]; mov.u32 %r1, s; mad.lo.u32 %r1, %t, 4, %r1; st.shared.u32 "
        "[%r1+4000000], 1;",
        ".shared .b32 s[8]; mov.u32 %r1, s; mad.lo.u32 %r1, %t, 100000, %r1; st.shared.u32 [%r1], "
        "1;",
        ".shared .b32 s[8]; mov.u32 %r1, s; mad.lo.u32 %r1, %t, -100000, %r1; st.shared.u32 [%r1], "
        "1;",
        ".local .b32 l[8]; st.local.u32 [l+-4000000], 1;", "red.add.u32 [%data+2], 1;"}) {
    HEDDLE_EXPECT_ERROR(run(kernel_with(body), {.grid = {1}, .block = {32}}, Words(4), 0, options),
                        illegal_address, "illegal address")
        << body;
  }
}

TEST_P(OnBothPaths, LanesThatAreOffTouchNothing) {
  // Each row but the first has a wild address, and the first runs past the buffer.
  const Program program = kernel_with(R"(
    mov.u32 %r1, %tid.y; mad.wide.u32 %d0, %r1, 1000000000, %data; mad.wide.u32 %d0, %t, 4, %d0;
    setp.lt.u32 %p0, %t, 3; setp.eq.and.u32 %p0, %r1, 0, %p0;
    @%p0 ld.global.u32 %r2, [%d0]; add.u32 %r2, %r2, 1; @%p0 st.global.u32 [%d0], %r2;)");
  EXPECT_EQ(run(program, {.grid = {1}, .block = {8, 8}}, {1, 2, 3, 4}, 0, options),
            (Words{2, 3, 4, 4}));
}

TEST_P(OnBothPaths, AnIndexThatWrapsGoesWhereItShould) {
  // Threads 0 to 4 have indices just below 2^31, and the rest just above -2^31.
  const Program program = kernel_with(R"(
    add.s32 %r1, %t, 2147483643; mul.wide.s32 %d0, %r1, 4; add.s64 %d0, %d0, %data; add.s64 %d0, %d0, %n;
    bar.sync 0; setp.ge.u32 %p0, %t, 5; @%p0 st.global.u32 [%d0], %t;)");
  EXPECT_EQ(run(program, {.grid = {1}, .block = {8}}, Words(4), std::uint64_t{1} << 33, options),
            (Words{5, 6, 7, 0}));
}

TEST_P(OnBothPaths, LanesThatAllButAgreeOnAnAddressLoadTheirOwn) {
  // The difference of the two indices is 0 before the wrap, and -2^32 after it.
  const Program program = kernel_with(R"(
    add.s32 %r1, %t, 2147483645; cvt.s64.s32 %d0, %r1; cvt.u64.u32 %d1, %r1; sub.s64 %d0, %d0, %d1;
    add.s64 %d0, %d0, %n; add.s64 %d0, %d0, %data; setp.ge.u32 %p0, %t, 3; @%p0 ld.global.u32 %r2, [%d0];
    mad.wide.u32 %d1, %t, 4, %data; @%p0 st.global.u32 [%d1], %r2;)");
  EXPECT_EQ(
      run(program, {.grid = {1}, .block = {5}}, {9, 0, 0, 0, 0}, std::uint64_t{1} << 32, options),
      (Words{9, 0, 0, 9, 9}));
}

TEST_P(OnBothPaths, NoOneSeesHalfOfAnOrderedVector) {
  // Block 0 writes pairs of equal numbers. Block 1 counts the pairs that it finds unequal.
  const Program program = kernel_with(R"(
    setp.eq.u32 %p0, %i, 0; mov.u64 %d0, 0;
    top: add.u64 %d0, %d0, 1; @%p0 st.relaxed.gpu.v2.u64 [%data], {%d0, %d0};
    ld.relaxed.gpu.v2.u64 {%d1, %d2}, [%data]; setp.ne.u64 %p1, %d1, %d2;
    @%p1 red.add.u32 [%data+16], 1; setp.lt.u64 %p1, %d0, %n; @%p1 bra top;)");
  EXPECT_EQ(run(program, {.grid = {2}, .block = {1}}, Words(5), 300'000, options),
            (Words{300'000, 0, 300'000, 0, 0}));
}

TEST_P(OnBothPaths, FailuresNameTheirLine) {
  const LaunchShape shape{.grid = {4}, .block = {64}};
  HEDDLE_EXPECT_ERROR(
      run(kernel_with("setp.eq.u32 %p0, %i, 130;\n@%p0 trap;"), shape, {0}, 0, options), trap,
      "k.ptx:10", "block (2, 0, 0)");
  HEDDLE_EXPECT_ERROR(run(kernel_with("setp.lt.u32 %p0, %t, 5; @%p0 bar.warp.sync -1; bar.sync 0;"),
                          shape, {0}, 0, options),
                      deadlock, "k.ptx:9");
}

TEST_P(OnBothPaths, AnEndlessKernelStopsAtTheTimeLimit) {
  const Stream stream(Device::named("cpu"));
  for (const char* body : {"top: bra top;", "top: bar.sync 0; bra top;",
                           "top: ld.volatile.u32 %r1, [%data]; bra top;"}) {
    const auto kernel =
        stream.device().load(kernel_with(body), options).kernel<std::uint32_t*, std::uint64_t>("k");
    stream.launch(kernel, {.grid = {1000}, .block = {32}},
                  Buffer<std::uint32_t>(stream.device(), 1), 0);
    HEDDLE_EXPECT_ERROR(stream.synchronize(std::chrono::milliseconds(20)), time_limit,
                        "kernel 'k'");
  }
}

TEST_P(OnBothPaths, TheCallersRoundingModeDoesNotReachTheKernel) {
  const Program program =
      kernel_with("ld.f32 %f0, [%data]; add.rn.f32 %f0, %f0, 0f30800000; st.f32 [%data], %f0;");
  std::fesetround(FE_UPWARD);
  const Words result = run(program, {.grid = {1}, .block = {1}}, {0x3f800000}, 0, options);
  const int mode = std::fegetround();
  std::fesetround(FE_TONEAREST);
  EXPECT_EQ(result[0], 0x3f800000);
  EXPECT_EQ(mode, FE_UPWARD);
}

TEST(Cpu, RefusesWhatItCannotRunByItsLine) {
  const auto load = [](const Program& program) {
    return Device::named("cpu").load(program).kernel("k");
  };

  HEDDLE_EXPECT_ERROR(load(kernel_with("call f;", ".extern .func f();")), unsupported, "k.ptx:9",
                      "'f', which is not defined");
  HEDDLE_EXPECT_ERROR(load(kernel_with(".shared .b8 s[49156]; st.shared.u8 [s], 0;")),
                      limit_exceeded, "k.ptx:9", "49156");
  HEDDLE_EXPECT_ERROR(load(kernel_with(".local .b8 l[999999999999];")), limit_exceeded,
                      "local memory");
}

TEST(Cpu, OneKernelThatItCannotRunLeavesTheOthers) {
  const std::string before = R"(.global .texref image;
.func sample() { .reg .f32 %f; tex.1d.v4.f32.s32 {%f, %f, %f, %f}, [image, {0}]; }
.entry textured() { call sample; }
.entry allocating() { tcgen05.fence::before_thread_sync; }
.entry mistyped() { .reg .b32 %r; add.u32 %r, %r; })";
  const Program program = kernel_with(store_index, before);
  EXPECT_EQ(run(program, {.grid = {1}, .block = {2}}, Words(2)), (Words{0, 1}));
  const Module module = Device::named("cpu").load(program);
  HEDDLE_EXPECT_ERROR(module.kernel("textured"), unsupported, "k.ptx:5:32", "kernel 'textured'",
                      "'tex.1d.v4.f32.s32'");
  HEDDLE_EXPECT_ERROR(module.kernel("allocating"), unsupported, "k.ptx:7", "tcgen05");
  HEDDLE_EXPECT_ERROR(module.kernel("mistyped"), invalid_ptx, "k.ptx:8", "takes 3 operands");
}

TEST(Cpu, LoadsEveryFormOfTheTable) {
  for (const ptx::Module& module : modules_of_every_form()) {
    const AnyKernel kernel = Device::named("cpu").load(module, {.interpret = true}).kernel("forms");
    EXPECT_EQ(kernel.prepare({1}).path, ExecutionPlan::Path::interpreter);
  }
}

TEST(Cpu, TouchesNothingBesideTheUsersOwnMemory) {
  constexpr std::size_t page = 4096;
  auto* pages = static_cast<std::uint32_t*>(
      mmap(nullptr, 3 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  const std::span<std::uint32_t> words(pages + page / 4, page / 4);
  ASSERT_EQ(mprotect(words.data(), page, PROT_READ | PROT_WRITE), 0);
  const Stream stream(Device::named("cpu"));
  // Each stride starts at one edge of the page and ends at the other, inside a gang.
  for (const int stride : {1, -1, 3, -3}) {
    const int count = 1023 / std::abs(stride) + 1;
    const Program program = kernel_with(fmt::format(
        "sub.u32 %r1, %i, 5; setp.lt.u32 %p0, %r1, {0}; mad.wide.s32 %d0, %r1, {1}, %data; "
        "@%p0 ld.global.u32 %r2, [%d0+{2}]; add.u32 %r2, %r2, 1; @%p0 st.global.u32 [%d0+{2}], "
        "%r2;",
        count, 4 * stride, stride < 0 ? page - 4 : 0));
    std::ranges::fill(words, 7);
    stream.launch(stream.device().load(program).kernel<std::uint32_t*, std::uint64_t>("k"),
                  {.grid = {9}, .block = {128}},
                  HostBuffer<std::uint32_t>::borrow(stream.device(), words), 0);
    stream.synchronize();
    EXPECT_EQ(std::ranges::count(words, 8), count) << stride;
  }
  munmap(pages, 3 * page);
}

TEST(Cpu, LanesThatWaitedLongMeetTheirWarpInCompiledCode) {
  // Lane 0 of each block waits for the next block, and then tells the other lanes what it read.
  const Program program = kernel_with(R"(
    mov.u32 %r1, %ctaid.x; mad.wide.u32 %d0, %r1, 4, %data; setp.ne.u32 %p0, %t, 0; @%p0 bra tell;
    wait: ld.volatile.u32 %r2, [%d0+4]; setp.eq.u32 %p1, %r2, 0; @%p1 bra wait;
    tell: shfl.sync.idx.b32 %r2, %r2, 0, 31, -1; add.u32 %r2, %r2, %t;
    setp.eq.u32 %p0, %t, 31; @%p0 st.volatile.u32 [%d0], %r2;)");
  const Stream stream(Device::named("cpu"));
  const auto kernel = stream.device().load(program).kernel<std::uint32_t*, std::uint64_t>("k");
  Words words(41);
  words.back() = 1;
  const Buffer data = stream.upload(words);
  stream.launch(kernel, {.grid = {40}, .block = {32}}, data, 0);
  EXPECT_EQ(stream.download(data)[0], 1 + 40 * 31);
  EXPECT_EQ(kernel.prepare({32}).reason, "");
}

TEST(Cpu, SaysWhichPathAKernelTakes) {
  const auto plan = [](const std::string& body, const LoadOptions& options) {
    return Device::named("cpu").load(kernel_with(body), options).kernel("k").prepare({128});
  };
  EXPECT_EQ(plan(store_index, {.gang_width = 8}).gang_width, 8);
  EXPECT_EQ(plan("bar.warp.sync -1;", {.gang_width = 8}).gang_width, 32);
  EXPECT_EQ(plan("bar.sync 1, 64;", {}).path, ExecutionPlan::Path::interpreter);
  EXPECT_EQ(plan("bar.sync 1, 64;", {}).reason, "k.ptx:9: this barrier is for a part of the block");
  EXPECT_THROW(plan(store_index, {.gang_width = 12}), InputError);
}

TEST(Cpu, SaysWhenTheInterpreterHasHadToFinishBlocks) {
  const Stream stream(Device::named("cpu"));
  const Program program = kernel_with(
      "cvt.u32.u64 %r1, %n; setp.lt.u32 %p0, %t, %r1; @%p0 bar.warp.sync -1; @!%p0 bar.warp.sync "
      "-1;");
  const auto kernel = stream.device().load(program).kernel<std::uint32_t*, std::uint64_t>("k");
  for (const std::uint64_t n : {32, 5}) {
    stream.launch(kernel, {.grid = {1}, .block = {64}}, nullptr, n);
    stream.synchronize();
    EXPECT_EQ(kernel.prepare({64}).reason.starts_with("k.ptx:9: the interpreter finished"), n == 5);
  }
}

TEST(Cpu, ManyHostThreadsShareTheDevice) {
  const Device device = Device::named("cpu");
  const auto kernel = device.load(kernel_with("red.add.u32 [%data], 1;"))
                          .kernel<std::uint32_t*, std::uint64_t>("k");
  std::vector<std::jthread> threads;
  threads.reserve(6);
  for (std::uint32_t blocks = 1; blocks <= 6; ++blocks) {
    threads.emplace_back([&, blocks] {
      const Stream stream(device);
      const Buffer count = stream.upload(Words{0});
      for (int i = 1; i <= 500; ++i) {
        stream.launch(kernel, {.grid = {blocks}, .block = {8}}, count, 0);
        if (i % blocks == 0) stream.synchronize();
      }
      EXPECT_EQ(stream.download(count)[0], 500 * 8 * blocks);
    });
  }
}

/// These need a process in which the device has not been used yet.
class InANewProcess : public testing::Test {
 protected:
  void SetUp() override { GTEST_FLAG_SET(death_test_style, "threadsafe"); }
  [[noreturn]] static void finish(bool is_right) { std::_Exit(is_right ? 0 : 1); }
};

TEST_F(InANewProcess, WithoutLlvmItWarnsOnceAndInterprets) {
  const ScopedVariable library("HEDDLE_LLVM", "/nowhere/libLLVM.so");
  EXPECT_EXIT(
      finish(still_works() && run(kernel_with(""), {.grid = {1}, .block = {1}}, {5})[0] == 5),
      testing::ExitedWithCode(0),
      "^heddle: warning: [^\n]*HEDDLE_LLVM[^\n]*\n  /nowhere/libLLVM.so[^\n]*\n$");
}

TEST_F(InANewProcess, OneThreadKeepsManyBlocksAlive) {
  const ScopedVariable threads("HEDDLE_THREADS", "1");
  for (const char* in_the_loop : {"", "bar.sync 0;", "bar.red.or.pred %p0, 0, %p0;"}) {
    const Program meet =
        kernel_with(fmt::format("red.add.u32 [%data], 1; top: ld.volatile.u32 %r1, [%data]; "
                                "setp.lt.u32 %p0, %r1, 800; {} @%p0 bra top;",
                                in_the_loop));
    EXPECT_EXIT(finish(run(meet, {.grid = {200}, .block = {4}}, {0})[0] == 800),
                testing::ExitedWithCode(0), "");
  }
}

TEST_F(InANewProcess, AGridOfMillionsOfBlocksTakesNoMoreMemoryThanOneBlock) {
  const auto peak_kibibytes_after = [](std::uint32_t blocks) {
    run(kernel_with(".shared .b32 s[4096]; st.shared.u32 [s], %i; bar.sync 0; st.u32 [%data], 1;"),
        {.grid = {blocks}, .block = {32}}, {0});
    rusage usage{};
    getrusage(RUSAGE_SELF, &usage);
    return usage.ru_maxrss;
  };
  const auto grows_little = [&] {
    const long before = peak_kibibytes_after(1);
    return peak_kibibytes_after(10'000'000) - before < 8192;
  };
  const ScopedVariable threads("HEDDLE_THREADS", "2");
  EXPECT_EXIT(finish(grows_little()), testing::ExitedWithCode(0), "");
}

TEST_F(InANewProcess, TheArenaShrinksUnderALimitOnAddressSpace) {
  const auto works_when_limited = [] {
    const rlimit limit{std::uint64_t{2} << 30, std::uint64_t{2} << 30};
    return setrlimit(RLIMIT_AS, &limit) == 0 && still_works();
  };
  EXPECT_EXIT(finish(works_when_limited()), testing::ExitedWithCode(0), "");
}

TEST_F(InANewProcess, TheHostsOwnFaultsGoToItsOwnHandler) {
  const auto fault_after_a_launch = [](void (*handler)(int)) {
    std::signal(SIGSEGV, handler);
    if (!still_works()) return;
    const volatile std::uintptr_t address = 16;
    *reinterpret_cast<volatile int*>(address) = 1;
  };
  EXPECT_EXIT(fault_after_a_launch([](int) { std::_Exit(42); }), testing::ExitedWithCode(42), "");
  EXPECT_EXIT(fault_after_a_launch(SIG_DFL), testing::KilledBySignal(SIGSEGV), "");
}

}  // namespace
}  // namespace heddle::test
