#include "runtime/kernels.hpp"
#include "support/devices.hpp"
#include "support/refusal.hpp"

namespace heddle::test {
namespace {

TEST_P(OnEveryDevice, ATensorMapThatTheDriverWouldRefuseIsExplained) {
  const Buffer<float> matrix(device(), {6, 64});
  const auto refuses = [](const AnyView& view, const Shape& box, const TensorMapOptions& options,
                          std::string_view reason) {
    HEDDLE_EXPECT_ERROR(TensorMap(view, box, options), invalid_argument, "tensor_map_test.cpp",
                        reason);
  };
  refuses(matrix.reshape({1, 1, 1, 1, 6, 64}), {1, 1, 1, 1, 1, 4}, {}, "1 to 5 axes");
  refuses(matrix.slice(0, 0), {1, 4}, {}, "from 1 to 2^32");
  refuses(matrix.slice(1, 9, {.axis = 1}), {1, 4}, {}, "start at a multiple of 16");
  refuses(matrix.transpose(), {1, 4}, {}, "last axis must be contiguous");
  refuses(matrix.reshape({64, 6}), {1, 4}, {}, "axis 0 is 24 bytes");
  refuses(matrix.strided({2, 8}, {0, 1}), {1, 4}, {}, "axis 0 is 0 bytes");
  refuses(matrix, 4, {}, "an extent for each axis");
  refuses(matrix, {0, 4}, {}, "from 1 to 256");
  refuses(matrix, {257, 4}, {}, "from 1 to 256");
  refuses(matrix, {1, 6}, {}, "multiple of 16 bytes");
  refuses(matrix, {256, 256}, {}, "262144 bytes");
  refuses(matrix, {1, 4}, {.steps = 1}, "a step for each axis");
  refuses(matrix, {1, 4}, {.steps = {9, 1}}, "from 1 to 8");
  refuses(matrix, {1, 4}, {.steps = {1, 2}}, "last axis must be 1");
  refuses(matrix, {1, 32}, {.swizzle = Swizzle::bytes64}, "128 bytes, and one of the swizzle 64");
  refuses(Buffer<int>(device(), 8), 4, {.fill_with_nan = true}, "no NaN");
  refuses(Buffer<Half>(device(), 8), 8, {.round_to_tf32 = true}, "only f32");
}

TEST_P(OnEveryDevice, AClusterMustBeSmallAndDivideTheGrid) {
  const Kernel kernel = load(idle());
  const auto refuses = [&](Dim3 cluster, std::string_view reason) {
    HEDDLE_EXPECT_ERROR(
        stream().launch(kernel, {.grid = {16, 6}, .block = {1}, .cluster = cluster}),
        invalid_launch, reason);
  };
  refuses({0}, "at least 1");
  refuses({4, 3}, "at most 8");
  refuses({1U << 31, 1U << 31, 4}, "at most 8");
  refuses({2, 4}, "do not divide the grid of 16x6x1");
}

}  // namespace
}  // namespace heddle::test
