#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include "base/fail.hpp"
#include "heddle/ptx/signature.hpp"
#include "ptx/check_operands.hpp"
#include "ptx/partial_module.hpp"
#include "ptx/requirements.hpp"
#include "ptx/text.hpp"

namespace heddle::ptx {
namespace {

template <class T>
using ByName = NameTable<const T*>;

class Verifier {
 public:
  Verifier(const Module& module, std::string_view file) : module_(module), file_(file) {}

  void run(FunctionFaults* faults) {
    check_header();
    functions_.reserve(module_.functions.size());
    for (const Function& function : module_.functions) declare(function);
    for (const Variable& variable : module_.variables) {
      if (variable.space == Space::param || variable.space == Space::local ||
          variable.space == Space::reg) {
        refuse(variable.position, quoted(variable.name) + " must be declared inside a function");
      }
      if (functions_.contains(variable.name)) refuse_duplicate(variable.name, variable.position);
      declare(variable, variables_);
    }
    for (const Function& function : module_.functions) {
      try {
        check_function(function);
      } catch (const InputError& fault) {
        if (faults == nullptr) throw;
        faults->emplace(function.name, fault);
      }
    }
  }

 private:
  [[noreturn]] void refuse(Position position, std::string cause) const {
    fail(ErrorCode::invalid_ptx, std::move(cause),
         {.location = Location(std::string(file_), position.line, position.column)});
  }

  [[noreturn]] void refuse_duplicate(std::string_view name, Position position) const {
    refuse(position, quoted(name) + " is declared twice");
  }

  void check_name(std::string_view name, Position position) const {
    if (!is_identifier(name)) refuse(position, quoted(name) + " is not a PTX identifier");
  }

  void check_header() const {
    const std::optional<Version> first = module_.target.first_version();
    // A target that is newer than Heddle is welcome, with a version that is newer too.
    if (!first && module_.version <= Version{9, 0}) {
      refuse(module_.position, "there is no target " + module_.target.to_string());
    }
    if (first && module_.version < *first) {
      refuse(module_.position, fmt::format("the target {} needs PTX {}, but the module is PTX {}",
                                           module_.target.to_string(), first->to_string(),
                                           module_.version.to_string()));
    }
    if (module_.address_size != 32 && module_.address_size != 64) {
      refuse(module_.position, "the address size must be 32 or 64");
    }
  }

  template <class Describe>
  void check_allowed(const Requirements& needs, Position position, Describe what) const {
    if (module_.target.number < needs.target || (needs.is_specific && module_.target.suffix == 0)) {
      refuse(position, fmt::format("{} needs {}, but the module's target is {}", what(),
                                   needs.lowest_target().to_string(), module_.target.to_string()));
    }
    if (module_.version < needs.version) {
      refuse(position, fmt::format("{} needs PTX {}, but the module is PTX {}", what(),
                                   needs.version.to_string(), module_.version.to_string()));
    }
  }

  void declare(const Function& function) {
    check_name(function.name, function.position);
    const Function*& known = functions_.insert(function.name).first;
    if (known != nullptr && known->has_body && function.has_body) {
      refuse_duplicate(function.name, function.position);
    }
    if (known == nullptr || function.has_body) known = &function;
  }

  /// `variadic` is the one that needs no size.
  void declare(const Variable& variable, ByName<Variable>& scope,
               const Variable* variadic = nullptr) const {
    check_name(variable.name, variable.position);
    const auto require = [&](bool holds, std::string_view otherwise) {
      if (!holds) refuse(variable.position, fmt::format("{} {}", quoted(variable.name), otherwise));
    };
    require(variable.space != Space::generic, "needs a state space");
    require(variable.type != Type::pred || variable.space == Space::reg,
            "cannot be a predicate: those live in registers alone");
    require(variable.space != Space::reg || !variable.count,
            "cannot be a register: it is not a scalar");
    require(variable.alignment == 0 || std::has_single_bit(variable.alignment),
            "has an alignment that is not a power of two");
    require(variable.count.value_or(1) <= std::uint64_t{1} << 40, "is too large");
    require(variable.count != 0 || variable.linkage == Linkage::external || &variable == variadic,
            "needs a size");
    require(variable.initial_values.empty() || variable.space == Space::global ||
                variable.space == Space::constant,
            "cannot have initial values: only .global and .const variables can");
    require(variable.initial_values.size() <= variable.count.value_or(1),
            "has too many initial values");
    for (const auto& value : variable.initial_values) {
      if (const auto* address = std::get_if<InitialAddress>(&value)) {
        const std::string& name = address->symbol.name;
        require(scope.contains(name) || variables_.contains(name) || functions_.contains(name) ||
                    name == variable.name,
                "starts as the address of " + quoted(name) + ", which is not declared");
      }
    }
    if (!scope.insert(variable.name, &variable).second) {
      refuse_duplicate(variable.name, variable.position);
    }
  }

