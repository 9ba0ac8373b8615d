#include "heddle/ptx/builder.hpp"

#include <gtest/gtest.h>

#include "heddle/stream.hpp"
#include "support/nvidia_tools.hpp"
#include "support/refusal.hpp"

namespace heddle::ptx {
namespace {

/// *out = 1 + 2 + ... + n
void add_triangle(Builder& builder, std::string_view name) {
  KernelBuilder k = builder.kernel(name);
  const Symbol n = k.parameter("n", Type::u32);
  const Symbol out = k.parameter("out", Type::u64);
  const Register left = k.make_register(Type::u32);
  const Register sum = k.make_register(Type::u32);
  const Register address = k.make_register(Type::u64);
  const Register is_done = k.make_register(Type::pred);
  const Label end = k.make_label("end");
  const Label top = k.make_label("top");
  k.set_source_line(name, 7);
  k.emit("ld.param.u32", {left, Address{n}});
  k.emit("mov.u32", {sum, Immediate(0)});
  k.place(top);
  k.emit("setp.eq.u32", {is_done, left, Immediate(0)});
  k.branch_if({is_done}, end);
  k.set_source_line("", 0);
  k.emit("add.u32", {sum, sum, left});
  k.emit("sub.u32", {left, left, Immediate(1)});
  k.branch(top);
  k.place(end);
  k.emit("ld.param.u64", {address, Address{out}});
  k.emit("st.u32", {Address{address}, sum});
}

TEST(Builder, MakesKernelsThatRun) {
  Builder other;
  add_triangle(other, "second");
  Builder builder({.version = Version{8, 0}, .target = Target{70}});
  add_triangle(builder, "first");
  builder.add(other.finish());
  const Module module = builder.finish();
  EXPECT_TRUE(print(module).starts_with(".version 8.0\n.target sm_70\n.address_size 64\n"));
  EXPECT_TRUE(parse(print(module)) == module);
  EXPECT_EQ(module.files.at(std::get<Instruction>(module.find("second")->body[0]).source.file),
            "second");

  const Stream stream(Device::named("cpu"));
  const Buffer<std::uint32_t> out(stream.device(), 1);
  for (const char* name : {"first", "second"}) {
    stream.launch(stream.device().load(module).kernel(name), {.grid = {1}, .block = {1}},
                  {{"out", out}, {"n", 100U}});
    EXPECT_EQ(stream.download(out)[0], 5050);
  }
}

TEST(Builder, PicksTheLowestVersionAndTarget) {
  Builder builder;
  KernelBuilder k = builder.kernel("k");
  EXPECT_TRUE(print(builder.finish()).starts_with(".version 4.0\n.target sm_50\n"));
  const Register x = k.make_register(Type::f32);
  k.emit("tanh.approx.f32", {x, x});
  EXPECT_TRUE(print(builder.finish()).starts_with(".version 7.0\n.target sm_75\n"));
  EXPECT_EQ(Builder({.target = Target{90, 'a'}}).finish().version, (Version{8, 0}));
}

TEST(Builder, UsersTextStaysText) {
  const std::string text = "a\"b\\\n*/ trap; \r\xC3\xA9";
  Builder builder;
  KernelBuilder k = builder.kernel("k");
  k.set_source_line(text, 3);
  k.comment(text);
  k.place(k.make_label(text));
  k.array({.name = text});
  const std::string printed = print(builder.finish());
  const Module module = parse(printed);
  EXPECT_TRUE(module == builder.finish());
  EXPECT_EQ(module.files.at(1), text);
  HEDDLE_NEEDS_PTXAS();
  const test::Assembly assembly = test::assemble_with_ptxas(printed, "sm_80");
  EXPECT_TRUE(assembly.ok) << assembly.log;
}

TEST(Builder, MistakesAreRefusedAtTheCallersLine) {
  Builder builder({.target = Target{75}});
  KernelBuilder k = builder.kernel("k");
  const Register x = k.make_register(Type::f32);
  const Label label = k.make_label("lost");
  k.parameter("n", Type::u32);
  HEDDLE_EXPECT_ERROR(k.emit("add.u32", {x, x, x}), invalid_kernel,
                      "builder_test.cpp:", "operand 1");
  HEDDLE_EXPECT_ERROR(k.emit("neg.f32", {x, Register{9, 0}}), invalid_kernel,
                      "not one of this function's");
  HEDDLE_EXPECT_ERROR(k.emit("plus.f32"), invalid_ptx, "builder_test.cpp:", "'plus.f32'");
  HEDDLE_EXPECT_ERROR(k.parameter("n", Type::u32), invalid_kernel, "already has a parameter 'n'");
  HEDDLE_EXPECT_ERROR(k.parameter("a b", Type::u32), invalid_kernel,
                      "'a b' cannot name a parameter");
  HEDDLE_EXPECT_ERROR(builder.kernel("k"), invalid_kernel, "already has 'k'");
  HEDDLE_EXPECT_ERROR(builder.add(builder.finish()), invalid_kernel, "already has a different 'k'");
  const Variable own{.name = "own", .type = Type::u32};
  k.module_variable(own);
  HEDDLE_EXPECT_ERROR(k.module_variable(own), invalid_kernel, "already has a different 'own'");
  HEDDLE_EXPECT_ERROR(k.module_variable({.name = "tile", .space = Space::shared}), invalid_kernel,
                      "global or constant");
  HEDDLE_EXPECT_ERROR(k.call_external("own", {}), invalid_kernel, "already has 'own'");
  HEDDLE_EXPECT_ERROR(k.emit_text("neg.f32 %0, %0;", std::array{TextOperand{x}}), invalid_kernel,
                      "builder_test.cpp:", "writes %0");
  k.branch(label);
  HEDDLE_EXPECT_ERROR(builder.finish(), invalid_kernel, "lost", "never placed");
  k.place(label);
  HEDDLE_EXPECT_ERROR(k.place(label), invalid_kernel, "placed twice");
  k.emit("max.NaN.f32", {x, x, x});
  HEDDLE_EXPECT_ERROR(builder.finish(), invalid_kernel, "needs sm_80");
}

}  // namespace
}  // namespace heddle::ptx
