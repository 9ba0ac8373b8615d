// What tracing writes, and what it refuses. No device is needed.

#include <gmock/gmock.h>

#include <optional>
#include <thread>

#include "heddle/dsl.hpp"
#include "heddle/error.hpp"
#include "heddle/ptx/signature.hpp"

namespace heddle {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

// Mistakes that do not compile. Each stands beside its correct form, which must.

using Int = Val<int>;
using Float = Val<float>;
using Bool = Val<bool>;
using Cell = detail::Subscript<float>;
using Block = void (*)();

// clang-format off
template <class A, class B> concept Adds = requires(A a, B b) { std::forward<A>(a) + std::forward<B>(b); };
template <class A, class B> concept AddsTo = requires(A a, B b) { std::forward<A>(a) += std::forward<B>(b); };
template <class A, class B> concept Indexes = requires(A a, B b) { a[b]; };
template <class A, class B> concept Ands = requires(A a, B b) { a && b; };
template <class A, class B> concept HasMin = requires(A a, B b) { heddle::min(a, b); };
template <class A, class B> concept Selects = requires(Bool c, A a, B b) { heddle::select(c, a, b); };
template <class A> concept HasRemainder = requires(A a) { a % a; };
template <class A> concept Shifts = requires(A a) { a << 1; };
template <class A> concept Complements = requires(A a) { ~a; };
template <class A> concept HasRoot = requires(A a) { heddle::sqrt(a); };
template <class A> concept IsChained = requires(A a) { (a < a) < a; };
template <class A> concept DecidesIf = requires(A a) { a ? 1 : 0; };
template <class C, class F> concept Branches = requires(C c, F f) { when(c, f); };
template <class W> concept HasOtherwise = requires(W w, Block f) { std::forward<W>(w).otherwise(f); };
template <class B, class E, class F> concept Counts = requires(B b, E e, F f) { for_range(b, e, f); };
template <class T, class A> concept BitCasts = requires(A a) { heddle::bit_cast<T>(a); };
template <class T, class A> concept Rounds = requires(A a) { cast<T>(a, Rounding::up); };
template <class T, class P> concept CastsPointer = requires(P p) { pointer_cast<T>(p); };
template <int N, class T> concept LoadsVector = requires(Ptr<T> p) { load_vector<N>(p); };
template <class T> concept StoresVector = requires(Ptr<T> p, Float x) { store_vector(p, {x, x}); };
template <class F> concept Traces = requires(F f) { trace("k", f); };
template <class T, const auto& number>
concept Stands = requires { typename std::bool_constant<(Val<T>(number), detail::In<T>(number), true)>; };
// clang-format on

static_assert(Adds<Int, Int> && !Adds<Int, Float> && !Adds<Int, Val<unsigned>> &&
              !Adds<Bool, Bool>);
static_assert(Adds<Float, float> && !Adds<Float, double> && !Adds<Val<double>, float>);
static_assert(!Adds<Int, float> && !Adds<Int, bool> && !Adds<Int, Val<std::int64_t>>);
static_assert(std::convertible_to<Var<int>, Int> && !std::convertible_to<Int, Val<std::int64_t>>);
static_assert(!std::constructible_from<int, Int> && !std::constructible_from<Var<float>, Int>);
static_assert(HasMin<Float, float> && !HasMin<Float, double> && !HasMin<Int, Float>);
static_assert(Selects<int, int> && !Selects<int, float> && !Selects<Int, Float>);
static_assert(HasRemainder<Int> && !HasRemainder<Float> && Shifts<Int> && !Shifts<Float>);
static_assert(Complements<Int> && !Complements<Bool> && HasRoot<Float> && !HasRoot<Int>);
static_assert(BitCasts<int, Float> && !BitCasts<double, Float>);
static_assert(Rounds<int, Float> && !Rounds<short, Int>);

template <auto value>
constexpr auto literal = value;
[[maybe_unused]] int unknown = 1;
static_assert(Stands<int, literal<1>> && Stands<float, literal<1>> && !Stands<float, unknown>);
static_assert(Stands<float, literal<1 << 24>> && !Stands<float, literal<(1 << 24) + 1>>);
static_assert(Stands<float, literal<INT64_MIN>> && !Stands<double, literal<INT64_MAX>>);
static_assert(Stands<unsigned, literal<0>> && !Stands<unsigned, literal<-1>>);
static_assert(Stands<std::int8_t, literal<-128>> && !Stands<std::int8_t, literal<-129>>);
static_assert(Stands<std::uint8_t, literal<255>> && !Stands<std::uint8_t, literal<256>>);
static_assert(!Stands<int, literal<0x8000'0000u>> && !Stands<bool, literal<1>>);

static_assert(std::is_assignable_v<Var<int>&, Int> && !std::is_assignable_v<Int&, Int>);
static_assert(!std::is_assignable_v<const Var<int>&, Int> && !std::is_assignable_v<Var<int>, Int>);
static_assert(AddsTo<Var<int>&, Int> && !AddsTo<Int&, Int> && !AddsTo<const Var<int>&, Int>);
static_assert(Adds<Cell, Float> && !Adds<Cell&, Float> && !std::convertible_to<Cell&, Float>);
static_assert(std::is_assignable_v<Cell, Cell> && !std::is_assignable_v<Cell&, Float>);
static_assert(AddsTo<Cell, Float> && !AddsTo<detail::Subscript<const float>, Float>);
static_assert(!std::is_assignable_v<detail::Subscript<const float>, Float>);
static_assert(!std::is_assignable_v<Cell, Int> && !std::is_assignable_v<Ptr<int>&, Ptr<int>>);

static_assert(Indexes<Ptr<int>, Int> && !Indexes<Ptr<int>, Float> && !Indexes<Ptr<int>, Bool>);
static_assert(!Indexes<int*, Int> && !Indexes<std::array<Var<int>, 2>, Int>);
static_assert(std::convertible_to<Ptr<int>, Ptr<const int>> && !Adds<Ptr<int>, Ptr<int>>);
static_assert(!std::convertible_to<Ptr<const int>, Ptr<int>>);
static_assert(CastsPointer<const char, Ptr<const int>> && !CastsPointer<char, Ptr<const int>>);
static_assert(LoadsVector<4, float> && !LoadsVector<3, float> && !LoadsVector<4, double>);
static_assert(StoresVector<float> && !StoresVector<const float> && !StoresVector<int>);

static_assert(DecidesIf<bool> && !DecidesIf<Bool> && !DecidesIf<Int> && !IsChained<Int>);
static_assert(Ands<Bool, Bool (*)()> && !Ands<Bool, Bool> && !Ands<Bool, Int (*)()>);
static_assert(Branches<Bool, Block> && !Branches<Int, Block> && !Branches<Bool, int (*)()>);
static_assert(HasOtherwise<detail::When> && !HasOtherwise<detail::When&>);
static_assert(Counts<int, Int, void (*)(Int)> && !Counts<int, Int, void (*)(int)>);
static_assert(!Counts<Val<unsigned>, Int, void (*)(Int)> && !Counts<Float, Float, void (*)(Float)>);
static_assert(Traces<void (*)(Int)> && !Traces<void (*)(int)> && !Traces<Int (*)(Int)>);
static_assert(!Traces<void (*)(Var<int>)> && !Traces<void (*)(float*)>);
static_assert(std::same_as<decltype(trace("k", std::declval<void (*)(Bool, Ptr<const float>)>())),
                           KernelProgram<bool, const float*>>);

// Mistakes that throw.

/// Expects `action` to throw, naming the line that is `below` lines under this call.
void expect_refusal(int below, const std::string& cause, detail::Callback<void> action,
                    CallSite site = CallSite::here()) {
  try {
    action();
    ADD_FAILURE() << "nothing was thrown at line " << site.line;
  } catch (const InputError& error) {
    EXPECT_THAT(error.cause(), HasSubstr(cause));
    EXPECT_EQ(error.location(), Location(site.file, site.line + below)) << error.what();
  }
}

/// Likewise for a kernel whose body is `body`.
void expect_bad_kernel(int below, const std::string& cause, detail::Callback<void, Ptr<int>> body,
                       CallSite site = CallSite::here()) {
  expect_refusal(below, cause, [&] { (void)trace("k", [&](Ptr<int> p) { body(p); }); }, site);
}

TEST(Tracing, AValueThatEscapesItsBlockNamesBothLines) {
  const std::string made = "tracing_test.cpp:" + std::to_string(__LINE__ + 3);
  expect_bad_kernel(3, made + " is used after the end of its block", [](Ptr<int> p) {
    std::optional<Int> kept;
    when(p[0] > 0, [&] { kept.emplace(p[1] + 1); });
    p[2] = *kept;
  });
}

TEST(Tracing, CountersPointersAndVariablesEndWithTheirBlockToo) {
  expect_bad_kernel(3, "after the end of its block", [](Ptr<int> p) {
    std::optional<Int> kept;
    for_range(0, 4, [&](Int i) { kept.emplace(i); });
    p[*kept] = 1;
  });
  expect_bad_kernel(2, "after the end of its block", [](Ptr<int> p) {
    std::optional<Ptr<int>> kept;
    when(true, [&] { kept.emplace(p + p[0]); }).otherwise([&] { (*kept)[0] = 1; });
  });
  expect_bad_kernel(3, "after the end of its block", [](Ptr<int> p) {
    std::optional<Var<int>> kept;
    when(p[0] > 0, [&] { kept.emplace(); });
    *kept = 1;
  });
}

TEST(Tracing, AValueBelongsToOneKernel) {
  std::optional<Int> kept;
  (void)trace("first", [&](Int n) { kept.emplace(n); });
  expect_bad_kernel(0, "belongs to another kernel", [&](Ptr<int> p) { p[0] = *kept; });
  expect_refusal(0, "only inside a kernel", [&] { (void)(*kept + 1); });
  expect_refusal(0, "only inside a kernel", [&] { (void)(2u * Val(3u)); });
  expect_refusal(0, "only inside a kernel", [&] { (void)(2 * Val(3.0)); });
  expect_refusal(0, "only inside a kernel", [] { (void)thread_index(); });
  expect_refusal(0, "only inside a kernel", [] { const Var<float> v; });
}

TEST(Tracing, EachThreadAndEachNestedTraceHasItsOwnTracer) {
  const auto program = trace("outer", [](Ptr<int> p) {
    std::thread([] { expect_refusal(0, "only inside a kernel", [] { barrier(); }); }).join();
    expect_bad_kernel(0, "belongs to another kernel", [&](Ptr<int> q) { q[0] = p[0]; });
    EXPECT_THAT(trace("inner", [] { barrier(); }).ptx(), HasSubstr("bar.sync"));
    p[0] = 1;
  });
  EXPECT_THAT(program.ptx(), AllOf(HasSubstr("st.global"), Not(HasSubstr("bar.sync"))));
}

TEST(Tracing, MisplacedControlFlowIsRefused) {
  expect_bad_kernel(0, "break_loop is not inside", [](Ptr<int>) { break_loop(); });
  expect_bad_kernel(2, "continue_loop is not inside", [](Ptr<int>) {
    for_range(0, 2, [](Int) {});
    when(true, [] { continue_loop(); });
  });
  expect_bad_kernel(0, "step is zero", [](Ptr<int>) { for_range(0, 4, 0, [](Int) {}); });
  expect_bad_kernel(3, "does not directly follow", [](Ptr<int> p) {
    auto branch = when(p[0] > 0, [] {});
    p[1] = 1;
    std::move(branch).otherwise([] {});  // NOLINT(performance-move-const-arg)
  });
}

TEST(Tracing, ConstantsThatCannotWorkAreRefused) {
  using P = Ptr<int>;
  expect_bad_kernel(0, "divided by zero", [](P p) { p[0] %= 0; });
  expect_bad_kernel(0, "beyond any address", [](P p) { p[INT64_MAX / 2] = 1; });
  expect_bad_kernel(0, "beyond any address", [](P p) { p[std::size_t{0} - 1] = 1; });
  expect_bad_kernel(0, "at byte 32 is outside", [](P) { shared_array<int>(2, 4)[1][4] = 1; });
  expect_bad_kernel(0, "at byte -4 is outside", [](P) { dynamic_shared<int>()[-1] = 1; });
  expect_bad_kernel(0, "is outside", [](P) { (void)load_vector<4>(local_array<int>(3)); });
  expect_bad_kernel(0, "misaligned", [](P) { (void)load_vector<2>(local_array<int>(4) + 1); });
  expect_bad_kernel(0, "a length of 0", [](P) { (void)shared_array<int>(0); });
  expect_bad_kernel(0, "a length of -1", [](P) { (void)shared_array<int>(-1, -1); });
  expect_bad_kernel(0, "aligned to 3", [](P) { (void)local_array<int>(1, {.alignment = 3}); });
  expect_bad_kernel(0, "cannot have 0", [](P p) { (void)Ptr2D(p, 0); });
  expect_bad_kernel(0, "bytes of local", [](P) { (void)local_array<int>(INT64_MAX); });
  expect_bad_kernel(2, "49152 bytes of shared", [](P) {
    (void)shared_array<int>(96, 128);
    (void)shared_array<char>(1);
  });
}

TEST(Tracing, BadNamesAndTargetsAreRefused) {
  const auto two = [](Int, Int) {};
  const auto newer = [](Float x) { (void)fast::tanh(x); };
  expect_refusal(0, "2 parameters, but 1", [&] { (void)trace("k", two, {"a"}); });
  expect_refusal(0, "already has", [&] { (void)trace("k", two, {"a", "a"}); });
  expect_refusal(0, "cannot name", [&] { (void)trace("k", two, {"a", "b) {"}); });
  expect_refusal(0, "cannot name", [&] { (void)trace("my kernel", two); });
  const TraceOptions old{.target = ptx::Target{70}};
  expect_refusal(0, "sm_75", [&] { (void)trace("k", newer, {}, old); });
}

TEST(Tracing, AFailedKernelLeavesItsModuleAsItWas) {
  ptx::Builder module({.version = ptx::Version{8, 0}, .target = ptx::Target{70}});
  trace_into(module, "good", [] {});
  EXPECT_THROW(trace_into(module, "bad", [] { break_loop(); }), InputError);
  EXPECT_THROW(trace_into(module, "good", [] { barrier(); }), InputError);
  const ptx::Outline outline = ptx::outline(ptx::print(module.finish()));
  EXPECT_EQ(outline.kernels.size(), 1u);
  EXPECT_EQ(outline.target, ptx::Target{70});
}

// What the PTX says.

std::vector<ptx::Instruction> instructions_of(const Program& program) {
  std::vector<ptx::Instruction> instructions;
  const ptx::Module module = ptx::parse(program.ptx());
  for (const ptx::Statement& statement : module.functions.at(0).body) {
    if (const auto* found = std::get_if<ptx::Instruction>(&statement)) {
      instructions.push_back(*found);
    }
  }
  return instructions;
}

TEST(Tracing, EachInstructionCarriesItsLine) {
  const int first = __LINE__;
  const auto kernel = [](Ptr<float> p) {
    Var a = p[0];
    Var b = 2 * a;
    a = b;
    p[1] = sqrt(a);
    barrier();
  };
  const auto program = trace("k", kernel);
  std::vector<std::string> lines;
  for (const ptx::Instruction& instruction : instructions_of(program)) {
    lines.push_back(std::to_string(instruction.source.line - first) + instruction.form.to_string());
  }
  EXPECT_THAT(lines, ElementsAre("8ld.param.u64", "8cvta.to.global.u64", "2ld.global.f32",
                                 "2mov.f32", "3mul.rn.f32", "3mov.f32", "4mov.f32", "5sqrt.rn.f32",
                                 "5st.global.f32", "6bar.sync", "8ret"));
  EXPECT_EQ(ptx::parse(program.ptx()).files.at(1), __FILE__);
  EXPECT_THAT(trace("k", kernel, {}, {.line_information = false}).ptx(),
              AllOf(Not(HasSubstr(".loc")), Not(HasSubstr(".file"))));
}

TEST(Tracing, AnIndexIsScaledOnceAndConstantsBecomeOffsets) {
  const auto program = trace("k", [](Ptr<float> p, Int i) {
    const Ptr<float> tile = shared_array<float>(64);
    (tile + i)[2] = (p + i)[3];
    p[i] = tile[i];
  });
  std::vector<std::string> forms;
  for (const auto& instruction : instructions_of(program)) {
    forms.push_back(instruction.form.to_string());
  }
  for (const char* form : {"mul.wide.s32", "add.s64", "mad.lo.s32"}) {
    EXPECT_THAT(forms, testing::Contains(form).Times(1));
  }
  EXPECT_THAT(program.ptx(), testing::ContainsRegex(R"(ld.global.f32 .*\[%rd[0-9]+\+12\])"));
  EXPECT_THAT(program.ptx(), testing::ContainsRegex(R"(st.shared.f32 .*\[%r[0-9]+\+8\])"));
}

TEST(Tracing, OptionsAndNamesReachTheHeader) {
  const TraceOptions options{.bounds = {.required_threads = Dim3{8, 4}, .max_registers = 32},
                             .target = ptx::Target{86},
                             .version = ptx::Version{8, 1}};
  const auto program = trace("k", [](Bool, Ptr<int>) {}, {"flag", "data"}, options);
  const ptx::Outline outline = ptx::outline(program.ptx());
  EXPECT_EQ(outline.target, options.target);
  EXPECT_EQ(outline.version, options.version);
  EXPECT_EQ(outline.kernels.at(0).bounds, options.bounds);
  EXPECT_EQ(outline.kernels.at(0).parameters.at(0).name, "flag");
  EXPECT_EQ(outline.kernels.at(0).parameters.at(1).size, 8u);
}

TEST(Tracing, CommentsAndArrayNamesStayText) {
  const auto program = trace("k", [] {
    comment("caf\xc3\xa9 */\ntrap;\rtrap;");
    (void)shared_array<int>(1, {.name = "a[1]; trap;"});
  });
  EXPECT_THAT(program.ptx(), HasSubstr("// trap;"));
  EXPECT_EQ(instructions_of(program).size(), 1u);
}

}  // namespace
}  // namespace heddle
