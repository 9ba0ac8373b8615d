// The GPU-shaped variants of GEMM.

#include <fmt/core.h>

#include <cmath>
#include <map>
#include <random>

#include "ops/fixture.hpp"
#include "support/nvidia_tools.hpp"

namespace heddle::test {
namespace {

using ::testing::Contains;
using ::testing::HasSubstr;
using ::testing::Not;

struct Problem {
  int m = 0, n = 0, k = 0;
  bool trans_a = false, trans_b = false;
  int batch = 1;
  bool shares_b = false;  ///< among the batch
  int margin = 8;         ///< elements before and after each row, which 8 keeps aligned
  double beta = 0;
  bool has_epilogue = false;
  int step = 1;  ///< between the elements of a row
};

/// A batch of matrices with NaN between and around their elements. With a seed of 0, it is all NaN.
struct Operand {
  Operand(ElementType type, const Problem& p, int batch, int height, int width, unsigned seed)
      : rows(height),
        columns(width),
        margin(p.margin),
        step(p.step),
        stride(width * step + 2 * margin),
        shape(Shape(batch, rows, stride)),
        numbers(count_of(shape), std::nan("")) {
    const Numbers random = random_numbers(type, numbers.size(), -1, 1, seed);
    for (int i = 0; seed != 0 && i < batch * rows * columns; ++i) numbers[index(0, i)] = random[i];
  }

  /// Of the element `i` of a matrix, in row-major order.
  [[nodiscard]] std::size_t index(int batch, int i) const {
    const int column = margin + i % columns * step;
    return (static_cast<std::size_t>(batch) * rows + i / columns) * stride + column;
  }
  [[nodiscard]] Numbers matrix(int batch, bool transposed) const {
    Numbers result(static_cast<std::size_t>(rows) * columns);
    for (int i = 0; i < rows * columns; ++i) {
      result[transposed ? i % columns * rows + i / columns : i] = numbers[index(batch, i)];
    }
    return result;
  }
  [[nodiscard]] AnyView inside(const AnyView& all) const {
    return all.slice(margin, stride - margin, {.axis = 2, .step = static_cast<std::size_t>(step)});
  }

  int rows, columns, margin, step, stride;
  Extents shape;
  Numbers numbers;
};

template <class T>
ops::Function bias_after_abs() {
  return ops::Function::of<T, T, T>(
      [](const Val<T>& x, const Val<T>& bias) { return abs(x) + bias; });
}

struct Variant {
  std::string name;
  ElementType type;
};

/// With a variant given, those that tuning leaves out are listed too.
std::vector<std::string> variants_for(ElementType type, const Device& device) {
  return ops::find("gemm")
      .specialize({{"dtype", type}, {"variant", "naive"}})
      .variants(device.info());
}

/// Every tiling of every family, for each type that it serves. The quick suite takes a tiling with
/// one type, by turns.
std::vector<Variant> tilings() {
  using enum ElementType;
  std::map<std::string, std::vector<ElementType>> types;
  for (const ElementType type : {f16, bf16, f32, f64}) {
    for (const std::string& name : variants_for(type, Device::named("check"))) {
      if (name.find('x') != std::string::npos) types[name].push_back(type);
    }
  }
  EXPECT_EQ(types.size(), 11U);
  std::vector<Variant> variants;
  for (const auto& [name, served] : types) {
    const std::size_t turn = variants.size() % served.size();
    for (std::size_t i = 0; i < served.size(); ++i) {
      if (is_full_suite() || i == turn) variants.push_back({name, served[i]});
    }
  }
  return variants;
}

class GemmTilings : public OnLibraryDevices {
 protected:
  /// Compiling these kernels is what takes the time, so `cpu` and OpenCL get fewer of them than
  /// `check`.
  static bool is_compiled() { return device().info().id == "cpu" || on_opencl(); }

