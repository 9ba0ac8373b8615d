#include <fmt/format.h>

#include <cstdlib>
#include <functional>

#include "backend/host/async_copy.hpp"
#include "backend/opencl/addresses.hpp"
#include "backend/opencl/emit.hpp"
#include "backend/opencl/exchange.hpp"

namespace heddle::opencl {
namespace {

using host::Action;
using host::Source;
using host::Step;
using host::Window;
using ptx::Modifier;

/// A `uchar*` in an address space of OpenCL.
struct Pointer {
  std::string_view space;
  std::string text;
};

using Use = std::function<void(const Pointer&)>;

/// A small offset stays outside the 32-bit sum, where the compiler can make it part of the access.
Pointer in_window(Window window, Source source, std::int64_t offset, KernelWriter& out) {
  const Operand address = out.operand(source);
  const std::int64_t shift =
      offset - (window == Window::local ? out.frame().start : host::window_start);
  std::string index;
  if (address.constant) {
    index = std::to_string(static_cast<std::int32_t>(*address.constant + shift));
  } else if (std::abs(shift) >= 1 << 24) {
    index = fmt::format("(int)((uint){} + {}U)", address.text, static_cast<std::uint32_t>(shift));
  } else if (const std::int32_t stride = out.stride(source); stride != 0) {
    index = fmt::format("((long)(int){} + {} * (long)get_local_id(0) + {})", out.base(source.reg()),
                        stride, shift);
  } else if (window == Window::local) {
    // Intel's vectoriser for processors miscompiles the signed form of this.
    index = fmt::format("(ulong)(uint)({} + {})", address.text, shift);
  } else {
    index = fmt::format("((long)(int){} + {})", address.text, shift);
  }
  const auto from = [&](std::string_view space, const std::string& start) {
    return Pointer{space, fmt::format("(({} uchar*){} + {})", space, start, index)};
  };
  switch (window) {
    case Window::shared: return from("__local", out.argument(Argument::Kind::shared));
    case Window::local: return from("__private", out.private_frame());
    case Window::constant: return from("__global", out.argument(Argument::Kind::constants));
    default: return from("__global", out.argument(Argument::Kind::argument_block));
  }
}

Pointer in_root(std::uint32_t root, Source address, std::int64_t offset, KernelWriter& out) {
  if (root < Origins::globals) return in_window(static_cast<Window>(root), address, offset, out);
  std::string index = out.offset_root(address) == root
                          ? out.variable(address.reg())
                          : fmt::format("{} - {}", out.operand(address).text, out.start(root));
  if (offset != 0) index += fmt::format(" + {:#x}UL", static_cast<std::uint64_t>(offset));
  return {"__global", fmt::format("({} + (long)({}))", out.buffer(root), index)};
}

std::string is_in_root(std::uint32_t root, Source address, KernelWriter& out) {
  const std::string slot = fmt::format("(ulong){} >> {}", out.operand(address).text, slot_shift);
  if (root < Origins::globals)
    return fmt::format("{} == {}", slot, slot_of(base_of(static_cast<Window>(root))));
  return fmt::format("{} == {} >> {} && {} != 0", slot, out.start(root), slot_shift,
                     out.buffer(root));
}

/// Where more than one place is possible, the address's slot tells which it is.
void at_generic_address(const Step& step, Source address, const Use& use, KernelWriter& out) {
  Origin origin = out.origins().of(address);
  const bool is_global = step.action == Action::async || step.form.space() == ptx::Space::global;
  const bool writes = step.action == Action::store || step.action == Action::atomic;
  const auto impossible = std::erase_if(origin.roots, [&](std::uint32_t root) {
    return root < Origins::globals &&
           (is_global || (writes && static_cast<Window>(root) >= Window::constant));
  });
  if (origin.is_foreign || (origin.roots.empty() && address.is_register)) {
    out.prelude().refuse(step, "follows a pointer that was stored in memory, or made from numbers",
                         "Pass the pointer as an argument, or run it on 'cuda' or 'cpu'.");
  }
  if (origin.roots.empty()) return out.report(step, Fault::unknown_address);
  if (origin.is_pointer && origin.roots.size() == 1 && impossible == 0)
    return use(in_root(origin.roots[0], address, step.offset, out));

  for (const std::uint32_t root : origin.roots) {
    const std::string condition = is_in_root(root, address, out);
    root == origin.roots[0] ? out.open("if (" + condition + ")") : out.otherwise(condition);
    use(in_root(root, address, step.offset, out));
  }
  out.otherwise();
  out.report(step, Fault::unknown_address);
  if (step.action != Action::async) {
    for (const host::Register reg : step.results) out.line(out.variable(reg) + " = 0;");
  }
  out.close();
}

std::string element(const Pointer& at, int bits, std::size_t count, bool is_volatile,
                    KernelWriter& out) {
  return fmt::format("*({}{} {}*){}", is_volatile ? "volatile " : "", at.space,
                     out.memory_type(bits, count), at.text);
}

bool is_volatile(const Step& step) { return step.is_ordered() || step.form.has(Modifier::cv); }

void load(const Step& step, const Pointer& from, KernelWriter& out) {
  const int bits = bits_of(step.element_type());
  const std::size_t count = step.results.size();
  const std::string value = element(from, bits, count, is_volatile(step), out);
  if (count == 1) return out.assign(step.results[0], value);
  out.open("");
  out.line(fmt::format("const {}{} all = {};", type_of_width(bits), count, value));
  for (std::size_t i = 0; i < count; ++i) out.assign(step.results[i], fmt::format("all.s{}", i));
  out.close();
}

void store(const Step& step, const Pointer& to, KernelWriter& out) {
  const int bits = bits_of(step.element_type());
  const std::size_t count = step.sources.size() - 1;
  std::vector<std::string> parts(count);
  for (std::size_t i = 0; i < count; ++i)
    parts[i] = fmt::format("({}){}", type_of_width(bits), out.operand(step.sources[i + 1]).text);
  const std::string value =
      count == 1 ? parts[0]
                 : fmt::format("({}{})({})", type_of_width(bits), count, fmt::join(parts, ", "));
  out.line(fmt::format("{} = {};", element(to, bits, count, is_volatile(step), out), value));
}

void update(const Step& step, const Pointer& at, KernelWriter& out) {
  const std::string old = atomic_expression(
      step, at.space, at.text, out.operands(std::span(step.sources).subspan(1)), out.prelude());
  step.results.empty() ? out.line(fmt::format("(void)({});", old))
                       : out.assign(step.results[0], old);
}

/// `cp.async`, done at once. It reads no more than its length, and fills the rest with zeros.
void copy(const Step& step, KernelWriter& out) {
  const std::size_t size = step.sources[host::size_source].value;
  const Operand length = out.operand(step.sources[host::length_source]);
  const Pointer to = in_window(Window::shared, step.sources[host::to_source], 0, out);
  const auto read = [&](const Use& use) {
    at_generic_address(step, step.sources[host::from_source], use, out);
  };
  const bool is_whole = length.constant == size;
  if (!is_whole) out.open(fmt::format("if ({} >= {})", length.text, size));
  read([&](const Pointer& from) {
    out.line(fmt::format("{} = {};", element(to, 32, size / 4, false, out),
                         element(from, 32, size / 4, false, out)));
  });
  if (is_whole) return;
  out.otherwise();
  out.line(element(to, 32, size / 4, false, out) + " = 0;");
  out.open(fmt::format("for (uint i = 0; i < {}; ++i)", length.text));
  read([&](const Pointer& from) { out.line(fmt::format("{}[i] = {}[i];", to.text, from.text)); });
  out.close();
  out.close();
}

}  // namespace

void emit_access(const Step& step, KernelWriter& out) {
  if (step.action == Action::async) return copy(step, out);
  if (!step.results.empty() && argument_offset(out.code(), step, step.results.size() - 1) &&
      argument_offset(out.code(), step, 0)) {
    for (std::size_t i = 0; i < step.results.size(); ++i) {
      out.assign(step.results[i], out.argument_value(argument_offset(out.code(), step, i).value(),
                                                     size_of(step.element_type())));
    }
    return;
  }
  const Use use = [&](const Pointer& at) {
    (step.action == Action::load    ? load
     : step.action == Action::store ? store
                                    : update)(step, at, out);
  };
  const auto fence_for = [&](Modifier order) {
    if (step.form.has(order) || step.form.has(Modifier::acq_rel))
      out.line(fmt::format("mem_fence({});", all_memory));
  };
  fence_for(Modifier::release);
  step.window ? use(in_window(*step.window, step.sources[0], step.offset, out))
              : at_generic_address(step, step.sources[0], use, out);
  fence_for(Modifier::acquire);
}

}  // namespace heddle::opencl
