// Runs the corner values of cases/ on every device.

#include <algorithm>
#include <array>
#include <cstdlib>
#include <set>

#include "conformance/case_batch.hpp"
#include "conformance/on_opencl.hpp"
#include "conformance/own_process.hpp"
#include "heddle/error.hpp"
#include "support/devices.hpp"
#include "support/nvidia_tools.hpp"

namespace heddle::test {
namespace {

std::string name_of(Inputs inputs) {
  return std::array{"varying", "uniform", "constant"}[static_cast<std::size_t>(inputs)];
}

std::string place_of(const Batch& batch) { return batch.cases().front().rows.front().place; }

/// Whether compilers do much with these instructions' constants. A kernel for each is slow to
/// build.
bool is_specialised(const std::string& chapter) {
  return chapter == "integer" || chapter == "logic";
}

class Instructions : public OnEveryDevice {
 protected:
  void check_chapter(const std::string& chapter) {
    std::vector<Case> cases = read_cases(chapter);
    ASSERT_FALSE(cases.empty());
    const DeviceInfo& info = device().info();
    const int newest = 10 * info.compute_capability.major + info.compute_capability.minor;
    if (on_gpu()) std::erase_if(cases, [&](const Case& c) { return c.target > newest; });
    if (on_opencl()) remove_refused(cases, features());
    for (const Inputs inputs : {Inputs::varying, Inputs::uniform, Inputs::constant}) {
      // The translation treats only constants apart.
      const bool is_apart =
          is_full_suite() && inputs == Inputs::constant && is_specialised(chapter);
      if (on_opencl() && inputs != Inputs::varying && !is_apart) continue;
      if (inputs == Inputs::constant && !is_full_suite() && !is_specialised(chapter)) continue;
      for (const Batch& batch : batches_of(cases, inputs))
        batch.cases().front().fails ? expect_failure(batch) : check(batch);
      if (HasFailure()) break;  // the other ways would mostly say the same
    }
    if (const char* folder = std::getenv("HEDDLE_TEST_RECORD")) {
      const std::filesystem::path own = std::filesystem::path(folder) / GetParam().label;
      std::filesystem::create_directories(own);
      write_file(own / (chapter + ".txt"), record_);
    }
  }

 private:
  [[nodiscard]] static std::vector<Outcome> run(const Batch& batch) {
    const Stream stream(device());
    const AnyKernel kernel = load(Program(batch.ptx())).kernel("cases");
    const Buffer out = stream.upload(batch.unwritten_output_bytes());
    const Buffer<std::uint8_t> memory(device(), Batch::bytes_per_thread * batch.threads());
    stream.launch(kernel, {.grid = {batch.grid()}, .block = {batch.block()}},
                  {stream.upload(batch.input_bytes()), out, memory});
    stream.synchronize(std::chrono::minutes(1));
    if (GetParam().label == "cpu" && !batch.cases().front().is_general) {
      const ExecutionPlan plan = kernel.prepare({batch.block()});
      EXPECT_TRUE(plan.path == ExecutionPlan::Path::vector && plan.reason.empty())
          << place_of(batch) << ": " << plan.reason;
    }
    return batch.judge(stream.download(out));
  }

  void check(const Batch& batch) {
    try {
      for (const Outcome& outcome : run(batch)) {
        if (batch.inputs() == Inputs::varying) record_ += outcome.text + "\n";
        if (!outcome.mismatch.empty()) {
          ADD_FAILURE() << outcome.text << "\n  with " << name_of(batch.inputs()) << " inputs, "
                        << outcome.mismatch;
        }
      }
    } catch (const std::exception& error) {
      const std::vector<Case>& cases = batch.cases();
      if (cases.size() == 1)
        FAIL() << place_of(batch) << ": " << cases.front().code << "  " << error.what();
      // Halving finds the cases at fault, and lets the others run.
      const auto middle = cases.begin() + std::ssize(cases) / 2;
      check(Batch({cases.begin(), middle}, batch.inputs()));
      check(Batch({middle, cases.end()}, batch.inputs()));
      EXPECT_TRUE(HasFailure()) << place_of(batch) << ": only together: " << error.what();
    }
  }

  static void expect_failure(const Batch& batch) {
    expect_in_own_process([&] {
      try {
        static_cast<void>(run(batch));
      } catch (const KernelError& error) {
        return ::testing::AssertionResult(error.code() != ErrorCode::time_limit) << error.what();
      }
      return ::testing::AssertionFailure() << place_of(batch) << ": the kernel did not fail";
    });
  }

