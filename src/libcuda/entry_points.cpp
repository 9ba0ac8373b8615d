// Makes an exported C function of each row of entry_points.def.

#include "libcuda/entry_points.hpp"

#include <tuple>
#include <type_traits>

#include "libcuda/api.hpp"
#include "libcuda/call.hpp"

namespace heddle::libcuda {
namespace {

constexpr bool is_per_thread(std::string_view suffix) {
  return suffix.ends_with("_ptsz") || suffix.ends_with("_ptds");
}

template <class Function>
struct Parameters;

template <class Returned, class... Types>
struct Parameters<Returned(Types...)> {
  using Tuple = std::tuple<Types...>;
};

template <auto& function, std::size_t index>
using Parameter =
    std::tuple_element_t<index,
                         typename Parameters<std::remove_reference_t<decltype(function)>>::Tuple>;

template <class Returned, class... Types>
Result enter(const EntryCall& call, Returned (*function)(Types...), Types... arguments) {
  const auto body = [&] {
    if constexpr (std::is_void_v<Returned>) {
      function(arguments...);
      return Result::success;
    } else {
      return function(arguments...);
    }
  };
  return run_call(
      call, [](const void* state) { return (*static_cast<decltype(&body)>(state))(); }, &body);
}

void refuse_call() { refuse_unsupported(""); }

}  // namespace

// A C function cannot be a template, so its parameters are spelt out by their number.
// NOLINTBEGIN(bugprone-macro-parentheses)
// clang-format off
#define HEDDLE_EACH_0(each, f)
#define HEDDLE_EACH_1(each, f) each(f, 0)
#define HEDDLE_EACH_2(each, f) HEDDLE_EACH_1(each, f), each(f, 1)
#define HEDDLE_EACH_3(each, f) HEDDLE_EACH_2(each, f), each(f, 2)
#define HEDDLE_EACH_4(each, f) HEDDLE_EACH_3(each, f), each(f, 3)
#define HEDDLE_EACH_5(each, f) HEDDLE_EACH_4(each, f), each(f, 4)
#define HEDDLE_EACH_6(each, f) HEDDLE_EACH_5(each, f), each(f, 5)
#define HEDDLE_EACH_7(each, f) HEDDLE_EACH_6(each, f), each(f, 6)
#define HEDDLE_EACH_8(each, f) HEDDLE_EACH_7(each, f), each(f, 7)
#define HEDDLE_EACH_9(each, f) HEDDLE_EACH_8(each, f), each(f, 8)
#define HEDDLE_EACH_10(each, f) HEDDLE_EACH_9(each, f), each(f, 9)
#define HEDDLE_EACH_11(each, f) HEDDLE_EACH_10(each, f), each(f, 10)
#define HEDDLE_EACH_12(each, f) HEDDLE_EACH_11(each, f), each(f, 11)
#define HEDDLE_PARAMETER(f, index) Parameter<f, index> argument_##index
#define HEDDLE_ARGUMENT(f, index) argument_##index
#define HEDDLE_AFTER_COMMA(...) __VA_OPT__(,) __VA_ARGS__
// clang-format on

#define HEDDLE_ENTRY(name, suffix, version, function, count)                                   \
  extern "C" Result name##suffix(HEDDLE_EACH_##count(HEDDLE_PARAMETER, function)) noexcept {   \
    constexpr bool per_thread = is_per_thread(#suffix);                                        \
    return enter({#name #suffix, per_thread},                                                  \
                 function HEDDLE_AFTER_COMMA(HEDDLE_EACH_##count(HEDDLE_ARGUMENT, function))); \
  }
#define HEDDLE_REFUSED(name, suffix, version) \
  extern "C" Result name##suffix() noexcept { return enter({#name #suffix}, refuse_call); }
#include "libcuda/entry_points.def"
#undef HEDDLE_ENTRY
#undef HEDDLE_REFUSED
// NOLINTEND(bugprone-macro-parentheses)

std::span<const EntryPoint> entry_points() {
#define HEDDLE_REFUSED(name, suffix, version)                         \
  {#name, version, std::bool_constant<is_per_thread(#suffix)>::value, \
   reinterpret_cast<void*>(name##suffix)},
#define HEDDLE_ENTRY(name, suffix, version, function, count) HEDDLE_REFUSED(name, suffix, version)
  static const EntryPoint table[] = {
#include "libcuda/entry_points.def"
  };
  return table;
}

}  // namespace heddle::libcuda
