// The compiled forms of matrix instructions, against the interpreter.

#include <fmt/format.h>

#include <bit>
#include <cmath>
#include <random>

#include "backend/cpu/compile.hpp"
#include "backend/cpu/emit_llvm.hpp"
#include "backend/cpu/llvm.hpp"
#include "backend/cpu/running.hpp"
#include "backend/host/lower.hpp"
#include "backend/host/matrix_operation.hpp"
#include "heddle/error.hpp"
#include "support/every_form.hpp"
#include "support/suite.hpp"

namespace heddle::test {
namespace {

using ptx::Form;
using ptx::Matrix;
using ptx::Opcode;
using ptx::Type;

/// Each is a block of one warp, with values of its own.
constexpr std::uint32_t warps = 24;
constexpr std::size_t row_words = std::size_t{32} * warps;

/// By the warp's number: ordinary numbers, tiny ones, huge ones, or ordinary ones with a few
/// zeros, infinities and NaNs among them.
std::uint32_t random_number(FloatFormat format, std::size_t warp, std::mt19937& random) {
  const auto fraction = static_cast<double>(random()) * 0x1p-32;
  const double huge = std::sqrt(format.decode(format.infinity() - 1));
  const std::array<host::Bits, 4> rare = {0, random() % 8, format.infinity(),
                                          format.canonical_nan()};
  const std::array<host::Bits, 6> kinds = {
      format.encode(fraction * 4),
      random() % (host::Bits{2} << format.fraction_bits),
      format.encode(fraction / huge / 16),
      format.encode(fraction * huge * 1.2),
      random() % format.infinity(),
      random() % 32 == 0 ? rare[random() % rare.size()] : format.encode(fraction)};
  return static_cast<std::uint32_t>(kinds[warp % kinds.size()] | random() % 2 * format.sign_bit());
}

std::uint32_t random_word(Type type, std::size_t warp, std::mt19937& random) {
  if (type == Type::f32 || type == Type::tf32) return random_number(f32_format, warp, random);
  const auto bits = static_cast<std::uint32_t>(random());
  if (type == Type::s32) return (1U << 31) + (bits >> 14) - (1U << 17);  // near saturation
  if (bits_of(type) != 16) return bits;
  const std::uint32_t low = random_number(host::format_of(type), warp, random);
  return random_number(host::format_of(type), warp, random) << 16 | low;
}

/// Which NaN a product gives is left open.
std::uint32_t canonical(Type type, std::uint32_t word) {
  return type == Type::f32 && std::isnan(std::bit_cast<float>(word)) ? UINT32_MAX : word;
}

/// A kernel whose registers come from rows of the data, and go to others.
class Trial {
 public:
  /// Gives the fragment as an operand.
  std::string input(const ptx::Fragment& fragment) {
    return add_rows(fragment, [&](const std::string& reg, std::size_t row) {
      text += fmt::format("ld.global.b32 {}, [%d7+{}];", reg, 4 * row_words * row);
    });
  }

  /// Adds `instruction` with the fragment as its first operand. Gives that.
  std::string output(const Form& form, const ptx::Fragment& fragment, const std::string& rest) {
    std::string stores;
    std::string operand = add_rows(fragment, [&](const std::string& reg, std::size_t row) {
      stores += fmt::format("st.global.b32 [%d7+{}], {};", 4 * row_words * row, reg);
      rows_[row].title = form.to_string();
    });
    text += fmt::format("\n{} {}, {};\n{}", form.to_string(), operand, rest, stores);
    return operand;
  }

  void expect_both_paths_to_agree() const {
    const Program program = kernel_with("mad.wide.u32 %d7, %i, 4, %data;" + text);
    ASSERT_EQ(Device::named("cpu").load(program).kernel("k").prepare({32}).path,
              ExecutionPlan::Path::vector);
    const LaunchShape shape{.grid = {warps}, .block = {32}};
    const Words expected = run(program, shape, data_, 0, {.interpret = true});
    const Words found = run(program, shape, data_);
    ASSERT_NE(expected, data_);
    for (std::size_t i = 0; i < found.size(); ++i) {
      const Row& row = rows_[i / row_words];
      ASSERT_EQ(canonical(row.type, found[i]), canonical(row.type, expected[i]))
          << row.title << " in thread " << i % row_words;
    }
  }

  std::string text;

 private:
  struct Row {
    Type type;
    std::string title;
  };

