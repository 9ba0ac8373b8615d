// The registry, specialisation, caching and the checks that every operation shares.

#include <fmt/format.h>

#include <numbers>
#include <random>
#include <set>
#include <thread>

#include "ops/fixture.hpp"
#include "support/nvidia_tools.hpp"

namespace heddle::test {
namespace {

using enum ElementType;
using Kind = ops::Parameter::Kind;
using ::testing::HasSubstr;
using ::testing::Not;

class Registry : public OnLibraryDevices {
 protected:
  /// Tells loaded kernels apart.
  static const void* identity(const ops::Operation& operation, const ops::Bindings& arguments) {
    return &operation.bind(device(), arguments).kernels().back().signature();
  }
};
HEDDLE_TEST_ON_LIBRARY_DEVICES(Registry);

TEST(Names, AreListedAndTheNearestIsSuggested) {
  std::set<std::string> names;
  for (const ops::Operation& operation : ops::list()) names.insert(operation.name());
  EXPECT_THAT(
      names, ::testing::IsSupersetOf({"gemm", "axpy", "std", "gelu", "log_softmax", "avg_pool2d"}));
  EXPECT_EQ(ops::find("gemm").parameter("c").kind, Kind::update);
  HEDDLE_EXPECT_ERROR(ops::find("SoftMx"), not_found, "registry_test.cpp",
                      "Did you mean 'softmax'?");
  HEDDLE_EXPECT_ERROR(ops::find("gemm").parameter("alhpa"), invalid_argument,
                      "Did you mean 'alpha'?");
  HEDDLE_EXPECT_ERROR(ops::find("relu").specialize({{"dtype", "f23"}}), invalid_argument,
                      "no type 'f23'");
}

TEST_P(Registry, RefusesWrongBindings) {
  const ops::Operation axpy = ops::find("axpy");
  const AnyView y = upload(f32, {2}, {1, 2});
  const auto dispatch = [&](const ops::Bindings& arguments) { axpy.dispatch(stream(), arguments); };
  HEDDLE_EXPECT_ERROR(dispatch({{"y", y}}), invalid_argument, "'x' is missing");
  HEDDLE_EXPECT_ERROR(dispatch({{"x", y}}), invalid_argument, "'y' is missing");
  HEDDLE_EXPECT_ERROR(dispatch({{"x", y}, {"x", y}}), invalid_argument, "twice");
  HEDDLE_EXPECT_ERROR(dispatch({{"x", 1}, {"y", y}}), invalid_argument,
                      "'x' takes a view, but was given 1");
  HEDDLE_EXPECT_ERROR(dispatch({{"x", y}, {"y", y}, {"alpha", "two"}}), invalid_argument,
                      "takes a number");
  HEDDLE_EXPECT_ERROR(dispatch({{"x", y}, {"y", y}, {"n", 3}}), invalid_argument,
                      "n = 3, but that is 2");
  HEDDLE_EXPECT_ERROR(dispatch({{"x", y}, {"y", y.strided(2, 0)}}), invalid_argument,
                      "strides [0]");
  const Device other = Device::named(on_check() ? "cpu" : "check");
  HEDDLE_EXPECT_ERROR(dispatch({{"x", Buffer<float>(other, 2)}, {"y", y}}), invalid_argument,
                      "'x' is on");
  HEDDLE_EXPECT_ERROR(axpy.bind(device(), {{"x", y}, {"y", y}}).dispatch(Stream(other)),
                      invalid_argument, "bound to");
  EXPECT_TRUE(are_same(download(y), {1, 2}));
}

TEST(Overlap, IsFoundExactlyWhereViewsShareAnElement) {
  const Device device = Device::named("check");
  const Buffer<float> memory(device, 64);
  // It launches nothing.
  const ops::Operation probe(
      {.name = "probe",
       .parameters = {{"x", Kind::input}, {"out", Kind::output}},
       .result = [](const ops::Request& request) -> ops::Layout { return request.array("out"); },
       .plan = [](ops::Plan&) {}});
  std::mt19937 random(1);
  int refused = 0;
  for (int trial = 0; trial < 2000; ++trial) {
    std::multiset<std::size_t> touched;
    const auto make_view = [&] {
      const Extents shape{1 + random() % 3, 1 + random() % 3};
      const std::size_t fine = 1 + random() % 4;
      const Extents strides{fine * shape[1] + random() % 5, fine};
      const std::size_t offset = random() % 20;
      for (std::size_t i = 0; i < count_of(shape); ++i)
        touched.insert(offset + i / shape[1] * strides[0] + i % shape[1] * fine);
      return memory.strided(shape, strides, offset);
    };
    const ops::Bindings arguments{{"x", make_view()}, {"out", make_view()}};
    const bool shares = std::ranges::adjacent_find(touched) != touched.end();
    ASSERT_EQ(fails_with([&] { static_cast<void>(probe.bind(device, arguments)); },
                         ErrorCode::invalid_argument, {"overlaps"}),
              shares)
        << trial;
    refused += shares ? 1 : 0;
  }
  EXPECT_THAT(refused, ::testing::AllOf(::testing::Gt(300), ::testing::Lt(1700)));
}

TEST(Specialisation, MakesConstantsAndDropsBoundsChecks) {
  const ops::Operation axpy = ops::find("axpy");
  EXPECT_THAT(axpy.ptx(),
              ::testing::AllOf(HasSubstr("axpy_alpha"), HasSubstr("axpy_n"), HasSubstr("setp")));
  EXPECT_THAT(axpy.specialize({{"alpha", std::numbers::pi}, {"n", 1 << 16}}).ptx(),
              ::testing::AllOf(HasSubstr("0f40490FDB"), Not(HasSubstr("axpy_alpha")),
                               Not(HasSubstr("axpy_n")), Not(HasSubstr("setp"))));
  const auto comparisons = [](int m) {
    const std::string ptx =
        ops::find("gemm").specialize({{"variant", "tiled"}, {"m", m}, {"n", 64}, {"k", 64}}).ptx();
    int count = 0;
    for (std::size_t at = ptx.find("setp"); at != std::string::npos; at = ptx.find("setp", at + 1))
      ++count;
    return count;
  };
  EXPECT_EQ(comparisons(64), 1);  // that of the loop over k
  EXPECT_EQ(comparisons(65), 3);
}

TEST(Specialisation, SaysHowToLaunchAKernelWithClustersAndTensorMaps) {
  EXPECT_THAT(
      ops::find("gemm").specialize({{"variant", "wgmma_128x256"}, {"dtype", bf16}}).ptx({90}),
      ::testing::AllOf(HasSubstr(".reqnctapercluster 2"), HasSubstr("cluster 2,1,1"),
                       HasSubstr("a_map: \"a tensor map with a box of [1, 128, 64]")));
}

TEST_P(Registry, ASpecialisationIsCachedAndRefusesContradictions) {
  const auto make = [] {
    return ops::find("axpy").specialize({{"dtype", f32}, {"n", 2}, {"alpha", 3}});
  };
  const AnyView y = upload(f32, {2}, {1, 2});
  const ops::Bindings arguments{{"x", y}, {"y", y}};
  EXPECT_EQ(identity(make(), arguments), identity(make(), arguments));
  EXPECT_NE(identity(make(), arguments), identity(ops::find("axpy"), arguments));
  make().dispatch(stream(), {{"x", y}, {"y", y}, {"alpha", 3.0}});
  const AnyView one = y.slice(0, 1);
  const AnyView wide = allocate({f64, {2}});
  HEDDLE_EXPECT_ERROR(make().dispatch(stream(), {{"x", one}, {"y", one}}), invalid_argument,
                      "specialised for n = 2", "x (f32 [1])");
  HEDDLE_EXPECT_ERROR(make().dispatch(stream(), {{"x", wide}, {"y", wide}}), invalid_argument,
                      "specialised for dtype = f32");
  HEDDLE_EXPECT_ERROR(make().dispatch(stream(), {{"x", y}, {"y", y}, {"alpha", 3.0000001}}),
                      invalid_argument, "specialised for alpha = 3");
  HEDDLE_EXPECT_ERROR(make().specialize({{"n", 4}}), invalid_argument, "specialised for n = 2");
  HEDDLE_EXPECT_ERROR(make().specialize({{"x", y}}), invalid_argument, "cannot be part");
  EXPECT_TRUE(are_same(download(y), {4, 8}));
}

TEST_P(Registry, AGeneralKernelServesEverySizeAndALambdaIsKnownByWhatItDoes) {
  std::set<const void*> relus, sums, gemms;
  for (const std::int64_t n : {1101, 1203, 1307}) {
    const AnyView x = allocate({f32, {n, n}});
    relus.insert(identity(ops::find("relu"), {{"x", x}, {"out", x}}));
    sums.insert(identity(ops::find("sum"), {{"x", x}, {"axis", 1}, {"out", allocate({f32, {n}})}}));
    gemms.insert(identity(ops::find("gemm"), {{"a", x}, {"b", x}, {"c", allocate({f32, {n, n}})}}));
  }
  EXPECT_EQ(relus.size() + sums.size(), 2);
  EXPECT_LE(gemms.size(), on_gpu() ? 2 : 1);  // a GPU takes its tile from the number of waves

  const AnyView x = allocate({f32, {5}});
  const auto of = [&](auto function) {
    return identity(
        ops::find("map"),
        {{"function", ops::Function::of<float, float>(function)}, {"inputs", x}, {"out", x}});
  };
  const auto times = [](float factor) { return [=](Val<float> u) { return u * factor; }; };
  EXPECT_EQ(of(times(2)), of([](auto v) { return v * 2; }));
  EXPECT_NE(of(times(2)), of(times(3)));
}

void add_squares(const ops::Operands& in) {
  const Val i = global_index<std::int64_t>();
  when(i < in.size("n"), [&] {
    const Val base = in.has("x") ? (in.array("x") + i).load().to<float>() +
                                       (in.array("squares") + i).load().to<float>()
                                 : cast<float>(i * i);
    (in.array("out") + i).store(base);
  });
}

TEST_P(Registry, TakesAUsersOperationWithATable) {
  int fills = 0;
  const auto plan = [&fills](ops::Plan& it) {
    const ops::Size n = it.dimension("n", it.array("x").size());
    const LaunchShape shape{.grid = it.grid(n.tiles_of(64)), .block = {64}};
    const ops::Array squares =
        it.table("squares", {i32, {n.value()}}, [&](ops::Plan& filler, const ops::Array& table) {
          ++fills;
          filler.launch({"squares", add_squares, shape, {{"out", table}, {"n", n}}});
        });
    it.launch({"add",
               add_squares,
               shape,
               {{"x", it.array("x")}, {"squares", squares}, {"out", it.array("out")}, {"n", n}}});
  };
  const ops::Definition definition{
      .name = "add_squares_" + GetParam().label,
      .parameters = {{"x", Kind::input}, {"out", Kind::output}, {"n", Kind::dimension}},
      .result = [](const ops::Request& request) -> ops::Layout { return request.array("x"); },
      .plan = plan};
  ops::add(definition);
  for (int run = 0; run < 2; ++run)
    EXPECT_TRUE(are_same(call(ops::find(definition.name), {{"x", upload(f32, {3}, {1, 1, 2})}}),
                         {1, 2, 6}));
  EXPECT_EQ(fills, 1);
  HEDDLE_EXPECT_ERROR(ops::add(definition), invalid_argument, "already");
  HEDDLE_EXPECT_ERROR(ops::Operation({.name = "empty"}), invalid_argument, "needs");
}

TEST_P(Registry, AGraphRecordsAnOperationWithItsScratchMemory) {
  const Buffer<float> x(device(), 70'000);
  const Buffer<float> out(device(), 1);
  const ops::Call sum = ops::find("sum").bind(device(), {{"x", x}, {"out", out}});
  EXPECT_THAT(sum.scratch_bytes(), ::testing::AllOf(::testing::Gt(0), ::testing::Lt(1000)));
  const Graph graph(device(), [&](const Stream& recorder) { sum.dispatch(recorder); });
  for (const float value : {1.0f, 2.0f}) {
    stream().fill(x, value);
    stream().launch(graph);
    EXPECT_TRUE(are_same(download(out), {70'000 * value}));
  }
}

TEST_P(Registry, ThreadsShareTheCache) {
  std::array<float, 4> sums{};
  std::vector<std::jthread> threads;
  threads.reserve(sums.size());
  for (float& sum : sums) {
    threads.emplace_back([&sum] {
      const Stream own(device());
      const Buffer<float> out(device(), 1);
      ops::find("sum")
          .specialize({{"n", 77}})
          .dispatch(own, {{"x", own.upload(std::vector(77, 2.0f))}, {"out", out}});
      sum = own.download(out)[0];
    });
  }
  threads.clear();
  EXPECT_THAT(sums, ::testing::Each(154));
}

TEST(Assembler, TakesEveryKernelWithoutSpills) {
  HEDDLE_NEEDS_PTXAS();
  const std::vector<std::pair<std::vector<std::string>, std::vector<ops::Bindings>>> families{
      {{"gemm"},
       {{{"variant", "naive"}},
        {{"variant", "tiled"}, {"tile", 32}},
        {{"variant", "blocked"}, {"beta", 2}},
        {{"variant", "cpu"}}}},
      {{"axpy", "relu", "sigmoid", "tanh", "gelu", "silu"}, {{}}},
      {{"sum", "min", "max", "mean", "std", "argmin", "argmax"}, {{}, {{"axis", 0}}}},
      {{"softmax", "log_softmax"}, {{{"n", 8192}}, {{"n", 511}}, {{"axis", 0}}}},
      {{"max_pool2d", "avg_pool2d"}, {{{"kernel", 5}, {"padding", 2}}, {{"kernel", 9}}}},
  };
  for (const ElementType type :
       is_full_suite() ? std::vector{f32, f64, f16, bf16} : std::vector{f32}) {
    for (const auto& [names, settings] : families) {
      for (const std::string& name : names) {
        for (const ops::Bindings& setting : settings) {
          const std::string ptx =
              ops::find(name).specialize(setting).specialize({{"dtype", type}}).ptx();
          const Assembly assembly = assemble_with_ptxas(ptx, type == f64 ? "sm_90" : "sm_80");
          EXPECT_TRUE(assembly.ok) << assembly.log;
          EXPECT_THAT(assembly.log, HasSubstr(" 0 bytes spill stores"));
          EXPECT_THAT(assembly.log, Not(::testing::ContainsRegex("[1-9][0-9]* bytes spill")))
              << name << ' ' << name_of(type);
        }
      }
    }
  }
}

}  // namespace
}  // namespace heddle::test
