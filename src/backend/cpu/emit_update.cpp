#include <fmt/format.h>

#include "backend/cpu/emit_arithmetic.hpp"
#include "backend/cpu/emit_operation.hpp"
#include "ptx/table.hpp"

namespace heddle::cpu {
namespace {

using ptx::Modifier;
using ptx::Type;

struct UpdateEmitter {
  Emission& out;
  const host::Step& step;
  const Cell& place;
  const std::vector<Ir>& in;
  IrWriter& ir = out.ir;
  const ptx::Form& form = step.form;

  /// As `atomicrmw` spells it.
  [[nodiscard]] std::optional<std::string> integer_operation() const {
    if (kind_of(form.type()) == ptx::TypeKind::floating) return std::nullopt;
    if (form.has(Modifier::exch)) return "xchg";
    for (const Modifier plain : {Modifier::add, Modifier::and_, Modifier::or_, Modifier::xor_}) {
      if (form.has(plain)) return std::string(name_of(plain));
    }
    if (!form.has(Modifier::min) && !form.has(Modifier::max)) return std::nullopt;
    const bool is_signed = kind_of(form.type()) == ptx::TypeKind::signed_integer;
    return std::string(is_signed ? "" : "u") + (form.has(Modifier::min) ? "min" : "max");
  }

  [[nodiscard]] Ir updated(const Ir& old) const {
    if (form.has(Modifier::cas)) return ir.select(ir.compare("eq", old, in[0]), in[1], old);
    const std::optional<std::string> operation = integer_operation();
    if (!operation) {
      const bool flushes = form.type() == Type::f32 && form.space() != ptx::Space::shared;
      const ptx::Form sum(fmt::format("add{}.{}", flushes ? ".ftz" : "", name_of(form.type())));
      return emit_computation(ir, sum, {old, in[0]})->value;
    }
    if (operation == "xchg") return in[0];
    if (!form.has(Modifier::min) && !form.has(Modifier::max))
      return ir.binary(*operation, old, in[0]);
    return ir.intrinsic(operation->starts_with('u') ? *operation : "s" + *operation, {old, in[0]});
  }

  /// On integers. Gives what was there.
  [[nodiscard]] Ir compare_and_swap(const Ir& expected, const Ir& desired) const {
    const Ir pair = ir.instruction(
        expected.type, fmt::format("cmpxchg {}, {}, {} seq_cst seq_cst", place.pointer.typed(),
                                   expected.typed(), desired.typed()));
    return ir.instruction(expected.type, fmt::format("extractvalue {{{}, i1}} {}, 0",
                                                     expected.type.to_string(), pair.name));
  }

  [[nodiscard]] Ir retry_until_unchanged() const {
    const IrType bits = place.type.as_integer();
    const Cell guess = ir.variable(bits);
    ir.store(guess, ir.instruction(
                        bits, fmt::format("load atomic {}, {} monotonic, align {}",
                                          bits.to_string(), place.pointer.typed(), bits.bits / 8)));
    const std::string again = ir.make_label();
    const std::string done = ir.make_label();
    ir.place(again);
    const Ir expected = ir.load(guess);
    const Ir found = compare_and_swap(expected, ir.as(updated(ir.as(expected, place.type)), bits));
    ir.store(guess, found);
    ir.branch(ir.compare("eq", found, expected), done, again, Odds::usual);
    ir.place(done);
    return ir.as(found, place.type);
  }

  [[nodiscard]] std::vector<Ir> call_meaning() const {
    out.note(step, SlowKind::call_out);
    const auto value = [&](std::size_t i) {
      const auto offset =
          static_cast<std::int64_t>(offsetof(Services, atomic) + i * sizeof(host::Bits));
      return Cell{ir.offset(out.services, offset), IrType::integer(64), Memory::frame};
    };
    for (std::size_t i = 0; i < in.size(); ++i) ir.store(value(i), ir.resize(in[i], 64));
    out.call_service(offsetof(Services, update), std::nullopt, {out.index_of(step), place.pointer});
    std::vector<Ir> old(step.element_count());
    for (std::size_t i = 0; i < old.size(); ++i)
      old[i] = ir.resize(ir.load(value(i)), place.type.bits);
    return old;
  }

  [[nodiscard]] std::vector<Ir> run() const {
    const Ir address = ir.cast("ptrtoint", place.pointer, IrType::integer(64));
    ir.when(ir.compare("ne", ir.binary("and", address, size_of(form.type()) - 1), 0), Odds::rare,
            [&] { out.fail(step, Verdict::misaligned); });
    if (form.type() == Type::b128 || form.has(Modifier::noftz) || form.has(Modifier::inc) ||
        form.has(Modifier::dec)) {
      return call_meaning();
    }
    if (step.window) {  // one host thread runs the whole block
      const Ir old = ir.load(place);
      ir.store(place, updated(old));
      return {old};
    }
    if (form.has(Modifier::cas)) return {compare_and_swap(in[0], in[1])};
    const std::optional<std::string> operation = integer_operation();
    if (!operation) return {retry_until_unchanged()};
    return {ir.instruction(place.type, fmt::format("atomicrmw {} {}, {} seq_cst", *operation,
                                                   place.pointer.typed(), in[0].typed()))};
  }
};

}  // namespace

std::vector<Ir> emit_update(Emission& out, const host::Step& step, const Cell& place,
                            const std::vector<Ir>& operands) {
  return UpdateEmitter{out, step, place, operands}.run();
}

}  // namespace heddle::cpu