  std::string add_rows(const ptx::Fragment& fragment, const auto& use) {
    std::vector<std::string> names(fragment.registers);
    for (std::string& name : names) {
      name = fmt::format("%x{}", rows_.size());
      text += fmt::format(".reg .b32 {};", name);
      rows_.push_back({fragment.element});
      for (std::size_t i = 0; i < row_words; ++i)
        data_.push_back(random_word(fragment.element, i / 32, random_));
      use(name, rows_.size() - 1);
    }
    return fmt::format("{{{}}}", fmt::join(names, ", "));
  }

  std::mt19937 random_{7};
  std::vector<Row> rows_;
  Words data_;
};

/// Of 32-bit registers, for sm_80. The quick suite takes one in `step`.
std::vector<Form> forms_of(Opcode opcode, std::size_t step) {
  std::vector<Form> forms;
  std::size_t count = 0;
  for (const Form& form : every_form(opcode)) {
    if (form.type() == Type::f64 || form.to_string().find(".e") != std::string::npos) continue;
    if (count++ % step == 0 || is_full_suite()) forms.push_back(form);
  }
  return forms;
}

/// In batches, since one long kernel takes longer to compile.
void try_each(const std::vector<Form>& forms, const std::string& start, const auto& add) {
  ASSERT_FALSE(forms.empty());
  for (std::size_t first = 0; first < forms.size(); first += 16) {
    Trial trial;
    trial.input({.element = Type::u8, .registers = 8});
    trial.text += start;
    for (std::size_t i = first; i < std::min(first + 16, forms.size()); ++i) add(trial, forms[i]);
    trial.expect_both_paths_to_agree();
  }
}

TEST(MatrixCode, GivesTheInterpretersBitsForEachProduct) {
  const auto add = [](Trial& trial, const Form& form) {
    std::array<std::string, 3> inputs;
    for (const Matrix matrix : {Matrix::a, Matrix::b, Matrix::c})
      inputs[static_cast<std::size_t>(matrix)] = trial.input(fragment_of(form, matrix));
    trial.output(form, fragment_of(form, Matrix::d), fmt::format("{}", fmt::join(inputs, ", ")));
  };
  try_each(forms_of(Opcode::mma, 1), "", add);
  try_each(forms_of(Opcode::wmma_mma, 5), "", add);
}

TEST(MatrixCode, TellsFactorsApartHoweverTheyAreReused) {
  const std::array forms = {Form("mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32"),
                            Form("mma.sync.aligned.m16n8k8.row.col.f32.bf16.bf16.f32"),
                            Form("mma.sync.aligned.m16n8k4.row.col.f32.tf32.tf32.f32")};
  constexpr int registers = 6;
  Trial trial;
  trial.input({.element = Type::f16, .registers = registers});
  const std::string c = trial.input(fragment_of(forms[0], Matrix::c));
  std::mt19937 random(1);
  trial.text += "mov.u32 %r1, 0; again:";
  for (int i = 0; i < 60; ++i) {
    const std::array picks = {random() % 2, random() % 3, random() % registers, random() % 3};
    trial.output(forms[picks[3]], fragment_of(forms[0], Matrix::d),
                 fmt::format("{{%x{}, %x{}}}, {{%x{}}}, {}", picks[0], picks[1], picks[2], c));
    if (i % 20 == 9) trial.text += "xor.b32 %x0, %x0, %t;";
    if (i % 20 == 19) trial.text += "setp.eq.u32 %p0, %r1, 1; @%p0 xor.b32 %x1, %x1, %x5;";
  }
  trial.text += "add.u32 %r1, %r1, 1; setp.lt.u32 %p0, %r1, 3; @%p0 bra again;";
  trial.expect_both_paths_to_agree();
}

TEST(MatrixCode, LoadsWhatTheInterpreterLoads) {
  // The first eight rows of the data are never written, and shared memory gets 4 KiB of them.
  const std::string start = R"(
      .shared .align 32 .b8 tile[4096]; mov.u32 %r1, tile; mad.lo.u32 %r2, %t, 128, %r1;
      mad.wide.u32 %d0, %t, 128, %data; mov.u32 %r3, 0;
      fill: ld.global.u32 %r4, [%d0]; st.shared.u32 [%r2], %r4; add.u32 %r2, %r2, 4;
      add.u64 %d0, %d0, 4; add.u32 %r3, %r3, 1; setp.lt.u32 %p0, %r3, 32; @%p0 bra fill;
      bar.sync 0;
      and.b32 %r2, %x0, 0xff0; add.u32 %r2, %r2, %r1;
      cvt.u64.u32 %d2, %r2; cvta.shared.u64 %d2, %d2; cvt.u32.u64 %r5, %n; add.u32 %r5, %r5, 32;)";
  try_each(forms_of(Opcode::ldmatrix, 1), start, [](Trial& trial, const Form& form) {
    trial.output(form, fragment_of(form, Matrix::d),
                 form.space() == ptx::Space::generic ? "[%d2]" : "[%r2]");
  });
  int count = 0;
  try_each(forms_of(Opcode::wmma_load, 7), start, [&](Trial& trial, const Form& form) {
    ptx::Fragment fragment = fragment_of(form, host::matrix_moved_by(form));
    fragment.element = Type::u8;  // a NaN too must keep its bits
    const std::string address = form.space() == ptx::Space::shared ? "[tile]" : "[%data+64]";
    trial.output(form, fragment, ++count % 3 == 0 ? address : address + ", %r5");
  });
}

TEST(MatrixCode, CompilesForOtherProcessors) {
  const Program program = kernel_with(R"(
      ldmatrix.sync.aligned.m8n8.x2.trans.shared.b16 {%r1, %r2}, [%t];
      mma.sync.aligned.m16n8k8.row.col.f16.f16.f16.f16 {%r3, %r4}, {%r1, %r2}, {%t}, {%t, %i};
      mma.sync.aligned.m8n8k16.row.col.satfinite.s32.s8.u8.s32 {%r1, %r2}, {%r3}, {%r4}, {%t, %i};
      mma.sync.aligned.m16n8k8.row.col.f32.bf16.bf16.f32 {%f0, %f1, %f2, %f3}, {%r1, %r2}, {%r3},
          {%f0, %f0, %f0, %f0};
      st.global.v4.f32 [%data], {%f0, %f1, %f2, %f3};)");
  const host::Code code = lower(host::LinkedModule(program.ptx(), program.file()), "k");
  const std::string ir = emit_llvm(std::get<cpu::Plan>(cpu::make_plan(code, {32}, 0)));
  for (const cpu::Processor& processor : {cpu::Processor{"x86_64-linux-gnu", "x86-64", ""},
                                          cpu::Processor{"x86_64-linux-gnu", "skylake-avx512", ""},
                                          cpu::Processor{"aarch64-linux-gnu", "neoverse-n1", ""}}) {
    EXPECT_NE(cpu::assemble(ir, processor).find("multiply.16.8.8.bf16"), std::string::npos);
  }
}

class MatrixSteps : public OnBothPaths {};
INSTANTIATE_TEST_SUITE_P(, MatrixSteps, testing::Bool());

TEST_P(MatrixSteps, DoNotRoundAProductBeforeTheyAddIt) {
  // Each row of A has -2^63, 2^64 and zeros, and B is all 2^64. So the second product, 2^128, is
  // beyond f32, and the sum is 2^127.
  const Program program = kernel_with(R"(
      and.b32 %r1, %t, 3; setp.eq.u32 %p0, %r1, 0; selp.b32 %r1, 0x5f80df00, 0, %p0;
      mov.b32 %r2, 0x5f805f80; mov.f32 %f0, 0f00000000;
      mma.sync.aligned.m16n8k8.row.col.f32.bf16.bf16.f32 {%f0, %f1, %f2, %f3}, {%r1, %r1}, {%r2},
          {%f0, %f0, %f0, %f0};
      mad.wide.u32 %d0, %t, 16, %data; st.global.v4.f32 [%d0], {%f0, %f1, %f2, %f3};)");
  EXPECT_EQ(run(program, {.grid = {1}, .block = {32}}, Words(128), 0, options),
            Words(128, std::bit_cast<std::uint32_t>(0x1p127F)));
}

TEST_P(MatrixSteps, FailAtAStrayAddressOnlyInALaneThatGivesARow) {
  const auto load_with_stray_lane = [&](std::uint64_t lane) {
    const Program program = kernel_with(R"(
        .shared .align 16 .b8 tile[16]; mov.u32 %r1, tile; st.shared.v4.u32 [%r1], {7, 7, 7, 7};
        cvt.u32.u64 %r2, %n; setp.eq.u32 %p0, %t, %r2; selp.u32 %r1, 0x1000000, %r1, %p0;
        ldmatrix.sync.aligned.m8n8.x2.shared.b16 {%r2, %r3}, [%r1];
        mad.wide.u32 %d0, %t, 4, %data; st.global.u32 [%d0], %r3;)");
    return run(program, {.grid = {1}, .block = {32}}, Words(32), lane, options);
  };
  EXPECT_EQ(load_with_stray_lane(16), Words(32, 7));
  EXPECT_THROW(load_with_stray_lane(15), KernelError);
}

}  // namespace
}  // namespace heddle::test