  /// Compares with float64, within the bound that the manual states.
  void expect_right(const Variant& variant, const Problem& p) {
    const auto& [name, type] = variant;
    if (on_gpu() && std::ranges::count(variants_for(type, device()), name) == 0) return;
    if (on_opencl() && std::ranges::count(variants_for(type, device()), name) == 0) {
      const ops::Operation gemm =
          ops::find("gemm").specialize({{"dtype", type}, {"variant", name}});
      EXPECT_TRUE(fails_with(
          [&] { static_cast<void>(gemm.ptx_for(device().info())); },
          name.starts_with("warp_tiled") ? ErrorCode::limit_exceeded : ErrorCode::unsupported,
          {name, "needs"}));
      return;
    }
    const Operand a(type, p, p.batch, p.trans_a ? p.k : p.m, p.trans_a ? p.m : p.k, 1);
    const Operand b(type, p, p.shares_b ? 1 : p.batch, p.trans_b ? p.n : p.k, p.trans_b ? p.k : p.n,
                    2);
    const Operand c(type, p, p.batch, p.m, p.n, p.beta == 0 ? 0 : 3);
    const Numbers bias = random_numbers(type, p.n);
    const AnyView result = upload(type, c.shape, c.numbers);
    ops::Bindings arguments = {{"a", a.inside(upload(type, a.shape, a.numbers))},
                               {"b", b.inside(upload(type, b.shape, b.numbers))},
                               {"c", c.inside(result)},
                               {"alpha", -0.5},
                               {"beta", p.beta},
                               {"trans_a", p.trans_a},
                               {"trans_b", p.trans_b},
                               {"variant", name}};
    if (p.has_epilogue) {
      arguments.push_back({"epilogue", type == ElementType::f64 ? bias_after_abs<double>()
                                                                : bias_after_abs<float>()});
      arguments.push_back({"epilogue_inputs", std::vector{upload(type, {bias.size()}, bias)}});
    }
    ops::find("gemm").dispatch(stream(), arguments);

    const bool is_tf32 = type == ElementType::f32 && !name.starts_with("warp_tiled");
    const double relative = 2 * (p.k + 3) * computed_roundoff(type) + (is_tf32 ? 0x1p-10 : 0);
    Numbers expected = c.numbers;
    Numbers bounds(expected.size());
    for (int batch = 0; batch < p.batch; ++batch) {
      const Numbers left = a.matrix(batch, p.trans_a);
      const Numbers right = b.matrix(p.shares_b ? 0 : batch, !p.trans_b);
      for (int i = 0; i < p.m * p.n; ++i) {
        const std::size_t place = c.index(batch, i);
        const double* row = &left[static_cast<std::size_t>(i / p.n) * p.k];
        const double* column = &right[static_cast<std::size_t>(i % p.n) * p.k];
        double sum = p.beta == 0 ? 0 : p.beta * c.numbers[place];
        double size = std::fabs(sum);
        for (int j = 0; j < p.k; ++j) {
          sum -= 0.5 * row[j] * column[j];
          size += 0.5 * std::fabs(row[j] * column[j]);
        }
        expected[place] = p.has_epilogue ? std::fabs(sum) + bias[i % p.n] : sum;
        bounds[place] =
            relative * size + roundoff(type) * std::fabs(expected[place]) + tiniest(type);
      }
    }
    EXPECT_TRUE(are_within(download(result), expected, [&](std::size_t i) { return bounds[i]; }))
        << fmt::format("{} of {}, {}x{}x{}, transposes {} {}", name, name_of(type), p.m, p.n, p.k,
                       p.trans_a, p.trans_b);
  }
};

HEDDLE_TEST_ON_LIBRARY_DEVICES(GemmTilings);

TEST_P(GemmTilings, EachIsRightAtRaggedSizes) {
  int turn = on_check() ? 0 : 1;
  for (const Variant& variant : tilings()) {
    if (!is_thorough() && is_compiled() && !variant.name.ends_with("x64")) continue;
    for (int i = 0; i < (is_thorough() && !is_compiled() ? 4 : 1); ++i, ++turn) {
      const bool trans_a = turn % 2 != 0;
      const bool trans_b = turn / 2 % 2 != 0;
      expect_right(variant, {.m = 136, .n = 72, .k = 72, .trans_a = trans_a, .trans_b = trans_b});
      if (!is_thorough()) continue;
      expect_right(variant,
                   {264, 264, 328, trans_a, trans_b, 1, false, 8, turn % 3 * 1.0, turn % 5 < 2});
      expect_right(variant, {131, 67, 37, trans_a, trans_b, 2, turn % 3 == 0, 1, turn % 5 * 0.5,
                             turn % 7 < 3});
    }
  }
}

TEST_P(GemmTilings, UnalignedBatchesFuseAnEpilogue) {
  if (is_compiled() && !is_thorough()) {
    return expect_right({"wgmma", ElementType::f16},
                        {19, 35, 21, false, false, 2, true, 1, 2, true});
  }
  using enum ElementType;
  for (const Variant& variant :
       {Variant{"warp_tiled", f32}, {"wmma", f16}, {"mma", bf16}, {"wgmma", f32}}) {
    expect_right(variant, {.m = 19,
                           .n = 35,
                           .k = 21,
                           .batch = 2,
                           .shares_b = variant.type == f32,
                           .margin = 1,
                           .beta = 2,
                           .has_epilogue = true});
  }
  expect_right({"wgmma_128x64", bf16},
               {.m = 19, .n = 40, .k = 24, .batch = 3, .has_epilogue = true});
}

TEST_P(GemmTilings, RandomLayoutsAreRight) {
  if (is_compiled() && !is_thorough())
    return expect_right({"warp_tiled", ElementType::f32}, {.m = 1, .n = 7, .k = 2, .step = 2});
  std::mt19937 random(1);
  const auto one_of = [&](std::initializer_list<int> choices) {
    return choices.begin()[random() % choices.size()];
  };
  const auto extent = [&] { return one_of({1, 1, 2, 7, 8, 16, 24, 65}); };
  const auto toss = [&] { return random() % 2 == 0; };
  for (const Variant& variant : tilings()) {
    for (int i = 0; i < (is_compiled() ? 1 : 4); ++i) {
      expect_right(variant, {extent(), extent(), toss() ? extent() : one_of({64, 520}), toss(),
                             toss(), one_of({1, 1, 3}), toss(), one_of({0, 0, 1, 8}),
                             one_of({0, 1}) * 0.75, toss(), one_of({1, 1, 1, 2})});
    }
  }
}

TEST_P(GemmTilings, ManyTilesAreEachComputedOnce) {
  // More than one patch of tiles, and for `wgmma` many turns of each block.
  for (const char* name : {"mma_64x64", "wgmma_128x64"}) {
    expect_right({name, ElementType::f16}, {.m = 1160, .n = 72, .k = 8, .batch = 2});
  }
}

TEST_P(GemmTilings, ASkinnyProductIsSplitAlongItsDepth) {
  using enum ElementType;
  for (const Variant& variant :
       {Variant{"warp_tiled", f64}, {"tensor_core", f16}, {"wgmma", bf16}}) {
    expect_right(variant, {.m = 1, .n = 9, .k = 555, .batch = 2, .beta = -1, .has_epilogue = true});
  }
  const ops::Operation skinny = ops::find("gemm").specialize({{"m", 8}, {"n", 64}, {"k", 1 << 16}});
  EXPECT_THAT(skinny.ptx({80}), HasSubstr(".entry gemm_sum_parts"));
}

TEST(GemmOnGpus, EveryTilingAssemblesWithoutSpillsOrSerialisedProducts) {
  HEDDLE_NEEDS_PTXAS();
  for (int turn = 0; const auto& [name, type] : tilings()) {
    for (int i = 0; i < (is_full_suite() ? 12 : 1); ++i, ++turn) {
      // A general kernel, a ragged and unaligned one, and one with no bounds checks.
      const std::array<ops::Bindings, 3> sizes = {
          {{}, {{"m", 4099}, {"k", 4099}, {"beta", 2.0}}, {{"m", 4096}, {"n", 4096}, {"k", 4096}}}};
      const ops::Operation gemm = ops::find("gemm")
                                      .specialize({{"variant", name},
                                                   {"dtype", type},
                                                   {"trans_a", turn % 2},
                                                   {"trans_b", turn / 2 % 2}})
                                      .specialize(sizes.at(turn % 3));
      const bool is_hopper = name.starts_with("wgmma");
      const int target = name.starts_with("wmma") ? 75 : (is_hopper || turn % 5 < 2 ? 90 : 80);
      const Assembly assembly = assemble_with_ptxas(
          gemm.ptx({target}), fmt::format("sm_{}{}", target, is_hopper ? "a" : ""));
      SCOPED_TRACE(fmt::format("{} of {}, turn {}", name, name_of(type), turn));
      EXPECT_TRUE(assembly.ok) << assembly.log;
      EXPECT_THAT(assembly.log, HasSubstr(" 0 bytes spill stores"));
      EXPECT_THAT(assembly.log,
                  Not(::testing::ContainsRegex(
                      "[1-9][0-9]* bytes spill|Performance Loss|warning|injected|ignored")));
      // With fewer, the consumers would wait for registers for ever.
      if (is_hopper) {
        EXPECT_THAT(assembly.log, HasSubstr("Used 168 registers"));
      }
    }
  }
}

/// The sum over all lines, for a product on `check`.
LineProfile profile(const Variant& variant, const Problem& p) {
  const Device device = Device::named("check");
  const Stream stream(device);
  const auto zeros = [&](int rows, int columns, bool transposed) {
    const AnyView view = AnyView::allocate(
        device, variant.type, transposed ? Shape{columns, rows} : Shape{rows, columns});
    stream.upload_bytes(std::vector<std::byte>(view.size_bytes()), view);
    return transposed ? view.transpose() : view;
  };
  const ops::Call call = ops::find("gemm").bind(device, {{"a", zeros(p.m, p.k, p.trans_a)},
                                                         {"b", zeros(p.k, p.n, p.trans_b)},
                                                         {"c", zeros(p.m, p.n, false)},
                                                         {"variant", variant.name}});
  const AnyKernel kernel = call.kernels().back();
  start_profile(kernel);
  call.dispatch(stream);
  stream.synchronize();
  LineProfile total;
  for (const LineProfile& line : profile_of(kernel)) {
    total.global_sectors += line.global_sectors;
    total.shared_requests += line.shared_requests;
    total.bank_conflicts += line.bank_conflicts;
  }
  return total;
}

TEST(GemmOnGpus, EveryTilingMovesWholeSectorsWithoutBankConflicts) {
  for (int turn = 0; const Variant& variant : tilings()) {
    const std::string& name = variant.name;
    for (int i = 0; i < (is_full_suite() ? 4 : 1); ++i, ++turn) {
      SCOPED_TRACE(fmt::format("{} of {}, turn {}", name, name_of(variant.type), turn));
      Problem p = {std::stoi(name.substr(name.rfind('_') + 1)),
                   std::stoi(name.substr(name.find('x') + 1)), 128, turn % 2 != 0,
                   turn / 2 % 2 != 0};
      const LineProfile total = profile(variant, p);
      EXPECT_GT(total.shared_requests, 0U);
      // Bulk copies are no loads of a warp.
      if (!name.starts_with("wgmma")) {
        EXPECT_EQ(total.global_sectors * 32,
                  (p.m * p.k + p.k * p.n + p.m * p.n) * size_of(variant.type));
      }
      // How `wmma` stores its sums is not ours to choose, but that is outside the main loop.
      p.k /= 2;
      EXPECT_EQ(total.bank_conflicts,
                name.starts_with("wmma") ? profile(variant, p).bank_conflicts : 0);
    }
  }
}

TEST(GemmOnGpus, TheDefaultIsNeverTf32OrWgmma) {
  const auto text = [](ElementType type, int target, const ops::Bindings& more = {}) {
    return ops::find("gemm").specialize({{"dtype", type}}).specialize(more).ptx({target});
  };
  using enum ElementType;
  EXPECT_THAT(text(f16, 70), HasSubstr("wmma.mma.sync"));
  EXPECT_THAT(text(f16, 61), HasSubstr(".entry gemm_blocked"));
  EXPECT_THAT(text(bf16, 90), HasSubstr(".entry gemm_mma"));
  EXPECT_THAT(text(f32, 90), HasSubstr(".entry gemm_warp_tiled"));
  EXPECT_THAT(text(f32, 80, {{"variant", "tensor_core"}}), HasSubstr("f32.tf32.tf32.f32"));
  HEDDLE_EXPECT_ERROR(text(f16, 100, {{"variant", "wgmma"}}), invalid_argument,
                      "no variant 'wgmma'");
  HEDDLE_EXPECT_ERROR(text(f64, 90, {{"variant", "tensor_core"}}), invalid_argument, "no variant");

  const DeviceInfo hopper = {.id = "cuda:0", .compute_capability = {9, 0}};
  EXPECT_THAT(ops::find("gemm").variants(hopper),
              Not(Contains(::testing::ContainsRegex("mma|tensor"))));
  EXPECT_THAT(ops::find("gemm").specialize({{"dtype", bf16}}).variants(hopper),
              Contains("wgmma_128x256"));
}

}  // namespace
}  // namespace heddle::test
