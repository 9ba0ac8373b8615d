#include "heddle/dsl/text.hpp"

#include <fmt/core.h>

#include "base/rounding.hpp"
#include "dsl/format.hpp"
#include "dsl/memory.hpp"
#include "heddle/dsl/control.hpp"

namespace heddle {
namespace detail {
namespace {

using ptx::Space;
using ptx::Type;

Value generic_address(Tracer& tracer, const Pointer& pointer) {
  return tracer.compute(Type::u64, fmt::format("cvta.{}.u64", ptx::name_of(pointer.space)),
                        {resize(tracer, Type::u64, whole_address(tracer, pointer))});
}

/// The address of a copy of `text` that ends in a zero.
Value c_string(Tracer& tracer, std::string_view text) {
  if (text.find('\0') != std::string_view::npos) {
    tracer.refuse("this text has a zero byte, which would end it early");
  }
  const std::string copy(text);
  const auto bytes = std::as_bytes(std::span(copy.c_str(), copy.size() + 1));
  return generic_address(tracer, declare_data(tracer, Space::global, 1, bytes));
}

/// As C passes it to a variadic function.
Value as_printed(Tracer& tracer, const Insert& argument) {
  if (argument.kind == Insert::Kind::string) return c_string(tracer, argument.string);
  if (argument.kind == Insert::Kind::pointer) return generic_address(tracer, argument.pointer);
  const Value value = read(tracer, argument.source);
  if (is_floating(value.type)) return convert(tracer, Type::f64, value);
  return ptx::bits_of(value.type) < 32 ? convert(tracer, Type::s32, value) : value;
}

/// The address of the arguments, each aligned to its size; null for none.
Value argument_block(Tracer& tracer, std::span<const Insert> arguments) {
  if (arguments.empty()) return {Type::u64};
  const Pointer block = declare_array(Space::local, Type::u64, 1, std::ssize(arguments),
                                      {.name = "printed", .alignment = 8}, tracer.site());
  std::uint64_t offset = 0;
  for (const Insert& argument : arguments) {
    const Value value = as_printed(tracer, argument);
    const int size = ptx::size_of(value.type);
    offset = round_up(offset, size);
    store_to(tracer, {block.base, static_cast<std::int64_t>(offset), Space::local}, value);
    offset += size;
  }
  return generic_address(tracer, block);
}

}  // namespace

void trace_printf(const Text& format, std::initializer_list<Insert> arguments) {
  Tracer& tracer = Tracer::at(format.site);
  check_format(tracer, format.text, arguments);
  const std::array registers{tracer.in_register(c_string(tracer, format.text)),
                             tracer.in_register(argument_block(tracer, arguments))};
  const ptx::Register status = tracer.in_register(tracer.make_value(Type::s32));
  tracer.code().call_external("vprintf", registers, status, tracer.site());
}

void trace_ptx(const Text& text, std::initializer_list<Insert> operands) {
  Tracer& tracer = Tracer::at(text.site);
  std::vector<ptx::TextOperand> registers;
  registers.reserve(operands.size());
  for (const Insert& operand : operands) {
    const Value value = operand.kind == Insert::Kind::pointer
                            ? whole_address(tracer, operand.pointer)
                            : read(tracer, operand.source);
    registers.push_back({tracer.in_register(value), operand.kind == Insert::Kind::variable});
  }
  tracer.code().emit_text(text.text, registers, tracer.site());

  // The tracer counts on a narrow integer's being extended to its register.
  for (const Insert& operand : operands) {
    const Value variable = operand.source.value;
    if (operand.kind == Insert::Kind::variable && promoted(variable.type) != variable.type) {
      tracer.compute_into(variable, typed(typed("cvt", promoted(variable.type)), variable.type),
                          {variable});
    }
  }
}

}  // namespace detail

void device_assert(detail::In<bool> condition, std::string_view message) {
  auto& tracer = detail::Tracer::at(condition.site);
  const CallSite site = tracer.site();
  const detail::Tracer::KeptLine line(tracer);
  when(!Val<bool>(read(tracer, condition)), [&] {
    const auto string = [&](std::string_view text) {
      return tracer.in_register(detail::c_string(tracer, text));
    };
    const std::array arguments{string(message), string(site.file),
                               tracer.in_register(detail::constant(site.line)),
                               string(tracer.kernel_name()),
                               tracer.in_register(detail::constant(std::uint64_t{sizeof(char)}))};
    tracer.code().call_external("__assertfail", arguments, std::nullopt, site);
  });
}

void trap(CallSite site) { detail::Tracer::at(site).emit("trap"); }

}  // namespace heddle
