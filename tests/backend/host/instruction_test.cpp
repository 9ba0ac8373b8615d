// Corner values, worked out from the text of the ISA. They run on GPUs too.

#include <fmt/format.h>

#include "ptx/table.hpp"
#include "support/devices.hpp"

namespace heddle::test {
namespace {

struct Case {
  std::string form;
  std::vector<std::uint64_t> operands;
  std::uint64_t expected;
};

constexpr std::uint64_t ones = ~std::uint64_t{0};
constexpr std::uint64_t one = 0x3f800000;
constexpr std::uint64_t minus = 0x80000000;
constexpr std::uint64_t nan = 0x7fc00000;
constexpr std::uint64_t infinity = 0x7f800000;
constexpr std::uint64_t tiny = 0x30800000;  // 2^-30

std::string register_for(ptx::Type type, std::size_t number) {
  return fmt::format("%b{}_{}", bits_of(type) == 8 ? 16 : bits_of(type), number);
}

/// Operands come from memory, so that no compiler works the answer out. Both threads read the
/// same ones, but unless `is_uniform` that is hidden, so that `cpu` computes with vectors.
std::string kernel_for(const std::vector<Case>& cases, bool is_uniform) {
  std::string text = fmt::format(R"(.version 7.8
.target sm_80
.address_size 64
.visible .entry cases(.param .u64 in, .param .u64 out) {{
.reg .pred %b1_<5>; .reg .b16 %b16_<5>; .reg .b32 %b32_<5>, %t; .reg .b64 %b64_<5>, %in, %out;
ld.param.u64 %in, [in]; ld.param.u64 %out, [out]; mov.u32 %t, %tid.x;
{})",
                                 is_uniform ? ""
                                            : "clz.b32 %t, %t; shr.u32 %t, %t, 6; cvt.u64.u32 "
                                              "%b64_0, %t; add.u64 %in, %in, %b64_0;\n");
  for (std::size_t i = 0; i < cases.size(); ++i) {
    const ptx::Form form(cases[i].form);
    const std::vector<ptx::Role>& roles = ptx::row_of(form).roles;
    std::vector<std::string> operands;
    for (std::size_t j = 0; j < roles.size(); ++j) {
      const ptx::Type type = roles[j].type_in(form);
      operands.push_back(roles[j].immediate_only ? std::to_string(cases[i].operands[j - 1])
                                                 : register_for(type, j));
      if (j == 0 || roles[j].immediate_only) continue;
      const std::size_t offset = 8 * (4 * i + j - 1);
      text +=
          type == ptx::Type::pred
              ? fmt::format("ld.global.b32 %t, [%in+{}]; setp.ne.b32 {}, %t, 0;\n", offset,
                            operands[j])
              : fmt::format("ld.global.b{} {}, [%in+{}];\n", bits_of(type), operands[j], offset);
    }
    text += fmt::format("{} {};\n", cases[i].form, fmt::join(operands, ", "));
    const ptx::Type result = roles[0].type_in(form);
    text +=
        result == ptx::Type::pred
            ? fmt::format("selp.b32 %t, 1, 0, %b1_0; st.global.b32 [%out+{}], %t;\n", 8 * i)
            : fmt::format("st.global.b{} [%out+{}], {};\n", bits_of(result), 8 * i, operands[0]);
  }
  return text + "ret;\n}\n";
}

class Instructions : public OnEveryDevice {
 protected:
  void check(const std::vector<Case>& cases) {
    if (device().info().compute_capability < ComputeCapability{8, 0})
      GTEST_SKIP() << "No GPU: of sm_80 or newer";
    std::vector<std::uint64_t> operands(4 * cases.size());
    for (std::size_t i = 0; i < cases.size(); ++i)
      std::ranges::copy(cases[i].operands, &operands[4 * i]);
    for (const bool is_uniform : {true, false}) {
      const auto kernel = load(Program(kernel_for(cases, is_uniform)))
                              .kernel<const std::uint64_t*, std::uint64_t*>("cases");
      const Buffer out = stream().upload(std::vector<std::uint64_t>(cases.size()));
      stream().launch(kernel, {.grid = {1}, .block = {2}}, stream().upload(operands), out);
      const std::vector<std::uint64_t> results = stream().download(out);
      for (std::size_t i = 0; i < cases.size(); ++i) {
        EXPECT_EQ(fmt::format("{:#x}", results[i]), fmt::format("{:#x}", cases[i].expected))
            << fmt::format("{} {:#x}", cases[i].form, fmt::join(cases[i].operands, ", "));
      }
    }
  }
};

HEDDLE_TEST_ON_EVERY_DEVICE(Instructions);

TEST_P(Instructions, IntegerArithmetic) {
  check({
      {"add.u16", {0xffff, 2}, 1},
      {"add.sat.s32", {0x7fffffff, 1}, 0x7fffffff},
      {"sub.sat.s32", {minus, 1}, minus},
      {"mul.hi.s32", {0xffffffff, 2}, 0xffffffff},
      {"mul.hi.u32", {0xffffffff, 2}, 1},
      {"mul.hi.u64", {ones, ones}, ones - 1},
      {"mul.hi.s64", {ones, ones}, 0},
      {"mul.wide.s16", {0x8000, 2}, 0xffff0000},
      {"mul.wide.u32", {0xffffffff, 0xffffffff}, 0xfffffffe00000001},
      {"mad.wide.s32", {0xfffffffe, 3, 1}, ones - 4},
      {"mad.hi.sat.s32", {0x7fffffff, 0x7fffffff, 0x7fffffff}, 0x7fffffff},
      {"mul24.lo.s32", {0x00ffffff, 5}, 0xfffffffb},
      {"mul24.hi.u32", {0xff800000, 0x000400}, 0x20000},
      {"sad.s32", {0xfffffffd, 4, 10}, 17},
      {"dp4a.s32.u32", {0xff020304, 0x80010203, 200}, 92},
      {"dp2a.hi.u32.s32", {0xffff0002, 0xff050000, 0}, 0xffff000b},
      {"set.lt.u32.s32", {minus, 0}, 0xffffffff},
      {"set.ge.f32.u16", {1, 1}, one},
      {"div.s32", {0xfffffff9, 2}, 0xfffffffd},
      {"div.u32", {0xffffffff, 3}, 0x55555555},
      {"div.s64", {ones - 8, ones}, 9},
      {"rem.s32", {0xfffffff9, 2}, 0xffffffff},
      {"rem.u16", {0xffff, 10}, 5},
      {"abs.s32", {minus}, minus},
      {"neg.s16", {1}, 0xffff},
      {"min.s32", {minus, 1}, minus},
      {"min.u32", {minus, 1}, 1},
      {"max.s64", {ones, 0}, 0},
      {"setp.lt.s16", {0x8000, 0}, 1},
      {"setp.hi.u32", {minus, 1}, 1},
      {"setp.eq.xor.u32", {1, 1, 1}, 0},
      {"selp.b64", {1, 2, 0}, 2},
  });
}

TEST_P(Instructions, Bits) {
  check({
      {"shl.b32", {1, 32}, 0},
      {"shl.b16", {1, 0x10001}, 0},
      {"shr.s32", {minus, 99}, 0xffffffff},
      {"shr.u64", {ones, 64}, 0},
      {"shr.s16", {0x8000, 1}, 0xc000},
      {"shf.l.wrap.b32", {minus, 1, 33}, 3},
      {"shf.l.clamp.b32", {7, 1, 40}, 7},
      {"shf.r.clamp.b32", {7, 1, 40}, 1},
      {"shf.r.wrap.b32", {2, 1, 1}, 0x80000001},
      {"lop3.b32", {0xf0, 0xcc, 0xaa, 0x1a}, 0x1a},
      {"popc.b64", {ones}, 64},
      {"clz.b32", {0}, 32},
      {"clz.b64", {1}, 63},
      {"brev.b32", {3}, 0xc0000000},
      {"bfind.s32", {0xffffffff}, 0xffffffff},
      {"bfind.s32", {0xfffffff0}, 3},
      {"bfind.shiftamt.u64", {2}, 62},
      {"bfe.u32", {0xabcd1234, 12, 8}, 0xd1},
      {"bfe.s32", {0xabcd1234, 12, 8}, 0xffffffd1},
      {"bfe.s32", {minus, 40, 4}, 0xffffffff},
      {"bfe.s32", {0xffffffff, 4, 0}, 0},
      {"bfi.b32", {0xff, 0, 28, 8}, 0xf0000000},
      {"bfi.b32", {0xff, 5, 32, 8}, 5},
      {"bmsk.wrap.b32", {33, 2}, 6},
      {"bmsk.wrap.b32", {1, 32}, 0},
      {"bmsk.clamp.b32", {4, 99}, 0xfffffff0},
      {"bmsk.clamp.b32", {32, 1}, 0},
      {"prmt.b32", {0x33221180, 0x77665544, 0x8741}, 0xff774411},
      {"not.pred", {1}, 0},
      {"xor.pred", {1, 0}, 1},
  });
}

TEST_P(Instructions, FloatingPoint) {
  check({
      {"add.rn.f32", {one, tiny}, one},
      {"add.rp.f32", {one, tiny}, one + 1},
      {"sub.rz.f32", {one, tiny}, one - 1},
      {"sub.rm.f32", {one, one}, minus},
      {"add.sat.f32", {nan, one}, 0},
      {"add.f32", {1, 1}, 2},
      {"add.ftz.f32", {1, 1}, 0},
      {"mul.rz.f32", {0x7f7fffff, 0x40000000}, 0x7f7fffff},
      {"mul.ftz.f32", {minus | 0x00800000, 0x3f000000}, minus},
      {"fma.rn.f32", {one + 1, one + 1, minus | (one + 2)}, 0x28800000},
      {"fma.rm.f32", {minus | tiny, one, one}, one - 1},
      {"fma.rm.f32", {tiny, one, minus | one}, minus | one},
      {"fma.rp.f32", {1, 1, one}, one + 1},
      {"fma.rz.f32", {tiny, one, minus | one}, minus | (one - 1)},
      {"fma.rp.f32", {one + 1, one + 1, 0}, one + 3},
      {"fma.rp.f64", {1, 1, 0x3ff0000000000000}, 0x3ff0000000000001},
      {"div.rn.f32", {one, 0x40400000}, 0x3eaaaaab},
      {"div.rz.f32", {one, 0x40400000}, 0x3eaaaaaa},
      {"div.rn.f32", {one, minus}, minus | infinity},
      {"sqrt.rn.f32", {minus}, minus},
      {"sqrt.rp.f32", {0x40000000}, 0x3fb504f4},
      {"rcp.rn.f64", {0x4008000000000000}, 0x3fd5555555555555},
      {"rcp.approx.ftz.f64", {0x40000000ffffffff}, 0x3fe0000000000000},
      {"min.f32", {nan, one}, one},
      {"max.f32", {one, nan}, one},
      {"min.f32", {0, minus}, minus},
      {"max.f32", {0, minus}, 0},
      {"max.f32", {minus, 0}, 0},
      {"copysign.f32", {minus, one}, minus | one},
      {"abs.f32", {minus | 1}, 1},
      {"neg.ftz.f32", {1}, minus},
      {"setp.ne.f32", {nan, one}, 0},
      {"setp.neu.f32", {nan, one}, 1},
      {"setp.eq.ftz.f32", {1, minus}, 1},
      {"setp.num.f32", {infinity, one}, 1},
      {"testp.subnormal.f32", {1}, 1},
      {"testp.finite.f32", {infinity}, 0},
      {"ex2.approx.f32", {minus | infinity}, 0},
      {"ex2.approx.f32", {infinity}, infinity},
      {"ex2.approx.ftz.f32", {0xc3020000}, 0},
      {"ex2.approx.f32", {minus}, one},
      {"lg2.approx.f32", {minus}, minus | infinity},
      {"lg2.approx.ftz.f32", {1}, minus | infinity},
      {"lg2.approx.f32", {infinity}, infinity},
      {"sin.approx.f32", {minus}, minus},
      {"cos.approx.f32", {0}, one},
      {"tanh.approx.f32", {minus | infinity}, minus | one},
      {"tanh.approx.f32", {1}, 1},
      {"rsqrt.approx.f32", {minus}, minus | infinity},
      {"set.eq.f16.f16", {0x8000, 0}, 0x3c00},
      {"set.lt.f16x2.f16x2", {0x00004000, 0x3c003c00}, 0x3c000000},
      {"set.gtu.u32.f16x2", {0x00007fff, 0}, 0xffff},
      {"add.f16", {0x3c00, 0x1000}, 0x3c00},
      {"fma.rn.f16", {0x3c01, 0x3c01, 0xbc02}, 0x0010},
      {"mul.f16x2", {0x40003c00, 0x42004400}, 0x46004400},
      {"fma.rn.bf16", {0x3f88, 0x3f88, 0x0001}, 0x3f91},
      {"fma.rn.relu.bf16", {0xbf80, 0x3f80, 0}, 0},
  });
}

TEST_P(Instructions, Conversions) {
  check({
      {"cvt.s32.s8", {0x80}, 0xffffff80},
      {"cvt.u64.s32", {minus}, 0xffffffff80000000},
      {"cvt.s64.u16", {0xffff}, 0xffff},
      {"cvt.sat.u8.s32", {0xffffffff}, 0},
      {"cvt.sat.s16.u32", {minus}, 0x7fff},
      {"cvt.rni.s32.f32", {0x40200000}, 2},
      {"cvt.rmi.s32.f32", {minus | 1}, 0xffffffff},
      {"cvt.rmi.ftz.s32.f32", {minus | 1}, 0},
      {"cvt.rzi.s32.f32", {0x4f000000}, 0x7fffffff},
      {"cvt.rzi.u32.f32", {minus | one}, 0},
      {"cvt.rzi.u64.f32", {infinity}, ones},
      {"cvt.rzi.s32.f32", {nan}, 0},
      {"cvt.rzi.s64.f32", {nan}, 0x8000000000000000},
      {"cvt.rzi.s32.f64", {0x7ff8000000000000}, minus},
      {"cvt.rpi.f32.f32", {minus | tiny}, minus},
      {"cvt.sat.f32.f32", {0x40000000}, one},
      {"cvt.rn.f32.u32", {0xffffffff}, 0x4f800000},
      {"cvt.rz.f32.u32", {0xffffffff}, 0x4f7fffff},
      {"cvt.rn.f32.u64", {0x8000008000000001}, 0x5f000001},
      {"cvt.rm.f64.s64", {0x8000000000000001}, 0xc3e0000000000000},
      {"cvt.rp.f32.f64", {1}, 1},
      {"cvt.f64.f32", {1}, 0x36a0000000000000},
      {"cvt.rn.f16.f32", {0x477ff000}, 0x7c00},
      {"cvt.rz.f16.f32", {0x477ff000}, 0x7bff},
      {"cvt.rn.f16.f32", {0x33c00000}, 2},
      {"cvt.f32.f16", {0x8001}, 0xb3800000},
      {"cvt.f32.bf16", {0xc049}, 0xc0490000},
      {"cvt.rn.bf16.f32", {0x3f818000}, 0x3f82},
      {"cvt.rn.relu.f16x2.f32", {one, minus | one}, 0x3c000000},
      {"cvt.rna.tf32.f32", {0x3f801000}, 0x3f802000},
  });
}

}  // namespace
}  // namespace heddle::test
