#include "heddle/explain.hpp"

#include <fmt/format.h>
#include <gmock/gmock.h>

#include <filesystem>

#include "backend/cpu/running.hpp"
#include "heddle/dsl.hpp"
#include "support/devices.hpp"
#include "support/files.hpp"
#include "support/scoped_variable.hpp"

namespace heddle::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::StartsWith;

/// With the width given, so that the answers do not depend on the processor.
Explanation explained(const Program& program, int width = 8) {
  return explain(Device::named("cpu").load(program, {.gang_width = width}).kernel("k"), {64});
}

/// Such as `9 gather 2 ld.global.u32 loop`.
std::vector<std::string> brief(const Explanation& explanation) {
  std::vector<std::string> lines;
  lines.reserve(explanation.lines.size());
  for (const SlowLine& line : explanation.lines) {
    lines.push_back(fmt::format("{} {} {} {}{}", line.location.line, name_of(line.kind), line.count,
                                fmt::join(line.instructions, " "), line.is_in_loop ? " loop" : ""));
  }
  return lines;
}

std::vector<std::string> brief(const std::string& body, const std::string& before = "") {
  return brief(explained(kernel_with(body, before)));
}

/// Line 9, after which `%d0` is the thread's own word, `%r1` what was there, and `%d1` that index.
const std::string read_index =
    "mad.wide.u32 %d0, %i, 4, %data; ld.global.u32 %r1, [%d0]; mad.wide.u32 %d1, %r1, 4, %data;\n";
const std::string gather = "ld.global.u32 %r2, [%d1];";
const std::string keep = "st.global.u32 [%d0], %r2;";

TEST(Explain, HasNothingToSayOfContiguousAndSharedAddresses) {
  const Explanation explanation = explained(
      kernel_with(read_index + "ld.global.u32 %r2, [%data]; add.u32 %r2, %r2, %r1;" + keep), 16);
  EXPECT_EQ(explanation.plan.path, ExecutionPlan::Path::vector);
  EXPECT_EQ(explanation.plan.gang_width, 16);
  EXPECT_EQ(explanation.to_string(),
            "kernel 'k' runs on cpu as vector code, in gangs of 16 threads\n"
            "no line became a gather, a scatter, a loop over lanes or a call\n");
}

TEST(Explain, GivesOneLineForEachSourceLineAndKind) {
  const Explanation explanation =
      explained(kernel_with(read_index + gather +
                            "ld.global.u8 %r3, [%d1+9]; ld.global.u32 %r4, [%d1+400];"
                            "add.u32 %r2, %r2, %r3; st.global.u32 [%d1], %r2;\n"
                            "red.global.add.u32 [%d1], %r4;"));
  EXPECT_THAT(brief(explanation),
              ElementsAre("10 gather 3 ld.global.u32 ld.global.u8", "10 scatter 1 st.global.u32",
                          "11 lane-by-lane 1 red.global.add.u32"));
  EXPECT_THAT(explanation.to_string(),
              HasSubstr("\nk.ptx:10: gather: ld.global.u32, ld.global.u8 (3 instructions). Each "));
}

TEST(Explain, SaysThatAGangOfOneIsNoVector) {
  const Explanation explanation = explained(kernel_with(read_index + gather + keep), 1);
  EXPECT_THAT(explanation.summary, HasSubstr("as compiled code, one thread at a time"));
  EXPECT_THAT(explanation.lines, IsEmpty());
}

TEST(Explain, SaysHowFarApartTheThreadsOfAColumnAre) {
  const Explanation explanation =
      explained(kernel_with(read_index + "mad.wide.u32 %d1, %t, 4096, %data;" + gather + keep));
  ASSERT_THAT(brief(explanation), ElementsAre("10 gather 1 ld.global.u32"));
  EXPECT_THAT(explanation.lines[0].remedy, HasSubstr("4096 bytes apart"));
}

TEST(Explain, NamesCallsOfTheRuntime) {
  EXPECT_THAT(brief(read_index +
                        "mov.b32 %f0, %r1; div.rz.f32 %f1, %f0, 0f40400000;\n"
                        "mov.b32 %r2, %f1; match.any.sync.b32 %r2, %r2, -1;\n"
                        "call (%d2), malloc, (%d1); st.global.u64 [%data], %d2;" +
                        keep,
                    ".extern .func (.param .b64 p) malloc(.param .b64 size);"),
              ElementsAre("10 call-out 1 div.rz.f32", "11 call-out 1 match.any.sync.b32",
                          "12 call-out 1 malloc"));
}

TEST(Explain, LeavesOutFallBacksThatSeldomRun) {
  // Inline, with a call for the sums that overflow.
  EXPECT_THAT(brief(read_index +
                    "mov.b32 %f0, %r1; add.rz.f32 %f1, %f0, 0f40400000;"
                    "mov.b32 %r2, %f1;" +
                    keep),
              IsEmpty());
}

TEST(Explain, TellsShufflesByVariablesFromThoseByConstants) {
  EXPECT_THAT(brief(read_index +
                    "shfl.sync.down.b32 %r2, %r1, 4, 31, -1;\n"
                    "shfl.sync.idx.b32 %r2, %r2, %r1, 31, -1;" +
                    keep),
              ElementsAre("11 gather 1 shfl.sync.idx.b32"));
}

