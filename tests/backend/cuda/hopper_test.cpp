#include <gmock/gmock.h>

#include "backend/cuda/api.hpp"
#include "backend/cuda/fake_gpu.hpp"

namespace heddle::test {
namespace {

using enum cuda::LaunchAttributeId;
using ::testing::ElementsAre;

class FakeHopper : public FakeGpu {
 protected:
  FakeHopper() {
    watch("cuTensorMapEncodeTiled", [this](const fake::Arguments& given) {
      const auto rank = static_cast<unsigned>(given[2]);
      map_arguments = {static_cast<unsigned>(given[1]), rank, given[3]};
      std::copy_n(&at<std::uint64_t>(given[4]), rank, std::back_inserter(map_arguments));
      std::copy_n(&at<std::uint64_t>(given[5]), rank - 1, std::back_inserter(map_arguments));
      std::copy_n(&at<unsigned>(given[6]), rank, std::back_inserter(map_arguments));
      std::copy_n(&at<unsigned>(given[7]), rank, std::back_inserter(map_arguments));
      for (int i = 8; i < 12; ++i) map_arguments.push_back(static_cast<unsigned>(given[i]));
    });
    watch("cuLaunchKernelEx", [this](const fake::Arguments& given) {
      const auto& launch = at<cuda::LaunchConfiguration>(given[0]);
      launch_attributes.clear();
      for (const cuda::LaunchAttribute& one : std::span(launch.attributes, launch.attribute_count))
        launch_attributes[one.id].assign(one.value.begin(), one.value.begin() + 3);
    });
  }

  std::vector<std::uint64_t> map_arguments;  ///< of the last map, in their order
  std::map<cuda::LaunchAttributeId, std::vector<unsigned>> launch_attributes;

  static AnyKernel load_reader(const Device& device) {
    const Program program(R"(.version 8.0
.target sm_90
.address_size 64
.visible .entry read(.param .u8 flag, .param .align 64 .b8 map[128]) { ret; }
)");
    return device.load(program).kernel("read");
  }
};

TEST_F(FakeHopper, TheDriverGetsATensorInnermostAxisFirst) {
  const Buffer<BFloat16> buffer(Device::named("cuda"), {3, 20, 72});
  const View<BFloat16> view = buffer.slice(8, 70, {.axis = 2});
  const TensorMap map(view, {1, 10, 32},
                      {.swizzle = Swizzle::bytes64, .steps = {1, 2, 1}, .fill_with_nan = true});
  const std::vector<std::uint64_t> expected = {
      9, 3, view.address(), 62, 20, 3, 144, 2880, 32, 10, 1, 1, 2, 1, 0, 2, 2, 1};
  EXPECT_EQ(map_arguments, expected);
}

TEST_F(FakeHopper, AnAxisOfOneElementGetsAValidStride) {
  const Buffer<float> row(Device::named("cuda"), {1, 7});
  const TensorMap map(row, {2, 8}, {.round_to_tf32 = true});
  EXPECT_THAT(map_arguments, ElementsAre(11, 2, row.address(), 7, 1, 32, 8, 2, 1, 1, 0, 0, 2, 0));
}

TEST_F(FakeHopper, ALaunchKeepsTheBufferOfAMap) {
  const Device device = Device::named("cuda");
  const Stream stream(device);
  const AnyKernel untyped = load_reader(device);
  const Kernel<bool, TensorMap> typed(untyped);
  const auto make_map = [&] {
    return TensorMap(Buffer<float>(device, {8, 8}).slice(0, 4, {.axis = 1}), {4, 4});
  };
  stream.launch(typed, cover(1), true, make_map());
  stream.launch(untyped, cover(1), {true, {"map", make_map()}});
  EXPECT_EQ(buffers(), 2);
  stream.synchronize();
  EXPECT_EQ(buffers(), 0);
}

TEST_F(FakeHopper, AMapFitsOnlyItsOwnDeviceAndKindOfParameter) {
  add_second_gpu();
  const Device device = Device::named("cuda:0");
  const Stream stream(device);
  const TensorMap other(Buffer<float>(Device::named("cuda:1"), 8), 4);
  HEDDLE_EXPECT_ERROR(stream.launch(load_reader(device), cover(1), {true, other}), invalid_argument,
                      "is a buffer on cuda:1");
  const AnyKernel scale = load_scale(device);
  HEDDLE_EXPECT_ERROR(stream.launch(scale, cover(1), {true, other, 1.0f}), invalid_argument,
                      "but was given a tensor map");
}

TEST_F(FakeHopper, AClusterIsAnAttributeOfTheLaunch) {
  const Device device = Device::named("cuda");
  const Stream stream(device);
  const Scale scale = load_scale(device);
  for (const bool is_cooperative : {false, true}) {
    stream.launch(scale,
                  {.grid = {4, 3, 5},
                   .block = {32, 2},
                   .shared_bytes = 16,
                   .cooperative = is_cooperative,
                   .cluster = {2, 3}},
                  true, nullptr, 1);
    EXPECT_THAT(launch_attributes[cluster], ElementsAre(2, 3, 1));
    EXPECT_EQ(launch_attributes.contains(cooperative), is_cooperative);
  }
}

TEST_F(FakeHopper, AKernelGetsTheClusterThatItRequires) {
  const Device device = Device::named("cuda");
  const Stream stream(device);
  const Module module = device.load(Program(R"(.version 8.0
.target sm_90
.address_size 64
.visible .entry pairs() .reqnctapercluster 2 { ret; }
.visible .entry any() .explicitcluster { ret; }
)"));
  const AnyKernel pairs = module.kernel("pairs");
  pairs.prepare({32});
  stream.launch(pairs, {.grid = {4}, .block = {32}}, {});
  EXPECT_THAT(launch_attributes[cluster], ElementsAre(2, 1, 1));
  HEDDLE_EXPECT_ERROR(stream.launch(module.kernel("any"), cover(1), {}), invalid_launch,
                      "no clusters");
  HEDDLE_EXPECT_ERROR(stream.launch(pairs, {.grid = {4}, .block = {32}, .cluster = {4}}, {}),
                      invalid_launch, "it requires 2x1x1");
  HEDDLE_EXPECT_ERROR(stream.launch(pairs, cover(1), {}), invalid_launch, "do not divide");
}

TEST_F(FakeHopper, AnOlderGpuHasNoClustersOrMaps) {
  answer("cuDeviceGetAttribute", {{75, 8}});
  const Device device = Device::named("cuda");
  HEDDLE_EXPECT_ERROR(TensorMap(Buffer<float>(device, 8), 4), unsupported,
                      "compute capability 9.0");
  HEDDLE_EXPECT_ERROR(
      Stream(device).launch(load_scale(device), {.grid = {2}, .block = {1}, .cluster = {2}}, true,
                            nullptr, 1),
      invalid_launch, "in clusters", "compute capability 9.0");
}

}  // namespace
}  // namespace heddle::test
