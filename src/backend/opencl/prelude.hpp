#pragma once

#include <set>
#include <string>
#include <string_view>

#include "backend/host/code.hpp"
#include "backend/opencl/abilities.hpp"

namespace heddle::opencl {

constexpr std::string_view f64_pragma = "#pragma OPENCL EXTENSION cl_khr_fp64 : enable";

/// What comes before a kernel in its OpenCL C, and what its steps need to know of the whole.
class Prelude {
 public:
  Prelude(const host::Code& code, const Abilities& abilities)
      : code_(code), abilities_(abilities) {}

  [[nodiscard]] const host::Code& code() const { return code_; }
  [[nodiscard]] const Abilities& abilities() const { return abilities_; }
  [[nodiscard]] const std::string& text() const { return text_; }

  /// Appends a function, a type or a pragma, unless that very text is there.
  void define(std::string_view definition);
  /// True once for each name.
  [[nodiscard]] bool is_first_use(std::string_view name) { return defined_.emplace(name).second; }
  /// Enables it, or refuses the step.
  void require_f64(const host::Step& step);
  /// Throws `InputError`. `reason` follows the instruction's name, as in "needs f64".
  [[noreturn]] void refuse(const host::Step& step, std::string_view reason,
                           std::string remedy = {}) const;

 private:
  const host::Code& code_;
  const Abilities& abilities_;
  std::set<std::string, std::less<>> defined_;
  std::string text_;
};

/// A register's type: `bool`, `uchar`, `ushort`, `uint` or `ulong`. Floats are kept as their bits.
[[nodiscard]] std::string_view type_of_width(int bits);

}  // namespace heddle::opencl
