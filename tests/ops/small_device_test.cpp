// What the library plans for the least device that it serves. Nothing here runs a kernel.

#include <fmt/format.h>

#include <regex>

#include "heddle/ptx/module.hpp"
#include "ops/fixture.hpp"

namespace heddle::test {
namespace {

using enum ElementType;
using ::testing::HasSubstr;
using ::testing::Not;

/// 256 work-items, and 32 KiB of local memory less the most that a translation takes.
DeviceInfo small_device(bool has_f64) {
  return {.id = "small",
          .compute_capability = {8, 0},
          .limits = {256, {256, 256, 64}, {0x7fff'ffff, 65535, 65535}, 32768 - 320 - 8 * 256},
          .features = {has_f64, false, false, false, false, false, false},
          .processors = 8};
}

/// Sizes that lead the operation's family to its largest blocks, and down each of its paths.
std::vector<ops::Bindings> settings_for(const std::string& name) {
  if (name == "gemm") return {{}, {{"m", 99}, {"n", 37}, {"k", 4099}}};
  if (name.ends_with("pool2d")) return {{{"kernel", 3}}};
  if (name.ends_with("softmax")) return {{{"n", 31}}, {{"n", 3700}}, {{"n", 7600}}, {{"n", 8192}}};
  if (name != "fft") return {{}};
  std::vector<ops::Bindings> lengths;
  for (const int n : {32, 64, 1009, 1024, 2048, 3003, 4096, 1 << 20}) lengths.push_back({{"n", n}});
  return lengths;
}

void expect_fits(const std::string& text, const DeviceInfo& device) {
  for (const char* word : {"atom.", "\tred.", "mma.", "ldmatrix", "mbarrier", "fence", "membar"})
    EXPECT_EQ(text.find(word), std::string::npos) << word;
  EXPECT_TRUE(device.features.f64 || text.find(".f64") == std::string::npos);

  const ptx::Module module = ptx::parse(text);
  const std::string comments = text.substr(0, text.find("\n."));
  static const std::regex launch(R"((\w+): grid \S+ block (\d+),(\d+),1(, shared (\d+))?)");
  int launches = 0;
  for (std::sregex_iterator each(comments.begin(), comments.end(), launch), end; each != end;
       ++each, ++launches) {
    const std::smatch& parts = *each;
    const auto kernel = std::ranges::find(module.functions, parts.str(1), &ptx::Function::name);
    ASSERT_NE(kernel, module.functions.end());
    std::uint64_t shared_bytes = parts[5].matched ? std::stoull(parts[5]) : 0;
    for (const ptx::Variable& variable : kernel->variables)
      shared_bytes += variable.space == ptx::Space::shared ? variable.size() : 0;
    EXPECT_LE(shared_bytes, device.limits.shared_bytes) << parts[0];
    EXPECT_LE(std::stoul(parts[2]) * std::stoul(parts[3]), device.limits.threads_per_block);
  }
  EXPECT_GT(launches, 0);
}

TEST(SmallDevice, EveryVariantThatIsListedFitsAndOnlyF64NeedsF64) {
  for (const ops::Operation& operation : ops::list()) {
    const std::string& name = operation.name();
    // The rest need a function, or are another test's.
    if (name == "map" || name == "reduce" || name.starts_with("add_squares")) continue;
    for (const ElementType type : floating_types) {
      if (size_of(type) == 2 && name.find("fft") != std::string::npos) continue;
      const DeviceInfo device = small_device(type == f64);
      for (const ops::Bindings& setting : settings_for(name)) {
        const ops::Operation fixed = operation.specialize({{"dtype", type}}).specialize(setting);
        for (const std::string& variant : fixed.variants(device)) {
          SCOPED_TRACE(fmt::format("{} of {}, {}", name, name_of(type), variant));
          expect_fits(fixed.specialize({{"variant", variant}}).ptx_for(device), device);
        }
      }
    }
  }
}

TEST(SmallDevice, GemmOffersWhatFitsAndSaysWhatTheRestNeed) {
  const DeviceInfo device = small_device(true);
  const auto gemm = [](ElementType type) {
    return ops::find("gemm").specialize({{"dtype", type}});
  };
  const auto text = [&](ElementType type, const ops::Bindings& values) {
    return gemm(type).specialize(values).ptx_for(device);
  };
  EXPECT_THAT(gemm(f16).variants(device),
              ::testing::ElementsAre("naive", "tiled", "blocked", "cpu"));
  EXPECT_THAT(gemm(f32).variants(device), ::testing::Contains("warp_tiled_128x256"));
  EXPECT_THAT(gemm(f64).variants(device), Not(::testing::Contains("warp_tiled_128x128")));
  for (const ElementType type : floating_types)
    EXPECT_THAT(text(type, {}), HasSubstr(".entry gemm_blocked"));
  for (const char* variant : {"tensor_core", "wmma", "mma_64x64", "wgmma"}) {
    HEDDLE_EXPECT_ERROR(text(f16, {{"variant", variant}}), unsupported, variant,
                        "needs tensor cores, which small lacks");
  }
  HEDDLE_EXPECT_ERROR(text(f64, {{"variant", "warp_tiled_128x128"}}), limit_exceeded,
                      "needs 33792 bytes of shared memory for f64, but small has 30400");
  HEDDLE_EXPECT_ERROR(text(f32, {{"tile", 17}}), limit_exceeded, "289 threads", "small has 256");
}

TEST(SmallDevice, F64IsRefusedWhereItIsLacking) {
  for (const char* name : {"gemm", "relu", "argmax", "softmax", "fft"}) {
    const ops::Operation operation = ops::find(name).specialize({{"dtype", f64}});
    HEDDLE_EXPECT_ERROR(operation.ptx_for(small_device(false)), unsupported, name,
                        "needs f64, which small lacks");
    HEDDLE_EXPECT_ERROR(operation.variants(small_device(false)), unsupported, "needs f64");
  }
}

}  // namespace
}  // namespace heddle::test
