#include "ptx/fragments.hpp"

namespace heddle::ptx {
namespace {

Type element_of(const Form& form, Matrix matrix) {
  const Opcode opcode = form.opcode();
  if (matrix == Matrix::d || opcode == Opcode::wmma_load) return form.type();
  // `wmma.mma` leaves out the types of A and B where they are .f16.
  if (opcode == Opcode::wmma_mma && form.third_type() == Type::pred)
    return matrix == Matrix::c ? form.second_type() : Type::f16;
  if (matrix == Matrix::c) return opcode == Opcode::wgmma_mma ? form.type() : form.fourth_type();
  return matrix == Matrix::a ? form.second_type() : form.third_type();
}

}  // namespace

Fragment fragment_of(const Form& form, Matrix matrix) {
  const Opcode opcode = form.opcode();
  const MatrixShape shape = form.shape();
  const Type element = element_of(form, matrix);
  const bool fills_register = element == Type::f32 || element == Type::f64 || element == Type::s32;
  Fragment fragment{.rows = matrix == Matrix::b ? shape.k : shape.m,
                    .columns = matrix == Matrix::a ? shape.k : shape.n,
                    .element = element,
                    .register_type = fills_register ? element : Type::b32};
  const int threads = opcode == Opcode::wgmma_mma ? 128 : is_quad_pair_product(form) ? 8 : 32;
  fragment.registers = fragment.rows * fragment.columns * bits_of(element) /
                       (threads * bits_of(fragment.register_type));
  if (form.has(Modifier::two_matrices)) fragment.registers = 2;
  if (form.has(Modifier::four_matrices)) fragment.registers = 4;
  // sm_70 holds each element more than once, and PTX keeps that size for all targets.
  const bool is_wmma = opcode == Opcode::wmma_load || opcode == Opcode::wmma_mma;
  if (is_wmma && element == Type::f16 && matrix <= Matrix::b) fragment.registers = 8;
  return fragment;
}

bool is_quad_pair_product(const Form& form) {
  return form.opcode() == Opcode::mma && form.second_type() == Type::f16 && form.shape().k == 4;
}

int rank_of(const Form& form) {
  constexpr int most = 5;
  for (int rank = 1; rank <= most; ++rank) {
    if (form.has(static_cast<Modifier>(static_cast<int>(Modifier::rank_1) + rank - 1))) return rank;
  }
  return 0;
}

}  // namespace heddle::ptx