  std::string record_;
};

HEDDLE_TEST_ON_EVERY_DEVICE(Instructions);

TEST_P(Instructions, Integer) { check_chapter("integer"); }
TEST_P(Instructions, Carry) { check_chapter("carry"); }
TEST_P(Instructions, Float) { check_chapter("float"); }
TEST_P(Instructions, Half) { check_chapter("half"); }
TEST_P(Instructions, Comparison) { check_chapter("comparison"); }
TEST_P(Instructions, Logic) { check_chapter("logic"); }
TEST_P(Instructions, Conversion) { check_chapter("conversion"); }
TEST_P(Instructions, Memory) { check_chapter("memory"); }
TEST_P(Instructions, Control) { check_chapter("control"); }
TEST_P(Instructions, Atomic) { check_chapter("atomic"); }
TEST_P(Instructions, Warp) { check_chapter("warp"); }
TEST_P(Instructions, Matrix) { check_chapter("matrix"); }
TEST_P(Instructions, Asynchronous) { check_chapter("asynchronous"); }
TEST_P(Instructions, Video) { check_chapter("video"); }
TEST_P(Instructions, SpecialRegisters) { check_chapter("special_registers"); }

TEST(Cases, HaveATestForEachFile) {
  const std::string source = read_file(conformance_folder() / "instruction_test.cpp");
  for (const std::string& chapter : chapters())
    EXPECT_NE(source.find("check_chapter(\"" + chapter + '"'), std::string::npos) << chapter;
}

void expect_ptxas_accepts(const Batch& batch) {
  const std::string ptx = batch.ptx();
  const Assembly assembly =
      assemble_with_ptxas(ptx, "sm_" + std::to_string(batch.cases().front().target));
  if (assembly.ok) return;
  const std::size_t number = assembly.log.find(", line ");
  ADD_FAILURE() << place_of(batch) << " or later: " << assembly.log
                << (number == std::string::npos
                        ? ptx
                        : split(ptx, '\n').at(std::stoul(assembly.log.substr(number + 7)) - 1));
}

TEST(Cases, PassPtxas) {
  HEDDLE_NEEDS_PTXAS();
  for (const std::string& chapter : chapters()) {
    const std::vector<Case> cases = read_cases(chapter);
    std::ranges::for_each(batches_of(cases, Inputs::varying), expect_ptxas_accepts);
    if (is_full_suite())
      std::ranges::for_each(batches_of(cases, Inputs::constant), expect_ptxas_accepts);
  }
}

TEST(Cases, CoverEveryOpcodeOfTheTable) {
  // What needs a tensor map or a cluster or sm_90a is in a kernel.
  std::string code = read_file(conformance_folder() / "kernels/hopper.cu");
  for (const std::string& chapter : chapters()) {
    for (const Case& variant : read_cases(chapter)) code += variant.declarations + variant.code;
  }
  std::ranges::replace_if(code, [](char c) { return c == ';' || c == '\n' || c == '"'; }, ' ');
  std::set<std::string> mnemonics;
  for (const std::string& word : split(code, ' ')) {
    for (std::size_t end = 0; end != std::string::npos;) {
      end = word.find('.', end + 1);
      mnemonics.insert(word.substr(0, end));
    }
  }
#define HEDDLE_INSTRUCTION(name, mnemonic, ...) mnemonic,
  for (const char* mnemonic : {
#include "heddle/ptx/instructions.def"
       }) {
    EXPECT_TRUE(mnemonics.contains(mnemonic)) << mnemonic << " needs a case in cases/";
  }
#undef HEDDLE_INSTRUCTION
}

TEST(Cases, TellAWrongValueFromARightOne) {
  const RegisterKind& single = *kind_named("f");
  EXPECT_TRUE(matches(single, "-1+", 0xbf800001));
  EXPECT_FALSE(matches(single, "0", 0x80000000));
  EXPECT_FALSE(matches(single, "nan", 0x7f800000));
  EXPECT_TRUE(matches(single, "1~2u", 0x3f7ffffe));
  EXPECT_FALSE(matches(single, "1~2u", 0x3f800003));
  EXPECT_FALSE(matches(single, "1~0.5", 0x7fc00000));
  EXPECT_FALSE(matches(*kind_named("hf2"), "1:2", 0x40003c00));
  EXPECT_FALSE(matches(*kind_named("p"), "1", unwritten));
  EXPECT_THROW(static_cast<void>(bits_of(single, "0.1")), std::invalid_argument);
  EXPECT_THROW(static_cast<void>(bits_of(*kind_named("h"), "0x10000")), std::invalid_argument);
}

}  // namespace
}  // namespace heddle::test
