// What a finding says, how it reaches the program, and how it is silenced. The kernels are traced.

#include <fmt/core.h>

#include "backend/check/on_check.hpp"
#include "heddle/dsl.hpp"
#include "support/files.hpp"
#include "support/refusal.hpp"
#include "support/scoped_variable.hpp"

namespace heddle::test {
namespace {

using ::testing::ElementsAre;
using ::testing::EndsWith;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::StartsWith;

constexpr int count_line = __LINE__ + 1;
void count(Val<int> first, Ptr<int> numbers) { numbers[global_index()] = first + global_index(); }

constexpr int write_line = __LINE__ + 3;
void reverse(Val<int> waits, Ptr<int> numbers) {
  Ptr tile = shared_array<int>(64, {.name = "tile"});
  tile[thread_index().x] = thread_index().x;
  when(waits != 0, [] { barrier(); });
  numbers[thread_index().x] = tile[63 - thread_index().x];
}
constexpr int read_line = write_line + 2;

constexpr int add_line = __LINE__ + 1;
void add(Val<int> term, Ptr<const int> from, Ptr<int> to) { to[0] = from[0] + term; }

constexpr int spin_line = __LINE__ + 2;
void stall(Ptr<int> flag) {
  when(thread_index().x == 0, [&] { while_loop([&] { return atomic_load(flag) == 0; }, [] {}); });
  barrier();
}

class Report : public OnCheck {
 protected:
  std::vector<FindingKind> kinds_under(const std::string& rules) {
    write_file(rules_file, rules);
    const ScopedVariable variable("HEDDLE_CHECK_SUPPRESSIONS", rules_file);
    stream.launch(counter, one_warp, {0, zeros(31)});
    std::vector<FindingKind> kinds;
    for (const Finding& finding : run(reverser, two_warps, {0, zeros(64)})) {
      kinds.push_back(finding.kind);
    }
    return kinds;
  }

