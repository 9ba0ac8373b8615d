#pragma once

// Operations that take text: printing, assertions and raw PTX. The first two are not named `printf`
// and `assert`, since a call that found C's own would run while tracing.

#include "heddle/dsl/memory.hpp"

namespace heddle {
namespace detail {

template <class S>
concept String = std::convertible_to<const S&, std::string_view>;

/// A string and its line, which cannot follow a pack of arguments.
struct Text {
  template <String S>
  Text(const S& string, CallSite line = CallSite::here()) : text(string), site(line) {}

  std::string_view text;
  CallSite site;
};

/// What a conversion of a format, or `%0` in PTX, stands for.
struct Insert {
  enum class Kind : std::uint8_t { value, variable, pointer, string };

  template <Readable A>
  Insert(A&& operand, CallSite site)
      : kind(std::same_as<A, Var<TypeOf<A>>&> ? Kind::variable : Kind::value),
        source(source_of(std::forward<A>(operand), site)) {}
  template <class T>
  Insert(const Ptr<T>& address, CallSite /*site*/)
      : kind(Kind::pointer), pointer(Unwrap::handle(address)) {}
  Insert(std::string_view text, CallSite /*site*/) : kind(Kind::string), string(text) {}

  Kind kind;
  Source source;
  Pointer pointer;
  std::string_view string;
};

template <class A>
concept Insertable = std::constructible_from<Insert, A, CallSite>;

void trace_printf(const Text& format, std::initializer_list<Insert> arguments);
void trace_ptx(const Text& text, std::initializer_list<Insert> operands);

}  // namespace detail

/// C's `printf`, in each thread. The format is checked against the arguments while tracing.
template <detail::Insertable... A>
void device_printf(detail::Text format, A&&... arguments) {
  detail::trace_printf(format, {detail::Insert(std::forward<A>(arguments), format.site)...});
}

/// Where `condition` does not hold, the launch fails with `message` and this line.
void device_assert(detail::In<bool> condition, std::string_view message = "false");

/// Makes the launch fail.
void trap(CallSite site = CallSite::here());

/// PTX statements, which are parsed and checked. `%0`, `%1` and so on are registers that hold the
/// operands, and those of `Var`s may be written.
template <detail::Insertable... A>
  requires(!detail::String<A> && ...)
void inline_ptx(detail::Text text, A&&... operands) {
  detail::trace_ptx(text, {detail::Insert(std::forward<A>(operands), text.site)...});
}

}  // namespace heddle
