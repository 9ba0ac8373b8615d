#include "backend/cpu/arithmetic/samples.hpp"

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <bit>
#include <cmath>
#include <numbers>
#include <random>
#include <span>
#include <utility>

#include "backend/cpu/kernel_text.hpp"
#include "backend/host/expand.hpp"
#include "ptx/table.hpp"
#include "support/every_form.hpp"

namespace heddle::test {
namespace {

using host::Bits;
using ptx::Form;
using ptx::Opcode;
using ptx::Type;

constexpr std::size_t samples = 512;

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
  const std::array<Bits, 8> magnitudes = {
      0,
      random() % 4,
      format.infinity() - random() % 2,
      format.canonical_nan(),
      format.encode(static_cast<double>(random() % 600) / 2),
      format.encode(std::ldexp(1.0, static_cast<int>(random() % 96) - 30)) - random() % 2,
      format.encode(static_cast<double>(random()) * 0x1p-63),
      random() % format.infinity()};
  return (magnitudes[random() % magnitudes.size()] & format.canonical_nan()) |
         (random() % 2 * format.sign_bit());
}

/// Form `f` has five rows of `samples` words in the data: its result, then its operands.
std::string code_for(const Form& form, std::size_t f) {
  std::string text;
  std::vector<std::string> operands;
  const std::vector<const ptx::Role*> roles = roles_of(form);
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

void compare_batch(const std::vector<Form>& forms, const Device& device, std::uint32_t threads) {
  std::mt19937_64 random(forms.size());
  std::vector<Bits> data(5 * forms.size() * samples);
  std::string body =
      ".reg .pred %b1_<5>; .reg .b8 %b8_<5>; .reg .b16 %b16_<5>; .reg .b32 %b32_<5>; .reg .b64 "
      "%b64_<5>;"
      "mad.wide.u32 %data, %i, 8, %data;\n";
  for (std::size_t f = 0; f < forms.size(); ++f) {
    body += code_for(forms[f], f);
    const std::vector<const ptx::Role*> roles = roles_of(forms[f]);
    const std::span<Bits> rows = std::span(data).subspan(5 * f * samples, 5 * samples);
    for (std::size_t i = samples; i < roles.size() * samples; ++i)
      rows[i] = interesting(roles[i / samples]->type_in(forms[f]), random);
    if (forms[f].opcode() == Opcode::fma && !is_pair(forms[f].type()))
      make_cancel(forms[f], rows, random);
  }
  std::string text = kernel_with(body).ptx();
  text.replace(text.find("7.8"), 3, "8.1");

  const Stream stream(device);
  const auto kernel =
      stream.device().load(Program(text), {.gang_width = 8}).kernel<Bits*, std::uint64_t>("k");
  ASSERT_NE(kernel.prepare({threads}).path, ExecutionPlan::Path::interpreter);
  const Buffer buffer = stream.upload(data);
  stream.launch(kernel, {.grid = {std::uint32_t{samples} / threads}, .block = {threads}}, buffer,
                0);
  data = stream.download(buffer);

  for (std::size_t f = 0; f < forms.size(); ++f) {
    const Form& form = forms[f];
    const Type type = ptx::row_of(form).roles[0].type_in(form);
    // Which NaN an instruction gives is left open.
    const auto canonical = [&](Bits bits) {
      const FloatFormat format = host::format_of(type);
      if (type == Type::f16x2 || type == Type::bf16x2) {
        for (const int shift : {0, 16}) {
          if (std::isnan(format.decode(bits >> shift))) bits |= Bits{0xffff} << shift;
        }
        return bits;
      }
      const bool is_single = bits_of(type) == 1 + format.exponent_bits + format.fraction_bits;
      return is_floating(type) && is_single && std::isnan(format.decode(bits))
                 ? format.canonical_nan()
                 : bits;
    };
    for (std::size_t i = 0; i < samples; ++i) {
      const auto row = [&](std::size_t j) { return data[(5 * f + j) * samples + i]; };
      const Bits expected = host::meaning_of(form)(form, row(1), row(2), row(3), row(4));
      if (canonical(row(0)) == canonical(expected)) continue;
      ADD_FAILURE() << fmt::format("{} {:#x}, {:#x}, {:#x}, {:#x} gave {:#x}, not {:#x}",
                                   form.to_string(), row(1), row(2), row(3), row(4), row(0),
                                   expected);
      break;
    }
  }
}

struct Bound {
  const char* form;
  double (*exact)(double);
  double low;
  double high;
  double absolute;
  double relative;
};

}  // namespace

std::vector<Form> plain_forms() {
  std::vector<Form> forms;
  for (const Opcode opcode : ptx::all_opcodes()) {
    if (opcode > Opcode::cvt) continue;
    for (const Form& form : every_form(opcode)) {
      const bool is_approximate =
          form.type() == Type::f32 && opcode >= Opcode::rsqrt && opcode <= Opcode::tanh;
      const bool is_scalar = form.vector_size() == 1 && form.type() != Type::b128;
      if (!host::is_expanded(form) && is_scalar && !is_approximate && opcode != Opcode::lop3 &&
          ptx::requirements_of(form).target <= 90)
        forms.push_back(form);
    }
  }
  return forms;
}

void compare_with_meanings(const std::vector<Form>& forms, const Device& device,
                           std::uint32_t threads) {
  ASSERT_FALSE(forms.empty());
  constexpr std::ptrdiff_t batch_size = 50;
  for (auto first = forms.begin(); first != forms.end();) {
    const auto end = std::ranges::next(first, batch_size, forms.end());
    compare_batch({std::exchange(first, end), end}, device, threads);
  }
}

void expect_approximations_within_bounds(const Device& device) {
  constexpr double pi = std::numbers::pi;
  const auto rsqrt = [](double x) { return 1 / std::sqrt(x); };
  const std::vector<Bound> bounds = {
      {"ex2.approx.ftz", std::exp2, -126, 127.999, 0, 0x1p-23},
      {"ex2.approx", std::exp2, -160, 127.999, 0x1p-149, 0x1p-23},
      {"lg2.approx", std::log2, 0.5, 2, 0x1p-22, 0},
      {"lg2.approx", std::log2, 2, 3e38, 0, 0x1p-22},
      {"lg2.approx", std::log2, 1e-45, 0.5, 0, 0x1p-22},
      {"sin.approx", std::sin, -2 * pi, 2 * pi, std::exp2(-20.5), 0},
      {"cos.approx", std::cos, -2 * pi, 2 * pi, std::exp2(-20.5), 0},
      {"sin.approx", std::sin, -100 * pi, 100 * pi, std::exp2(-14.7), 0},
      {"cos.approx", std::cos, -100 * pi, 100 * pi, std::exp2(-14.7), 0},
      {"tanh.approx", std::tanh, -100, 100, 0, 0x1p-11},
      {"rsqrt.approx", rsqrt, 1e-45, 3e38, 0, std::exp2(-22.9)},
  };
  const Stream stream(device);
  std::mt19937 random(1);
  for (const Bound& bound : bounds) {
    // Spread evenly over the interval, and over the bit patterns in it.
    std::vector<float> x = {std::nanf("")};
    while (x.size() < 32768) {
      const auto value =
          x.size() % 2 == 0
              ? std::bit_cast<float>(static_cast<std::uint32_t>(random()))
              : static_cast<float>(bound.low + (bound.high - bound.low) *
                                                   static_cast<double>(random()) * 0x1p-32);
      if (value >= bound.low && value <= bound.high) x.push_back(value);
    }
    const Program program = kernel_with(fmt::format(
        "mad.wide.u32 %d0, %i, 4, %data; ld.f32 %f0, [%d0]; {}.f32 %f0, %f0; st.f32 [%d0], %f0;",
        bound.form));
    const Buffer buffer = stream.upload(x);
    stream.launch(stream.device().load(program).kernel<float*, std::uint64_t>("k"),
                  {.grid = {128}, .block = {256}}, buffer, 0);
    const std::vector<float> y = stream.download(buffer);
    EXPECT_TRUE(std::isnan(y[0])) << bound.form;
    for (std::size_t i = 1; i < x.size(); ++i) {
      const double exact = bound.exact(x[i]);
      ASSERT_NEAR(y[i], exact, bound.absolute + bound.relative * std::fabs(exact))
          << bound.form << " " << x[i];
    }
  }
}

}  // namespace heddle::test
