#include "backend/opencl/kernel_writer.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "backend/opencl/addresses.hpp"
#include "backend/opencl/report.hpp"
#include "backend/opencl/strides.hpp"
#include "base/rounding.hpp"

namespace heddle::opencl {
namespace {

using Kind = Argument::Kind;

/// Whether the arguments that the kernel reads, each as a parameter, could pass the device's limit.
bool has_too_many_values(const host::Code& code, const Abilities& abilities) {
  std::set<std::pair<std::uint32_t, int>> values;
  for (const host::Step& step : code.steps) {
    for (std::size_t i = 0; i < step.results.size(); ++i) {
      if (const auto offset = argument_offset(code, step, i))
        values.emplace(*offset, size_of(step.element_type()));
    }
  }
  constexpr std::size_t hidden_parameters = 12;
  return 16 * values.size() + 8 * hidden_parameters > abilities.argument_bytes;
}

}  // namespace

KernelWriter::KernelWriter(const host::Code& code, const Abilities& abilities, Origins origins,
                           Frame frame, bool is_flat)
    : prelude_(code, abilities),
      origins_(std::move(origins)),
      frame_(frame),
      is_flat_(is_flat),
      strides_(is_flat ? std::vector<std::int32_t>(code.register_bits.size()) : find_strides(code)),
      takes_values_in_block_(has_too_many_values(code, abilities)) {
  prelude_.define("#pragma OPENCL FP_CONTRACT OFF");
}

void KernelWriter::line(std::string_view text) {
  body_.append(2 * depth_, ' ').append(text) += '\n';
}

void KernelWriter::open(std::string_view head) {
  line(fmt::format("{}{}{{", head, head.empty() ? "" : " "));
  ++depth_;
}

void KernelWriter::otherwise(std::string_view condition) {
  --depth_;
  open(condition.empty() ? "} else" : fmt::format("}} else if ({})", condition));
}

void KernelWriter::close() {
  --depth_;
  line("}");
}

std::string KernelWriter::declare(std::string name, std::string_view text) {
  if (declared_.insert(name).second) declarations_ += fmt::format("  {}\n", text);
  return name;
}

std::optional<std::uint32_t> KernelWriter::offset_root(host::Source source) const {
  if (!source.is_register) return std::nullopt;
  const Origin& origin = origins_.registers[source.reg()];
  if (!origin.is_pointer || origin.roots.size() != 1 || origin.roots[0] < Origins::globals)
    return std::nullopt;
  return origin.roots[0];
}

std::string KernelWriter::variable(host::Register reg) {
  registers_.insert(reg);
  return fmt::format("r{}", reg);
}

std::string KernelWriter::base(host::Register reg) {
  return declare(fmt::format("base{}", reg), fmt::format("uint base{} = 0;", reg));
}

Operand KernelWriter::operand(host::Source source) {
  if (!source.is_register) {
    return {source.value > UINT32_MAX ? fmt::format("{:#x}UL", source.value)
                                      : fmt::format("{}U", source.value),
            source.value};
  }
  if (const std::optional<std::uint32_t> root = offset_root(source))
    return {fmt::format("({} + {})", variable(source.reg()), start(*root))};
  return {variable(source.reg())};
}

std::vector<Operand> KernelWriter::operands(std::span<const host::Source> sources) {
  std::vector<Operand> all;
  all.reserve(sources.size());
  for (const host::Source source : sources) all.push_back(operand(source));
  return all;
}

void KernelWriter::assign(host::Register reg, std::string_view value) {
  if (const std::optional<std::uint32_t> root = offset_root(host::Source::of(reg)))
    return line(fmt::format("{} = (ulong)({}) - {};", variable(reg), value, start(*root)));
  line(fmt::format("{} = {};", variable(reg), value));
}

std::string KernelWriter::add_argument(Argument argument, std::string_view type, std::string name) {
  if (declared_.insert(name).second) {
    arguments_.push_back(argument);
    parameters_.push_back(fmt::format("{} {}", type, name));
  }
  return name;
}

std::string KernelWriter::argument(Kind kind) {
  const auto add = [&](std::string_view type, std::string name) {
    return add_argument({.kind = kind}, type, std::move(name));
  };
  switch (kind) {
    case Kind::argument_block: return add("__global const uchar*", "arguments");
    case Kind::globals: return add("__global uchar*", "globals");
    case Kind::globals_address: return add("ulong", "globals_start");
    case Kind::constants: return add("__global const uchar*", "constants");
    // Its type gives it its alignment.
    case Kind::shared: return "(__local uchar*)" + add("__local uint4*", "shared");
    case Kind::dynamic_shared_bytes: return add("uint", "dynamic_shared_bytes");
    case Kind::block_x: return add("uint", "block_x");
    case Kind::block_y: return add("uint", "block_y");
    case Kind::block_z: return add("uint", "block_z");
    case Kind::report: return add("__global uint*", "report");
    default: return add("uint", "launch");
  }
}

std::string KernelWriter::argument_value(std::uint32_t offset, std::uint32_t bytes) {
  const auto bits = static_cast<int>(8 * bytes);
  if (takes_values_in_block_) {
    return fmt::format("*(__global const {}*)({} + {})", memory_type(bits, 1),
                       argument(Kind::argument_block), offset);
  }
  return add_argument({.offset = offset, .bytes = bytes}, type_of_width(bits),
                      fmt::format("value{}_{}", offset, bits));
}

std::string KernelWriter::buffer(std::uint32_t root) {
  if (root == Origins::globals) return argument(Kind::globals);
  const Root& own = origins_.roots[root];
  return add_argument({Kind::buffer, own.offset, 8, own.is_pointer}, "__global uchar*",
                      fmt::format("buffer{}", own.offset));
}

std::string KernelWriter::start(std::uint32_t root) {
  if (root == Origins::globals) return argument(Kind::globals_address);
  const std::uint32_t offset = origins_.roots[root].offset;
  return declare(
      fmt::format("start{}", offset),
      fmt::format("const ulong start{} = ({} & {:#x}UL) | {:#x}UL;", offset,
                  argument_value(offset, 8), ~host::low_bits(slot_shift), start_of_slot(0)));
}

std::string KernelWriter::private_frame() {
  return declare("frame", fmt::format("uchar frame[{}] __attribute__((aligned(16)));",
                                      round_up(std::max(frame_.bytes, 1U), 16)));
}

std::string KernelWriter::thread() {
  return declare(
      "thread", is_flat_ ? "const uint thread = 32 * get_sub_group_id() + get_sub_group_local_id();"
                         : "const uint thread = get_local_id(0) + get_local_size(0) * "
                           "(get_local_id(1) + get_local_size(1) * get_local_id(2));");
}

std::string KernelWriter::thread_count() {
  return declare("threads",
                 "const uint threads = get_local_size(0) * get_local_size(1) * get_local_size(2);");
}

std::string KernelWriter::shared_bytes() {
  return fmt::format("({}U + {})", code().static_shared_bytes,
                     argument(Kind::dynamic_shared_bytes));
}

std::string KernelWriter::reporter(std::string_view step) {
  prelude_.define(report_source());
  const std::string buffer = argument(Kind::report);
  return fmt::format("{}, {}, {}", buffer, argument(Kind::launch), step);
}

std::string KernelWriter::reporter(const host::Step& step) {
  return reporter(std::to_string(&step - code().steps.data()));
}

void KernelWriter::report(std::string_view step, Fault fault) {
  line(fmt::format("report_fault({}, {}, {});", reporter(step), static_cast<int>(fault), thread()));
}

void KernelWriter::report(const host::Step& step, Fault fault) {
  report(std::to_string(&step - code().steps.data()), fault);
}

std::string KernelWriter::memory_type(int bits, std::size_t count) {
  const std::string plain =
      fmt::format("{}{}", type_of_width(bits), count > 1 ? std::to_string(count) : "");
  prelude_.define(fmt::format("typedef {0} __attribute__((may_alias{1})) any_{0};", plain,
                              bits * count > 128 ? ", aligned(16)" : ""));
  return "any_" + plain;
}

std::string KernelWriter::finish(std::span<const host::Register> unwritten) const {
  std::string text = prelude_.text();
  if (is_flat_) text += "__attribute__((intel_reqd_sub_group_size(32)))\n";
  text += fmt::format("__kernel void {}({}) {{\n", entry_name, fmt::join(parameters_, ", "));
  text += declarations_;
  for (const host::Register reg : registers_) {
    text += fmt::format("  {} r{}{};\n", type_of_width(code().register_bits[reg]), reg,
                        std::ranges::binary_search(unwritten, reg) ? " = 0" : "");
  }
  return text + body_ + "}\n";
}

}  // namespace heddle::opencl
