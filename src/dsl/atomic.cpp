#include "heddle/dsl/atomic.hpp"

#include <fmt/core.h>

#include "base/fail.hpp"
#include "dsl/memory.hpp"

namespace heddle {
namespace detail {
namespace {

using ptx::Type;

std::string_view name_of(MemoryScope scope) {
  if (scope == MemoryScope::block) return "cta";
  return scope == MemoryScope::device ? "gpu" : "sys";
}

std::string_view name_of(MemoryOrder order) {
  switch (order) {
    case MemoryOrder::relaxed: return "relaxed";
    case MemoryOrder::acquire: return "acquire";
    case MemoryOrder::release: return "release";
    default: return "acq_rel";
  }
}

std::string_view name_of(Update update) {
  switch (update) {
    case Update::add: return "add";
    case Update::min: return "min";
    case Update::max: return "max";
    case Update::bit_and: return "and";
    case Update::bit_or: return "or";
    case Update::bit_xor: return "xor";
    case Update::increment: return "inc";
    case Update::decrement: return "dec";
    case Update::exchange: return "exch";
    case Update::compare_exchange: return "cas";
  }
  fail_internally("an atomic update has no name");
}

/// Checks the memory, and adds the fence that makes an access sequentially consistent.
Tracer& begin_access(const Pointer& pointer, AtomicOptions options, CallSite site) {
  Tracer& tracer = Tracer::at(site);
  if (pointer.space != ptx::Space::global && pointer.space != ptx::Space::shared) {
    tracer.refuse(fmt::format("an atomic access needs global or shared memory, not {}",
                              pointer.space == ptx::Space::local ? "local" : "constant"));
  }
  if (options.order == MemoryOrder::sequential) fence(options.scope, options.order, site);
  return tracer;
}

/// `ld` or `st` with its order, which can only be relaxed or `strongest`.
std::string ordered(const Tracer& tracer, std::string_view opcode, MemoryOrder strongest,
                    AtomicOptions options) {
  const MemoryOrder order = options.order == MemoryOrder::sequential ? strongest : options.order;
  if (order != MemoryOrder::relaxed && order != strongest) {
    tracer.refuse(fmt::format("the order of an atomic {} must be relaxed, {} or sequential",
                              opcode == "ld" ? "load" : "store", name_of(strongest)));
  }
  return fmt::format("{}.{}.{}", opcode, name_of(order), name_of(options.scope));
}

/// The end of the instruction's spelling; none, where sm_80 has no such instruction.
std::optional<std::string> ending_of(Update update, Type type) {
  const std::string_view name = name_of(update);
  switch (update) {
    case Update::add:
      if (type == Type::bf16 || type == Type::bf16x2) return std::nullopt;
      if (is_short_float(type)) return typed("add.noftz", type);
      return typed(name, type == Type::s64 ? Type::u64 : type);
    case Update::min:
    case Update::max:
    case Update::increment:
    case Update::decrement:
      return is_floating(type) ? std::nullopt : std::optional(typed(name, type));
    default:
      if (update == Update::exchange && ptx::bits_of(type) == 16) return std::nullopt;
      return typed(name, bits_type(type));
  }
}

Value emit_atom(Tracer& tracer, const Pointer& pointer, std::string_view ending,
                const std::vector<Value>& operands, AtomicOptions options) {
  // What PTX takes for granted is left out, since old targets cannot spell it.
  std::string form = "atom";
  if (options.order != MemoryOrder::relaxed) form += fmt::format(".{}", name_of(options.order));
  if (options.scope != MemoryScope::device) form += fmt::format(".{}", name_of(options.scope));
  form += fmt::format(".{}.{}", ptx::name_of(pointer.space), ending);

  const Type type = operands.front().type;
  std::vector<ptx::Operand> all{{}, address(tracer, pointer, ptx::size_of(type))};
  for (const Value operand : operands) all.emplace_back(tracer.in_register(operand));
  const Value old = tracer.make_value(type);
  all.front() = tracer.in_register(old);
  tracer.emit(form, std::move(all));
  return old;
}

/// Bits are compared, not numbers: with a NaN, the loop would never end.
Value update_in_loop(Tracer& tracer, const Pointer& pointer, Update update, Value operand,
                     AtomicOptions options) {
  const Type bits = bits_type(operand.type);
  const Value expected = tracer.make_variable(operand.type);
  tracer.copy(expected, load_from(tracer, pointer, operand.type, "ld.volatile"));
  const ptx::Label again = tracer.code().make_label("again");
  tracer.code().place(again, tracer.site());

  const Operation operation = update == Update::add   ? Operation::add
                              : update == Update::min ? Operation::min
                                                      : Operation::max;
  const Value wanted =
      update == Update::exchange ? operand : operate(tracer, operation, {expected, operand});
  const Value old = emit_atom(tracer, pointer, typed("cas", bits), {expected, wanted}, options);
  const Value lost = tracer.compute(Type::pred, typed("setp.ne", bits), {old, expected});
  tracer.copy(expected, old);
  tracer.code().branch_if({tracer.in_register(lost)}, again, tracer.site());
  return old;
}

}  // namespace

Value update_at(const Pointer& pointer, Update update, std::initializer_list<Source> operands,
                AtomicOptions options) {
  const CallSite site = operands.begin()->site;
  const std::vector<Value> values = read(Tracer::at(site), operands);
  Tracer& tracer = begin_access(pointer, options, site);
  const auto ending = ending_of(update, values.front().type);
  return ending ? emit_atom(tracer, pointer, *ending, values, options)
                : update_in_loop(tracer, pointer, update, values.front(), options);
}

Value load_at(const Pointer& pointer, Type type, AtomicOptions options, CallSite site) {
  Tracer& tracer = begin_access(pointer, options, site);
  return load_from(tracer, pointer, type, ordered(tracer, "ld", MemoryOrder::acquire, options));
}

void store_at(const Pointer& pointer, const Source& value, AtomicOptions options) {
  const Value stored = read(Tracer::at(value.site), value);
  Tracer& tracer = begin_access(pointer, options, value.site);
  store_to(tracer, pointer, stored, ordered(tracer, "st", MemoryOrder::release, options));
}

}  // namespace detail

Val<unsigned> atomic_increment(const Ptr<unsigned>& pointer, detail::In<unsigned> last,
                               AtomicOptions options) {
  return detail::apply_update(pointer, detail::Update::increment, {last}, options);
}

Val<unsigned> atomic_decrement(const Ptr<unsigned>& pointer, detail::In<unsigned> last,
                               AtomicOptions options) {
  return detail::apply_update(pointer, detail::Update::decrement, {last}, options);
}

void fence(MemoryScope scope, MemoryOrder order, CallSite site) {
  auto& tracer = detail::Tracer::at(site);
  if (order == MemoryOrder::relaxed) tracer.refuse("a relaxed fence would order nothing");
  const std::string_view name = detail::name_of(scope);
  // `membar` is the spelling of `fence.sc` that every target has.
  tracer.emit(order == MemoryOrder::sequential
                  ? fmt::format("membar.{}", scope == MemoryScope::device ? "gl" : name)
                  : fmt::format("fence.acq_rel.{}", name));
}

}  // namespace heddle
