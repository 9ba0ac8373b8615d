// Names, variables, attributes and cooperative launch.

#include "runtime/kernels.hpp"
#include "support/devices.hpp"
#include "support/refusal.hpp"

namespace heddle::test {
namespace {

TEST_P(OnEveryDevice, KernelsAreFoundByTheirCppNames) {
  std::string text;
  for (const char* name : {"_Z5plainv", "_ZN2ns4pairIiLi2EEEvv", "_Z5twicei", "_Z5twicef",
                           "_Z5aliasIjEvv", "_ZN12_GLOBAL__N_16hiddenEv"}) {
    text += ".visible .entry " + std::string(name) + "() { ret; }\n";
  }
  const Module module = load(Program(with_header(text), "k.ptx",
                                     {.lowered_names = {{"alias<uint32_t>", "_Z5aliasIjEvv"}}}));
  EXPECT_EQ(module.kernel("plain").name(), "_Z5plainv");
  EXPECT_EQ(module.kernel("ns::pair<int,2>").name(), "_ZN2ns4pairIiLi2EEEvv");
  EXPECT_EQ(module.kernel("alias< uint32_t >").name(), "_Z5aliasIjEvv");
  EXPECT_EQ(module.kernel("hidden").name(), "_ZN12_GLOBAL__N_16hiddenEv");
  EXPECT_EQ(module.kernel("_Z5twicef").name(), "_Z5twicef");
  HEDDLE_EXPECT_ERROR(module.kernel("twice"), invalid_argument, "_Z5twicei, _Z5twicef");
  HEDDLE_EXPECT_ERROR(module.kernel("pair"), not_found, "plain, ns::pair<int, 2>");
}

const Program with_variables(with_header(R"(
.visible .global .align 4 .u32 _ZN2ns5totalE = 5;
.visible .const .align 4 .u32 weights[3] = {1, 2, 3};
.visible .entry add() {
  .reg .b32 %r;
  ld.const.u32 %r, [weights+8];
  red.global.add.u32 [_ZN2ns5totalE], %r;
  ret;
})"),
                             "variables.ptx", {.lowered_names = {{"&ns::total", "_ZN2ns5totalE"}}});

TEST_P(OnEveryDevice, ModuleVariablesAreViewsThatKernelsSee) {
  const Kernel<> add(load(with_variables).kernel("add"));
  const View total = add.module().global<int>("ns::total");
  const View weights = add.module().global<int>("weights");
  EXPECT_EQ(stream().download(weights), (std::vector{1, 2, 3}));
  stream().launch(add, {.block = {2}});
  stream().upload(std::vector{100}, weights.slice(2, 3));
  stream().launch(add, {.block = {2}});
  EXPECT_EQ(stream().download(total), std::vector{211});
  EXPECT_GE(add.attributes().constant_bytes, 12U);

  // Each load has its own, which outlive the module's handle.
  const View fresh = load(with_variables).global<int>("&ns::total");
  EXPECT_EQ(stream().download(fresh), std::vector{5});
  HEDDLE_EXPECT_ERROR(add.module().global<double>("weights"), invalid_argument,
                      "module_test.cpp:", "12 bytes");
  HEDDLE_EXPECT_ERROR(add.module().global<int>("add"), not_found, "variables.ptx", "'add'");
}

TEST_P(OnEveryDevice, TheLargestCooperativeGridMeetsAndALargerOneIsRefused) {
  if (!features().waiting_blocks) {
    HEDDLE_EXPECT_ERROR(stream().launch(load(idle()), {.block = {32}, .cooperative = true}),
                        invalid_launch, "module_test.cpp:", "blocks cannot wait");
    return;
  }
  const Kernel meet = load(KernelProgram<int*>(with_header(R"(
.visible .entry meet(.param .u64 count) {
  .reg .pred %p; .reg .b32 %r, %all; .reg .b64 %d;
  ld.param.u64 %d, [count];
  mov.u32 %r, %tid.x; setp.ne.u32 %p, %r, 0; @%p ret;
  mov.u32 %all, %nctaid.x;
  red.global.add.u32 [%d], 1;
again:
  ld.volatile.global.u32 %r, [%d]; setp.lt.u32 %p, %r, %all; @%p bra again;
  ret;
})"),
                                               "meet"));
  const Occupancy occupancy = meet.occupancy({32});
  ASSERT_GE(occupancy.blocks_per_processor, 1U);
  const std::uint32_t most = occupancy.resident_blocks;
  const Buffer count = stream().upload(std::vector{0});
  stream().launch(meet, {.grid = {most}, .block = {32}, .cooperative = true}, count);
  EXPECT_EQ(stream().download(count)[0], static_cast<int>(most));
  HEDDLE_EXPECT_ERROR(
      stream().launch(meet, {.grid = {1, most + 1}, .block = {32}, .cooperative = true}, count),
      invalid_launch, "module_test.cpp:", "at most " + std::to_string(most));
  HEDDLE_EXPECT_ERROR(meet.occupancy({2048}), invalid_launch, "2048x1x1");
}

TEST(CpuLimits, SharedMemoryIsThatOfTheProgramsArchitecture) {
  const auto room = [](const std::string& target) {
    const Program program(".version 7.8\n.target " + target +
                          "\n.address_size 64\n.entry k() { ret; }");
    return Device::named("cpu").load(program).kernel("k").attributes().max_dynamic_shared_bytes;
  };
  EXPECT_EQ(room("sm_80"), 163U * 1024);
  EXPECT_EQ(room("sm_90"), 227U * 1024);
}

}  // namespace
}  // namespace heddle::test
