// A program may choose any locale. This one has a decimal comma, and dots between thousands.

#include <gtest/gtest.h>

#include <locale>

#include "heddle/heddle.hpp"
#include "support/devices.hpp"
#include "support/nvidia_tools.hpp"
#include "support/scoped_variable.hpp"

namespace heddle::test {
namespace {

class InAnotherLocale : public OnEveryDevice {
 protected:
  void SetUp() override {
    OnEveryDevice::SetUp();
    if (IsSkipped()) return;
    static const TemporaryFolder locales;
    static const bool is_made =
        run_process({"localedef", "-i", "de_DE", "-f", "ISO-8859-1", locales / "comma"}).status ==
        0;
    HEDDLE_SKIP_UNLESS(is_made, "the sources of locales are not installed");
    const ScopedVariable path("LOCPATH", locales.path());
    std::locale::global(std::locale("comma"));
    ASSERT_EQ(std::to_string(1.5), "1,500000");
  }

  void TearDown() override { std::locale::global(std::locale::classic()); }

 private:
  ScopedVariable no_cache_{"HEDDLE_CACHE_MIB", "0"};
};

TEST_P(InAnotherLocale, NumbersKeepTheirValues) {
  HEDDLE_NEEDS_NVRTC();
  const Buffer x = stream().upload(std::vector{2.F});
  stream().launch(load(trace("traced", [](Ptr<float> p) { p[0] = p[0] * 1000.25F; })),
                  {.block = {1}}, x);
  const Module compiled = load(compile_cuda(R"(__global__ void k(float* p) {
      asm("add.f32 %0, %0, 0.25;" : "+f"(*p));
      *p += 1.125f;
      printf("%.3f", *p);
    })"));
  testing::internal::CaptureStdout();
  stream().launch(compiled.kernel<float*>("k"), {.block = {1}}, x);
  stream().synchronize();
  const std::string printed = testing::internal::GetCapturedStdout();
  // On a GPU the driver prints.
  EXPECT_TRUE(on_gpu() || printed == "2001.875") << printed;
  ops::axpy(stream(), 0.5, stream().upload(std::vector{3.F}), x);
  EXPECT_EQ(stream().download(x)[0], 2003.375F);
}

HEDDLE_TEST_ON_EVERY_DEVICE(InAnotherLocale);

}  // namespace
}  // namespace heddle::test
