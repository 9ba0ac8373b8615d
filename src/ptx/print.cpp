#include <fmt/format.h>

#include <algorithm>

#include "base/overloaded.hpp"
#include "heddle/ptx/module.hpp"
#include "ptx/text.hpp"

namespace heddle::ptx {
namespace {

template <class Range, class Show>
std::string joined(const Range& items, std::string_view separator, Show show) {
  std::string text;
  for (const auto& item : items) {
    if (&item != items.data()) text += separator;
    text += show(item);
  }
  return text;
}

std::string show_offset(std::int64_t offset) {
  return offset == 0 ? "" : fmt::format("+{}", offset);
}

std::string show(const Immediate& value) {
  switch (value.kind) {
    case Immediate::Kind::f32: return fmt::format("0f{:08X}", value.bits);
    case Immediate::Kind::f64: return fmt::format("0d{:016X}", value.bits);
    case Immediate::Kind::integer: break;
  }
  return std::to_string(static_cast<std::int64_t>(value.bits));
}

std::string show(const InitialAddress& address) {
  const std::string& name = address.symbol.name;
  std::string whole =
      (address.generic ? "generic(" + name + ")" : name) + show_offset(address.symbol.offset);
  if (!address.byte) return whole;
  return fmt::format("0x{:X}({})", std::uint64_t{0xff} << (*address.byte % 8 * 8), whole);
}

std::string_view show(Linkage linkage) {
  switch (linkage) {
    case Linkage::visible: return ".visible ";
    case Linkage::external: return ".extern ";
    case Linkage::weak: return ".weak ";
    case Linkage::internal: break;
  }
  return "";
}

std::string show(const Variable& variable) {
  std::string text = fmt::format("{}.{} ", show(variable.linkage), name_of(variable.space));
  if (variable.is_managed) text += ".attribute(.managed) ";
  if (variable.alignment != 0) text += fmt::format(".align {} ", variable.alignment);
  text += fmt::format(".{} {}{}", name_of(variable.type),
                      variable.is_pointer ? ".ptr .align 1 " : "", variable.name);
  if (variable.count) text += *variable.count == 0 ? "[]" : fmt::format("[{}]", *variable.count);
  if (variable.initial_values.empty()) return text;
  const std::string values = joined(variable.initial_values, ", ", [](const auto& value) {
    return std::visit([](const auto& held) { return show(held); }, value);
  });
  return text + " = " + (variable.count ? "{" + values + "}" : values);
}

struct ShowOperand {
  const Function& function;

