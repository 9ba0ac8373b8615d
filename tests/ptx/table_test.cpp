#include "ptx/table.hpp"

#include <gtest/gtest.h>

#include <map>

#include "heddle/ptx/builder.hpp"
#include "ptx/requirements.hpp"
#include "support/every_form.hpp"
#include "support/nvidia_tools.hpp"
#include "support/refusal.hpp"

namespace heddle::ptx {
namespace {

Operand operand_for(const Role& role, const Form& form, KernelBuilder& kernel) {
  if (role.kind == Role::Kind::address) return Address{kernel.make_register(Type::u64)};
  if (role.kind == Role::Kind::label) {
    const Label label = kernel.make_label();
    kernel.place(label);
    return label;
  }
  if (role.immediate_only) return Immediate(form.opcode() == Opcode::pmevent ? 1 : 128);
  if (role.selector != Role::Selector::none) {
    const char* selector = role.selector == Role::Selector::part     ? "b2"
                           : role.selector == Role::Selector::halves ? "h10"
                                                                     : "b3210";
    return Selection{kernel.make_register(Type::u32), selector};
  }
  if (form.opcode() == Opcode::elect && role.may_pair) {
    return Group{Group::Kind::pair, {Sink{}, kernel.make_register(Type::pred)}};
  }
  if (!role.per_element || form.vector_size() == 1) return kernel.make_register(role.type_in(form));
  Group vector;
  for (int i = 0; i < form.vector_size(); ++i)
    vector.elements.emplace_back(kernel.make_register(form.type()));
  return vector;
}

/// One module for each lowest version and target, with all the forms that need just those.
std::vector<Module> modules_of_every_form() {
  std::map<std::pair<Version, int>, std::pair<Builder, KernelBuilder>> drafts;
  for (const Opcode opcode : all_opcodes()) {
    if (opcode == Opcode::call || opcode == Opcode::brx) continue;  // they name declarations
    for (const Form& form : test::every_form(opcode)) {
      if (form.space() == Space::param && opcode == Opcode::st) continue;  // only before a call
      const Requirements needs = requirements_of(form);
      auto draft = drafts.find({needs.version, needs.target});
      if (draft == drafts.end()) {
        Builder builder;
        KernelBuilder kernel = builder.kernel("forms");
        kernel.emit("ret");  // so that ptxas checks the rest, and need not compile it
        draft = drafts.insert({{needs.version, needs.target}, {builder, kernel}}).first;
      }
      KernelBuilder& kernel = draft->second.second;
      std::vector<Operand> operands;
      for (const Role* role : roles_of(form)) operands.push_back(operand_for(*role, form, kernel));
      kernel.emit(form.to_string(), operands);
    }
  }
  std::vector<Module> modules;
  modules.reserve(drafts.size());
  for (const auto& [needs, draft] : drafts) modules.push_back(draft.first.finish());
  return modules;
}

TEST(InstructionTable, PtxasTakesEveryFormAtItsLowestVersionAndTarget) {
  HEDDLE_NEEDS_PTXAS();
  for (const Module& module : modules_of_every_form()) {
    const std::string text = print(module);
    const test::Assembly assembly =
        test::assemble_with_ptxas(text, module.target.number > 90 ? "sm_100" : "sm_90");
    EXPECT_TRUE(assembly.ok) << text.substr(0, 30) << "\n" << assembly.log.substr(0, 1500);
  }
}

TEST(InstructionTable, EveryFormSurvivesPrintingAndParsing) {
  for (const Module& module : modules_of_every_form()) EXPECT_TRUE(parse(print(module)) == module);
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
  for (const char* spelling :
       {"", "add", "add..u32", "add.rn.rz.f32", "add.rn.rn.f32", "add.u32.u32", "mul.u32"}) {
    EXPECT_THROW(Form{spelling}, InputError) << spelling;
  }
}

}  // namespace
}  // namespace heddle::ptx
