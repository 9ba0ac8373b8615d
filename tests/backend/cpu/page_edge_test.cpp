#include <fmt/format.h>

#include <numeric>

#include "backend/cpu/guarded_words.hpp"
#include "backend/cpu/running.hpp"

namespace heddle::test {
namespace {

TEST(PageEdge, AFullGangDoesNotReadTheGapAfterItsLastField) {
  constexpr int threads = 32;
  Words before(1024);
  std::iota(before.begin(), before.end(), 0);
  const int last = static_cast<int>(before.size()) - 1;
  const Stream stream(Device::named("cpu"));
  for (const int stride : {2, 3, 4, 7, -2, -3}) {
    for (const int fields : {1, 2}) {
      // The highest field of one thread is the last word. Each thread leaves its sum in word t.
      const int first = last - (fields - 1) - std::max(stride, 0) * (threads - 1);
      const Program program = kernel_with(fmt::format(
          "mad.wide.s32 %d0, %t, {}, %data; ld.global.u32 %r1, [%d0+{}]; ld.global.u32 %r2, "
          "[%d0+{}];"
          "add.u32 %r1, %r1, %r2; mad.wide.u32 %d1, %t, 4, %data; st.global.u32 [%d1], %r1;",
          4 * stride, 4 * first, 4 * (first + fields - 1)));
      const GuardedWords memory(before);
      stream.launch(stream.device()
                        .load(program, {.gang_width = 8})
                        .kernel<std::uint32_t*, std::uint64_t>("k"),
                    {.grid = {1}, .block = {threads}},
                    HostBuffer<std::uint32_t>::borrow(stream.device(), memory.words()), 0);
      stream.synchronize();
      for (int t = 0; t < threads; ++t) {
        EXPECT_EQ(memory.words()[t],
                  static_cast<std::uint32_t>(2 * (first + t * stride) + fields - 1))
            << stride << ", " << fields;
      }
    }
  }
}

}  // namespace
}  // namespace heddle::test
