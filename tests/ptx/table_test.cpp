#include "ptx/table.hpp"

#include <gtest/gtest.h>

#include <map>

#include "heddle/ptx/builder.hpp"
#include "ptx/specials.hpp"
#include "support/every_form.hpp"
#include "support/nvidia_tools.hpp"
#include "support/refusal.hpp"

namespace heddle::ptx {
namespace {

using test::modules_of_every_form;

TEST(InstructionTable, PtxasTakesEveryFormAtItsLowestVersionAndTarget) {
  HEDDLE_NEEDS_PTXAS();
  for (const Module& module : modules_of_every_form()) {
    const std::string text = print(module);
    const test::Assembly assembly = test::assemble_with_ptxas(
        text, module.target.number >= 90 ? module.target.to_string() : "sm_90");
    EXPECT_TRUE(assembly.ok) << text.substr(0, 30) << "\n" << assembly.log.substr(0, 1500);
  }
}

TEST(InstructionTable, EveryFormSurvivesPrintingAndParsing) {
  for (const Module& module : modules_of_every_form()) EXPECT_TRUE(parse(print(module)) == module);
}

TEST(InstructionTable, PtxasTakesEverySpecialRegisterAtItsLowestVersionAndTarget) {
  HEDDLE_NEEDS_PTXAS();
  std::map<std::pair<Version, int>, std::vector<Special>> by_needs;
  for (const Special special : all_specials()) {
    const Requirements needs = requirements_of(special);
    by_needs[{needs.version, needs.target}].push_back(special);
  }
  for (const auto& [needs, specials] : by_needs) {
    Builder builder;
    KernelBuilder kernel = builder.kernel("specials");
    for (const Special special : specials) {
      const int bits = bits_of(special);
      const Type type = bits == 1 ? Type::pred : type_of(TypeKind::unsigned_integer, bits);
      kernel.emit("mov." + std::string(name_of(type)), {kernel.make_register(type), special});
    }
    const test::Assembly assembly = test::assemble_with_ptxas(print(builder.finish()), "sm_90");
    EXPECT_TRUE(assembly.ok) << assembly.log;
  }
}

TEST(InstructionTable, ModifiersMayComeInAnyOrder) {
  EXPECT_EQ(Form("atom.add.global.gpu.release.u32").to_string(), "atom.release.gpu.global.add.u32");
  EXPECT_NE(Form("cvt.u32.u64"), Form("cvt.u64.u32"));
}

TEST(InstructionTable, RefusesWhatIsNotAForm) {
  HEDDLE_EXPECT_ERROR(Form("frob.u32"), invalid_ptx, "instruction 'frob.u32'");
  HEDDLE_EXPECT_ERROR(Form("add.fast.f32"), invalid_ptx, "modifier 'fast'");
  HEDDLE_EXPECT_ERROR(Form("div.f32"), invalid_ptx, "'div.f32' is not a form",
                      "div.approx|full|rn");
  HEDDLE_EXPECT_ERROR(Form("tex.2d.v4.f32.f32"), unsupported, "'tex.2d.v4.f32.f32'", "texture");
  HEDDLE_EXPECT_ERROR(Form("wgmma.mma_async.sp.sync.aligned"), unsupported, "sparse");
  for (const char* spelling :
       {"", "add", "add..u32", "add.rn.rz.f32", "add.rn.rn.f32", "add.u32.u32", "mul.u32",
        "ld.shared.v4.f64", "ld.shared.L2::128B.u32", "ld.v8.u16", "ld.v2.b128", "add.u32.m8n8",
        "mma.sync.aligned.m16n8k16.col.row.f32.f16.f16.f32", "cp.async.ca.global.shared",
        "wgmma.mma_async.sync.aligned.m64n40k32.s32.s8.s8"}) {
    EXPECT_THROW(Form{spelling}, InputError) << spelling;
  }
}

}  // namespace
}  // namespace heddle::ptx
