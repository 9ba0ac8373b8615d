// Data that is no buffer: tables, the module's arrays, and structs.

#include <gmock/gmock.h>

#include "dsl/fixture.hpp"
#include "support/refusal.hpp"

namespace heddle::test {
namespace {

using Int = Val<int>;
using testing::ElementsAre;

TEST_P(Dsl, TablesHoldTheHostsValues) {
  const std::vector<std::int8_t> small = {-3, 0, 100};
  const std::array<double, 2> wide = {-2.5, 1e9};
  const bool flags[] = {true, false, false, true};
  const std::vector halves = {Half(1), Half(2), Half(4), Half(8)};
  const auto traced = [&](Int t) {
    const auto [low, high] = load_vector<2>(constant_table(halves) + t % 2 * 2);
    return cast<int>(constant_table(small)[t % 3]) + cast<int>(constant_table(wide)[t % 2] * 2) +
           cast<int>(constant_table(flags)[t % 4]) + cast<int>(constant_table(small)[2]) +
           cast<int>(low + high);
  };
  expect_each_thread(traced, [&](int t) {
    return small[t % 3] + static_cast<int>(wide[t % 2] * 2) + flags[t % 4] + 100 +
           (t % 2 == 0 ? 3 : 12);
  });
}

TEST_P(Dsl, KernelsAndTheHostShareAModulesArrays) {
  const std::vector<int> large(10'000, 1);  // two copies would not fit
  ptx::Builder builder;
  trace_into(builder, "add_weights", [&] {
    const Int t = thread_index().x;
    atomic_add(global_array<int>("total"),
               constant_array<int>("weights", 3)[t] * constant_table(large)[t]);
  });
  trace_into(builder, "double_total",
             [&] { global_array<int>("total")[0] *= constant_table(large)[9'999] + 1; });
  const Program program(ptx::print(builder.finish()));
  keep(program);

  const Module module = load(program);
  stream().upload(std::vector{1, 20, 300}, module.global<int>("weights"));
  stream().launch(module.kernel("add_weights"), {.block = {3}}, {});
  stream().launch(module.kernel("double_total"), {.block = {1}}, {});
  EXPECT_THAT(stream().download(module.global<int>("total")), ElementsAre(642));
}

TEST(ModuleData, WhatCannotBeDeclaredIsRefused) {
  using P = Ptr<int>;
  expect_refused("length of 0", [](P) { (void)constant_table(std::vector<int>()); });
  expect_refused("length of -1", [](P) { (void)global_array<int>("a", -1); });
  expect_refused("cannot name", [](P) { (void)global_array<int>("a; trap"); });
  expect_refused("reserves it", [](P) { (void)global_array<int>("WARP_SZ"); });
  expect_refused("already has 'k'", [](P) { (void)global_array<int>("k"); });
  expect_refused("of a parameter", [](P) { (void)global_array<int>("k_param_0"); });
  expect_refused("is outside", [](P p) { p[0] = constant_table(std::array{1, 2})[2]; });
  expect_refused("a different 'a'", [](P) {
    (void)global_array<int>("a");
    (void)global_array<float>("a");
  });

  ptx::Builder builder;
  trace_into(builder, "first", [] { (void)constant_array<char>("a", 65'536); });
  HEDDLE_EXPECT_ERROR(trace_into(builder, "second", [] { (void)constant_array<char>("b"); }),
                      limit_exceeded, "data_test.cpp", "65537 bytes of constant memory");
  EXPECT_EQ(builder.finish().variables.size(), 1u);
}

enum class Mode : std::int8_t { plain, negated = -1 };

struct Base {
  bool enabled = true;
};

struct Point {
  short x;
  double y;
};

struct Settings : Base {
  Half scale;
  Mode mode;
  std::array<Point, 2> points;
  int grid[2][3];
};

template <class S, class M>
concept Gets = requires(Struct<S> s, M member) { s.get(member); };
template <class S>
concept Indexes = requires(Struct<S> s) { s[0]; };
static_assert(Gets<Settings, bool Base::*> && !Gets<Settings, short Point::*>);
static_assert(Indexes<std::array<int, 2>> && !Indexes<Point>);

TEST_P(Dsl, AStructsMembersAreReadWhereTheHostPutThem) {
  const auto kernel = build([](Val<char>, Struct<Settings> settings,
                               Struct<std::array<float, 3>> weights, Ptr<double> out) {
    const Int t = thread_index().x;
    const Struct<Point> point = settings.get(&Settings::points)[t];
    const std::array members{cast<double>(settings.get(&Settings::enabled)),
                             cast<double>(settings.get(&Settings::scale)),
                             cast<double>(settings.get(&Settings::mode)),
                             cast<double>(point.get(&Point::x)),
                             point.get(&Point::y),
                             cast<double>(settings.get(&Settings::grid)[1][t + 1]),
                             cast<double>(weights[2 * t])};
    for (int i = 0; i < 7; ++i) out[t * 7 + i] = members[i];
  });
  const Settings settings{
      {}, Half(0.5), Mode::negated, {{{-2, 2.5}, {3, 3.5}}}, {{4, 5, 6}, {7, 8, 9}}};
  const Buffer<double> out(device(), 14);
  stream().launch(kernel, {.block = {2}}, 'a', settings, std::array{10.f, 11.f, 12.f}, out);
  EXPECT_THAT(stream().download(out),
              ElementsAre(1, 0.5, -1, -2, 2.5, 8, 10, 1, 0.5, -1, 3, 3.5, 9, 12));
}

struct Target {
  int count;
  int* cells;
};

TEST_P(Dsl, APointerInAStructReachesGlobalMemory) {
  const Buffer cells = stream().upload(std::vector{0, 0});
  const Buffer<std::uint64_t> address(device(), 1);
  stream().launch(build([](Ptr<int> p, Ptr<std::uint64_t> out) { out[0] = p.address(); }),
                  {.block = {1}}, cells, address);
  const auto kernel = build(
      [](Struct<Target> target) { target.get(&Target::cells)[1] = target.get(&Target::count); });
  stream().launch(kernel, {.block = {1}},
                  Target{5, reinterpret_cast<int*>(stream().download(address).front())});
  EXPECT_THAT(stream().download(cells), ElementsAre(0, 5));
}

TEST(Structs, AConstantIndexPastAMemberIsRefused) {
  const auto kernel = [](Struct<Settings> s) { (void)s.get(&Settings::grid)[0][3]; };
  HEDDLE_EXPECT_ERROR(trace("k", kernel), invalid_kernel, "data_test.cpp", "0 to 2, but is 3");
}

}  // namespace
}  // namespace heddle::test
