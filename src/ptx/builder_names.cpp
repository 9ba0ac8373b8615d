// What a kernel declares in its module: variables, and the device's own functions.

#include <fmt/core.h>

#include "base/rounding.hpp"
#include "ptx/builder_draft.hpp"
#include "ptx/text.hpp"

namespace heddle::ptx {
namespace {

using detail::refuse;

constexpr std::uint64_t most_constant_bytes = std::uint64_t{64} * 1024;

std::uint64_t constant_bytes(std::span<const Variable> variables, std::uint64_t total = 0) {
  for (const Variable& variable : variables) {
    if (variable.space != Space::constant) continue;
    total = round_up(total, variable.effective_alignment()) + variable.size();
  }
  return total;
}

}  // namespace

void detail::check_is_free(const ModuleDraft& module, const std::string& name,
                           std::string_view what, CallSite site) {
  if (name == "WARP_SZ" || name == "function_name" || name == "inlined_at") {
    refuse(fmt::format("{} cannot name a {}: PTX reserves it", quoted(name), what), site);
  }
  if (module.function(name) != nullptr || module.variable(name) != nullptr) {
    refuse("the module already has " + quoted(name), site);
  }
}

std::vector<Variable> detail::new_variables(const ModuleDraft& module,
                                            std::span<const Variable> variables, CallSite site) {
  std::vector<Variable> fresh;
  for (const Variable& variable : variables) {
    const Variable* known = module.variable(variable.name);
    if (known == nullptr) {
      check_is_free(module, variable.name, "variable", site);
      fresh.push_back(variable);
    } else if (*known != variable || variable.linkage == Linkage::internal) {
      refuse("the module already has a different " + quoted(variable.name), site);
    }
  }
  const std::uint64_t bytes = constant_bytes(fresh, constant_bytes(module.module.variables));
  if (bytes > most_constant_bytes) {
    fail(ErrorCode::limit_exceeded,
         fmt::format("the module would have {} bytes of constant memory, and the limit is {}",
                     bytes, most_constant_bytes),
         {.location = site, .remedy = "Put large tables in a buffer."});
  }
  return fresh;
}

Symbol KernelBuilder::module_variable(const Variable& variable, CallSite site) {
  if (variable.space != Space::global && variable.space != Space::constant) {
    refuse("a module's variable must be in global or constant memory", site);
  }
  if (kernel_->variables.contains(variable.name)) {
    refuse(quoted(variable.name) + " is the name in PTX of a parameter or an array of the kernel",
           site);
  }
  if (!new_variables(*module_, {&variable, 1}, site).empty()) {
    module_->module.variables.push_back(variable);
  }
  return {variable.name};
}

void KernelBuilder::call_external(std::string_view name, std::span<const Register> arguments,
                                  std::optional<Register> result, CallSite site) {
  const auto passed = [&](Register reg, std::string variable_name) {
    if (reg.declaration >= kernel_->function.registers.size() ||
        kernel_->function.type_of(reg) == Type::pred) {
      refuse("a call takes registers of this kernel, and no predicates", site);
    }
    const Type type = type_of(TypeKind::bits, bits_of(kernel_->function.type_of(reg)));
    return Variable{.name = std::move(variable_name), .space = Space::param, .type = type};
  };
  // The names are nvcc's, so that a module of its making can be added.
  Function callee{.name = std::string(name),
                  .is_kernel = false,
                  .has_body = false,
                  .linkage = Linkage::external};
  if (result) callee.results.push_back(passed(*result, "func_retval0"));
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    callee.parameters.push_back(passed(arguments[i], fmt::format("{}_param_{}", name, i)));
  }
  if (const Function* known = module_->function(callee.name);
      known == nullptr || *known != callee) {
    check_is_free(*module_, callee.name, "function", site);
    module_->functions.push_front({callee});  // PTX wants it before its first use
  }

  const auto add_slot = [&](std::string_view opcode, Register reg, Group& list) {
    const Variable slot = passed(reg, fmt::format("param${}", kernel_->function.variables.size()));
    kernel_->variables.emplace(slot.name, slot);
    kernel_->function.variables.push_back(slot);
    list.elements.emplace_back(Symbol{slot.name});
    return std::pair(fmt::format("{}.param.{}", opcode, name_of(slot.type)),
                     Address{Symbol{slot.name}});
  };
  Group inputs{.kind = Group::Kind::list};
  for (const Register argument : arguments) {
    const auto [form, slot] = add_slot("st", argument, inputs);
    emit(form, {slot, argument}, site);
  }
  if (!result) return emit("call", {Symbol{callee.name}, inputs}, site);
  Group outputs{.kind = Group::Kind::list};
  const auto [form, slot] = add_slot("ld", *result, outputs);
  emit("call", {outputs, Symbol{callee.name}, inputs}, site);
  emit(form, {*result, slot}, site);
}

}  // namespace heddle::ptx
