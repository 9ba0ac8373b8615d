// The operands and targets of matrix, asynchronous and cluster instructions.

#include <gtest/gtest.h>

#include "heddle/ptx/builder.hpp"
#include "heddle/ptx/signature.hpp"
#include "support/refusal.hpp"

namespace heddle::ptx {
namespace {

Module kernel_with(const std::string& body, const std::string& target = "sm_90a",
                   const std::string& directives = "") {
  return parse(".version 8.8\n.target " + target + "\n.address_size 64\n.entry k() " + directives +
               " { .reg .b32 r; .reg .b64 d; .reg .pred p;\n" + body + "; }");
}

const std::string product = "wgmma.mma_async.sync.aligned.m64n8k16.f32.f16.f16 {r, r, r, r}, ";

TEST(MatrixOperands, AreRefusedWithTheirCause) {
  const std::vector<std::pair<std::string, const char*>> mistakes = {
      {"mma.sync.aligned.m16n8k8.row.col.f16.f16.f16.f16 {r, r}, {r}, {r}, {r, r}",
       "operand 2 of 'mma"},
      {"ldmatrix.sync.aligned.m8n8.x4.b16 {r, r}, [d]", "expected 4 .b32 registers in braces"},
      {product + "{r, r, r, r}, d, p, 1, 1, 0, 0", "go together"},
      {product + "d, d, p, 1, 1, 0", "go together"},
      {product + "d, d, p, 1, 0, 0, 0", "expected 1 or -1, but found 0"},
      {"cp.async.ca.shared.global [r], [d], 12", "expected 4, 8 or 16"},
      {"cp.async.cg.shared.global [r], [d], 8", "expected 16"},
      {"cp.async.bulk.tensor.2d.global.shared::cta.bulk_group [d, {r}], [r]", "2 coordinates"},
      {"ld.global.b32 r, [d, {r}]", "expected 0 coordinates"},
      {"mbarrier.arrive.shared::cluster.b64 d, [r]", "write '_'"},
      {"setmaxnreg.inc.sync.aligned.u32 100", "a multiple of 8"},
      {"tensormap.replace.tile.box_dim.b1024.b32 [d], 5, r", "expected 0 to 4"},
  };
  for (const auto& mistake : mistakes)
    HEDDLE_EXPECT_ERROR(kernel_with(mistake.first), invalid_ptx, "<ptx>:5", mistake.second);
}

TEST(MatrixTargets, MustHaveTheFeature) {
  HEDDLE_EXPECT_ERROR(kernel_with("wgmma.fence.sync.aligned", "sm_90"), invalid_ptx,
                      "needs sm_90a");
  HEDDLE_EXPECT_ERROR(kernel_with("wgmma.fence.sync.aligned", "sm_100a"), invalid_ptx,
                      "sm_90a alone");
  HEDDLE_EXPECT_ERROR(kernel_with("mbarrier.arrive.b64 d, [d], 2", "sm_80"), invalid_ptx,
                      "needs sm_90");
  HEDDLE_EXPECT_ERROR(kernel_with("ret", "sm_80", ".explicitcluster"), invalid_ptx,
                      "a cluster needs sm_90");
}

TEST(MatrixTargets, AreChosenByTheBuilder) {
  Builder builder;
  KernelBuilder kernel = builder.kernel("k");
  const Register map = kernel.make_register(Type::b64);
  const Register x = kernel.make_register(Type::s32);
  const std::vector<TextOperand> operands = {{x}, {map}};
  kernel.emit_text("cp.async.bulk.prefetch.tensor.1d.L2.global [%1, {%0}];", operands);
  EXPECT_EQ(builder.finish().target, Target{90});
  const auto first = std::get<Instruction>(builder.finish().functions[0].body[0]);
  EXPECT_TRUE(first.operands[0] == Operand(Address{map, 0, {x}}));
  kernel.emit_text("wgmma.fence.sync.aligned;");
  EXPECT_EQ(builder.finish().target, (Target{90, 'a'}));
}

TEST(Clusters, SurvivePrintingAndShowInAnOutline) {
  const Module module = kernel_with("ret", "sm_90", ".explicitcluster .reqnctapercluster 2, 3");
  EXPECT_TRUE(parse(print(module)) == module);
  const LaunchBounds bounds = outline(print(module)).kernels.at(0).bounds;
  EXPECT_EQ(bounds.required_cluster, (Dim3{2, 3}));
  EXPECT_TRUE(bounds.needs_cluster);
}

}  // namespace
}  // namespace heddle::ptx
