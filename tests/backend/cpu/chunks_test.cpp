// Long kernels, and short ones that are cut as if they were long.

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "backend/cpu/assemble_segments.hpp"
#include "backend/cpu/compile.hpp"
#include "backend/cpu/running.hpp"
#include "backend/host/lower.hpp"
#include "heddle/error.hpp"
#include "support/scoped_variable.hpp"

namespace heddle::test {
namespace {

/// Each piece sets a register of its own from the last one's, as nvcc's code does. It has `{0}` for
/// the number of the register that it reads, and `{1}` for that of its own.
std::string chain(const std::string& piece, int count) {
  std::string text = fmt::format(".reg .b32 %v<{}>; ld.global.u32 %r1, [%data];", count + 1);
  text += "xor.b32 %v0, %t, %r1;";
  for (int i = 0; i < count; ++i) text += fmt::format(fmt::runtime(piece), i, i + 1);
  return text + fmt::format("mad.wide.u32 %d0, %i, 4, %data; st.global.u32 [%d0+4], %v{};", count);
}

const std::string straight = "mad.lo.u32 %v{1}, %v{0}, %v{0}, {1};\n";
const std::string branching =
    "mov.u32 %v{1}, %v{0}; setp.lt.s32 %p0, %v{0}, 0; @%p0 bra past{1};" + straight + "past{1}:";
const std::string skipping_barriers = "setp.eq.u64 %p0, %n, {1}; @%p0 bar.sync 0;" + straight;

struct Planned {
  explicit Planned(const std::string& body)
      : code(host::lower(host::LinkedModule(kernel_with(body).ptx(), "k.ptx"), "k")) {}

  [[nodiscard]] std::ptrdiff_t pauses() const {
    return std::ranges::count(plan.graph.points, cpu::Point::Kind::pause, &cpu::Point::kind);
  }

  [[nodiscard]] std::size_t longest_segment() const {
    std::size_t longest = 0;
    for (const cpu::Point& point : plan.graph.points) {
      std::size_t length = 0;
      for (cpu::NodeId id = point.first_node; id < point.end_node; ++id)
        length += plan.graph.nodes[id].operations.size();
      longest = std::max(longest, length);
    }
    return longest;
  }

