#include "scenarios.hpp"

#define STB_IMAGE_IMPLEMENTATION
#define STB_IMAGE_STATIC
#define STBI_ONLY_PNG
#define STBI_NO_SIMD
#include <gmock/gmock.h>
#include <stb_image.h>

#include <filesystem>
#include <sstream>

#include "dsl/fixture.hpp"
#include "support/nvidia_tools.hpp"

namespace heddle::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

std::string gradient_output(const examples::ScenarioOptions& options) {
  std::ostringstream out;
  EXPECT_TRUE(examples::gradient(Device::named("cpu"), options, out));
  return out.str();
}

TEST_P(Dsl, EveryScenarioPasses) {
  ASSERT_FALSE(examples::scenarios().empty());
  for (const examples::Scenario& scenario : examples::scenarios()) {
    if (scenario.run == examples::templates && !has_nvrtc()) continue;
    std::ostringstream out;
    EXPECT_TRUE(scenario.run(device(), {}, out)) << scenario.name << ":\n" << out.str();
  }
}

TEST(Scenarios, AssembleForEveryArchitecture) {
  HEDDLE_NEEDS_PTXAS();
  expect_assembles(examples::gradient_program().ptx());
  expect_assembles(examples::matmul_program().ptx());
}

TEST(Scenarios, ShadesAndColourAppearOnlyWhereAllowed) {
  const std::string plain = gradient_output({});
  EXPECT_THAT(plain, HasSubstr("+" + std::string(80, '-') + "+"));
  EXPECT_TRUE(
      std::ranges::all_of(plain, [](char c) { return c == '\n' || (c >= ' ' && c <= '~'); }));
  EXPECT_THAT(gradient_output({.terminal = true}), AllOf(HasSubstr("█│"), Not(HasSubstr("\033"))));
  EXPECT_THAT(gradient_output({.terminal = true, .colour = true}),
              AllOf(HasSubstr("│\033[38;5;232m "), HasSubstr("\033[38;5;255m█\033[0m│")));
}

TEST(Scenarios, ThePngHoldsTheGradient) {
  const TemporaryFolder folder;
  const std::string path = folder.path() / "a picture.png";
  gradient_output({.png_path = path});
  int width = 0;
  int height = 0;
  const std::unique_ptr<stbi_uc[], void (*)(void*)> pixels(
      stbi_load(path.c_str(), &width, &height, nullptr, 1), stbi_image_free);
  ASSERT_NE(pixels, nullptr);
  ASSERT_EQ(width, 80);
  ASSERT_EQ(height, 30);
  for (int y = 0; y < height; ++y) {
    for (int x = 0; x < width; ++x)
      ASSERT_NEAR(pixels[y * width + x], 255.0 * (x + y) / 110, 0.501);
  }
}

TEST(Scenarios, APngThatCannotBeSavedLeavesNothing) {
  const TemporaryFolder folder;
  EXPECT_THROW(gradient_output({.png_path = folder.path() / "absent" / "a.png"}), InputError);
  EXPECT_THROW(gradient_output({.png_path = folder.path()}), InputError);
  EXPECT_TRUE(std::filesystem::is_empty(folder.path()));
}

}  // namespace
}  // namespace heddle::test
