#include "heddle/ptx/builder.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <utility>

#include "ptx/builder_draft.hpp"
#include "ptx/check_operands.hpp"
#include "ptx/requirements.hpp"
#include "ptx/table.hpp"
#include "ptx/text.hpp"

namespace heddle::ptx {

namespace {

using detail::refuse;

bool is_plain_name(std::string_view name) {
  return is_identifier(name) && name.find_first_of("%$") == std::string_view::npos;
}

void check_plain_name(std::string_view name, std::string_view what, CallSite site) {
  if (is_plain_name(name)) return;
  refuse(fmt::format("{} cannot name a {}: use letters, digits and underscores, and start with a "
                     "letter",
                     quoted(name), what),
         site);
}

/// `hint`, with underscores for what a name cannot hold.
std::string name_from(std::string_view hint) {
  std::string name(hint.substr(0, 64));
  std::ranges::replace_if(name, [](char c) { return !is_plain_name(std::string{'a', c}); }, '_');
  return name;
}

/// Integers of one width share registers, as in nvcc's output.
RegisterDeclaration register_family(Type type) {
  if (type == Type::pred) return {"%p", type, 0};
  if (type == Type::f32) return {"%f", type, 0};
  if (type == Type::f64) return {"%fd", type, 0};
  if (bits_of(type) == 128) return {"%rq", type, 0};
  switch (bits_of(type)) {
    case 8: return {"%rc", Type::b8, 0};
    case 16: return {"%rs", Type::b16, 0};
    case 32: return {"%r", Type::b32, 0};
    default: return {"%rd", Type::b64, 0};
  }
}

Symbol add_parameter(detail::KernelDraft& kernel, std::string_view name, Variable variable,
                     CallSite site) {
  check_plain_name(name, "parameter", site);
  if (variable.type == Type::pred) refuse("a parameter cannot be a predicate; pass a .u8", site);
  variable.name = fmt::format("{}_{}", kernel.function.name, name);
  if (!kernel.variables.emplace(variable.name, variable).second) {
    refuse(fmt::format("the kernel already has a parameter {}", quoted(name)), site);
  }
  kernel.function.parameters.push_back(variable);
  return {variable.name};
}

bool ends_in_return(const Function& function) {
  const auto* last =
      function.body.empty() ? nullptr : std::get_if<Instruction>(&function.body.back());
  return last != nullptr && last->form.opcode() == Opcode::ret && !last->guard;
}

/// Numbers the labels in the order of their places, as the parser does.
Function finish_kernel(const detail::KernelDraft& draft, CallSite site) {
  Function function = draft.function;
  function.labels.resize(draft.labels_placed);
  for (std::size_t i = 0; i < draft.label_order.size(); ++i) {
    if (draft.label_order[i]) function.labels[*draft.label_order[i]] = draft.function.labels[i];
  }
  const auto renumber = [&](Label& label) {
    if (!draft.label_order[label.index]) {
      refuse(fmt::format("kernel {} branches to the label {}, which is never placed",
                         quoted(function.name), quoted(draft.function.labels[label.index])),
             site);
    }
    label.index = *draft.label_order[label.index];
  };
  for (Statement& statement : function.body) {
    if (auto* mark = std::get_if<LabelMark>(&statement)) renumber(mark->label);
    auto* instruction = std::get_if<Instruction>(&statement);
    if (instruction != nullptr && instruction->form.opcode() == Opcode::bra) {
      renumber(std::get<Label>(instruction->operands[0]));
    }
  }
  if (function.is_kernel && function.has_body && !ends_in_return(function)) {
    function.body.emplace_back(Instruction{.form = Form("ret"), .source = draft.source});
  }
  return function;
}

}  // namespace

KernelBuilder::KernelBuilder(std::shared_ptr<detail::ModuleDraft> module,
                             detail::KernelDraft* kernel)
    : module_(std::move(module)), kernel_(kernel) {}

Symbol KernelBuilder::parameter(std::string_view name, Type type, CallSite site) {
  return add_parameter(*kernel_, name, {.space = Space::param, .type = type}, site);
}

Symbol KernelBuilder::parameter(std::string_view name, std::uint32_t size, std::uint32_t alignment,
                                CallSite site) {
  if (size == 0 || !std::has_single_bit(alignment)) {
    refuse("a struct parameter needs a size, and an alignment that is a power of two", site);
  }
  return add_parameter(*kernel_, name,
                       {.space = Space::param, .count = size, .alignment = alignment}, site);
}

void KernelBuilder::set_bounds(const LaunchBounds& bounds) { kernel_->function.bounds = bounds; }

Register KernelBuilder::make_register(Type type) {
  std::vector<RegisterDeclaration>& families = kernel_->function.registers;
  const RegisterDeclaration wanted = register_family(type);
  auto family = std::ranges::find(families, wanted.name, &RegisterDeclaration::name);
  if (family == families.end()) family = families.insert(family, wanted);
  return {static_cast<std::uint32_t>(family - families.begin()), (*family->count)++};
}

Symbol KernelBuilder::array(const ArrayDeclaration& options, CallSite site) {
  if (options.space != Space::shared && options.space != Space::local) {
    refuse("a kernel's array must be in shared or local memory", site);
  }
  if (options.count == 0 || options.type == Type::pred) {
    refuse("an array needs at least one element, of a type other than .pred", site);
  }
  if (options.alignment != 0 && !std::has_single_bit(options.alignment)) {
    refuse("an array's alignment must be a power of two", site);
  }
  // The dollar sign keeps it apart from parameters and kernels.
  const Variable variable{
      .name = fmt::format("{}{}${}", name_of(options.space), kernel_->function.variables.size(),
                          name_from(options.name)),
      .space = options.space,
      .type = options.type,
      .count = options.count,
      .alignment = options.alignment};
  kernel_->variables.emplace(variable.name, variable);
  kernel_->function.variables.push_back(variable);
  return {variable.name};
}

Symbol KernelBuilder::dynamic_shared(std::uint32_t alignment) {
  const Variable variable{.name = "shared$dynamic",
                          .space = Space::shared,
                          .count = 0,
                          .alignment = 16,
                          .linkage = Linkage::external};
  std::vector<Variable>& variables = module_->module.variables;
  auto known = std::ranges::find(variables, variable.name, &Variable::name);
  if (known == variables.end()) known = variables.insert(known, variable);
  known->alignment = std::max(known->alignment, alignment);
  return {variable.name};
}

Label KernelBuilder::make_label(std::string_view name) {
  const Label label{static_cast<std::uint32_t>(kernel_->function.labels.size())};
  kernel_->function.labels.push_back(fmt::format("${}_{}", name_from(name), label.index));
  kernel_->label_order.emplace_back();
  return label;
}

void KernelBuilder::place(Label label, CallSite site) {
  if (label.index >= kernel_->label_order.size()) refuse("the label is not this kernel's", site);
  if (kernel_->label_order[label.index]) {
    refuse("the label " + quoted(kernel_->function.labels[label.index]) + " is placed twice", site);
  }
  kernel_->label_order[label.index] = kernel_->labels_placed++;
  kernel_->function.body.emplace_back(LabelMark{label});
}

void KernelBuilder::add(std::optional<Guard> guard, std::string_view spelling,
                        std::vector<Operand> operands, CallSite site) {
  auto form = module_->forms.find(std::string(spelling));
  if (form == module_->forms.end())
    form = module_->forms.emplace(spelling, Form(spelling, site)).first;
  Instruction instruction{form->second, std::move(operands), guard, kernel_->source, {}};
  for (Operand& operand : instruction.operands) {
    // The text has one offset, so the IR keeps one.
    auto* address = std::get_if<Address>(&operand);
    if (auto* symbol = address == nullptr ? nullptr : std::get_if<Symbol>(&address->base)) {
      address->offset += std::exchange(symbol->offset, 0);
    }
  }

  const Names names{kernel_->function,
                    [&](const std::string& name) {
                      const auto own = kernel_->variables.find(name);
                      return own != kernel_->variables.end() ? &own->second
                                                             : module_->variable(name);
                    },
                    [&](const std::string& name) { return module_->function(name); }};
  if (auto fault = fault_in(instruction, names)) refuse(*fault, site);
  kernel_->function.body.emplace_back(std::move(instruction));
}

void KernelBuilder::emit(std::string_view form, std::vector<Operand> operands, CallSite site) {
  add(std::nullopt, form, std::move(operands), site);
}

void KernelBuilder::emit_if(Guard guard, std::string_view form, std::vector<Operand> operands,
                            CallSite site) {
  add(guard, form, std::move(operands), site);
}

void KernelBuilder::branch(Label label, CallSite site) { emit("bra", {label}, site); }

void KernelBuilder::branch_if(Guard guard, Label label, CallSite site) {
  emit_if(guard, "bra", {label}, site);
}

void KernelBuilder::comment(std::string_view text) {
  for (const std::string_view line : split(text, '\n')) {
    kernel_->function.body.emplace_back(Comment{printable(line)});
  }
}

void KernelBuilder::set_source_line(std::string_view file, int line) {
  kernel_->source = line <= 0 ? SourceLine{} : SourceLine{module_->file_number(file), line, 0};
}

Builder::Builder(const ModuleOptions& options) : draft_(std::make_shared<detail::ModuleDraft>()) {
  draft_->options = options;
}

KernelBuilder Builder::kernel(std::string_view name, CallSite site) {
  check_plain_name(name, "kernel", site);
  Function function{.name = std::string(name)};
  check_is_free(*draft_, function.name, "kernel", site);
  return {draft_, &draft_->functions.emplace_back(detail::KernelDraft{std::move(function)})};
}

void Builder::add(const Module& other, CallSite site) {
  verify(other);
  const auto refuse_clash = [&](const std::string& name) {
    refuse("the module already has a different " + quoted(name), site);
  };
  if (other.address_size != draft_->options.address_size) {
    refuse("the two modules have different address sizes", site);
  }
  for (const Function& function : other.functions) {
    const Function* known = draft_->function(function.name);
    if (known != nullptr && (*known != function || function.has_body)) refuse_clash(function.name);
    if (draft_->variable(function.name) != nullptr) refuse_clash(function.name);
  }

  for (Variable& variable : new_variables(*draft_, other.variables, site)) {
    draft_->module.variables.push_back(std::move(variable));
  }
  for (const Function& function : other.functions) {
    if (!function.has_body && draft_->function(function.name) != nullptr) continue;
    detail::KernelDraft& draft = draft_->functions.emplace_back(detail::KernelDraft{function});
    while (draft.labels_placed < function.labels.size()) {
      draft.label_order.emplace_back(draft.labels_placed++);
    }
    for (Statement& statement : draft.function.body) {
      auto* instruction = std::get_if<Instruction>(&statement);
      if (instruction == nullptr) continue;
      const auto file = other.files.find(instruction->source.file);
      if (file == other.files.end()) {
        instruction->source = {};
      } else {
        instruction->source.file = draft_->file_number(file->second);
      }
    }
  }
}

Module Builder::finish(CallSite site) const {
  Module module = draft_->module;
  for (const auto& draft : draft_->functions)
    module.functions.push_back(finish_kernel(draft, site));

  Requirements needs{{4, 0}, 50};
  needs.add(requirements_of(module));
  const ModuleOptions& options = draft_->options;
  module.address_size = options.address_size;
  module.target = options.target.value_or(needs.lowest_target());
  module.version = options.version.value_or(
      std::max(needs.version, module.target.first_version().value_or(Version{})));
  try {
    verify(module);
  } catch (const InputError& error) {
    refuse(error.cause(), site);
  }
  return module;
}

}  // namespace heddle::ptx
