#include "ops/reduce/reducers.hpp"

#include <algorithm>
#include <limits>

#include "ops/arrays.hpp"
#include "ops/elementwise/activations.hpp"
#include "ops/reduce/with_type.hpp"

namespace heddle::ops {
namespace {

using std::int64_t;
using Centre = std::optional<AnyVal>;
using Elements = std::span<const AnyVal>;
using Position = std::function<Index(int)>;

/// Its state is one number.
Reducer plain(const AnyVal& identity,
              const std::function<AnyVal(const AnyVal&, const AnyVal&)>& combine) {
  return {{identity},
          [=](Elements elements, const Position&) {
            return State{combine_pairwise(elements, combine)};
          },
          [=](const State& a, const State& b) { return State{combine(a[0], b[0])}; },
          [](const State& state) { return state[0]; }};
}

template <class T>
AnyVal add(const AnyVal& a, const AnyVal& b) {
  return a.to<T>() + b.to<T>();
}

/// The sum of `term(x)`. A few terms are added pairwise. From there on the state is a sum and all
/// that its roundings have lost, so the error does not grow with the count.
template <class T>
Reducer compensated(const std::function<Val<T>(const Val<T>&)>& term) {
  const Val<T> zero = 0;
  const auto start = [=](Elements elements, const Position&) {
    std::vector<AnyVal> terms;
    terms.reserve(elements.size());
    for (const AnyVal& element : elements) terms.emplace_back(term(element.to<T>()));
    return State{combine_pairwise<AnyVal>(terms, add<T>), zero};
  };
  const auto combine = [](const State& first, const State& second) {
    const Val a = first[0].to<T>();
    const Val b = second[0].to<T>();
    const Val sum = a + b;
    const Val of_b = sum - a;
    const Val of_a = sum - of_b;
    const Val lost = a - of_a;
    return State{sum, add<T>(first[1], lost + (b - of_b) + second[1].to<T>())};
  };
  // What is lost becomes a NaN beside an infinity.
  const auto finish = [](const State& state) -> AnyVal {
    const Val lost = state[1].to<T>();
    return state[0].to<T>() + select(abs(lost) < std::numeric_limits<T>::infinity(), lost, 0);
  };
  return {{zero, zero}, start, combine, finish};
}

template <class T>
Reducer sum(const Operands& in, ElementType /*type*/, const Centre& /*centre*/) {
  Reducer reducer = compensated<T>([](const Val<T>& x) { return x; });
  if (!in.has("count")) return reducer;
  reducer.finish = [&in, total = reducer.finish](const State& state) -> AnyVal {
    return total(state).template to<T>() / in.number<T>("count");
  };
  return reducer;
}

/// The number that is nearest to the mean. About any other, the deviations of nearly equal elements
/// would be mostly the centre's own error, and cancel.
template <class T>
Reducer nearest_mean(const Operands& in, ElementType /*type*/, const Centre& /*centre*/) {
  Reducer reducer = compensated<T>([](const Val<T>& x) { return x; });
  reducer.start = [combine = reducer.combine](Elements elements, const Position&) {
    std::vector<State> states;
    states.reserve(elements.size());
    for (const AnyVal& element : elements) states.push_back({element, Val<T>(0)});
    return combine_pairwise<State>(states, combine);
  };
  reducer.finish = [&in](const State& state) -> AnyVal {
    const Val count = in.number<T>("count");
    const Val uncounted = cast<T>(in.size("count") - cast<int64_t>(count));
    const Val rough = (state[0].to<T>() + state[1].to<T>()) / count;
    const Val rest = fma(-rough, count, state[0].to<T>()) + state[1].to<T>();
    return rough + fma(-rough, uncounted, rest) / count;
  };
  return reducer;
}

Reducer integer_sum(const Operands& /*in*/, ElementType /*type*/, const Centre& /*centre*/) {
  return plain(Val<int64_t>(0), add<int64_t>);
}

/// Two sums, of the deviations and of their squares. The first corrects for the centre's rounding.
template <class T>
Reducer deviation(const Operands& in, ElementType /*type*/, const Centre& centre) {
  const Val mean = centre.value_or(Val<T>(0)).template to<T>();
  const Reducer linear = compensated<T>([=](const Val<T>& x) { return x - mean; });
  const Reducer square = compensated<T>([=](const Val<T>& x) {
    const Val distance = x - mean;
    return distance * distance;
  });
  const auto join = [](State a, const State& b) {
    a.insert(a.end(), b.begin(), b.end());
    return a;
  };
  const auto later = [](const State& state) { return State{state[2], state[3]}; };
  return {join(linear.identity, square.identity),
          [=](Elements elements, const Position& position) {
            State first = linear.start(elements, position);
            return join(std::move(first), square.start(elements, position));
          },
          [=](const State& a, const State& b) {
            State first = linear.combine(a, b);
            return join(std::move(first), square.combine(later(a), later(b)));
          },
          [=, &in](const State& state) -> AnyVal {
            const Val drift = linear.finish(state).template to<T>();
            const Val squares = square.finish(later(state)).template to<T>();
            const Val spread = fma(-drift, drift / in.number<T>("count"), squares);
            return sqrt(select(spread < 0, 0, spread) / in.number<T>("divisor"));
          }};
}

template <class T>
Reducer exponential_sum(const Operands& /*in*/, ElementType /*type*/, const Centre& centre) {
  const Val most = centre.value_or(Val<T>(0)).template to<T>();
  return compensated<T>([=](const Val<T>& x) { return exp_below_zero(x - most); });
}

/// What every number beats or equals.
template <class T>
Val<T> worst(bool seeks_greatest) {
  using Limits = std::numeric_limits<T>;
  if constexpr (Limits::has_infinity)
    return seeks_greatest ? -Limits::infinity() : Limits::infinity();
  return seeks_greatest ? Limits::min() : Limits::max();
}

Reducer extreme_value(const Operands& in, ElementType type, const Centre& /*centre*/) {
  const bool greatest = in.flag("seeks_greatest");
  return with_type(type, [&]<class T>(T) {
    return plain(worst<T>(greatest), [=](const AnyVal& a, const AnyVal& b) -> AnyVal {
      return greatest ? max_or_nan(a.to<T>(), b.to<T>()) : min_or_nan(a.to<T>(), b.to<T>());
    });
  });
}

/// Of two numbers with their positions: a NaN before all else, and of equals the earlier.
template <class T>
State better_of(const State& first, const State& second, bool greatest) {
  const Val a = first[0].to<T>();
  const Val b = second[0].to<T>();
  const Val is_earlier = second[1].to<int64_t>() < first[1].to<int64_t>();
  Var wins = (greatest ? b > a : b < a) | ((a == b) & is_earlier);
  if constexpr (std::floating_point<T>)
    wins |= (b != b) & ((a == a) | is_earlier);  // NOLINT(*-redundant-*)
  return {select(wins, b, a), select(wins, second[1].to<int64_t>(), first[1].to<int64_t>())};
}

Reducer extreme_place(const Operands& in, ElementType type, const Centre& /*centre*/) {
  const bool greatest = in.flag("seeks_greatest");
  return with_type(type, [&]<class T>(T) {
    const auto combine = [=](const State& a, const State& b) {
      return better_of<T>(a, b, greatest);
    };
    const auto start = [=](Elements elements, const Position& position) {
      std::vector<State> states;
      states.reserve(elements.size());
      for (int i = 0; i < std::ssize(elements); ++i) states.push_back({elements[i], position(i)});
      return combine_pairwise<State>(states, combine);
    };
    return Reducer{{worst<T>(greatest), Index(std::numeric_limits<int64_t>::max())},
                   start,
                   combine,
                   [](const State& state) { return state[1]; }};
  });
}

Reducer users_operator(const Operands& in, ElementType type, const Centre& /*centre*/) {
  return plain(in.function("identity").body({}).to(type),
               [&in, type](const AnyVal& a, const AnyVal& b) {
                 return in.function("combine").body(std::array{a, b}).to(type);
               });
}

/// Of floating-point numbers, with so many of them in its state.
template <MakeReducer* single, MakeReducer* twice>
Reduction floating(const char* name, ElementType element, std::size_t state) {
  const ElementType type = computed_type(element);
  return {.name = name,
          .kernel = by_precision(type, reduction_kernel<single>, reduction_kernel<twice>),
          .type = type,
          .state = std::vector(state, type)};
}

ElementType register_type(ElementType element) {
  return with_type(element, []<class T>(T) { return element_type_of<T>; });
}

}  // namespace

Reduction summing(ElementType element) {
  if (is_floating(element)) return floating<sum<float>, sum<double>>("sum", element, 2);
  return {"sum", reduction_kernel<integer_sum>, ElementType::i64, {ElementType::i64}};
}

Reduction averaging(ElementType element, Size count) {
  Reduction reduction = floating<sum<float>, sum<double>>("mean", element, 2);
  reduction.operands = {{"count", count}};
  return reduction;
}

Reduction centring(ElementType element, Size count) {
  Reduction reduction = floating<nearest_mean<float>, nearest_mean<double>>("centre", element, 2);
  reduction.operands = {{"count", count}};
  return reduction;
}

Reduction deviating(ElementType element, Size count, double ddof) {
  Reduction reduction = floating<deviation<float>, deviation<double>>("std", element, 4);
  const double divisor = std::max(static_cast<double>(count.value()) - ddof, 0.0);
  reduction.operands = {{"count", count}, {"divisor", Number{divisor, false, reduction.type}}};
  return reduction;
}

Reduction summing_exponentials(ElementType element) {
  return floating<exponential_sum<float>, exponential_sum<double>>("sum_exp", element, 2);
}

Reduction seeking(ElementType element, Extreme extreme) {
  const bool greatest = extreme == Extreme::greatest;
  return {.name = greatest ? "max" : "min",
          .kernel = reduction_kernel<extreme_value>,
          .type = register_type(element),
          .state = {register_type(element)},
          .operands = {{"seeks_greatest", greatest}}};
}

Reduction locating(ElementType element, Extreme extreme) {
  Reduction reduction = seeking(element, extreme);
  reduction.name.insert(0, "arg");
  reduction.kernel = reduction_kernel<extreme_place>;
  reduction.state.push_back(ElementType::i64);
  return reduction;
}

Reduction combining(ElementType element, const Function& combine, const Function& identity) {
  return {.name = "reduce",
          .kernel = reduction_kernel<users_operator>,
          .type = computed_type(element),
          .state = {computed_type(element)},
          .operands = {{"combine", combine}, {"identity", identity}}};
}

}  // namespace heddle::ops
