#include "conformance/case_batch.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <map>
#include <stdexcept>
#include <utility>

namespace heddle::test {
namespace {

// The time to compile grows faster than a kernel's length.
constexpr std::size_t cases_per_kernel = 64;

constexpr const char* kernel_text = R"(.version 8.8
.target sm_{target}
.address_size 64
{declarations}
.visible .entry cases(.param .u64 in, .param .u64 out, .param .u64 memory) {{
.shared .align 128 .b8 shared_bytes[{shared}];
.local .align 128 .b8 local_bytes[{own}];
.reg .b32 %thread, %block, %first, %index, %reader, %byte, %shared, %shared0;
.reg .b64 %in, %out, %at, %global, %global0, %local;
mov.u32 %thread, %tid.x; mov.u32 %block, %ctaid.x;
mul.lo.u32 %first, %block, {block}; add.u32 %index, %first, %thread;
ld.param.u64 %in, [in]; ld.param.u64 %out, [out]; mov.u32 %reader, {reader};
ld.param.u64 %global, [memory]; mad.wide.u32 %global0, %first, {own}, %global;
mad.wide.u32 %global, %index, {own}, %global;
mov.u32 %shared0, shared_bytes; mad.lo.u32 %shared, %thread, {own}, %shared0;
mov.u64 %local, local_bytes;
{body}ret;
}}
)";

std::string load(const CaseRegister& input, std::size_t offset) {
  const int bits = input.kind->bits;
  return fmt::format("mad.wide.u32 %at, %reader, {}, %in; ", input.kind->bytes()) +
         (bits > 1 ? fmt::format("ld.global.b{} {}, [%at+{}];\n", bits, input.name, offset)
                   : fmt::format("ld.global.b8 %byte, [%at+{}]; setp.ne.b32 {}, %byte, 0;\n",
                                 offset, input.name));
}

std::string set_constant(const CaseRegister& input, const std::string& value) {
  const std::uint64_t bits = bits_of(*input.kind, value);
  const std::string_view type = input.kind->type;
  return fmt::format("mov.{} {}, {};\n", type, input.name,
                     type == "f32"   ? fmt::format("0f{:08x}", bits)
                     : type == "f64" ? fmt::format("0d{:016x}", bits)
                                     : fmt::format("{:#x}", bits));
}

std::string store(const CaseRegister& output, std::size_t offset) {
  const int bits = output.kind->bits;
  return fmt::format("mad.wide.u32 %at, %index, {}, %out; ", output.kind->bytes()) +
         (bits > 1 ? fmt::format("st.global.b{} [%at+{}], {};\n", bits, offset, output.name)
                   : fmt::format("selp.b32 %byte, 1, 0, {}; st.global.b8 [%at+{}], %byte;\n",
                                 output.name, offset));
}

bool runs_alone(const Case& variant) {
  return variant.threads > 0 || variant.is_general || variant.fails ||
         !variant.declarations.empty();
}

}  // namespace

Batch::Batch(std::vector<Case> cases, Inputs inputs)
    : cases_(std::move(cases)), inputs_(inputs), block_(cases_.front().threads) {
  const bool row_per_block = block_ > 0 || inputs != Inputs::varying;
  if (block_ == 0) block_ = row_per_block ? 2 : 32;
  for (const Case& variant : cases_) {
    const auto rows = static_cast<unsigned>(variant.rows.size());
    grid_ = std::max(grid_, row_per_block ? rows : (rows + block_ - 1) / block_);
  }
}

std::size_t Batch::row_of(const Case& variant, std::size_t thread) const {
  const bool row_per_block = variant.threads > 0 || inputs_ != Inputs::varying;
  return (row_per_block ? thread / block_ : thread) % variant.rows.size();
}

std::string Batch::value_for(const std::string& list, std::size_t thread) const {
  if (cases_.front().threads == 0) return list;
  const std::vector<std::string> items = items_of(list);
  if (block_ % items.size() != 0)
    throw std::invalid_argument(fmt::format("'{}' does not fill {} threads", list, block_));
  return items[thread % items.size()];
}

std::string Batch::ptx() const {
  std::string body;
  std::size_t in = 0;
  std::size_t out = 0;
  for (const Case& variant : cases_) {
    body += "{\n";
    for (const auto* registers : {&variant.inputs, &variant.outputs, &variant.scratch}) {
      for (const CaseRegister& each : *registers)
        body += fmt::format(".reg .{} {};\n", each.kind->type, each.name);
    }
    for (const CaseRegister& input : variant.inputs) {
      body += inputs_ == Inputs::constant && &input == &variant.inputs.back()
                  ? set_constant(input, variant.rows.front().inputs.back())
                  : load(input, in);
      in += 8 * threads();
    }
    body += variant.code;
    for (const CaseRegister& output : variant.outputs) {
      body += store(output, out);
      out += 8 * threads();
    }
    body += "}\n";
  }
  return fmt::format(fmt::runtime(kernel_text), fmt::arg("target", cases_.front().target),
                     fmt::arg("declarations", cases_.front().declarations),
                     fmt::arg("shared", bytes_per_thread * block_),
                     fmt::arg("own", bytes_per_thread), fmt::arg("block", block_),
                     fmt::arg("reader", inputs_ == Inputs::uniform ? "%first" : "%index"),
                     fmt::arg("body", body));
}

