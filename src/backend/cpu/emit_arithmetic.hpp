#pragma once

// Inline forms of the computing instructions, for scalars and vectors alike. Each takes operands of
// the types that the instruction names. Where one gives nothing, the interpreter's meaning is
// called.

#include <optional>
#include <vector>

#include "backend/cpu/ir_writer.hpp"
#include "heddle/ptx/form.hpp"

namespace heddle::cpu {

struct Computed {
  Ir value;
  std::optional<Ir> is_right;  ///< where the inline form serves only some operands
};

[[nodiscard]] std::optional<Computed> emit_computation(IrWriter& ir, const ptx::Form& form,
                                                       const std::vector<Ir>& in);

[[nodiscard]] std::optional<Ir> emit_integer(IrWriter& ir, const ptx::Form& form,
                                             const std::vector<Ir>& in);
[[nodiscard]] std::optional<Ir> emit_conversion(IrWriter& ir, const ptx::Form& form, Ir a);
/// For a form whose first type is f16 or bf16, or a pair of them.
[[nodiscard]] std::optional<Computed> emit_half(IrWriter& ir, const ptx::Form& form,
                                                const std::vector<Ir>& in);
/// Between f32 and the bits of one f16 or bf16, to nearest.
[[nodiscard]] Ir emit_widening(IrWriter& ir, const Ir& a, ptx::Type from);
[[nodiscard]] Ir emit_narrowing(IrWriter& ir, const Ir& a, ptx::Type to);
/// What `sum`, which is `a + b` to nearest, lacks. It is exact, or NaN if anything overflows.
[[nodiscard]] Ir emit_error_of_sum(IrWriter& ir, const Ir& a, const Ir& b, const Ir& sum);
/// `ex2`, `lg2`, `sin`, `cos` and `tanh` in f32, within the ISA's error bounds.
[[nodiscard]] Ir emit_approximation(IrWriter& ir, const ptx::Form& form, const Ir& x);

/// `.ftz` and `.sat`, where the form has them and they apply to the type.
[[nodiscard]] Ir emit_flush(IrWriter& ir, const ptx::Form& form, const Ir& a);
[[nodiscard]] Ir emit_saturation(IrWriter& ir, const ptx::Form& form, const Ir& a);

/// The predicate of `icmp` for an integer `setp`.
[[nodiscard]] std::string integer_relation(const ptx::Form& form);

}  // namespace heddle::cpu
