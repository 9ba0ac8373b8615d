#include "heddle/dsl/wmma.hpp"

#include <fmt/core.h>

#include "dsl/operands.hpp"

namespace heddle::detail {
namespace {

using ptx::Type;

struct Form {
  std::string_view shape;
  std::size_t operand_registers;
  std::size_t sum_registers;
};

Form wmma_form(Type type) {
  switch (type) {
    case Type::f16: return {"m16n16k16", 8, 8};
    case Type::bf16: return {"m16n16k16", 4, 8};
    case Type::f32: return {"m16n16k8", 4, 8};
    case Type::f64: return {"m8n8k4", 1, 2};
    default: return {"m16n16k16", 2, 8};
  }
}

std::string_view name_of(MatrixOrder order) {
  return order == MatrixOrder::row_major ? "row" : "col";
}

/// `matrix` is 'a', 'b' or 'c' for a load, and 'd' for a store.
void move(Type type, char matrix, std::span<const Value> registers, const Pointer& first,
          const Source& stride, MatrixOrder order) {
  Tracer& tracer = Tracer::at(stride.site);
  if (first.space != ptx::Space::global) {
    expect_space(tracer, first, ptx::Space::shared, "a matrix that is not global");
  }
  const Type element = matrix >= 'c' ? sum_type(type) : type;
  const Value step = read(tracer, stride);
  if (step.is_constant() && step.payload * ptx::size_of(element) % 16 != 0) {
    tracer.refuse(fmt::format("a stride of {} elements is no multiple of 16 bytes",
                              static_cast<std::int64_t>(step.payload)));
  }
  std::vector<ptx::Operand> operands = {vector_of(tracer, registers), address(tracer, first, 32),
                                        tracer.operand(step)};
  if (matrix == 'd') std::swap(operands[0], operands[1]);
  tracer.emit(fmt::format("wmma.{}.{}.sync.aligned.{}.{}.{}.{}", matrix == 'd' ? "store" : "load",
                          matrix, name_of(order), wmma_form(type).shape, ptx::name_of(first.space),
                          matrix >= 'c' ? ptx::name_of(element) : multiplicand_name(type)),
              std::move(operands));
}

}  // namespace

std::vector<Value> make_wmma_sums(Type type, CallSite site) {
  std::vector<Value> sums(wmma_form(type).sum_registers);
  for (Value& sum : sums) sum = make_variable({Value{sum_type(type)}, site});
  return sums;
}

WmmaOperand load_wmma(Type type, char matrix, const Pointer& first, const Source& stride,
                      MatrixOrder order) {
  Tracer& tracer = Tracer::at(stride.site);
  std::vector<Value> registers(wmma_form(type).operand_registers);
  for (Value& word : registers) word = tracer.make_value(type == Type::f64 ? type : Type::u32);
  move(type, matrix, registers, first, stride, order);
  if (type == Type::f32) {
    for (Value& word : registers) word = tracer.compute(Type::u32, "cvt.rna.tf32.f32", {word});
  }
  return {std::move(registers), order};
}

void load_wmma_sums(Type type, std::span<const Value> sums, const Pointer& first,
                    const Source& stride, MatrixOrder order) {
  move(type, 'c', sums, first, stride, order);
}

void store_wmma_sums(Type type, std::span<const Value> sums, const Pointer& first,
                     const Source& stride, MatrixOrder order) {
  move(type, 'd', sums, first, stride, order);
}

void multiply_wmma(Type type, std::span<const Value> sums, const WmmaOperand& a,
                   const WmmaOperand& b, CallSite site) {
  Tracer& tracer = Tracer::at(site);
  const std::string types =
      type == Type::f16
          ? "f32.f32"
          : fmt::format("{0}.{1}.{1}.{0}", ptx::name_of(sum_type(type)), multiplicand_name(type));
  const ptx::Group total = vector_of(tracer, sums);
  tracer.emit(fmt::format("wmma.mma.sync.aligned.{}.{}.{}.{}", name_of(a.order), name_of(b.order),
                          wmma_form(type).shape, types),
              {total, vector_of(tracer, a.registers), vector_of(tracer, b.registers), total});
}

}  // namespace heddle::detail
