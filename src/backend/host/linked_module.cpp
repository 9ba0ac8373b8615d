#include "backend/host/linked_module.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "backend/host/initial_values.hpp"
#include "base/fail.hpp"
#include "base/rounding.hpp"

namespace heddle::host {
namespace {

bool is_defined_here(const ptx::Variable& variable) {
  return variable.linkage != ptx::Linkage::external &&
         (variable.space == ptx::Space::global || variable.space == ptx::Space::constant);
}

}  // namespace

std::uint64_t place_after(std::uint64_t& end, const ptx::Variable& variable) {
  const std::uint64_t offset = round_up(end, variable.effective_alignment());
  // Capped far above every limit, so that a sum of absurd sizes cannot wrap.
  end = std::min(offset + variable.size(), std::uint64_t{1} << 60);
  return offset;
}

Bits bits_as(const ptx::Immediate& number, ptx::Type type) {
  using Kind = ptx::Immediate::Kind;
  if (type == ptx::Type::pred) return Bits{number.bits != 0};
  if (kind_of(type) != ptx::TypeKind::floating || type == ptx::Type::f32x2)
    return number.bits & low_bits(bits_of(type));
  if (number.kind == Kind::integer) {
    return format_of(type).encode(static_cast<double>(static_cast<std::int64_t>(number.bits)));
  }
  const ptx::Type own = number.kind == Kind::f32 ? ptx::Type::f32 : ptx::Type::f64;
  return own == type ? number.bits : format_of(type).encode(format_of(own).decode(number.bits));
}

template <class Visit>
void LinkedModule::for_each_variable(Visit visit) const {
  for (const ptx::Variable& variable : module().variables) {
    if (is_defined_here(variable)) visit(variable, nullptr);
  }
  for (const ptx::Function& function : module().functions) {
    for (const ptx::Variable& variable : function.variables) {
      if (is_defined_here(variable)) visit(variable, &function);
    }
  }
}

LinkedModule::LinkedModule(std::string_view text, std::string file, Packing packing)
    : file_(std::move(file)), packing_(packing), parsed_(ptx::parse_partly(text, file_)) {
  for (const ptx::Variable& variable : module().variables)
    variables_[nullptr][variable.name] = &variable;
  for (const ptx::Function& function : module().functions) {
    for (const auto* list : {&function.variables, &function.parameters, &function.results}) {
      for (const ptx::Variable& own : *list) variables_[&function].emplace(own.name, &own);
    }
    const ptx::Function*& known = functions_[function.name];
    if (known == nullptr || function.has_body) known = &function;
  }
  for_each_variable(
      [&](const ptx::Variable& variable, const ptx::Function*) { lay_out(variable); });
  for (const ptx::Function& function : module().functions) {
    for (const ptx::Statement& statement : function.body) {
      const auto* instruction = std::get_if<ptx::Instruction>(&statement);
      if (instruction == nullptr || instruction->form.opcode() == ptx::Opcode::call) continue;
      if (instruction->form.opcode() == ptx::Opcode::mapa) has_remote_addresses_ = true;
      for (const ptx::Operand& operand : instruction->operands) {
        if (const auto* symbol = std::get_if<ptx::Symbol>(&operand)) note_address(symbol->name);
      }
    }
  }
}

void LinkedModule::lay_out(const ptx::Variable& variable) {
  constexpr std::uint64_t most_constant_bytes = std::uint64_t{64} * 1024;
  const bool global = variable.space == ptx::Space::global;
  std::uint64_t& end = global ? layout_.global_bytes : layout_.constant_bytes;
  const std::uint64_t gap =
      packing_ == Packing::apart ? std::clamp<std::uint64_t>(variable.size(), 4096, 1 << 20) : 0;
  end += gap;
  layout_.offsets[&variable] = place_after(end, variable);
  end += gap;
  if (!global) place_after(layout_.dense_constant_bytes, variable);
  if (layout_.dense_constant_bytes > most_constant_bytes) {
    fail(ErrorCode::limit_exceeded,
         fmt::format("'{}' brings constant memory to {} bytes, over the limit of {}", variable.name,
                     layout_.dense_constant_bytes, most_constant_bytes),
         {.location = Location(file_, variable.position.line, variable.position.column)});
  }
  for (const auto& value : variable.initial_values) {
    if (const auto* address = std::get_if<ptx::InitialAddress>(&value))
      note_address(address->symbol.name);
  }
}

void LinkedModule::note_address(std::string_view name) {
  const ptx::Function* named = function(name);
  if (named == nullptr || layout_.function_offsets.contains(named->name)) return;
  // Even, since C++ marks a pointer to a virtual member by its lowest bit.
  layout_.function_offsets[named->name] =
      place_after(layout_.global_bytes, {.type = ptx::Type::b64});
  addressed_.push_back(named);
}

const InputError* LinkedModule::fault_of(const ptx::Function& function) const {
  const auto fault = parsed_.faults.find(function.name);
  return fault == parsed_.faults.end() ? nullptr : &fault->second;
}

const ptx::Function* LinkedModule::function(std::string_view name) const {
  const auto found = functions_.find(name);
  if (found == functions_.end()) return nullptr;
  const auto original = functions_.find(found->second->alias_of);
  return original == functions_.end() ? found->second : original->second;
}

const ptx::Variable* LinkedModule::variable(std::string_view name,
                                            const ptx::Function* scope) const {
  if (const auto own = variables_.find(scope); own != variables_.end()) {
    if (const auto found = own->second.find(name); found != own->second.end()) return found->second;
  }
  return scope == nullptr ? nullptr : variable(name, nullptr);
}

std::vector<const ptx::Function*> LinkedModule::targets_of(const ptx::CallParts& call,
                                                           const ptx::Function& caller) const {
  if (const auto* name = std::get_if<ptx::Symbol>(call.callee)) return {function(name->name)};
  const ptx::Names names{caller, [&](const std::string& name) { return variable(name, &caller); },
                         [&](const std::string& name) { return function(name); }};
  std::vector<const ptx::Function*> targets;
  std::ranges::copy_if(addressed_, std::back_inserter(targets), [&](const ptx::Function* callee) {
    return call_fits(call, *callee, names);
  });
  return targets;
}

void LinkedModule::initialise_variables(std::uint64_t globals, std::uint64_t constants) const {
  write_initial_values(*this, {reinterpret_cast<std::byte*>(globals), globals},
                       {reinterpret_cast<std::byte*>(constants), constants});
}

}  // namespace heddle::host