  const LaunchShape one_thread = {.block = {1}};
  const LaunchShape one_warp = {.block = {32}};
  const LaunchShape two_warps = {.block = {64}};
  const AnyKernel counter = device.load(trace("count", count, {"first", "numbers"}));
  const AnyKernel reverser = device.load(trace("reverse", reverse, {"waits", "numbers"}));
  const AnyKernel adder = device.load(trace("add", add, {"term", "from", "to"}));
  const TemporaryFolder folder;
  const std::string rules_file = folder / "rules";
};

TEST_F(Report, GivesTheLineTheThreadTheBufferAndACount) {
  const auto found = run(counter, {.grid = {40}, .block = {256}}, {0, zeros(300)});
  ASSERT_EQ(found.size(), 1);
  const Finding& finding = found[0];
  EXPECT_EQ(finding.kind, FindingKind::out_of_bounds);
  EXPECT_EQ(finding.count, 40 * 256 - 300);
  EXPECT_EQ(finding.site.kernel, "count");
  EXPECT_THAT(finding.site.location.file, EndsWith("report_test.cpp"));
  EXPECT_EQ(finding.site.location.line, count_line);
  EXPECT_EQ(finding.site.block, (Dim3{1, 0, 0}));
  EXPECT_EQ(finding.site.thread, (Dim3{300 - 256, 0, 0}));
  EXPECT_EQ(finding.site.action, "writes 4 bytes");
  const FindingMemory memory = finding.memory.value_or(FindingMemory{});
  EXPECT_EQ(memory.space, "global");
  EXPECT_EQ(memory.name, "numbers");
  EXPECT_EQ(memory.offset, 1200);
  EXPECT_EQ(memory.bytes, 1200);
  EXPECT_THAT(finding.to_string(), StartsWith(fmt::format("{}:{}: error: out-of-bounds: ",
                                                          finding.site.location.file, count_line)));
}

TEST_F(Report, GivesBothAccessesOfARace) {
  EXPECT_THAT(run(reverser, two_warps, {1, zeros(64)}), IsEmpty());
  const auto found = run(reverser, two_warps, {0, zeros(64)});
  ASSERT_EQ(found.size(), 1);
  FindingSite write = found[0].site;
  FindingSite read = found[0].other.value_or(FindingSite{});
  if (write.location.line > read.location.line) std::swap(write, read);
  EXPECT_EQ(write.location.line, write_line);
  EXPECT_EQ(read.location.line, read_line);
  EXPECT_EQ(write.action, "writes 4 bytes");
  EXPECT_EQ(read.action, "reads 4 bytes");
  EXPECT_EQ(write.thread.x + read.thread.x, 63);
  const FindingMemory memory = found[0].memory.value_or(FindingMemory{});
  EXPECT_EQ(memory.space, "shared");
  EXPECT_EQ(memory.name, "tile");
  EXPECT_EQ(memory.offset, 4 * write.thread.x);
  EXPECT_EQ(memory.bytes, 256);
}

TEST_F(Report, SaysWhatEachThreadOfADeadlockWaitsFor) {
  const AnyKernel kernel = device.load(trace("stall", stall, {"flag"}));
  stream.launch(kernel, two_warps, {zeros(1)});
  HEDDLE_EXPECT_ERROR(stream.synchronize(), deadlock, "flag", "barrier",
                      fmt::format("report_test.cpp:{}", spin_line),
                      fmt::format("report_test.cpp:{}", spin_line + 1));
  EXPECT_THAT(run(kernel, two_warps, {stream.upload(std::vector{1})}), IsEmpty());
}

TEST_F(Report, IsThrownOnceByTheNextWaitAndLaterLaunchesStillRun) {
  const Buffer<int> numbers = zeros(31);
  stream.launch(counter, one_warp, {5, numbers});
  stream.launch(adder, one_thread, {2, numbers, numbers});
  HEDDLE_EXPECT_ERROR(stream.synchronize(), illegal_address, "out-of-bounds", "numbers");
  EXPECT_EQ(stream.download(numbers).at(0), 7);

  stream.launch(reverser, two_warps, {0, zeros(64)});
  HEDDLE_EXPECT_ERROR(stream.record().synchronize(), kernel_failed, "race");
  EXPECT_THAT(take_findings(stream), IsEmpty());
}

TEST_F(Report, CountsOneBugOfManyLaunchesTogether) {
  for (int i = 0; i < 3; ++i) stream.launch(counter, one_warp, {0, zeros(30)});
  EXPECT_THAT(take_findings(stream), ElementsAre(::testing::Field(&Finding::count, 6)));
  EXPECT_NO_THROW(stream.synchronize());
  EXPECT_THAT(take_findings(Stream(Device::named("cpu"))), IsEmpty());
}

TEST_F(Report, IsPrintedIfNobodyWaitsForIt) {
  const Buffer<int> numbers = zeros(31);
  stream.synchronize();
  ::testing::internal::CaptureStderr();
  Stream(device).launch(counter, one_warp, {0, numbers});
  EXPECT_THAT(::testing::internal::GetCapturedStderr(), HasSubstr(": error: out-of-bounds: "));
}

TEST_F(Report, OfAnUndefinedResultIsAtTheFirstLoadEvenAfterCopiesAndLaunches) {
  const Buffer<int> fresh(device, 1), copied(device, 1), sum(device, 1), result(device, 1);
  stream.copy(fresh, copied);
  EXPECT_NO_THROW(static_cast<void>(stream.download(copied)));
  EXPECT_THAT(run(adder, one_thread, {1, copied, sum}), IsEmpty());
  stream.copy(sum, result);
  const auto found = findings_of([&] { static_cast<void>(stream.download(result)); });
  ASSERT_EQ(found.size(), 1);
  EXPECT_EQ(found[0].kind, FindingKind::uninitialized);
  EXPECT_EQ(found[0].site.location.line, add_line);
  EXPECT_EQ(found[0].memory.value_or(FindingMemory{}).name, "from");

  stream.fill(copied, 4);
  stream.launch(adder, one_thread, {1, copied, sum});
  EXPECT_THAT(stream.download(sum), ElementsAre(5));
}

TEST_F(Report, IsSuppressedByKindKernelOrLine) {
  const auto only_race = ElementsAre(FindingKind::race);
  const auto only_bounds = ElementsAre(FindingKind::out_of_bounds);
  const auto both = ElementsAre(FindingKind::out_of_bounds, FindingKind::race);
  EXPECT_THAT(kinds_under("# nothing\n\n"), both);
  EXPECT_THAT(kinds_under("kind=race"), only_bounds);
  EXPECT_THAT(kinds_under("kernel=c*t  # known\n"), only_race);
  EXPECT_THAT(kinds_under("kernel=coun"), both);
  EXPECT_THAT(kinds_under("kind=race\r\nkind=out-of-bounds\r\n"), IsEmpty());
  EXPECT_THAT(kinds_under("kind=race kernel=count"), both);
  EXPECT_THAT(kinds_under("line=*report_test.cpp"), IsEmpty());
  EXPECT_THAT(kinds_under(fmt::format("line=*.cpp:{}", count_line)), only_race);
  EXPECT_THAT(kinds_under(fmt::format("line=*.cu:{}", count_line)), both);
  EXPECT_THAT(kinds_under(fmt::format("line=*.cpp:{}", write_line)), only_bounds);
  EXPECT_THAT(kinds_under(fmt::format("line=*.cpp:{}", read_line)), only_bounds);
}

TEST_F(Report, ABadRuleIsRefusedWithItsPlace) {
  for (const std::string rule : {"kind=rase", "colour=red", "race", "kernel="}) {
    HEDDLE_EXPECT_ERROR(kinds_under("kind=race\n" + rule), invalid_file, rules_file + ":2");
  }
}

}  // namespace
}  // namespace heddle::test