TEST(Explain, CountsAMatrixStepOnlyIfItHasNoCompiledForm) {
  EXPECT_THAT(brief(read_index +
                    ".shared .align 16 .b8 s[512]; mov.u32 %r3, s; mad.lo.u32 %r3, %t, 16, %r3;"
                    "ldmatrix.sync.aligned.m8n8.x1.shared.b16 {%r2}, [%r3];\n"
                    "stmatrix.sync.aligned.m8n8.x1.shared.b16 [%r3], {%r2};\n"
                    "cp.async.commit_group;"),
              ElementsAre(StartsWith("11 call-out 1 stmatrix")));
}

TEST(Explain, CountsAnInstructionOnceThoughItIsManySteps) {
  EXPECT_THAT(brief(read_index + "mov.b32 %f0, %r1; cvt.rz.f16x2.f32 %r2, %f0, %f0;" + keep),
              ElementsAre(StartsWith("10 call-out 1 cvt.rz")));
}

TEST(Explain, KnowsALoopThatABarrierCuts) {
  // The segments before and after the barrier each have a copy of line 11, and neither has a loop.
  for (const std::string barrier : {"", "bar.sync 0;"}) {
    EXPECT_THAT(brief(fmt::format("{0}{1}{2} mov.u64 %d2, 0;\n"
                                  "again: {1}{2}{3} add.u64 %d2, %d2, 1;"
                                  "setp.lt.u64 %p0, %d2, %n; @%p0 bra again;\n"
                                  "{1}{2} ret; unreachable: {1}{2} bra unreachable;",
                                  read_index, gather, keep, barrier)),
                ElementsAre("10 gather 1 ld.global.u32", "11 gather 1 ld.global.u32 loop",
                            "12 gather 1 ld.global.u32"));
  }
}

TEST(Explain, PointsAtTheCppLinesOfATypedKernel) {
  const int first = __LINE__;
  const auto permute = [](Ptr<const int> from, Ptr<const float> in, Ptr<float> out) {
    const Val i = global_index();
    const Val<float> value = in[from[i]];
    out[from[i]] = value;
  };
  const Explanation explanation =
      explain(Device::named("cpu").load(trace("permute", permute), {.gang_width = 8}), {64});
  ASSERT_THAT(brief(explanation), ElementsAre(StartsWith(fmt::format("{} gather 1 ld", first + 3)),
                                              StartsWith(fmt::format("{} scatter 1", first + 4))));
  EXPECT_THAT(explanation.lines[0].location.file, testing::EndsWith("explain_test.cpp"));
}

TEST(Explain, KeepsAFileNameOnItsLine) {
  const Program program(kernel_with(read_index + gather + keep).ptx(), "{0}%s\n\x1b[2J.ptx");
  const Explanation explanation = explained(program);
  EXPECT_EQ(explanation.lines.at(0).location, Location(program.file(), 10));
  EXPECT_THAT(explanation.to_string(), HasSubstr("\n{0}%s\\x0a\\x1b[2J.ptx:10: gather: "));
}

TEST(Explain, SaysTheSameOfAKernelFromTheCache) {
  const TemporaryFolder cache;
  const TemporaryFolder links;
  const ScopedVariable setting("HEDDLE_CACHE_DIR", cache.path().string());
  const Program program = kernel_with(read_index + "mad.wide.u32 %d2, %t, 640, %data;" + gather +
                                      "st.global.u32 [%d2], %r2;");
  const Explanation fresh = explained(program);
  EXPECT_THAT(brief(fresh), ElementsAre(StartsWith("10 gather"), StartsWith("10 scatter")));

  std::filesystem::path entry;
  for (const auto& file : std::filesystem::recursive_directory_iterator(cache.path())) {
    if (file.is_regular_file() && (entry.empty() || file.file_size() > file_size(entry)))
      entry = file;
  }
  // Compiling it again would put a new file in the entry's place.
  create_hard_link(entry, links / "link");
  EXPECT_EQ(explained(program).to_string(), fresh.to_string());
  EXPECT_TRUE(equivalent(entry, links / "link"));
}

TEST(Explain, GivesTheInterpretersReason) {
  const Explanation explanation = explained(kernel_with(read_index + "bar.sync 1, 32;" + gather));
  EXPECT_EQ(explanation.to_string(),
            "kernel 'k' runs on cpu in the interpreter: k.ptx:10: this barrier is for a part of "
            "the block\n");
}

TEST(Explain, RefusesABlockThatNoLaunchCouldHave) {
  const AnyKernel kernel = Device::named("cpu").load(kernel_with(store_index)).kernel("k");
  EXPECT_THROW(static_cast<void>(explain(kernel, {2048})), InputError);
}

class ExplainEverywhere : public OnEveryDevice {};
HEDDLE_TEST_ON_EVERY_DEVICE(ExplainEverywhere);

TEST_P(ExplainEverywhere, NamesThePath) {
  const auto count = [](Ptr<int> out) { out[global_index()] = global_index(); };
  const Explanation explanation = explain(load(trace("count", count)), {64});
  const std::string how = on_gpu() || on_opencl() ? "natively"
                          : on_check()            ? "in the interpreter: 'check' interprets"
                          : options().interpret   ? "in the interpreter: the load options"
                                                  : "as vector code";
  EXPECT_THAT(explanation.summary,
              StartsWith("kernel 'count' runs on " + device().info().id + " " + how));
  EXPECT_THAT(explanation.lines, IsEmpty());
}

}  // namespace
}  // namespace heddle::test