  void check_kernel(const Function& kernel) const {
    const std::size_t bytes = signature_of(kernel).argument_bytes;
    const auto what = [&] { return fmt::format("a kernel with {} bytes of parameters", bytes); };
    if (bytes > most_parameter_bytes) {
      refuse(kernel.position,
             fmt::format("{} is over the limit of {}", what(), most_parameter_bytes));
    }
    check_allowed(requirements_of_parameters(kernel), kernel.position, what);
    const LaunchBounds& bounds = kernel.bounds;
    check_allowed(requirements_of(bounds), kernel.position, [] { return "a cluster"; });
    if (bounds.required_cluster.value_or(Dim3{}).count() == 0)
      refuse(kernel.position, "the clusters of " + quoted(kernel.name) + " have no block");
    if (bounds.max_threads && bounds.required_threads) {
      refuse(kernel.position, "a kernel cannot have both .maxntid and .reqntid");
    }
    if (bounds.max_threads.value_or(bounds.required_threads.value_or(Dim3{})).count() == 0) {
      refuse(kernel.position, "the launch bounds of " + quoted(kernel.name) + " allow no thread");
    }
  }

  void check_labels(const Function& function) const {
    std::vector<int> placings(function.labels.size());
    for (const Statement& statement : function.body) {
      if (const auto* mark = std::get_if<LabelMark>(&statement)) {
        if (mark->label.index >= placings.size()) refuse(function.position, "a label has no name");
        ++placings[mark->label.index];
      }
    }
    NameTable<bool> names;
    names.reserve(placings.size());
    for (std::size_t i = 0; i < placings.size(); ++i) {
      const std::string& name = function.labels[i];
      check_name(name, function.position);
      if (!names.insert(name).second) refuse_duplicate(name, function.position);
      if (placings[i] != 1) {
        refuse(function.position,
               fmt::format("the label {} is placed {} times", quoted(name), placings[i]));
      }
    }
  }

  void check_targets(const Function& function) const {
    const auto check_defined = [&](const std::string& name) {
      const Function* callee = pointer_in(functions_, name);
      if (callee == nullptr || callee->is_kernel || callee == &function)
        refuse(function.position, quoted(name) + " is not another declared device function");
    };
    if (!function.alias_of.empty()) check_defined(function.alias_of);
    for (const CallTargets& targets : function.call_targets) {
      check_name(targets.name, function.position);
      for (const std::string& name : targets.functions) {
        if (name != function.name) check_defined(name);
      }
    }
    for (const BranchTargets& targets : function.branch_targets) {
      check_name(targets.name, function.position);
      const auto is_known = [&](Label label) { return label.index < function.labels.size(); };
      if (targets.labels.empty() || !std::ranges::all_of(targets.labels, is_known))
        refuse(function.position, quoted(targets.name) + " must list labels of its function");
    }
  }

  void check_instruction(const Instruction& instruction, const Names& names) const {
    if (auto fault = fault_in(instruction, names)) refuse(instruction.position, *fault);
    const Form& form = instruction.form;
    const auto what = [&] { return quoted(form.to_string()); };
    Requirements needs = requirements_of(instruction, names.function);
    // fp8 came to sm_90 before it came to sm_89.
    if (form.opcode() == Opcode::cvt && needs.target == 89 && module_.target.number >= 90)
      needs.version = {7, 8};
    check_allowed(needs, instruction.position, what);
    const bool is_warpgroup = form.opcode() == Opcode::wgmma || form.opcode() == Opcode::wgmma_mma;
    if (is_warpgroup && module_.target.number != 90) {
      refuse(instruction.position,
             fmt::format("{} is for sm_90a alone, but the module's target is {}", what(),
                         module_.target.to_string()));
    }
    if ((form.opcode() == Opcode::shfl || form.opcode() == Opcode::vote) &&
        !form.has(Modifier::sync) && module_.target.number >= 70 &&
        module_.version >= Version{6, 4}) {
      refuse(instruction.position, what() + " needs '.sync' on sm_70 and later");
    }
  }

  void check_function(const Function& function) const {
    ByName<Variable> own;
    own.reserve(function.variables.size());
    const Variable* last =
        function.is_kernel || function.parameters.empty() ? nullptr : &function.parameters.back();
    for (const auto* list : {&function.results, &function.parameters, &function.variables}) {
      for (const Variable& variable : *list) declare(variable, own, last);
    }
    for (const RegisterDeclaration& reg : function.registers)
      check_name(reg.name, function.position);
    if (function.is_kernel) check_kernel(function);
    check_labels(function);
    check_targets(function);

    const Names names{function,
                      [&](const std::string& name) {
                        const Variable* variable = pointer_in(own, name);
                        return variable != nullptr ? variable : pointer_in(variables_, name);
                      },
                      [&](const std::string& name) { return pointer_in(functions_, name); }};
    for (const Statement& statement : function.body) {
      if (const auto* instruction = std::get_if<Instruction>(&statement))
        check_instruction(*instruction, names);
    }
  }

  const Module& module_;
  std::string_view file_;
  ByName<Function> functions_;
  ByName<Variable> variables_;
};

}  // namespace

void verify(const Module& module, std::string_view file, FunctionFaults* faults) {
  Verifier(module, file).run(faults);
}

void verify(const Module& module, std::string_view file) { verify(module, file, nullptr); }

}  // namespace heddle::ptx
