#pragma once

// What a `Builder` has made so far.

#include <algorithm>
#include <deque>
#include <unordered_map>

#include "base/fail.hpp"
#include "heddle/ptx/builder.hpp"

namespace heddle::ptx::detail {

struct KernelDraft {
  Function function;
  std::unordered_map<std::string, Variable> variables;    // parameters too
  std::vector<std::optional<std::uint32_t>> label_order;  // once placed
  std::uint32_t labels_placed = 0;
  SourceLine source;
};

struct ModuleDraft {
  ModuleOptions options;
  Module module;  // without its functions
  std::deque<KernelDraft> functions;
  std::unordered_map<std::string, Form> forms;

  [[nodiscard]] const Function* function(const std::string& name) const {
    const auto found =
        std::ranges::find_if(functions, [&](auto& f) { return f.function.name == name; });
    return found == functions.end() ? nullptr : &found->function;
  }

  [[nodiscard]] const Variable* variable(const std::string& name) const {
    const auto found = std::ranges::find(module.variables, name, &Variable::name);
    return found == module.variables.end() ? nullptr : &*found;
  }

  int file_number(std::string_view file) {
    for (const auto& [number, name] : module.files) {
      if (name == file) return number;
    }
    const int number = static_cast<int>(module.files.size()) + 1;
    module.files[number] = file;
    return number;
  }
};

[[noreturn]] inline void refuse(std::string cause, CallSite site) {
  fail(ErrorCode::invalid_kernel, std::move(cause), {.location = site});
}

/// Throws if PTX reserves `name`, or the module has it.
void check_is_free(const ModuleDraft& module, const std::string& name, std::string_view what,
                   CallSite site);
/// Those of `variables` that the module lacks. Throws if one clashes or finds no room.
[[nodiscard]] std::vector<Variable> new_variables(const ModuleDraft& module,
                                                  std::span<const Variable> variables,
                                                  CallSite site);

}  // namespace heddle::ptx::detail