std::vector<std::uint8_t> Batch::input_bytes() const {
  std::vector<std::uint8_t> bytes;
  for (const Case& variant : cases_) {
    for (std::size_t i = 0; i < variant.inputs.size(); ++i) {
      const RegisterKind& kind = *variant.inputs[i].kind;
      const std::size_t start = bytes.size();
      bytes.resize(start + 8 * threads());
      for (std::size_t thread = 0; thread < threads(); ++thread) {
        const CaseRow& row = variant.rows[row_of(variant, thread)];
        const std::uint64_t bits = bits_of(kind, value_for(row.inputs[i], thread));
        std::memcpy(&bytes[start + thread * kind.bytes()], &bits, kind.bytes());
      }
    }
  }
  bytes.push_back(0);  // so that the buffer is never empty
  return bytes;
}

std::vector<std::uint8_t> Batch::unwritten_output_bytes() const {
  std::size_t count = 1;
  for (const Case& variant : cases_) count += variant.outputs.size() * 8 * threads();
  std::vector<std::uint8_t> bytes(count, unwritten & 0xff);
  return bytes;
}

std::vector<Outcome> Batch::judge(const std::vector<std::uint8_t>& output_bytes) const {
  std::vector<Outcome> outcomes;
  const std::uint8_t* array = output_bytes.data();
  for (const Case& variant : cases_) {
    std::string code = variant.code;
    std::ranges::replace(code, '\n', ' ');
    const std::size_t first = outcomes.size();
    for (const CaseRow& row : variant.rows)
      outcomes.push_back(
          {fmt::format("{}: {} {} ->", row.place, code, fmt::join(row.inputs, " "))});
    for (std::size_t i = 0; i < variant.outputs.size(); ++i, array += 8 * threads()) {
      const CaseRegister& output = variant.outputs[i];
      std::vector<unsigned> seen(variant.rows.size());
      for (std::size_t thread = 0; thread < threads(); ++thread) {
        std::uint64_t bits = 0;
        std::memcpy(&bits, array + thread * output.kind->bytes(), output.kind->bytes());
        const std::size_t row = row_of(variant, thread);
        Outcome& outcome = outcomes[first + row];
        if (seen[row] < std::max(variant.threads, 1U))
          outcome.text += fmt::format("{}{:#x}", seen[row] == 0 ? " " : ",", bits);
        ++seen[row];
        const std::string expected = value_for(variant.rows[row].outputs[i], thread);
        if (outcome.mismatch.empty() && !matches(*output.kind, expected, bits)) {
          outcome.mismatch = fmt::format("{} of thread {} is {:#x}, not {}", output.name,
                                         thread % block_, bits, expected);
        }
      }
    }
  }
  return outcomes;
}

std::vector<Batch> batches_of(const std::vector<Case>& cases, Inputs inputs) {
  std::vector<Batch> batches;
  std::map<int, std::vector<Case>> waiting;  // by target
  const auto add = [&](const Case& variant) {
    std::vector<Case>& others = waiting[variant.target];
    others.push_back(variant);
    if (others.size() == cases_per_kernel) batches.emplace_back(std::exchange(others, {}), inputs);
  };
  for (const Case& variant : cases) {
    if (runs_alone(variant)) {
      const bool can_be_uniform = variant.threads == 0 && !variant.fails;
      if (inputs == Inputs::varying || (inputs == Inputs::uniform && can_be_uniform))
        batches.emplace_back(std::vector{variant}, inputs);
    } else if (inputs != Inputs::constant) {
      add(variant);
    } else if (!variant.inputs.empty()) {
      // Rows that have the same constant share their code.
      std::map<std::string, std::vector<CaseRow>> groups;
      for (const CaseRow& row : variant.rows) groups[row.inputs.back()].push_back(row);
      Case part = variant;
      for (auto& [constant, rows] : groups) {
        part.rows = std::move(rows);
        add(part);
      }
    }
  }
  for (auto& [target, rest] : waiting) {
    if (!rest.empty()) batches.emplace_back(std::move(rest), inputs);
  }
  return batches;
}

}  // namespace heddle::test
