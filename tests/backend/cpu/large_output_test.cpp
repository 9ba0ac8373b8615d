// Outputs that are large enough to be written past the caches, which random kernels never reach.

#include <fmt/format.h>

#include "backend/cpu/running.hpp"

namespace heddle::test {
namespace {

/// The parameter is the number of words by which the output is off a cache line.
class LargeOutput : public testing::TestWithParam<std::uint32_t> {};

INSTANTIATE_TEST_SUITE_P(, LargeOutput, testing::Values(0, 4));

TEST_P(LargeOutput, IsWholeAndEndsWhereItShould) {
  constexpr std::uint32_t blocks = 9000;
  constexpr std::uint32_t threads = blocks * 256 - 13;
  const std::uint32_t first = GetParam();
  const Program program = kernel_with(fmt::format(
      "setp.ge.u32 %p0, %i, {}; @%p0 ret; mad.wide.u32 %d0, %i, 16, %data; shl.b32 %r0, %i, 2;"
      "add.u32 %r1, %r0, 1; add.u32 %r2, %r0, 2; add.u32 %r3, %r0, 3;"
      "st.global.v4.u32 [%d0+{}], {{%r0, %r1, %r2, %r3}};",
      threads, 4 * first));
  const Words words =
      run(program, {.grid = {blocks}, .block = {256}}, Words(std::size_t{4} * 256 * blocks, ~0u));
  const std::uint32_t* const found = words.data();
  for (std::uint32_t i = 0, end = 4 * 256 * blocks; i < end; ++i) {
    const std::uint32_t expected = i - first < 4 * threads ? i - first : ~0u;
    if (found[i] != expected) FAIL() << "word " << i << " is " << found[i];
  }
}

}  // namespace
}  // namespace heddle::test
