#include <filesystem>

#include "backend/cpu/running.hpp"
#include "support/files.hpp"
#include "support/scoped_variable.hpp"

namespace heddle::test {
namespace {

class CachedKernels : public testing::Test {
 protected:
  /// With values that live across a barrier, so that it needs all that an entry holds.
  static Words reverse(std::uint32_t threads, int added = 0, const LoadOptions& options = {}) {
    const Program program = kernel_with(
        ".shared .b32 s[8]; mov.u32 %r1, s; mad.lo.u32 %r2, %t, 4, %r1; st.shared.u32 [%r2], %t;"
        "setp.eq.u32 %p0, %t, 1; bar.red.popc.u32 %r4, 0, %p0; sub.u32 %r2, %r0, %t;"
        "mad.lo.u32 %r2, %r2, 4, %r1; ld.shared.u32 %r3, [%r2+-4]; mad.lo.u32 %r3, %r4, " +
        std::to_string(added) + ", %r3; mad.wide.u32 %d0, %t, 4, %data; st.u32 [%d0], %r3;");
    return run(program, {.grid = {1}, .block = {threads}}, Words(threads), 0, options);
  }

  [[nodiscard]] std::vector<std::filesystem::path> entries() const {
    std::vector<std::filesystem::path> paths;
    for (const auto& entry : std::filesystem::recursive_directory_iterator(folder_.path())) {
      constexpr std::uintmax_t least_object_bytes = 200;
      if (entry.is_regular_file() && entry.file_size() > least_object_bytes) paths.push_back(entry);
    }
    return paths;
  }

  [[nodiscard]] std::filesystem::path beside_entries() const { return links_ / "link"; }

 private:
  TemporaryFolder folder_;
  TemporaryFolder links_;
  ScopedVariable setting_{"HEDDLE_CACHE_DIR", folder_.path().string()};
};

TEST_F(CachedKernels, AreUsedAgain) {
  EXPECT_EQ(reverse(3), (Words{2, 1, 0}));
  ASSERT_EQ(entries().size(), 1);
  // Storing it again would put a new file in its place.
  std::filesystem::create_hard_link(entries()[0], beside_entries());
  EXPECT_EQ(reverse(3), (Words{2, 1, 0}));
  EXPECT_TRUE(std::filesystem::equivalent(entries()[0], beside_entries()));
}

TEST_F(CachedKernels, DependOnTheTextTheBlockAndTheOptions) {
  EXPECT_EQ(reverse(3), (Words{2, 1, 0}));
  EXPECT_EQ(reverse(4), (Words{3, 2, 1, 0}));
  EXPECT_EQ(reverse(3, 10), (Words{12, 11, 10}));
  EXPECT_EQ(reverse(3, 0, {.gang_width = 32}), (Words{2, 1, 0}));
  EXPECT_EQ(entries().size(), 4);
}

TEST_F(CachedKernels, AreCompiledAgainIfTheyAreDamaged) {
  reverse(3);
  std::string bytes = read_file(entries().at(0));
  bytes.replace(bytes.size() / 2, 50, 50, '\xcc');
  write_file(entries()[0], bytes);
  EXPECT_EQ(reverse(3), (Words{2, 1, 0}));
  EXPECT_NE(read_file(entries().at(0)), bytes);
}

}  // namespace
}  // namespace heddle::test
