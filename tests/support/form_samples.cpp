#include "support/form_samples.hpp"

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <random>

#include "backend/cpu/kernel_text.hpp"
#include "backend/host/expand.hpp"
#include "ptx/table.hpp"

namespace heddle::test {
namespace {

using host::Bits;
using ptx::Form;
using ptx::Opcode;
using ptx::Type;

constexpr std::size_t samples = FormSamples::count;

bool is_floating(Type type) { return kind_of(type) == ptx::TypeKind::floating; }

bool is_pair(Type type) { return name_of(type).ends_with("x2"); }

Bits interesting(Type type, std::mt19937_64& random) {
  const int bits = bits_of(type);
  if (!is_floating(type) || is_pair(type)) {
    const std::array<Bits, 5> choices = {random(), random() % 70, 0 - random() % 3,
                                         (Bits{1} << (bits - 1)) - random() % 2,
                                         random() >> random() % 64};
    return choices[random() % choices.size()] & host::low_bits(bits);
  }
  const FloatFormat format = host::format_of(type);
  const Bits power = format.encode(std::ldexp(1.0, static_cast<int>(random() % 96) - 30));
  const Bits sign = random() % 2 * format.sign_bit();
  const std::array<Bits, 8> magnitudes = {0,
                                          random() % 4,
                                          format.infinity() - random() % 2,
                                          format.canonical_nan(),
                                          format.encode(static_cast<double>(random() % 600) / 2),
                                          power - random() % 2,
                                          format.encode(static_cast<double>(random()) * 0x1p-63),
                                          random() % format.infinity()};
  return (magnitudes[random() % magnitudes.size()] & format.canonical_nan()) | sign;
}

/// A video instruction merges into its optional operand only where it has a selector.
std::vector<const ptx::Role*> used_roles(const Form& form) {
  return form.opcode() >= Opcode::vadd ? roles_of(form, 0) : roles_of(form);
}

/// Form `f` has five rows of `samples` words in the data: its result, then its operands.
std::string code_for(const Form& form, std::size_t f) {
  std::string text;
  std::vector<std::string> operands;
  const std::vector<const ptx::Role*> roles = used_roles(form);
  const auto place = [&](std::size_t row) {
    return fmt::format("[%data+{}]", (5 * f + row) * samples * 8);
  };
  for (std::size_t j = 0; j < roles.size(); ++j) {
    const int bits = bits_of(roles[j]->type_in(form));
    operands.push_back(fmt::format("%b{}_{}", bits, j));
    if (j == 0) continue;
    text += fmt::format("ld.global.b64 %d0, {};", place(j));
    text += bits == 1 ? fmt::format("setp.ne.b64 {}, %d0, 0;", operands[j])
                      : fmt::format("cvt.u{}.u64 {}, %d0;", bits, operands[j]);
  }
  const int bits = bits_of(roles[0]->type_in(form));
  return text + fmt::format("{} {}; {} st.global.b64 {}, %d0;\n", form.to_string(),
                            fmt::join(operands, ", "),
                            bits == 1 ? "selp.b64 %d0, 1, 0, %b1_0;"
                                      : fmt::format("cvt.u64.u{0} %d0, %b{0}_0;", bits),
                            place(0));
}

/// Gives some sums an addend that leaves little of the product.
void make_cancel(const Form& form, std::span<Bits> rows, std::mt19937_64& random) {
  const FloatFormat format = host::format_of(form.type());
  for (std::size_t i = 0; i < samples; i += 4) {
    const double product = format.decode(rows[samples + i]) * format.decode(rows[2 * samples + i]);
    rows[3 * samples + i] = format.encode(-product) ^ random() % 2;
  }
}

void choose_operands(const Form& form, std::span<Bits> rows) {
  const std::string spelling = form.to_string();
  std::seed_seq seed(spelling.begin(), spelling.end());
  std::mt19937_64 random(seed);
  const std::vector<const ptx::Role*> roles = used_roles(form);
  for (std::size_t row = 1; row < roles.size(); ++row) {
    const Type type = roles[row]->type_in(form);
    for (Bits& bits : rows.subspan(row * samples, samples)) bits = interesting(type, random);
  }
  if (form.opcode() == Opcode::fma && !is_pair(form.type())) make_cancel(form, rows, random);
}

}  // namespace

std::uint64_t FormSamples::canonical(std::uint64_t result) const {
  const Type type = ptx::row_of(form).roles[0].type_in(form);
  const FloatFormat format = host::format_of(type);
  if (type == Type::f16x2 || type == Type::bf16x2) {
    for (const int shift : {0, 16}) {
      if (std::isnan(format.decode(result >> shift))) result |= Bits{0xffff} << shift;
    }
    return result;
  }
  const bool is_single = bits_of(type) == 1 + format.exponent_bits + format.fraction_bits;
  return is_floating(type) && is_single && std::isnan(format.decode(result))
             ? format.canonical_nan()
             : result;
}

std::string FormSamples::describe(std::size_t sample) const {
  return fmt::format("{} {:#x}, {:#x}, {:#x}, {:#x} gave {:#x}", form.to_string(),
                     operand(1, sample), operand(2, sample), operand(3, sample), operand(4, sample),
                     rows[sample]);
}

std::vector<FormSamples> sample_forms(std::span<const Form> forms, const Device& device,
                                      const LoadOptions& options, std::uint32_t threads) {
  std::vector<Bits> data(5 * forms.size() * samples);
  const auto rows_of = [&](std::size_t f) {
    return std::span(data).subspan(5 * f * samples, 5 * samples);
  };
  std::string body =
      ".reg .pred %b1_<5>; .reg .b8 %b8_<5>; .reg .b16 %b16_<5>; .reg .b32 %b32_<5>; .reg .b64 "
      "%b64_<5>;"
      "mad.wide.u32 %data, %i, 8, %data;\n";
  for (std::size_t f = 0; f < forms.size(); ++f) {
    body += code_for(forms[f], f);
    choose_operands(forms[f], rows_of(f));
  }
  std::string text = kernel_with(body).ptx();
  text.replace(text.find("7.8"), 3, "8.1");

  const Stream stream(device);
  const auto kernel = device.load(Program(text), options).kernel<Bits*, std::uint64_t>("k");
  if (!options.interpret && device.info().id == "cpu") {
    EXPECT_NE(kernel.prepare({threads}).path, ExecutionPlan::Path::interpreter);
  }
  const Buffer buffer = stream.upload(data);
  stream.launch(kernel, {.grid = {std::uint32_t{samples} / threads}, .block = {threads}}, buffer,
                0);
  data = stream.download(buffer);

  std::vector<FormSamples> all;
  all.reserve(forms.size());
  for (std::size_t f = 0; f < forms.size(); ++f)
    all.push_back({forms[f], {rows_of(f).begin(), rows_of(f).end()}});
  return all;
}

}  // namespace heddle::test
