#include "ptx/check_numbers.hpp"

#include <fmt/format.h>

#include <vector>

#include "ptx/table.hpp"

namespace heddle::ptx {
namespace {

/// From `least` to `most`, in steps.
struct Choices {
  std::int64_t least;
  std::int64_t most;
  std::int64_t step;
  std::string_view text;
};

/// For operand `index`, which must be a number.
std::optional<Choices> choices_for(const Form& form, std::size_t index, std::int64_t value) {
  using enum Modifier;
  constexpr Choices flag{0, 1, 1, "0 or 1"};
  switch (form.opcode()) {
    case Opcode::cp_async:
      if (form.has(cg)) return Choices{16, 16, 1, "16"};
      if (form.has(ca)) return Choices{4, value == 16 ? 16 : 8, 4, "4, 8 or 16"};
      return std::nullopt;
    case Opcode::wgmma_mma: return index < 6 ? Choices{-1, 1, 2, "1 or -1"} : flag;
    case Opcode::setmaxnreg: return Choices{24, 256, 8, "a multiple of 8 from 24 to 256"};
    case Opcode::fence:
    case Opcode::tensormap_copy: return Choices{128, 128, 1, "128"};
    case Opcode::tensormap_replace:
      if (form.has(fill_mode)) return flag;
      if (form.has(elemtype)) return Choices{0, 12, 1, "0 to 12"};
      if (form.has(interleave_layout)) return Choices{0, 2, 1, "0 to 2"};
      if (form.has(swizzle_mode)) return Choices{0, 3, 1, "0 to 3"};
      return Choices{0, 4, 1, "0 to 4"};
    default: return std::nullopt;
  }
}

}  // namespace

std::optional<std::string> fault_in_numbers(const Instruction& instruction) {
  const Form& form = instruction.form;
  const std::vector<Operand>& operands = instruction.operands;
  for (std::size_t i = 0; i < operands.size(); ++i) {
    const auto* number = std::get_if<Immediate>(&operands[i]);
    if (number == nullptr) continue;
    const auto value = static_cast<std::int64_t>(number->bits);
    const std::optional<Choices> choices = choices_for(form, i, value);
    if (!choices || !roles_of(form, operands.size())[i]->immediate_only) continue;
    if (value < choices->least || value > choices->most ||
        (value - choices->least) % choices->step != 0) {
      return fmt::format("operand {} of '{}': expected {}, but found {}", i + 1, form.to_string(),
                         choices->text, value);
    }
  }
  return std::nullopt;
}

}  // namespace heddle::ptx
