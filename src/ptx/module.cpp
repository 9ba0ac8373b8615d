#include "heddle/ptx/module.hpp"

namespace heddle::ptx {

std::uint64_t Variable::size() const { return count.value_or(1) * size_of(type); }

std::uint32_t Variable::effective_alignment() const {
  return alignment != 0 ? alignment : size_of(type);
}

std::string Function::name_of(Register reg) const {
  const RegisterDeclaration& declaration = registers.at(reg.declaration);
  return declaration.count ? declaration.name + std::to_string(reg.number) : declaration.name;
}

const Function* Module::find(std::string_view name) const {
  const Function* found = nullptr;
  for (const Function& function : functions) {
    if (function.name == name && (found == nullptr || function.has_body)) found = &function;
  }
  return found;
}

}  // namespace heddle::ptx
