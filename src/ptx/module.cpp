#include "heddle/ptx/module.hpp"

#include <algorithm>
#include <array>

namespace heddle::ptx {
namespace {

// In the order of `Special`.
constexpr auto special_names = std::to_array<std::string_view>({
    "%tid.x",       "%tid.y",       "%tid.z",       "%ntid.x",      "%ntid.y",
    "%ntid.z",      "%ctaid.x",     "%ctaid.y",     "%ctaid.z",     "%nctaid.x",
    "%nctaid.y",    "%nctaid.z",    "%laneid",      "%warpid",      "%lanemask_eq",
    "%lanemask_le", "%lanemask_lt", "%lanemask_ge", "%lanemask_gt", "%dynamic_smem_size",
    "%clock",       "%clock64",     "%globaltimer",
});
static_assert(special_names.size() == static_cast<std::size_t>(Special::globaltimer) + 1);

}  // namespace

std::string_view name_of(Special special) {
  return special_names[static_cast<std::size_t>(special)];
}

std::optional<Special> special_named(std::string_view name) {
  const auto* found = std::ranges::find(special_names, name);
  if (found == special_names.end()) return std::nullopt;
  return static_cast<Special>(found - special_names.begin());
}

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
