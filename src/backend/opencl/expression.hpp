#pragma once

// The meaning of each step in OpenCL C. An expression's value is converted to the type of the
// step's result, so it may be of any integer type. What the device lacks is emulated or refused.

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "backend/opencl/prelude.hpp"

namespace heddle::opencl {

struct Operand {
  /// A name, a literal, or in parentheses. It has no side effect, and its type is its register's;
  /// a constant's is `uint` where that holds it, else `ulong`.
  std::string text;
  std::optional<host::Bits> constant;
};

/// Of a `compute` step, with one operand for each of its sources.
[[nodiscard]] std::string compute_expression(const host::Step& step,
                                             std::span<const Operand> operands, Prelude& prelude);

// Its parts. host/meaning_*.cpp say what each instruction means.
[[nodiscard]] std::string integer_expression(const ptx::Form& form,
                                             std::span<const Operand> operands, Prelude& prelude);
[[nodiscard]] std::string float_expression(const ptx::Form& form, std::span<const Operand> operands,
                                           Prelude& prelude);
[[nodiscard]] std::string conversion_expression(const ptx::Form& form,
                                                std::span<const Operand> operands,
                                                Prelude& prelude);

/// Does an `atomic` step, and gives the old value. `pointer` is a `uchar*` in `space`, which is
/// `__global`, `__local` or `__private`. `operands` are the step's sources after its address.
[[nodiscard]] std::string atomic_expression(const host::Step& step, std::string_view space,
                                            std::string_view pointer,
                                            std::span<const Operand> operands, Prelude& prelude);

}  // namespace heddle::opencl
