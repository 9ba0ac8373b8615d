#include "nvrtc/target.hpp"

#include "heddle/ptx/signature.hpp"
#include "nvrtc/fixture.hpp"
#include "nvrtc/toolkit.hpp"

namespace heddle::test {
namespace {

using nvrtc::Destination;

DeviceInfo gpu(int number, int driver_version) {
  return {.compute_capability = {number / 10, number % 10}, .driver_version = driver_version};
}

TEST(Targets, AreACubinOnlyWhereTheDriverLoadsIt) {
  const nvrtc::Library library = {.version = 12080, .architectures = {70, 80, 86, 90}};
  const auto choice = [&](const DeviceInfo& device, std::string_view asked = "") {
    return choose_architecture(Destination::of(device, asked), library);
  };
  EXPECT_EQ(choice(gpu(86, 12080)), "sm_86");
  EXPECT_EQ(choice(gpu(86, 12000)), "sm_86");
  EXPECT_EQ(choice(gpu(86, 13000)), "sm_86");
  EXPECT_EQ(choice(gpu(86, 11080)), "compute_86");
  EXPECT_EQ(choice(gpu(89, 12080)), "compute_86");
  EXPECT_EQ(choice(gpu(120, 13000)), "compute_90");
  EXPECT_EQ(choice(gpu(80, 0)), "compute_80");
  EXPECT_EQ(choice(gpu(90, 12080), "sm_90a"), "sm_90a");
  EXPECT_EQ(choice(gpu(90, 12080), "sm_80"), "compute_80");
  EXPECT_EQ(choice(gpu(90, 12080), "compute_90"), "compute_90");
  HEDDLE_EXPECT_ERROR(choice(gpu(61, 12080)), library_unavailable,
                      "NVRTC 12.8 cannot compile for sm_61", "an older one");
  HEDDLE_EXPECT_ERROR(choice(gpu(90, 12080), "sm_100"), unsupported, "a newer one");
}

TEST(Targets, MarkPtxWithNoNewerVersionThanTheDriverReads) {
  for (const auto& [driver, version] : {std::pair{0, "9.0"},
                                        {11080, "7.8"},
                                        {12040, "8.4"},
                                        {12060, "8.5"},
                                        {12080, "8.7"},
                                        {13010, "9.0"}}) {
    std::string ptx = "//\n.version 9.0\n.target sm_80\n.address_size 64\n";
    nvrtc::lower_version_for_driver(ptx, driver);
    EXPECT_EQ(ptx::outline(ptx).version.to_string(), version);
  }
}

TEST_F(Nvrtc, GivesAnOlderDriverPtxThatIsValidForItsVersion) {
  HEDDLE_NEEDS_PTXAS();
  const Program program = compile_cuda(
                              "__device__ float f(float x) { return expf(x); }\n"
                              "__global__ void k(float* p) { atomicAdd(p, f(p[1])); }")
                              .compile(gpu(80, 11080));
  EXPECT_EQ(program.compiler_output().cubin, "");
  EXPECT_EQ(ptx::outline(program.ptx()).version.to_string(), "7.8");
  const Assembly assembly = assemble_with_ptxas(program.ptx(), "sm_80");
  EXPECT_TRUE(assembly.ok) << assembly.log;
}

TEST_F(Nvrtc, IsFoundWithItsHeadersInEachLayout) {
  const auto place_of = [&](const std::string& file) { return work / file; };
  const ScopedVariable no_override("HEDDLE_NVRTC", "");
  const std::string pip = "venv/lib/python3.12/site-packages/nvidia/";
  const std::string conda = "conda/targets/x86_64-linux/";
  for (const std::string& file :
       {pip + "cuda_nvrtc/lib/libnvrtc.so.12", pip + "cuda_runtime/include/cuda_fp16.h",
        pip + "cuda_cccl/include/cuda/std/version", conda + "lib/libnvrtc.so.13.0.88",
        conda + "include/cuda_fp16.h", conda + "include/cccl/cuda/std/version"}) {
    put(file, "");
  }
  put("conda/lib/placeholder", "");
  std::filesystem::create_symlink(place_of(conda + "lib/libnvrtc.so.13.0.88"),
                                  "conda/lib/libnvrtc.so.13");
  const ScopedVariable no_path("LD_LIBRARY_PATH", "");
  const ScopedVariable in_conda("CONDA_PREFIX", place_of("conda"));
  const ScopedVariable in_pip("VIRTUAL_ENV", place_of("venv"));

  const nvrtc::Toolkit newer = nvrtc::Toolkit::find();
  EXPECT_THAT(newer.include_folders,
              testing::ElementsAre(place_of(conda + "include"), place_of(conda + "include/cccl")));
  const nvrtc::Toolkit older =
      nvrtc::Toolkit::find(Destination::of(gpu(80, 12040), "").prefers_older_toolkit());
  EXPECT_THAT(older.include_folders, testing::ElementsAre(place_of(pip + "cuda_runtime/include"),
                                                          place_of(pip + "cuda_cccl/include")));

  const std::string before = older.identity();
  put(pip + "cuda_cccl/include/cuda/std/version", "// the next release");
  EXPECT_NE(older.identity(), before);
  HEDDLE_EXPECT_ERROR(compile(""), library_unavailable, "libnvrtc.so.13.0.88 could not be loaded");
}

}  // namespace
}  // namespace heddle::test
