#pragma once

#include <string_view>

#include "heddle/dsl/value.hpp"

namespace heddle {
namespace detail {

/// A function to trace as a block. It returns nothing, since `return` cannot leave a kernel.
template <class F, class... Arguments>
concept Body =
    std::invocable<F&, Arguments...> && std::is_void_v<std::invoke_result_t<F&, Arguments...>>;

template <class A>
concept Countable = Readable<A> && Word<TypeOf<A>>;

/// Names a `when` that has been traced.
struct Branch {
  std::uint64_t kernel = 0;
  std::uint32_t label = 0;
};

[[nodiscard]] Branch trace_when(const Source& condition, Callback<void> body);
void trace_otherwise(Branch branch, Callback<void> body, CallSite site);
void trace_while(Callback<Value> condition, Callback<void> body, CallSite site);
void trace_range(const Source& begin, const Source& end, const Source& step,
                 Callback<void, Value> body);

class When {
 public:
  explicit When(Branch branch) : branch_(branch) {}

  /// Runs `body` in the other threads.
  template <Body F>
  void otherwise(F&& body, CallSite site = CallSite::here()) && {
    trace_otherwise(branch_, [&] { body(); }, site);
  }

 private:
  Branch branch_;
};

}  // namespace detail

/// Runs `body` in the threads where `condition` holds. `.otherwise(...)` may follow.
template <detail::Body F>
detail::When when(detail::In<bool> condition, F&& body) {
  return detail::When(detail::trace_when(condition, [&] { body(); }));
}

/// Runs `body(i)` for `i` from `begin`, in steps of `step`, up to but without `end`; or down to it,
/// if `step` is negative. The three are read once, `end` sets their type, and `i` never overflows.
template <detail::Countable End, detail::Body<Val<detail::TypeOf<End>>> F>
void for_range(detail::In<detail::TypeOf<End>> begin, End&& end,
               detail::In<detail::TypeOf<End>> step, F&& body) {
  detail::trace_range(begin, detail::source_of(std::forward<End>(end), begin.site), step,
                      [&](detail::Value i) { body(Val<detail::TypeOf<End>>(i)); });
}

/// In steps of one.
template <detail::Countable End, detail::Body<Val<detail::TypeOf<End>>> F>
void for_range(detail::In<detail::TypeOf<End>> begin, End&& end, F&& body) {
  for_range(begin, std::forward<End>(end), {detail::TypeOf<End>{1}, begin.site}, body);
}

/// Runs `body` for as long as `condition()` holds.
template <detail::Condition C, detail::Body F>
void while_loop(C&& condition, F&& body, CallSite site = CallSite::here()) {
  detail::trace_while([&] { return detail::snapshot(detail::source_of(condition(), site)); },
                      [&] { body(); }, site);
}

/// Leaves the innermost `for_range` or `while_loop`.
void break_loop(CallSite site = CallSite::here());
/// Goes on to the next turn of the innermost `for_range` or `while_loop`.
void continue_loop(CallSite site = CallSite::here());
/// Ends the thread.
void exit_thread(CallSite site = CallSite::here());

/// Writes any text into the PTX, as a comment.
void comment(std::string_view text, CallSite site = CallSite::here());

}  // namespace heddle
