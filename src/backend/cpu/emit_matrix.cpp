#include "backend/cpu/emit_matrix.hpp"

#include <algorithm>
#include <functional>

#include "backend/cpu/segment_abi.hpp"

namespace heddle::cpu {

void WidenedFactors::move_to(NodeId node, const Operation& operation) {
  if (node != node_ || !std::less()(last_, &operation)) entries_.clear();
  node_ = node;
  last_ = &operation;
}

WidenedFactors::Place WidenedFactors::find(const std::string& function,
                                           std::span<const ValueId> registers) {
  auto found = std::ranges::find_if(entries_, [&](const Entry& entry) {
    return entry.function == function && std::ranges::equal(entry.registers, registers);
  });
  const bool is_filled = found != entries_.end();
  if (!is_filled && entries_.size() < most_widened_factors) {
    found = entries_.insert(entries_.end(), {.slot = static_cast<int>(entries_.size())});
  } else if (!is_filled) {
    found = entries_.begin();
  }
  found->function = function;
  found->registers.assign(registers.begin(), registers.end());
  std::rotate(found, found + 1, entries_.end());
  return {entries_.back().slot, is_filled};
}

bool has_matrix_code(const host::Step& step) {
  using enum ptx::Type;
  const host::MatrixOperation& matrix = *step.matrix;
  if (!matrix.multiplies()) return !matrix.tile_sources().empty();
  if (step.form.opcode() == ptx::Opcode::wgmma_mma || is_quad_pair_product(step.form)) return false;
  const ptx::Type type = matrix.fragment(ptx::Matrix::a).element;
  return type == f16 || type == bf16 || type == tf32 || type == s8 || type == u8;
}

std::vector<Ir> interleave(IrWriter& ir, std::vector<Ir> vectors, int group) {
  const int count = static_cast<int>(vectors.size());
  const int lanes = vectors[0].type.lanes;
  for (int round = 1; round < count; round *= 2) {
    const std::vector<Ir> before = vectors;
    for (int i = 0; i < count; ++i) {
      const auto zipped = [&](int place) {
        return place % 2 * lanes + place / group * group + i % 2 * group / 2 + place % group / 2;
      };
      vectors[i] = ir.shuffle(before[i / 2], lanes, zipped, &before[(i + count) / 2]);
    }
  }
  return vectors;
}

}  // namespace heddle::cpu
