#pragma once

#include <fmt/core.h>

#include <initializer_list>
#include <random>
#include <string>
#include <string_view>

#include "heddle/dim3.hpp"

namespace heddle::test::generator {

/// Writes a kernel's body from patterns, in which `<a|b>` is one of the choices, and `$name` is a
/// rule of the table in writer.cpp.
///
/// `%r` registers hold anything, `%u` the same for a whole block, `%d` 64-bit indices, and `%hash`
/// all that the thread has seen. `%t`, `%a`, `%s`, `%h` and `%q` last only for one statement.
///
/// C++ leaves the order of a call's arguments open, so no call may have two that draw a number.
class Writer {
 public:
  explicit Writer(std::uint32_t seed);

  int below(int limit) { return static_cast<int>(random_() % limit); }
  bool one_in(int count) { return below(count) == 0; }

  template <class T>
  T pick(std::initializer_list<T> choices) {
    return choices.begin()[below(static_cast<int>(choices.size()))];
  }

  [[nodiscard]] std::string expand(std::string_view pattern);

  template <class... Arguments>
  void emit(fmt::format_string<Arguments...> pattern, Arguments&&... arguments) {
    text += expand(fmt::format(pattern, std::forward<Arguments>(arguments)...)) + "\n";
  }

  /// Makes the output depend on a 32-bit value.
  void observe(std::string_view value) { emit("mad.lo.u32 %hash, %hash, 31, {};", value); }

  /// A new label, or with `%v`, a new 32-bit register.
  [[nodiscard]] std::string fresh(std::string_view prefix);

  /// The offset of a new part of the output.
  [[nodiscard]] int reserve(int bytes);

  [[nodiscard]] int threads() const { return static_cast<int>(block.count()); }
  [[nodiscard]] int all_threads() const { return threads() * static_cast<int>(grid.count()); }

  Dim3 grid;
  Dim3 block;
  bool may_exit = false;
  bool may_meet_apart = true;
  bool indexes_locals = false;  ///< with more than constants
  std::string text;
  int names = 0;
  int output_bytes;

 private:
  // The standard distributions differ from one library to another.
  std::mt19937 random_;
};

}  // namespace heddle::test::generator
