#include "base/disk_cache.hpp"

#include <gmock/gmock.h>
#include <sys/resource.h>
#include <unistd.h>

#include <chrono>
#include <set>
#include <thread>

#include "heddle/error.hpp"
#include "support/files.hpp"
#include "support/scoped_variable.hpp"

namespace heddle::test {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;

constexpr std::uint64_t limit = 1 << 20;

CacheKey key(std::int64_t number) { return CacheKey("test").add(number); }

class Cache : public testing::Test {
 protected:
  [[nodiscard]] fs::path entry(std::int64_t number) const {
    return entries / (key(number).digest() + ".entry");
  }

  TemporaryFolder work;
  DiskCache cache{work / "not/yet/made", limit};
  fs::path entries = cache.folder() / "compiled";
};

TEST(CacheKeys, DifferWhereverThePartsAreCut) {
  const std::set<std::string> digests = {CacheKey("k").digest(),
                                         CacheKey("k").add("").digest(),
                                         CacheKey("k").add("ab").digest(),
                                         CacheKey("j").add("ab").digest(),
                                         CacheKey("k").add("a").add("b").digest(),
                                         CacheKey("k").add("a1:b").digest()};
  EXPECT_EQ(digests.size(), 6U);
}

TEST_F(Cache, GivesBackTheLastBytesStored) {
  EXPECT_EQ(cache.find(key(1)), std::nullopt);
  EXPECT_FALSE(fs::exists(cache.folder()));
  for (const std::string& bytes :
       {std::string("a\0b", 3), std::string(), std::string(70000, 'x')}) {
    cache.store(key(1), bytes);
    EXPECT_EQ(DiskCache(cache.folder(), limit).find(key(1)), bytes);
  }
  EXPECT_EQ(cache.find(key(2)), std::nullopt);
  EXPECT_EQ(cache.usage().entries, 1U);
  EXPECT_EQ(cache.usage().problem, "");
}

TEST_F(Cache, MissesAnEntryThatIsChangedCutOrMisnamed) {
  cache.store(key(1), "machine code");
  const std::string good = read_file(entry(1));
  fs::copy_file(entry(1), entry(2));
  EXPECT_EQ(cache.find(key(2)), std::nullopt);
  for (std::size_t at = 0; at < good.size(); ++at) {
    std::string changed = good;
    changed[at] ^= 1;
    for (const std::string& damaged : {changed, good.substr(0, at), good + '\0'}) {
      write_file(entry(1), damaged);
      ASSERT_EQ(cache.find(key(1)), std::nullopt) << at;
    }
  }
  cache.store(key(1), "machine code");
  EXPECT_EQ(cache.find(key(1)), "machine code");
}

TEST_F(Cache, IsPrivateAndTrustsNothingThatOthersCanWrite) {
  cache.store(key(1), "code");
  EXPECT_EQ(fs::status(entries).permissions(), fs::perms::owner_all);
  EXPECT_EQ(fs::status(entry(1)).permissions(), fs::perms::owner_read | fs::perms::owner_write);

  fs::permissions(entry(1), fs::perms::others_write, fs::perm_options::add);
  EXPECT_EQ(cache.find(key(1)), std::nullopt);
  cache.store(key(1), "code");
  fs::permissions(entries, fs::perms::group_write, fs::perm_options::add);
  EXPECT_EQ(cache.find(key(1)), std::nullopt);
  cache.store(key(2), "code");
  EXPECT_FALSE(fs::exists(entry(2)));
  EXPECT_THAT(cache.usage().problem, HasSubstr("only this user can write"));

  fs::permissions(entries, fs::perms::owner_all);
  EXPECT_EQ(cache.find(key(1)), "code");
  // Only root can give a folder away.
  if (chown(entries.c_str(), geteuid() + 1, getegid()) == 0) {
    EXPECT_EQ(cache.find(key(1)), std::nullopt);
  }
}

TEST_F(Cache, StaysWithinItsLimitAndKeepsWhatIsInUse) {
  const std::string bytes(20000, 'x');
  const auto start = fs::file_time_type::clock::now() - std::chrono::hours(1);
  cache.store(key(0), bytes);
  for (int number = 1; number <= 200; ++number) {
    cache.store(key(number), bytes);
    fs::last_write_time(entry(number), start + std::chrono::seconds(number));
    ASSERT_EQ(cache.find(key(0)), bytes);
    ASSERT_LE(cache.usage().bytes, limit);
  }
  EXPECT_GT(cache.usage().bytes, limit / 2);
  EXPECT_EQ(cache.find(key(1)), std::nullopt);
  EXPECT_EQ(cache.find(key(190)), bytes);

  cache.store(key(-1), std::string(limit, 'x'));
  EXPECT_EQ(cache.find(key(-1)), std::nullopt);
  EXPECT_EQ(cache.find(key(0)), bytes);
}

TEST_F(Cache, OnlyMissesWhereNothingCanBeWritten) {
  write_file(work / "file", "");
  const DiskCache blocked(work / "file/cache", limit);
  blocked.store(key(1), "code");
  EXPECT_EQ(blocked.find(key(1)), std::nullopt);
  EXPECT_THAT(blocked.usage().problem, HasSubstr("cannot be written"));

  rlimit before{};
  getrlimit(RLIMIT_FSIZE, &before);
  const rlimit small = {1000, before.rlim_max};
  setrlimit(RLIMIT_FSIZE, &small);
  cache.store(key(1), std::string(5000, 'x'));
  setrlimit(RLIMIT_FSIZE, &before);
  EXPECT_EQ(cache.usage().bytes, 0U);
}

TEST_F(Cache, NeverShowsHalfAnEntry) {
  const DiskCache large(cache.folder(), 1024 * limit);
  const auto race = [&](char letter) {
    for (int turn = 0; turn < 100; ++turn) {
      large.store(key(1), std::string(50000, letter));
      EXPECT_THAT(large.find(key(1)),
                  testing::AnyOf(std::string(50000, 'a'), std::string(50000, 'b')));
    }
  };
  const std::jthread other(race, 'a');
  race('b');
}

TEST_F(Cache, ClearsOnlyItsOwnFiles) {
  cache.store(key(1), "one");
  cache.store(key(2), "two");
  const std::vector<fs::path> others = {cache.folder() / "notes.txt", entries / "main.entry",
                                        entries / key(3).digest()};
  for (const fs::path& path : others) write_file(path, "mine");
  EXPECT_EQ(cache.clear().entries, 2U);
  EXPECT_EQ(cache.find(key(1)), std::nullopt);
  for (const fs::path& path : others) EXPECT_EQ(read_file(path), "mine");
}

TEST_F(Cache, TakesItsFolderAndLimitFromTheEnvironment) {
  const auto folder = [](const char* own, const char* xdg) {
    const ScopedVariable first("HEDDLE_CACHE_DIR", own);
    const ScopedVariable second("XDG_CACHE_HOME", xdg);
    const ScopedVariable third("HOME", "/home/ada");
    return DiskCache::from_environment().folder();
  };
  EXPECT_EQ(folder("here", "/xdg"), "here");
  EXPECT_EQ(folder("", "/xdg"), "/xdg/heddle");
  EXPECT_EQ(folder("", "relative"), "/home/ada/.cache/heddle");

  cache.store(key(1), "code");
  const ScopedVariable place("HEDDLE_CACHE_DIR", cache.folder());
  EXPECT_EQ(DiskCache::from_environment().find(key(1)), "code");
  const ScopedVariable off("HEDDLE_CACHE_MIB", "0");
  EXPECT_EQ(DiskCache::from_environment().find(key(1)), std::nullopt);
  const ScopedVariable wrong("HEDDLE_CACHE_MIB", "1G");
  EXPECT_THROW((void)DiskCache::from_environment(), InputError);
}

}  // namespace
}  // namespace heddle::test