  host::Code code;
  cpu::Plan plan = std::get<cpu::Plan>(cpu::make_plan(code, {64}, 0));
};

std::string loop_around(const std::string& body) {
  return "top:" + body + "sub.u64 %n, %n, 1; setp.ne.u64 %p1, %n, 0; @%p1 bra top;";
}

TEST(LongKernels, HaveNoLongerSegmentsAndNoLargerFrames) {
  for (const std::string& piece : {straight, branching}) {
    const Planned shorter(chain(piece, 1000));
    const Planned longer(chain(piece, 8000));
    EXPECT_LE(longer.longest_segment(), 2 * cpu::usual_chunk_size) << piece;
    EXPECT_EQ(longer.plan.frame.bytes, shorter.plan.frame.bytes) << piece;
  }
}

TEST(LongKernels, AreCutWhereLanesAreTogether) {
  const Planned kernel(chain(branching, 1000));
  EXPECT_GT(kernel.pauses(), 0);
  EXPECT_TRUE(std::ranges::all_of(kernel.plan.facts.points, &cpu::PointLanes::is_full));
}

TEST(LongKernels, KeepALoopWholeUnlessItIsHuge) {
  EXPECT_GE(Planned(loop_around(chain(straight, 3000))).longest_segment(), 3000);
  EXPECT_LE(Planned(loop_around(chain(straight, 6000))).longest_segment(), 1000);
}

TEST(LongKernels, NeedNoPausesBetweenCloseBarriers) {
  EXPECT_EQ(Planned(chain("bar.sync 0;" + straight, 500)).pauses(), 0);
}

TEST(LongKernels, CompileWithAnyNumberOfConditionalBarriers) {
  const std::string body = chain(skipping_barriers, 300);
  const Planned kernel(body);
  std::size_t operations = 0;
  for (const cpu::Node& node : kernel.plan.graph.nodes) operations += node.operations.size();
  EXPECT_LE(operations, 10 * kernel.code.steps.size());
}

TEST(LongKernels, GiveTheSameCodeHoweverTheThreadsAreScheduled) {
  const Planned kernel(chain(straight, 600));
  const cpu::Assembly assembly = cpu::assemble_segments(kernel.plan, 3);
  EXPECT_GT(assembly.objects.size(), 1);
  EXPECT_EQ(cpu::assemble_segments(kernel.plan, 3).objects, assembly.objects);
}

TEST(LongKernels, ComputeWhatTheHostDoes) {
  constexpr std::uint32_t pieces = 150;
  Words expected(1 + 50, 0x7fff'ffe5);
  const Words given = expected;
  for (std::uint32_t thread = 0; thread < 50; ++thread) {
    std::uint32_t& value = expected[1 + thread] ^= thread;
    for (std::uint32_t i = 1; i <= pieces; ++i) {
      if (value >> 31 == 0) value = value * value + i;
    }
  }
  EXPECT_EQ(run(kernel_with(chain(branching, pieces)), {.grid = {1}, .block = {50}}, given),
            expected);
}

class TinyChunks : public testing::Test {
  ScopedVariable size_{"HEDDLE_CHUNK_SIZE", "1"};
};

TEST_F(TinyChunks, LetALoopThatIsCutWaitForOtherLanesAndBlocks) {
  // Each thread waits for the one after it.
  std::string wait = "top: ld.volatile.global.u32 %r1, [%data]; add.u32 %r1, %r1, %i;";
  for (int i = 0; i < 20; ++i) wait += "not.b32 %r1, %r1;";
  const Program program = kernel_with(wait + R"(
    setp.ne.u32 %p0, %r1, 119; @%p0 bra top;
    mad.wide.u32 %d0, %i, 4, %data; ld.volatile.global.u32 %r1, [%data]; st.global.u32 [%d0+4], %r1;
    red.global.add.u32 [%data], 1;)");
  Words expected(121);
  std::iota(expected.rbegin(), expected.rend(), 0);
  EXPECT_EQ(run(program, {.grid = {3}, .block = {40}}, Words(121)), expected);
}

TEST_F(TinyChunks, BringLanesTogetherAgainForAShuffle) {
  std::string arm;
  for (int i = 0; i < 20; ++i) arm += "mad.lo.u32 %r1, %r1, 3, %t;";
  const Program program =
      kernel_with("mul.lo.u32 %r1, %t, %t; setp.lt.u32 %p0, %t, 10; @%p0 bra past;" + arm +
                  "past: shfl.sync.bfly.b32 %r2, %r1, 31, 31, -1; mad.wide.u32 %d0, %t, 4, %data;"
                  "st.global.u32 [%d0], %r2;");
  Words expected(32);
  for (std::uint32_t thread = 0; thread < 32; ++thread) {
    std::uint32_t& value = expected[thread ^ 31] = thread * thread;
    for (int i = 0; thread >= 10 && i < 20; ++i) value = value * 3 + thread;
  }
  const Stream stream(Device::named("cpu"));
  const Buffer data = stream.upload(Words(32));
  const auto kernel = stream.device().load(program).kernel<std::uint32_t*, std::uint64_t>("k");
  stream.launch(kernel, {.grid = {1}, .block = {32}}, data, std::uint64_t{0});
  EXPECT_EQ(stream.download(data), expected);
  EXPECT_EQ(kernel.prepare({32}).reason, "");
}

TEST(ChunkSize, MustBeAPositiveNumber) {
  for (const char* text : {"0", "-1", "12 ", "many", "99999999999"}) {
    const ScopedVariable size("HEDDLE_CHUNK_SIZE", text);
    EXPECT_THROW(run(kernel_with(store_index), {.grid = {1}, .block = {1}}, Words(1)), Error)
        << text;
  }
}

}  // namespace
}  // namespace heddle::test
