// How many threads the cpu device takes, and what they do without work.

#include "backend/host/system.hpp"

#include <sched.h>

#include <fstream>
#include <functional>
#include <thread>

#include "backend/cpu/running.hpp"
#include "support/files.hpp"
#include "support/scoped_variable.hpp"

namespace heddle::test {
namespace {

namespace fs = std::filesystem;

class ProcessorQuota : public testing::Test {
 protected:
  void write(std::string_view name, std::string_view text) const {
    fs::create_directories((root_ / name).parent_path());
    write_file(root_ / name, text);
  }
  [[nodiscard]] std::optional<std::uint64_t> quota() const {
    return host::processor_quota(root_.path());
  }

 private:
  TemporaryFolder root_;
};

TEST_F(ProcessorQuota, IsTheLeastOnTheWayToOurGroupInVersion2) {
  EXPECT_EQ(quota(), std::nullopt);
  write("proc/self/mountinfo",
        "20 1 8:1 / / rw - ext4 /dev/sda1 rw\n"
        "30 20 0:26 / /sys/fs/cgroup rw shared:4 master:1 - cgroup2 cgroup2 rw,nsdelegate\n");
  write("proc/self/cgroup", "0::/pods/a:b/job\n");
  write("sys/fs/cgroup/pods/other/cpu.max", "100000 100000\n");
  write("sys/fs/cgroup/pods/a:b/job/cpu.max", "max 100000\n");
  EXPECT_EQ(quota(), std::nullopt);
  write("sys/fs/cgroup/cpu.max", "800000 100000\n");
  EXPECT_EQ(quota(), 8);
  write("sys/fs/cgroup/pods/cpu.max", "125000 50000\n");
  write("sys/fs/cgroup/pods/a:b/cpu.max", "400000 100000\n");
  EXPECT_EQ(quota(), 3);
  write("sys/fs/cgroup/pods/a:b/job/cpu.max", "1000 100000\n");
  EXPECT_EQ(quota(), 1);
  write("proc/self/cgroup", "0::/\n");  // as a container sees it
  EXPECT_EQ(quota(), 8);
}

TEST_F(ProcessorQuota, IsFoundInVersion1WhereOnlyAPartOfTheTreeIsMounted) {
  write("proc/self/mountinfo",
        "31 20 0:27 /docker/x /groups/cpuset ro - cgroup cgroup rw,cpuset\n"
        "32 20 0:28 /docker/x /groups/c\\040pu ro - cgroup cgroup rw,cpu,cpuacct\n"
        "33 20 0:28 /docker/y /elsewhere ro - cgroup cgroup rw,cpu,cpuacct\n"
        "34 20 0:29 / /groups/unified ro - cgroup2 cgroup2 rw\n");
  write("proc/self/cgroup", "5:cpuset:/docker/x\n4:cpu,cpuacct:/docker/x/job\n0::/\n");
  const auto limit = [&](const std::string& folder, std::string_view microseconds) {
    write(folder + "/cpu.cfs_quota_us", microseconds);
    write(folder + "/cpu.cfs_period_us", "100000\n");
  };
  limit("groups/cpuset", "100000\n");
  limit("elsewhere", "100000\n");
  limit("groups/c pu", "-1\n");
  EXPECT_EQ(quota(), std::nullopt);
  limit("groups/c pu", "600000\n");
  EXPECT_EQ(quota(), 6);
  limit("groups/c pu/job", "150000\n");
  EXPECT_EQ(quota(), 2);
}

TEST(HostThreads, AreNoMoreThanAffinityAllows) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const ScopedVariable threads("HEDDLE_THREADS", "");
  // The child inherits it. Devices may be listed before the child comes to this test.
  cpu_set_t before{};
  ASSERT_EQ(sched_getaffinity(0, sizeof before, &before), 0);
  cpu_set_t one{};
  CPU_SET(sched_getcpu(), &one);
  ASSERT_EQ(sched_setaffinity(0, sizeof one, &one), 0);
  EXPECT_EXIT(std::_Exit(Device::named("cpu").info().processors), testing::ExitedWithCode(1), "");
  EXPECT_EQ(sched_setaffinity(0, sizeof before, &before), 0);
}

/// For each other thread, how often it has left a processor. None if any of them is awake.
std::optional<std::vector<std::string>> switches_of_sleepers() {
  std::vector<std::string> counts;
  for (const fs::directory_entry& task : fs::directory_iterator("/proc/self/task")) {
    if (fs::equivalent(task, "/proc/thread-self")) continue;
    std::ifstream status(task.path() / "status");
    for (std::string line; std::getline(status, line);) {
      if (line.starts_with("State:") && line.find("sleeping") == std::string::npos) return {};
      if (line.find("ctxt_switches") != std::string::npos) counts.push_back(line);
    }
  }
  return counts;
}

/// Polls, and so never runs the work itself. A minute only keeps a failure from hanging.
bool comes_true(const std::function<bool()>& condition) {
  for (int attempt = 0; attempt < 60'000; ++attempt) {
    if (condition()) return true;
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  return false;
}

TEST(HostThreads, SleepWithoutWorkAndWakeForMore) {
  const Stream stream(Device::named("cpu"));
  const auto kernel = stream.device()
                          .load(kernel_with("red.add.u32 [%data], 1;"))
                          .kernel<std::uint32_t*, std::uint64_t>("k");
  const Buffer count = stream.upload(Words{0});
  for (const std::uint32_t blocks : {1U, 1000U, 1U}) {
    stream.launch(kernel, {.grid = {blocks}, .block = {1}}, count, 0);
    const Event end = stream.record();
    ASSERT_TRUE(comes_true([&] { return end.is_done(); }));
    ASSERT_TRUE(comes_true([] {
      const auto before = switches_of_sleepers();
      std::this_thread::sleep_for(std::chrono::milliseconds(50));
      return before && !before->empty() && before == switches_of_sleepers();
    }));
  }
  EXPECT_EQ(stream.download(count), Words{1002});
}

TEST(HostThreads, RunOneStreamWhileTheHostIsBusyWithTinyLaunchesOnAnother) {
  const Device device = Device::named("cpu");
  const auto kernel = device.load(kernel_with("")).kernel<std::uint32_t*, std::uint64_t>("k");
  const Stream waiting(device);
  const Stream busy(device);
  const Buffer data = busy.upload(Words{0});
  for (int round = 0; round < 100; ++round) {
    waiting.launch(kernel, {.grid = {1}, .block = {1}}, data, 0);
    const Event end = waiting.record();
    for (int launches = 0; !end.is_done(); ++launches) {
      ASSERT_LT(launches, 50'000'000);
      busy.launch(kernel, {.grid = {1}, .block = {1}}, data, 0);
      busy.synchronize();
    }
  }
}

}  // namespace
}  // namespace heddle::test
