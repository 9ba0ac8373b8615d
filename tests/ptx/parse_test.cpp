#include <gtest/gtest.h>

#include <algorithm>
#include <random>

#include "heddle/ptx/signature.hpp"
#include "ptx/text.hpp"
#include "support/nvidia_tools.hpp"
#include "support/refusal.hpp"

namespace heddle::ptx {
namespace {

const std::string header = ".version 7.0\n.target sm_75\n.address_size 64\n";

/// `line` becomes line 7.
std::string kernel_with(const std::string& line) {
  return header +
         ".visible .entry k(.param .u64 p) {\n.reg .b32 %r<4>; .reg .f32 %f; .reg .b64 %d;\n" +
         ".reg .pred %p; .shared .b32 s[4];\n" + line + "\n}\n";
}

std::vector<Instruction> instructions_of(const Function& function) {
  std::vector<Instruction> instructions;
  for (const Statement& statement : function.body) {
    if (const auto* instruction = std::get_if<Instruction>(&statement))
      instructions.push_back(*instruction);
  }
  return instructions;
}

constexpr const char* ordinary_cuda = R"(
#include <cuda_fp16.h>
#include <cstdio>
struct Box { float low[3]; double weight; char tag; };
__constant__ float weights[2][2] = {{1, 2}, {3}};
__device__ int table[3] = {5, -6, 7};
__managed__ int calls;
__device__ int* second = table + 1;
__device__ __noinline__ Box grow(Box box, float by) { box.low[1] -= by; return box; }
extern "C" __global__ void __launch_bounds__(128, 2) mixed(Box box, const float4* in, double* out, __half* h, bool flag) {
  extern __shared__ float dynamic[];
  __shared__ int count;
  float own[9];
  int t = threadIdx.x;
  #pragma unroll 1
  for (int i = 0; i < 9; ++i) own[i] = in[t + i].y * weights[i & 1][t & 1];
  dynamic[t] = __shfl_xor_sync(~0u, own[*second & 7], 1);
  atomicAdd(&calls, 1);
  atomicAdd(&count, __syncthreads_count(flag));
  h[t] = __float2half(expf(dynamic[t ^ 3]) + __half2float(h[t + 1]));
  out[t] = pow(grow(box, sinf(own[t % 9])).low[1], box.weight) + sin(out[t]) + __popc(count);
}
struct Shape { __device__ virtual int sides() const { return 0; } };
struct Square : Shape { __device__ int sides() const override { return 4; } };
struct __attribute__((packed)) Tagged { char tag; int* place; };
__device__ Tagged tagged = {1, table + 2};
extern "C" __global__ void make(Shape** shape) { *shape = *tagged.place ? new Square : new Shape; }
extern "C" __global__ void use(Shape* shape) { printf("%d", shape->sides()); }
extern "C" __global__ void nothing() {}
)";

TEST(Parse, WhatNvccWritesComesBackTheSameAndStillAssembles) {
  HEDDLE_NEEDS_NVCC();
  HEDDLE_NEEDS_PTXAS();
  for (const std::vector<std::string>& flags :
       std::vector<std::vector<std::string>>{{"-arch=sm_75"},
                                             {"-arch=sm_90", "-lineinfo", "--use_fast_math"},
                                             {"-arch=sm_120"},
                                             {"-arch=sm_80", "-G"}}) {
    SCOPED_TRACE(flags.back());
    const Module module = parse(test::compile_with_nvcc(ordinary_cuda, flags));
    const std::string printed = print(module);
    EXPECT_TRUE(parse(printed) == module);
    const test::Assembly assembly = test::assemble_with_ptxas(printed, module.target.to_string());
    EXPECT_TRUE(assembly.ok) << assembly.log;

    const Signature signature = signature_of(*module.find("mixed"));
    ASSERT_EQ(signature.parameters.size(), 5);
    EXPECT_EQ(signature.parameters[0].size, 32);
    EXPECT_EQ(signature.parameters[4].offset, 56);
    EXPECT_EQ(signature.bounds.max_threads, Dim3{128});
  }
}

TEST(Parse, ReadsEveryWayToWriteANumber) {
  const Module module =
      parse(kernel_with("mov.b32 %r0, 0x1F; mov.b32 %r0, 017; mov.b32 %r0, 0b101U; mov.b32 %r0, "
                        "-3; mov.b32 %r0, WARP_SZ;"
                        "mov.f32 %f, 0fBF800000; mov.f32 %f, -1.5e+2; mov.f32 %f, .25; mov.f32 %f, "
                        "0d4000000000000000;"));
  const std::vector<Immediate> expected = {31, 15, 5, -3, 32, -1.0f, -150.0, 0.25, 2.0};
  const std::vector<Instruction> instructions = instructions_of(module.functions[0]);
  ASSERT_EQ(instructions.size(), expected.size());
  for (std::size_t i = 0; i < expected.size(); ++i) {
    EXPECT_TRUE(instructions[i].operands[1] == Operand(expected[i])) << i;
  }
}

TEST(Parse, WorksOutConstantExpressions) {
  const std::vector<std::pair<std::string, Immediate>> cases = {
      {"(0xf0 & 0xcc) | ~0xaa & 0xff", 0xd5},
      {"1 + 2 * 3 - 8 / 4 - 1", 4},
      {"1 << 4 >> 2 == 4", 1},
      {"-7 / 2", -3},
      {"-8 >> 1", -4},
      {"(.u64)-8 >> 60", 15},
      {"-1 % 10", 5},
      {"-1 < 1", 1},
      {"-1 < 1U", 0},
      {"!5 || 2 > 3 ? 10 : 2 * WARP_SZ", 64},
      {"-(1.5 + 0.25) * 2.0", -3.5},
  };
  for (const auto& [text, value] : cases) {
    const Module module = parse(kernel_with("mov.b64 %d, " + text + ";"));
    EXPECT_TRUE(instructions_of(module.functions[0])[0].operands[1] == Operand(value)) << text;
  }
  const Module module = parse(kernel_with("ld.u32 %r0, [%d - 4 * 3 + 2];"));
  EXPECT_EQ(std::get<Address>(instructions_of(module.functions[0])[0].operands[1]).offset, -10);
}

TEST(Parse, RareSyntaxComesBackTheSameAndStillAssembles) {
  const Module module = parse(header + R"(
.func (.reg .u32 y) twice(.reg .u32 x);
.func (.reg .u32 y) other_name(.reg .u32 x);
.global .u32 word;
.global .u8 low_bytes[3] = {0xFF(generic(word) + 4), 0xFF00(generic(word) + 4), 0xFF00(0x1234)};
.global .u64 table[1] = {twice};
.func (.reg .u32 y) twice(.reg .u32 x) { .reg .u32 t; mov.u32 t, x; add.u32 y, t, t; ret; }
.alias other_name, twice;
.entry k() .maxnreg 32 {
  .reg .b32 %r<4>; .reg .b64 %d; .reg .v2 .b32 v;
  ld.global.u64 %d, [table]; ld.global.v2.b32 v, [%d]; add.u32 %r0, v.x, v.g;
  vmad.s32.u32.u32 %r1, -%r0.h1, %r0.b2, %r0; vadd4.u32.u32.u32 %r1.b31, %r0.b0123, %r1, %r0;
  call (%r2), other_name, (7);
  call (%r2), %d, (%r1), table;
  { some: .calltargets twice; call (%r2), %d, (%r1), some; }
  { some: .callprototype (.reg .u32 _) _ (.reg .u32 _); call (%r2), %d, (%r1), some; }
  ways: .branchtargets way<2>, end;
  brx.idx %r2, ways;
  way1: way0: end: ret;
})");
  const Function& kernel = *module.find("k");
  EXPECT_EQ(kernel.branch_targets[0].labels, (std::vector<Label>{{1}, {0}, {2}}));
  EXPECT_TRUE(module.variables[1].initial_values[2] ==
              decltype(Variable::initial_values)::value_type(Immediate(0x12)));
  EXPECT_TRUE(parse(print(module)) == module);
  HEDDLE_NEEDS_PTXAS();
  std::string text = print(module);
  const test::Assembly assembly =
      test::assemble_with_ptxas(text.replace(text.find("7.0"), 3, "7.3"), "sm_75");
  EXPECT_TRUE(assembly.ok) << assembly.log;
}

TEST(Parse, NestedScopesKeepTheirOwnNames) {
  const Module module =
      parse(kernel_with("{ .reg .b64 %r1; top: mov.b64 %r1, 0; bra top; } { bra top; top: bra out; "
                        "} out: mov.b32 %r1, 0;"));
  const Function& kernel = module.functions[0];
  const std::vector<Instruction> instructions = instructions_of(kernel);
  EXPECT_EQ(kernel.type_of(std::get<Register>(instructions[0].operands[0])), Type::b64);
  EXPECT_EQ(kernel.type_of(std::get<Register>(instructions[4].operands[0])), Type::b32);
  for (std::uint32_t i = 0; i < 3; ++i)
    EXPECT_EQ(std::get<Label>(instructions[i + 1].operands[0]).index, i);
  EXPECT_TRUE(parse(print(module)) == module);
}

TEST(Parse, FlatNamesDifferWhateverWasWritten) {
  for (const char* line :
       {"a$1_: { a: ret; }", "{ a: ret; } a$1_: ret;",
        "a$2_: { a: ret; } { a: ret; } a$3_: a$1_: bra a$1_;",
        ".reg .b32 a; .local .b32 b; a: b: ret;",
        ".reg .v2 .b32 v; .reg .b32 v$<2>; .reg .b32 v$1_0;",
        "{ .reg .b32 a<2>; } .reg .b32 a$1_0;", "{ .local .b32 g; } { .local .b32 g; }"}) {
    const Module module = parse(kernel_with(line) + ".global .b32 g$1_;");
    const Function& kernel = module.functions[0];
    std::vector<std::string> names = kernel.labels;
    names.push_back(module.variables[0].name);
    for (std::uint32_t i = 0; i < kernel.registers.size(); ++i) {
      for (std::uint32_t number = 0; number < kernel.registers[i].count.value_or(1); ++number)
        names.push_back(kernel.name_of(Register{i, number}));
    }
    for (const Variable& variable : kernel.variables) names.push_back(variable.name);
    std::ranges::sort(names);
    EXPECT_EQ(std::ranges::adjacent_find(names), names.end()) << line;
    EXPECT_TRUE(parse(print(module)) == module) << line;
  }
}

TEST(Parse, AFormalKeepsANameThatLooksFlattened) {
  const Module module =
      parse(header + ".func f(.reg .b32 x$0_, .param .b32 p$1_) { { .local .b32 p; } ret; }");
  const Function& function = module.functions[0];
  EXPECT_EQ(function.registers.at(0).name, "x$0_");
  EXPECT_NE(function.variables.at(0).name, "p$1_");
}

TEST(Parse, ALineOfALibraryHeaderGivesWayToTheUsers) {
  const Module module = parse(kernel_with(R"(.loc 1 5 0
    .loc 2 7 0, function_name $L__name+4, inlined_at 1 5 0
    ret;
    .loc 3 90 1, function_name $L__name, inlined_at 2 7 0
    .loc 3 40 1, function_name $L__name, inlined_at 3 90 1
    ret;)") + R"(.file 1 "k.cu"
    .file 2 "/home/cuda-work/include/mine.cuh"
    .file 3 "/opt/cuda-12.4/include/cub/block/block_scan.cuh")");
  for (const Instruction& instruction : instructions_of(module.functions[0]))
    EXPECT_EQ(instruction.source, (SourceLine{2, 7, 0}));
}

TEST(Parse, PadsInnerInitialisers) {
  const Variable variable = parse(header + ".global .u32 a[][3] = {{1}, {2, 3}};").variables[0];
  EXPECT_EQ(variable.count, 6);
  const decltype(variable.initial_values) expected = {Immediate(1), Immediate(0), Immediate(0),
                                                      Immediate(2), Immediate(3)};
  EXPECT_TRUE(variable.initial_values == expected);
}

TEST(Parse, TakesTextAsEditorsSaveIt) {
  const std::string plain = kernel_with("// note\nret;");
  for (const std::string ending : {"\r\n", "\r"}) {
    std::string saved = "\xEF\xBB\xBF/* \xC3\xA9 */";
    for (const char c : plain) saved += c == '\n' ? ending : std::string(1, c);
    EXPECT_TRUE(parse(saved + '\0') == parse(plain));
  }
}

TEST(Parse, TakesUtf16) {
  const std::string plain = kernel_with("ret;");
  std::string wide = "\xFE\xFF";
  for (const char c : plain) wide += {'\0', c};
  EXPECT_TRUE(parse(wide) == parse(plain));
  EXPECT_EQ(outline(wide).kernels.size(), 1U);
}

TEST(Parse, TextInAsciiAssembles) {
  HEDDLE_NEEDS_PTXAS();
  const std::string text = kernel_with("// caf\xC3\xA9\nret;");
  EXPECT_FALSE(test::assemble_with_ptxas(text, "sm_90").ok);
  EXPECT_TRUE(test::assemble_with_ptxas(only_ascii(text), "sm_90").ok);
}

TEST(Parse, ErrorsGiveFileLineColumnAndCause) {
  const std::vector<std::array<std::string, 3>> cases = {
      {"  frob.u32 %r0;", "7:3", "instruction 'frob.u32'"},
      {"add.u32 %r0, %r1;", "7:1", "takes 3 operands, but has 2"},
      {"add.u32 %r0, %r1, %r4;", "7:1", "'%r4' is not a declared register"},
      {"add.u32 %r0, %r1, %f;", "7:1",
       "operand 3 of 'add.u32': expected a .u32 value, but found the .f32 register %f"},
      {"add.f32 %f, %f, 1;", "7:1", "found an integer"},
      {"add.u32 1, %r0, %r0;", "7:1", "expected a .u32 register"},
      {"add.u32 %r0, %r0, %tid.x;", "7:1", "found %tid.x"},
      {"ld.global.u32 %r0, [s];", "7:1", "'s' is in .shared memory, not .global"},
      {"ld.global.u32 %r0, %d;", "7:1", "expected an address"},
      {"ld.global.v2.u32 %r0, [%d];", "7:1", "expected 2 elements"},
      {"ld.global.u64 %r0, [%d];", "7:1", "the .b32 register %r0"},
      {"@%r0 ret;", "7:6", "the guard"},
      {"bra away;", "7:5", "label 'away' is not defined"},
      {"a: a: ret;", "7:4", "'a' is declared twice"},
      {"call f;", "7:1", "'f' is not a declared device function"},
      {"max.NaN.f32 %f, %f, %f;", "7:1", "needs sm_80, but the module's target is sm_75"},
      {"ld.shared::cta.u32 %r0, [s];", "7:1", "needs PTX 7.8, but the module is PTX 7.0"},
      {"mov.u32 %r0, 99999999999999999999;", "7:14", "fits 64 bits"},
      {"mov.u32 %r0, 1 ret;", "7:16", "expected ';', but found 'ret'"},
      {".local .b8 big[1099511627776][2];", "7:12", "too large"},
      {".local .align 3 .b8 odd;", "7:15", "power of two"},
      {"mov.u32 %r0, 1 / (2 - 2);", "7:16", "division by 0"},
      {"mov.f32 %f, 1.0 << 2;", "7:17", "'<<' cannot take"},
      {"mov.u32 %r0, " + std::string(100, '('), "7:79", "nested more than 64 deep"},
      {"ld.global.L2::cache_hint.u32 %r0, [%d];", "7:1", "takes 3 operands, but has 2"},
      {"add.u32 %r0, %r1.b0, 1;", "7:1", "the selector '.b0'"},
      {"vadd2.u32.u32.u32 %r0, %r1.h4, %r1, %r1;", "7:1", "the selector '.h4'"},
      {"vadd.u32.u32.u32 %r0.b1, %r1, %r1;", "7:1", "go together"},
      {"shfl.up.b32 %r0, %r0, 1, 0;", "7:1", "needs '.sync'"},
      {"brx.idx %r0, s;", "7:1", ".branchtargets"},
      {"call %d, s;", "7:1", "'s' is not a .callprototype"},
      {"f: .callprototype _ (.reg .u64 _); call %d, (%r0), f;", "7:36", "argument 1"},
      {"/* open", "7:1", "never closed"},
      {"ret \xC3\xA9;", "7:5", "0xc3"},
      {std::string(300, '{'), "7:256", "nested more than 256"},
  };
  for (const auto& [line, place, cause] : cases) {
    EXPECT_TRUE(
        test::fails_with([text = kernel_with(line)] { static_cast<void>(parse(text, "k.ptx")); },
                         ErrorCode::invalid_ptx, {"k.ptx:" + place + ": ", cause}))
        << line;
  }
  HEDDLE_EXPECT_ERROR(parse(""), invalid_ptx, "<ptx>:1:1", "'.version'");
  HEDDLE_EXPECT_ERROR(parse(".version 6.0\n.target sm_80"), invalid_ptx, "<ptx>:2:1",
                      "sm_80 needs PTX 7.0");
}

TEST(Parse, DamagedTextIsRefusedOrReadConsistently) {
  const std::string whole =
      kernel_with(
          "ld.param.u64 %d, [p+0]; { top: @!%p bra top; } setp.lt.and.u32 %p|_, %r0, 0x7, !%p;"
          "st.shared.v2.b32 [s+-4], {%r0, 1}; t: .branchtargets e; brx.idx 1 << 2, t; e: "
          "vsub.s32.u32.u32 %r0.h1, %r1.b0, %r2, %r3; c: .callprototype (.reg .b32 _) _ (); call "
          "(%r0), %d, c; .loc 1 2 3\n.pragma \"nounroll\";") +
      ".const .f32 c[2] = {1.0, 0f3F800000}; .file 1 \"a\\\\b\"";
  std::mt19937 random(1);
  int accepted = 0;
  for (int trial = 0; trial < 5000; ++trial) {
    std::string text = whole;
    text.replace(random() % text.size(), random() % 4,
                 whole.substr(random() % whole.size(), random() % 4));
    std::optional<Module> module;
    try {
      module = parse(text);
    } catch (const InputError& error) {
      EXPECT_GT(error.location().line, 0) << error.what();
      continue;
    }
    ++accepted;
    ASSERT_TRUE(parse(print(*module)) == *module) << text;
  }
  EXPECT_GT(accepted, 100);
}

TEST(Outline, TakesWhatPtxasTakes) {
  const std::string text = R"(# 1 "k.ptx"
.version 8.3
.target sm_70
.target sm_75
.address_size 64
#line 9 "k.ptx"
.entry k(.param .texref image, .param .b128 wide) .pragma "nounroll", "nounroll"; { ret; })";
  const Outline found = outline(text);
  EXPECT_EQ(found.address_size, 64);
  EXPECT_EQ(found.kernels.at(0).argument_bytes, 32);
  HEDDLE_NEEDS_PTXAS();
  const test::Assembly assembly = test::assemble_with_ptxas(text, "sm_75");
  EXPECT_TRUE(assembly.ok) << assembly.log;
}

TEST(Outline, SkipsWhatItDoesNotKnow) {
  const Outline found = outline(header + R"(
.global .texref image; .extern .entry elsewhere(.param .u32 a);
.visible .entry k(.param .u8 k_flag, .param .u64 .ptr .global .align 16 k_data, .param .align 4 .b8 box[12])
.reqntid 8, 4 .explicitcluster { { tcgen05.alloc.cta_group::1 [%r], 32; } // }
})");
  ASSERT_EQ(found.kernels.size(), 1);
  const Signature& kernel = found.kernels[0];
  EXPECT_EQ(kernel.bounds.required_threads, (Dim3{8, 4}));
  EXPECT_EQ(kernel.parameters[1].name, "data");
  EXPECT_TRUE(kernel.parameters[1].is_pointer);
  EXPECT_EQ(kernel.parameters[1].offset, 8);
  EXPECT_EQ(kernel.argument_bytes, 28);
}

}  // namespace
}  // namespace heddle::ptx
