#include "base/shared_library.hpp"

#include <gtest/gtest.h>

#include "support/files.hpp"
#include "support/process.hpp"
#include "support/refusal.hpp"
#include "support/scoped_variable.hpp"

namespace heddle {
namespace {

using test::ScopedVariable;

class SharedLibraryTest : public ::testing::Test {
 protected:
  /// Puts a real library at that place in the temporary folder.
  std::string install(const std::string& relative) {
    const std::filesystem::path file = folder / relative;
    std::filesystem::create_directories(file.parent_path());
    std::filesystem::copy_file(test::program_folder() / "libfake_cuda.so", file);
    return file;
  }

  test::TemporaryFolder folder;
  LibrarySearch search = {.title = "The loom",
                          .override_variable = "HEDDLE_TEST_LOOM",
                          .names = {"libloom.so.2", "libloom.so.1"},
                          .folders = {folder / "first", folder / "second"},
                          .remedy = "Install the loom."};
};

TEST_F(SharedLibraryTest, FindsASystemLibraryAndItsSymbols) {
  search.names.emplace_back("libm.so.6");
  const SharedLibrary library = SharedLibrary::load(search);
  auto* root = reinterpret_cast<double (*)(double)>(library.find("sqrt"));
  ASSERT_NE(root, nullptr);
  EXPECT_EQ(root(9.0), 3.0);
  EXPECT_EQ(library.find("no_such_symbol"), nullptr);
}

TEST_F(SharedLibraryTest, PrefersTheBetterNameToTheEarlierFolder) {
  install("first/libloom.so.1");
  const std::string better = install("second/libloom.so.2");
  search.isolate = true;
  EXPECT_EQ(SharedLibrary::load(search).path(), better);
}

TEST_F(SharedLibraryTest, LooksInCondaAndPipFolders) {
  const ScopedVariable conda("CONDA_PREFIX", folder / "my [conda]");
  const ScopedVariable pip("VIRTUAL_ENV", folder / "venv");
  const std::string from_conda = install("my [conda]/lib/libloom.so.1");
  EXPECT_EQ(SharedLibrary::load(search).path(), from_conda);
  const std::string from_pip =
      install("venv/lib/python3.12/site-packages/nvidia/cu13/lib/libloom.so.2");
  EXPECT_EQ(SharedLibrary::load(search).path(), from_pip);
}

TEST_F(SharedLibraryTest, AnOverrideIsTheOnlyFileTried) {
  install("first/libloom.so.2");
  const std::string chosen = install("elsewhere/own.so");
  const ScopedVariable good("HEDDLE_TEST_LOOM", chosen);
  EXPECT_EQ(SharedLibrary::load(search).path(), chosen);
  const ScopedVariable bad("HEDDLE_TEST_LOOM", folder / "absent.so");
  HEDDLE_EXPECT_ERROR(SharedLibrary::load(search), library_unavailable,
                      "HEDDLE_TEST_LOOM=", "absent.so: cannot open");
}

TEST_F(SharedLibraryTest, ListsEachAttemptWithItsReason) {
  const std::string damaged = install("second/libloom.so.2");
  test::write_file(damaged, std::string(200, 'x'));
  HEDDLE_EXPECT_ERROR(
      SharedLibrary::load(search), library_unavailable,
      "The loom was not found (tried libloom.so.2, libloom.so.1). Install the loom.",
      "  libloom.so.1: cannot open", damaged + ": invalid ELF header",
      "also looked in " + (folder / "first").string());
}

}  // namespace
}  // namespace heddle