  std::string operator()(std::monostate /*none*/) const { return ""; }
  std::string operator()(Register reg) const { return function.name_of(reg); }
  std::string operator()(Negated value) const { return "!" + function.name_of(value.predicate); }
  std::string operator()(const Selection& value) const {
    return (value.negative ? "-" : "") + function.name_of(value.whole) +
           (value.selector.empty() ? "" : ".") + value.selector;
  }
  std::string operator()(const Immediate& value) const { return show(value); }
  std::string operator()(Special special) const { return std::string(name_of(special)); }
  std::string operator()(const Symbol& symbol) const {
    return symbol.name + show_offset(symbol.offset);
  }
  std::string operator()(Label label) const { return function.labels.at(label.index); }
  std::string operator()(Sink /*sink*/) const { return "_"; }
  std::string operator()(const Address& address) const {
    const std::string base = std::visit(*this, address.base);
    std::string text =
        "[" + base + (base.empty() ? std::to_string(address.offset) : show_offset(address.offset));
    if (!address.coordinates.empty())
      text += ", " + (*this)(Group{.elements = address.coordinates});
    return text + "]";
  }
  std::string operator()(const Group& group) const {
    const auto element = [&](const Element& e) { return std::visit(*this, e); };
    if (group.kind == Group::Kind::pair) return joined(group.elements, "|", element);
    const std::string inner = joined(group.elements, ", ", element);
    return group.kind == Group::Kind::vector ? "{" + inner + "}" : "(" + inner + ")";
  }
};

std::string show(const Instruction& instruction, const Function& function) {
  std::string head;
  if (const auto& guard = instruction.guard) {
    head = fmt::format("@{}{} ", guard->negated ? "!" : "", function.name_of(guard->predicate));
  }
  head += instruction.form.to_string();
  if (instruction.operands.empty()) return head;
  const auto operand = [&](const Operand& o) { return std::visit(ShowOperand{function}, o); };
  return fmt::format("{:<19} {}", head, joined(instruction.operands, ", ", operand));
}

std::string show(const std::vector<Variable>& formals) {
  return "(" + joined(formals, ", ", [](const Variable& v) { return show(v); }) + ")";
}

std::string show(const CallTargets& targets) {
  if (!targets.functions.empty())
    return fmt::format("{}: .calltargets {}", targets.name, fmt::join(targets.functions, ", "));
  return fmt::format("{}: .callprototype {} _ {}", targets.name,
                     targets.results.empty() ? "" : show(targets.results),
                     show(targets.parameters));
}

void print_prototype(const Function& function, std::string& out) {
  out += fmt::format("\n{}.{} ", show(function.linkage), function.is_kernel ? "entry" : "func");
  if (!function.results.empty()) out += show(function.results) + " ";
  out += function.name + "(";
  out += joined(function.parameters, ",", [](const Variable& v) { return "\n    " + show(v); });
  out += ")\n";
  const LaunchBounds& bounds = function.bounds;
  if (const auto& d = bounds.max_threads)
    out += fmt::format(".maxntid {}, {}, {}\n", d->x, d->y, d->z);
  if (const auto& d = bounds.required_threads) {
    out += fmt::format(".reqntid {}, {}, {}\n", d->x, d->y, d->z);
  }
  if (bounds.min_blocks) out += fmt::format(".minnctapersm {}\n", *bounds.min_blocks);
  if (bounds.max_registers) out += fmt::format(".maxnreg {}\n", *bounds.max_registers);
  if (bounds.needs_cluster) out += ".explicitcluster\n";
  if (const auto& d = bounds.required_cluster)
    out += fmt::format(".reqnctapercluster {}, {}, {}\n", d->x, d->y, d->z);
}

void print_body(const Function& function, std::string& out) {
  out += "{\n";
  const auto formals = std::ranges::count(function.results, Space::reg, &Variable::space) +
                       std::ranges::count(function.parameters, Space::reg, &Variable::space);
  for (auto i = formals; i < std::ssize(function.registers); ++i) {
    const RegisterDeclaration& reg = function.registers[i];
    out += fmt::format("    .reg .{} {}{};\n", name_of(reg.type), reg.name,
                       reg.count ? fmt::format("<{}>", *reg.count) : "");
  }
  for (const Variable& variable : function.variables) out += "    " + show(variable) + ";\n";
  for (const CallTargets& targets : function.call_targets) out += "    " + show(targets) + ";\n";
  for (const BranchTargets& targets : function.branch_targets) {
    out += fmt::format("    {}: .branchtargets {};\n", targets.name,
                       joined(targets.labels, ", ", ShowOperand{function}));
  }
  out += "\n";

  SourceLine source;
  const Overloaded print_statement{
      [&](const Instruction& instruction) {
        if (instruction.source != source) {
          const int file = instruction.source.line == 0 ? source.file : instruction.source.file;
          source = instruction.source;
          out += fmt::format("    .loc {} {} {}\n", file, source.line, source.column);
        }
        out += "    " + show(instruction, function) + ";\n";
      },
      [&](const LabelMark& mark) { out += function.labels.at(mark.label.index) + ":\n"; },
      [&](const Comment& comment) { out += "    // " + printable(comment.text) + "\n"; },
      [&](const Pragma& pragma) { out += "    .pragma " + to_string_literal(pragma.text) + ";\n"; },
  };
  for (const Statement& statement : function.body) std::visit(print_statement, statement);
  out += "}\n";
}

}  // namespace

std::string print(const Module& module) {
  std::string out =
      fmt::format(".version {}\n.target {}\n.address_size {}\n", module.version.to_string(),
                  module.target.to_string(), module.address_size);
  if (!module.files.empty()) out += "\n";
  for (const auto& [number, name] : module.files) {
    out += fmt::format(".file {} {}\n", number, to_string_literal(name));
  }
  const auto print_function = [&](const Function& function) {
    print_prototype(function, out);
    if (function.has_body) {
      print_body(function, out);
    } else {
      out += ";\n";
    }
  };
  // Declarations come first, since a variable may start as the address of a function.
  const auto first_body = std::ranges::find_if(module.functions, &Function::has_body);
  std::for_each(module.functions.begin(), first_body, print_function);
  if (!module.variables.empty()) out += "\n";
  for (const Variable& variable : module.variables) out += show(variable) + ";\n";
  std::for_each(first_body, module.functions.end(), print_function);
  for (const Function& function : module.functions) {
    if (!function.alias_of.empty())
      out += fmt::format(".alias {}, {};\n", function.name, function.alias_of);
  }
  return out;
}

}  // namespace heddle::ptx
