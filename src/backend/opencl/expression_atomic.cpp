#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "backend/opencl/expression.hpp"

namespace heddle::opencl {
namespace {

using ptx::Form;
using ptx::Modifier;

struct Operation {
  Modifier modifier;
  std::string_view name;     ///< OpenCL's, where it has the same
  std::string_view updated;  ///< where it is of integers
  bool is_built_in_for_64 = false;
};

constexpr auto operations = std::to_array<Operation>({
    {Modifier::add, "add", "old + b", true},
    {Modifier::cas, "cmpxchg", "old == b ? c : old", true},
    {Modifier::exch, "xchg", "b", true},
    {Modifier::and_, "and", "old & b"},
    {Modifier::or_, "or", "old | b"},
    {Modifier::xor_, "xor", "old ^ b"},
    {Modifier::min, "min", "min(old, b)"},
    {Modifier::max, "max", "max(old, b)"},
    {Modifier::inc, "count_up", "old >= b ? 0 : old + 1"},
    {Modifier::dec, "count_down", "old == 0 || old > b ? b : old - 1"},
});

const Operation& operation_of(const Form& form) {
  return *std::ranges::find_if(operations,
                               [&](const Operation& each) { return form.has(each.modifier); });
}

bool is_floating(const Form& form) { return kind_of(form.type()) == ptx::TypeKind::floating; }

/// The ISA has a sum of f32 flush subnormals in global memory, and keep them in shared memory.
bool flushes(const Form& form) {
  return form.type() == ptx::Type::f32 && form.space() != ptx::Space::shared;
}

/// From `old`, `b` and `c`.
std::string updated(const Form& form, Prelude& prelude) {
  const Operation& operation = operation_of(form);
  if (!is_floating(form)) return std::string(operation.updated);
  const Form plain(
      fmt::format("{}{}.{}", operation.name, flushes(form) ? ".ftz" : "", name_of(form.type())));
  return float_expression(plain, std::array{Operand{"old"}, Operand{"b"}}, prelude);
}

// {0} is the space, {1} the type, {2} the new value, and {3} OpenCL's prefix for its width.

constexpr std::string_view unshared_body = R"(
  typedef {1} __attribute__((may_alias)) any;
  const {1} old = *({0} any*)at;
  *({0} any*)at = {2};
  return old;
)";

constexpr std::string_view whole_body = R"(
  volatile {0} {1}* const cell = (volatile {0} {1}*)at;
  {1} old, seen = *cell;
  do {{
    old = seen;
    seen = {3}_cmpxchg(cell, old, ({1})({2}));
  }} while (seen != old);
  return old;
)";

constexpr std::string_view narrow_body = R"(
  const uint offset = (uintptr_t)at & 2, shift = 8 * offset;
  volatile {0} uint* const cell = (volatile {0} uint*)(at - offset);
  uint word, seen = *cell;
  do {{
    word = seen;
    const ushort old = word >> shift, changed = {2};
    seen = atomic_cmpxchg(cell, word, word ^ (uint)(old ^ changed) << shift);
  }} while (seen != word);
  return word >> shift;
)";

}  // namespace

std::string atomic_expression(const host::Step& step, std::string_view space,
                              std::string_view pointer, std::span<const Operand> operands,
                              Prelude& prelude) {
  const Form& form = step.form;
  const int bits = bits_of(form.type());
  if (bits > 64) prelude.refuse(step, "needs atomics of 128 bits");
  if (form.type() == ptx::Type::f64) prelude.require_f64(step);
  const bool is_shared = space != "__private";
  if (bits == 64 && is_shared) {
    if (!prelude.abilities().atomics_64) prelude.refuse(step, "needs atomics of 64 bits");
    prelude.define("#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable");
  }

  const Operation& operation = operation_of(form);
  const bool is_signed =
      kind_of(form.type()) == ptx::TypeKind::signed_integer && !form.has(Modifier::add);
  const std::string_view type = type_of_width(bits).substr(is_signed ? 1 : 0);
  const std::string_view prefix = bits == 64 ? "atom" : "atomic";
  std::string values = fmt::format("({}){}", type, operands[0].text);
  if (form.has(Modifier::cas)) values += fmt::format(", ({}){}", type, operands[1].text);
  const bool is_built_in = bits == 64 ? operation.is_built_in_for_64
                                      : bits == 32 && !operation.name.starts_with("count");
  if (is_shared && is_built_in && !is_floating(form)) {
    return fmt::format("{}_{}((volatile {} {}*){}, {})", prefix, operation.name, space, type,
                       pointer, values);
  }

  const std::string name = fmt::format("update_{}_{}{}_{}", operation.name, name_of(form.type()),
                                       flushes(form) ? "_ftz" : "", space.substr(2));
  const std::string body = fmt::format(fmt::runtime(!is_shared   ? unshared_body
                                                    : bits == 16 ? narrow_body
                                                                 : whole_body),
                                       space, type, updated(form, prelude), prefix);
  prelude.define(fmt::format("static {0} {1}({2} uchar* at, {0} b{3}) {{{4}}}", type, name, space,
                             form.has(Modifier::cas) ? fmt::format(", {} c", type) : "", body));
  return fmt::format("{}({}, {})", name, pointer, values);
}

}  // namespace heddle::opencl
