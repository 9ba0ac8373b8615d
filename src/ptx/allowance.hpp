#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "ptx/lexer.hpp"

namespace heddle::ptx {

/// Bounds the memory for what a module implies without spelling it out, so that a short text cannot
/// take much. It is never given back, which bounds the time too.
class Allowance {
 public:
  /// `what` is a plural.
  void spend(std::uint64_t count, std::uint64_t bytes_each, const Lexer& lexer,
             std::string_view what) {
    if (count > left_ / bytes_each) {
      lexer.fail_at(lexer.peek().position, "the module's " + std::string(what) +
                                               " would take over " + std::to_string(most_mib) +
                                               " MiB; write them out in full");
    }
    left_ -= count * bytes_each;
  }

 private:
  static constexpr std::uint64_t most_mib = 64;
  std::uint64_t left_ = most_mib << 20;
};

}  // namespace heddle::ptx
