#include <fmt/format.h>

#include <algorithm>
#include <random>

#include "backend/cpu/kernel_text.hpp"
#include "backend/cpu/random_kernel.hpp"
#include "backend/opencl/on_opencl.hpp"

namespace heddle::test {
namespace {

std::vector<std::uint32_t> run_random(const Device& device, const RandomKernel& random,
                                      std::uint32_t seed) {
  const Stream stream(device);
  const auto arrays = arrays_for(random, seed);
  const Buffer input = stream.upload(arrays[0]);
  const Buffer marks = stream.upload(arrays[1]);
  const Buffer output = stream.upload(arrays[2]);
  const auto kernel =
      device.load(Program(random.ptx), {.interpret = true})
          .kernel<const std::uint32_t*, std::uint32_t*, std::uint32_t*, std::uint32_t>("random");
  stream.launch(kernel, {.grid = random.grid, .block = random.block}, input, marks, output,
                seed * 37 % (RandomKernel::most_n + 1));
  std::vector<std::uint32_t> words = stream.download(marks);
  std::ranges::copy(stream.download(output), std::back_inserter(words));
  return words;
}

TEST_F(Translated, RandomKernelsAgreeWithTheInterpreter) {
  for_each_seed(10, 60, [&](std::uint32_t seed) {
    const RandomKernel kernel = make_random_kernel(seed, 1, Meeting::at_one_instruction);
    const Words expected = run_random(Device::named("cpu"), kernel, seed);
    Words actual;
    ASSERT_NO_THROW(actual = run_random(device(), kernel, seed));
    const auto [right, wrong] = std::ranges::mismatch(expected, actual);
    EXPECT_TRUE(right == expected.end())
        << "word " << right - expected.begin() << " is " << *wrong << ", not " << *right;
  });
}

/// Who takes each branch together.
enum class Party { thread, warp, block, provably_block };

/// Nodes that jump to one another at random, with the meetings that `party` allows. `%r1` is a hash
/// of all that a thread has seen, `%r2` decides the branches, and `%r3` bounds those that go back.
std::string random_jumps(std::uint32_t seed, Party party) {
  std::mt19937 numbers(seed);
  const auto random = [&] { return static_cast<std::uint32_t>(numbers()); };
  const std::uint32_t nodes = 3 + random() % 8;
  const bool may_exit = party == Party::block && random() % 2 == 0;
  const std::array starts = {"mov.u32 %r2, %i;", "shr.u32 %r2, %i, 5;", "shr.u32 %r2, %i, 6;",
                             "mov.u32 %r2, %ctaid.x;"};
  std::string text = fmt::format(
      ".shared .u32 slots[64]; mov.u32 %r1, %i; mov.u32 %r3, 6; {}\n"
      "mov.u32 %r6, slots; mad.lo.u32 %r6, %t, 4, %r6; xor.b32 %r7, %r6, {};\n"
      "st.shared.u32 [%r6], 0; bar.sync 0;\n",
      starts[static_cast<int>(party)], party == Party::warp ? 20 : 132);
  for (std::uint32_t node = 0; node < nodes; ++node) {
    text += fmt::format("n{0}: mad.lo.u32 %r1, %r1, 31, {0};\n", node);
    const std::uint32_t choice = party == Party::thread ? 9 : random() % 6;
    const std::string_view barrier = party == Party::warp ? "bar.warp.sync -1;" : "bar.sync 0;";
    if (choice == 0) {
      text += fmt::format("st.shared.u32 [%r6], %r1; {0} ld.shared.u32 %r4, [%r7]; {0}\n", barrier);
    } else if (choice == 1 && !may_exit) {
      text += "shfl.sync.bfly.b32 %r4, %r1, 3, 31, -1;\n";
    } else if (choice <= 2) {
      text += "and.b32 %r4, %r1, 2; setp.eq.u32 %p1, %r4, 0;\n";
      text += party == Party::warp ? "vote.sync.ballot.b32 %r4, %p1, -1;\n"
                                   : "bar.red.popc.u32 %r4, 0, %p1;\n";
    }
    if (choice <= 2) text += "add.u32 %r1, %r1, %r4;\n";
    if (may_exit && random() % 3 == 0)
      text += "rem.u32 %r4, %r1, 7; setp.eq.u32 %p1, %r4, 0; @%p1 bra done;\n";
    for (std::uint32_t jumps = random() % 3; jumps > 0; --jumps) {
      const std::uint32_t to = random() % (nodes + 1);
      text +=
          "mad.lo.u32 %r2, %r2, 1664525, 1013904223; and.b32 %r4, %r2, 0x400000;\n"
          "setp.ne.u32 %p0, %r4, 0;\n";
      if (to <= node) text += "sub.s32 %r3, %r3, 1; setp.ge.and.s32 %p0, %r3, 0, %p0;\n";
      text += fmt::format("@%p0 bra n{};\n", to);
    }
  }
  return text +
         fmt::format("n{}: done: mad.wide.u32 %d0, %i, 4, %data; st.global.u32 [%d0], %r1;", nodes);
}

TEST_F(Translated, RandomJumpsAroundMeetingsAgreeWithTheInterpreter) {
  for_each_seed(20, 160, [&](std::uint32_t seed) {
    const std::string body = random_jumps(seed, static_cast<Party>(seed % 4));
    const LaunchShape shape{.grid = {6}, .block = {64}};
    const Words expected = run_on(Device::named("cpu"), kernel_with(body), shape, Words(384));
    Words actual;
    ASSERT_NO_THROW(actual = run_on(device(), kernel_with(body), shape, Words(384))) << body;
    EXPECT_TRUE(actual == expected) << body;
  });
}

}  // namespace
}  // namespace heddle::test
