#include "heddle/ops/tune.hpp"

#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "heddle/dsl.hpp"
#include "support/files.hpp"
#include "support/refusal.hpp"
#include "support/scoped_variable.hpp"

namespace heddle::ops {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using Kind = Parameter::Kind;

/// y = 2 x + y, with a factor and a count that a variant may get wrong.
void scaled_sum(const Operands& in) {
  const Ptr x = in.array("x").as<float>(), y = in.array("y").as<float>();
  const Val i = cast<std::int64_t>(thread_index().x);
  when(i < in.size("n"), [&] { y[i] = in.number<float>("factor") * x[i] + y[i]; });
}

void plan_doubling(Plan& plan) {
  const Size n = plan.dimension("n", plan.array("x").size());
  const std::string variant = plan.variant("usual");
  if (variant == "refusing") plan.refuse("it is too wide");
  const std::map<std::string, double> factors = {{"imprecise", 2.001}, {"nan", NAN}};
  plan.launch(
      {.name = "scaled_sum",
       .kernel = scaled_sum,
       .shape = {.grid = {1}, .block = {64}},
       .operands = {{"x", plan.array("x")},
                    {"y", plan.array("y")},
                    {"n", variant == "short" ? n - 1 : n},
                    {"factor", Number{factors.contains(variant) ? factors.at(variant) : 2}}}});
}

/// Its heuristic chooses `usual`.
Operation doubling(const std::vector<std::string>& variants, const std::string& name = "doubling") {
  return Operation({
      .name = name,
      .parameters = {{"x", Kind::input}, {"y", Kind::update}, {"n", Kind::dimension, "", 40}},
      .result = [](const Request& request) { return Layout(request.array("x")); },
      .plan = plan_doubling,
      .example =
          [](const Request& request) {
            return std::vector<Layout>{{request.type(), {request.integer("n")}}};
          },
      .variants = [=](const Request& /*request*/) { return variants; },
  });
}

class Tune : public ::testing::Test {
 protected:
  void TearDown() override { forget_tuning(); }

  [[nodiscard]] Tuning quickly(const Operation& operation, const Bindings& values = {}) const {
    return tune(operation, device, values, {.seconds_per_variant = 1e-4});
  }

  [[nodiscard]] static std::string variant_of(const Operation& operation, const Device& on, int n,
                                              Bindings values = {}) {
    values.insert(values.end(), {{"x", Buffer<float>(on, n)}, {"y", Buffer<float>(on, n)}});
    return operation.bind(on, values).variant();
  }

  test::TemporaryFolder folder;
  test::ScopedVariable cache{"HEDDLE_CACHE_DIR", folder / "new/cache"};
  Device device = Device::named("check");
};

TEST_F(Tune, NeverTimesOrChoosesAVariantThatDiffersFromTheFirst) {
  std::vector<std::string> timed;
  std::vector<double> fractions;
  const auto progress = [&](const TuneProgress& now) {
    if (now.is_timing) timed.emplace_back(now.variant);
    fractions.push_back(now.fraction);
  };
  const Tuning tuning = tune(doubling({"first", "short", "imprecise", "nan", "refusing", "usual"}),
                             device, {}, {1e-4, progress});
  std::map<std::string, std::string> problems;
  for (const Candidate& each : tuning.candidates) problems[each.variant] = each.problem;
  EXPECT_THAT(problems["short"], HasSubstr("differs from first: element 39 is"));
  EXPECT_THAT(problems["imprecise"], HasSubstr("differs from first"));
  EXPECT_THAT(problems["nan"], HasSubstr("nan"));
  EXPECT_THAT(problems["refusing"], HasSubstr("too wide"));
  EXPECT_EQ(problems["first"] + problems["usual"], "");

  const auto is_right = ::testing::AnyOf("first", "usual");
  EXPECT_THAT(timed, ::testing::AllOf(::testing::Each(is_right), ::testing::Contains("usual")));
  EXPECT_THAT(tuning.record.variant, is_right);
  EXPECT_LE(tuning.record.milliseconds, tuning.candidates[1].milliseconds);
  EXPECT_TRUE(std::ranges::is_sorted(fractions));
  EXPECT_LT(fractions.back(), 1);
}

TEST_F(Tune, TheWinnerServesItsShapeClassOnItsDeviceAlone) {
  const Operation operation = doubling({"first", "short"});
  const Tuning tuning = quickly(operation, {{"n", 20}});
  EXPECT_EQ(tuning.untuned_variant, "usual");
  EXPECT_EQ(tuning.record.shape_class, "n 17..32");
  std::vector<std::string> chosen;
  chosen.reserve(4);
  for (const int n : {16, 17, 32, 33}) chosen.push_back(variant_of(operation, device, n));
  EXPECT_THAT(chosen, ElementsAre("usual", "first", "first", "usual"));
  EXPECT_EQ(variant_of(operation.specialize({{"n", 30}}), device, 30), "first");
  EXPECT_EQ(variant_of(operation, device, 20, {{"variant", "short"}}), "short");
  EXPECT_EQ(variant_of(operation, Device::named("cpu"), 20), "usual");
  EXPECT_EQ(variant_of(doubling({"first"}, "other"), device, 20), "usual");
  EXPECT_EQ(variant_of(doubling({"renamed"}), device, 20), "usual");

  EXPECT_EQ(quickly(operation, {{"n", 32}}).untuned_variant, "usual");
  EXPECT_EQ(tuning_records().size(), 1);
  forget_tuning();
  EXPECT_EQ(variant_of(operation, device, 20), "usual");
  EXPECT_TRUE(tuning_records().empty());
}

TEST_F(Tune, NamesStayWholeInTheFile) {
  const std::string name = "a\tb\nc\\t\\";
  EXPECT_EQ(quickly(doubling({name + "v", "nan"}, name)).why_not_stored, "");
  const std::vector<TuningRecord> records = tuning_records();
  ASSERT_EQ(records.size(), 1);
  EXPECT_EQ(records[0].operation, name);
  EXPECT_EQ(records[0].variant, name + "v");
}

TEST_F(Tune, WithoutACacheTheWinnerLastsForTheProcess) {
  const test::ScopedVariable off("HEDDLE_CACHE_MIB", "0");
  const Operation operation = doubling({"first", "nan"});
  EXPECT_THAT(quickly(operation).why_not_stored, HasSubstr("off"));
  EXPECT_EQ(variant_of(operation, device, 40), "first");
  EXPECT_TRUE(std::filesystem::is_empty(folder.path()));
}

TEST_F(Tune, RefusesWhereNothingCanBeCompared) {
  HEDDLE_EXPECT_ERROR(quickly(doubling({"nan", "usual"})), invalid_argument, "tune_test.cpp",
                      "nan gives nothing to compare with");
  HEDDLE_EXPECT_ERROR(quickly(doubling({})), invalid_argument, "no variants");
  HEDDLE_EXPECT_ERROR(quickly(doubling({"refusing", "usual"})), invalid_argument, "too wide");
  EXPECT_TRUE(tuning_records().empty());
}

}  // namespace
}  // namespace heddle::ops
