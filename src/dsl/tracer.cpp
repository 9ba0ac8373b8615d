#include "dsl/tracer.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <utility>

#include "base/fail.hpp"

namespace heddle::detail {
namespace {

using ptx::Type;
using ptx::TypeKind;

thread_local Tracer* current = nullptr;

std::uint64_t next_serial() {
  static std::atomic<std::uint64_t> last = 0;
  return ++last;
}

Type register_type(Type type) {
  if (type == Type::pred || is_floating(type)) return type;
  return bits_type(promoted(type));
}

ptx::Immediate immediate(Value constant) {
  switch (constant.type) {
    case Type::f32: return {ptx::Immediate::Kind::f32, constant.payload};
    case Type::f64: return {ptx::Immediate::Kind::f64, constant.payload};
    default: return {constant.payload};
  }
}

}  // namespace

Type promoted(Type type) {
  if (type == Type::pred || is_floating(type) || ptx::bits_of(type) >= 32) return type;
  return ptx::type_of(ptx::kind_of(type), 32);
}

bool is_signed(Type type) { return ptx::kind_of(type) == TypeKind::signed_integer; }

bool is_floating(Type type) { return ptx::kind_of(type) == TypeKind::floating; }

bool is_short_float(Type type) { return type == Type::f16 || type == Type::bf16 || is_pair(type); }

bool is_pair(Type type) { return type == Type::f16x2 || type == Type::bf16x2; }

Type bits_type(Type type) { return ptx::type_of(TypeKind::bits, ptx::bits_of(type)); }

Type moved_type(Type type) { return is_short_float(type) ? bits_type(type) : promoted(type); }

std::string typed(std::string_view stem, Type type) {
  return fmt::format("{}.{}", stem, ptx::name_of(type));
}

Tracer::Tracer(ptx::Builder& module, std::string_view name, bool line_information, CallSite site)
    : kernel_(module.kernel(name, site)),
      name_(name),
      line_information_(line_information),
      site_(site),
      serial_(next_serial()),
      outer_(current) {
  // The first entries are the indices, the sizes and the lane, in the order of `ptx::Special`.
  for (int special = 0; special <= static_cast<int>(ptx::Special::laneid); ++special) {
    add(Type::s32, {static_cast<ptx::Special>(special)});
  }
  current = this;
}

Tracer::~Tracer() { current = outer_; }

Tracer& Tracer::at(CallSite site) {
  if (current == nullptr) {
    fail(ErrorCode::invalid_kernel, "this can be used only inside a kernel",
         {.location = site,
          .remedy = "Put it in the function that `trace` is given, on the thread that traces."});
  }
  if (site.line != 0 && !current->line_is_kept_) current->site_ = site;
  return *current;
}

void Tracer::refuse(std::string cause, std::string remedy, ErrorCode code) const {
  fail(code, std::move(cause), {.location = site_, .remedy = std::move(remedy)});
}

Value Tracer::add(Type type, Entry entry) {
  entry.block = block_;
  entry.site = site_;
  entries_.push_back(std::move(entry));
  return {type, serial_, entries_.size() - 1};
}

Value Tracer::make_value(Type type) {
  return add(type, {kernel_.make_register(register_type(type))});
}

Value Tracer::make_variable(Type type) {
  const Value variable = make_value(type);
  entries_.back().is_variable = true;
  return variable;
}

Value Tracer::make_array(Type address_type, Array array) {
  return add(address_type, {std::move(array)});
}

Value Tracer::special(ptx::Special special) const {
  return {Type::s32, serial_, static_cast<std::uint64_t>(special)};
}

bool Tracer::in_reach(Value value) const { return blocks_[entries_[value.payload].block].is_open; }

void Tracer::check(Value value) const {
  if (value.is_constant()) return;
  if (value.kernel != serial_) {
    refuse("this value belongs to another kernel", "Pass it as a parameter, or compute it here.");
  }
  if (!in_reach(value)) {
    refuse(fmt::format("the value made at {} is used after the end of its block",
                       Location(entries_[value.payload].site).to_string()),
           "Declare a Var before the block, and assign to it inside.");
  }
}

void Tracer::check_range(Value value, std::int64_t low, std::int64_t high,
                         std::string_view what) const {
  const auto number = static_cast<std::int64_t>(value.payload);
  if (value.is_constant() && (number < low || number > high)) {
    refuse(fmt::format("{} must be from {} to {}, but is {}", what, low, high, number));
  }
}

bool Tracer::is_variable(Value value) const {
  check(value);
  return !value.is_constant() && entries_[value.payload].is_variable;
}

const Tracer::Array* Tracer::array_of(Value value) const {
  check(value);
  return value.is_constant() ? nullptr : std::get_if<Array>(&entries_[value.payload].storage);
}

ptx::Operand Tracer::operand(Value value) {
  const bool has_literals = value.type != Type::pred && !is_short_float(value.type);
  if (value.is_constant() && has_literals) return immediate(value);
  return in_register(value);
}

ptx::Register Tracer::in_register(Value value) {
  check(value);
  const auto move = [&](Type type, ptx::Operand source) {
    const Value copy = make_value(value.type);
    emit(typed("mov", type), {in_register(copy), std::move(source)});
    return copy;
  };
  if (value.is_constant()) return in_register(move(moved_type(value.type), immediate(value)));

  const Entry& entry = entries_[value.payload];
  if (const auto* reg = std::get_if<ptx::Register>(&entry.storage)) return *reg;
  if (entry.loaded && in_reach(*entry.loaded)) return in_register(*entry.loaded);
  const auto* array = std::get_if<Array>(&entry.storage);
  const Value loaded = array != nullptr ? move(value.type, array->symbol)
                                        : move(Type::u32, std::get<ptx::Special>(entry.storage));
  entries_[value.payload].loaded = loaded;  // `entry` may have moved
  return in_register(loaded);
}

void Tracer::place_pending_label() {
  if (const auto label = std::exchange(pending_label_, std::nullopt)) kernel_.place(*label, site_);
}

ptx::KernelBuilder& Tracer::code() {
  place_pending_label();
  if (line_information_) kernel_.set_source_line(site_.file, site_.line);
  return kernel_;
}

void Tracer::emit(std::string_view form, std::vector<ptx::Operand> operands) {
  code().emit(form, std::move(operands), site_);
}

void Tracer::compute_into(Value result, std::string_view form, const std::vector<Value>& operands) {
  std::vector<ptx::Operand> all{in_register(result)};
  for (const Value value : operands) all.push_back(operand(value));
  emit(form, std::move(all));
}

Value Tracer::compute(Type type, std::string_view form, const std::vector<Value>& operands) {
  // The operands come first, so that registers are numbered in the order of their instructions.
  std::vector<ptx::Operand> all(1);
  for (const Value value : operands) all.push_back(operand(value));
  const Value result = make_value(type);
  all.front() = in_register(result);
  emit(form, std::move(all));
  return result;
}

Value Tracer::compute_once(Type type, std::string_view form, const std::vector<Value>& operands) {
  if (std::ranges::any_of(operands, [&](Value value) { return is_variable(value); })) {
    return compute(type, form, operands);
  }
  std::pair key{std::string(form), std::vector<std::uint64_t>()};
  for (const Value value : operands) {
    key.second.insert(key.second.end(), {value.kernel, value.payload});
  }
  Value& known = results_[key];
  if (known.is_constant() || !in_reach(known)) known = compute(type, form, operands);
  return {type, known.kernel, known.payload};
}

void Tracer::copy(Value target, Value source) {
  const ptx::Operand from = source.is_constant() ? immediate(source) : operand(source);
  emit(typed("mov", moved_type(target.type)), {in_register(target), from});
}

void Tracer::trace_block(Callback<void> body, std::optional<Loop> loop) {
  const std::size_t outer = block_;
  const CallSite site = site_;
  blocks_.push_back({.loop = loop ? loop : innermost_loop()});
  block_ = blocks_.size() - 1;
  const auto close = [&] {
    blocks_[block_].is_open = false;
    block_ = outer;
    site_ = site;
  };
  try {
    body();
  } catch (...) {
    close();
    throw;
  }
  close();
  place_pending_label();  // A `when` in the block cannot get its `otherwise` outside.
}

std::optional<Tracer::Loop> Tracer::innermost_loop() const { return blocks_[block_].loop; }

void Tracer::place_later(ptx::Label label) {
  place_pending_label();
  pending_label_ = label;
}

bool Tracer::take_back(ptx::Label label) {
  if (pending_label_ != label) return false;
  pending_label_.reset();
  return true;
}

std::int64_t Tracer::reserve(ptx::Space space, std::int64_t bytes, std::int64_t alignment) {
  std::int64_t& total = reserved_[space];
  total = (total + alignment - 1) / alignment * alignment + bytes;
  return total;
}

}  // namespace heddle::detail
