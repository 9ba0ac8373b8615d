#include "heddle/dsl/matrix.hpp"

#include <fmt/core.h>

#include "dsl/operands.hpp"

namespace heddle {
namespace detail {
namespace {

using ptx::Type;

std::string matrices_form(std::string_view opcode, std::size_t count, bool transposed) {
  return fmt::format("{}.sync.aligned.m8n8.x{}{}.shared.b16", opcode, count,
                     transposed ? ".trans" : "");
}

ptx::Address row_address(Tracer& tracer, const Pointer& row) {
  return address_in(tracer, row, ptx::Space::shared, 16, "a row of a matrix");
}

}  // namespace

void multiply_in_warp(Type type, std::span<const Value> sums, std::span<const Value> a,
                      std::span<const Value> b, CallSite site) {
  Tracer& tracer = Tracer::at(site);
  const ptx::Group total = vector_of(tracer, sums);
  tracer.emit(
      fmt::format("mma.sync.aligned.m{0}n8k{1}.row.col.{2}.{3}.{3}.{2}", type == Type::f64 ? 8 : 16,
                  32 / ptx::size_of(type), ptx::name_of(sum_type(type)), multiplicand_name(type)),
      {total, vector_of(tracer, a), vector_of(tracer, b), total});
}

void load_matrices(const Pointer& row, bool transposed, std::span<Value> words, CallSite site) {
  Tracer& tracer = Tracer::at(site);
  const ptx::Address from = row_address(tracer, row);
  for (Value& word : words) {
    if (word.is_constant()) word = tracer.make_value(Type::u32);  // a fragment brings its own
  }
  tracer.emit(matrices_form("ldmatrix", words.size(), transposed),
              {vector_of(tracer, words), from});
}

void store_matrices(const Pointer& row, bool transposed, std::span<const Value> words,
                    CallSite site) {
  Tracer& tracer = Tracer::at(site);
  tracer.emit(matrices_form("stmatrix", words.size(), transposed),
              {row_address(tracer, row), vector_of(tracer, words)});
}

}  // namespace detail

Val<unsigned> to_tf32(detail::In<float> x) {
  auto& tracer = detail::Tracer::at(x.site);
  return Val<unsigned>(tracer.compute(ptx::Type::u32, "cvt.rna.tf32.f32", {read(tracer, x)}));
}

}  // namespace heddle
