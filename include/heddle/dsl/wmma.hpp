#pragma once

// A warp's tensor-core instructions with opaque fragments, as in CUDA's `mma.h`. All 32 lanes must
// make the same call. The shape is 16×16×16; for tf32 it is 16×16×8, and for `double` 8×8×4.

#include <vector>

#include "heddle/dsl/fragment.hpp"

namespace heddle {

enum class MatrixOrder : std::uint8_t { row_major, column_major };

namespace detail {

struct WmmaOperand {
  std::vector<Value> registers;
  MatrixOrder order;
};

[[nodiscard]] std::vector<Value> make_wmma_sums(ptx::Type type, CallSite site);
/// `matrix` is 'a', 'b' or 'c'.
[[nodiscard]] WmmaOperand load_wmma(ptx::Type type, char matrix, const Pointer& first,
                                    const Source& stride, MatrixOrder order);
void load_wmma_sums(ptx::Type type, std::span<const Value> sums, const Pointer& first,
                    const Source& stride, MatrixOrder order);
void store_wmma_sums(ptx::Type type, std::span<const Value> sums, const Pointer& first,
                     const Source& stride, MatrixOrder order);
void multiply_wmma(ptx::Type type, std::span<const Value> sums, const WmmaOperand& a,
                   const WmmaOperand& b, CallSite site);

}  // namespace detail

/// A matrix is given by its first element in shared or global memory, aligned to 32 bytes, and the
/// elements from one row or column to the next, which make a multiple of 16 bytes.
namespace wmma {

template <detail::Multiplicand T, Side S>
class Fragment {
 public:
  Fragment(const Ptr<const T>& first, detail::In<int> stride, MatrixOrder order)
      : handle_(detail::load_wmma(detail::traced_type<T>(), S == Side::left ? 'a' : 'b',
                                  detail::Unwrap::handle(first), stride, order)) {}

 private:
  friend detail::Unwrap;
  detail::WmmaOperand handle_;
};

/// Sums of products of `T`s, which start at zero.
template <detail::Multiplicand T>
class Accumulator {
 public:
  explicit Accumulator(CallSite site = CallSite::here())
      : sums_(detail::make_wmma_sums(type, site)) {}
  Accumulator(Accumulator&&) noexcept = default;

  void add_product(const Fragment<T, Side::left>& a, const Fragment<T, Side::right>& b,
                   CallSite site = CallSite::here()) {
    detail::multiply_wmma(type, sums_, detail::Unwrap::handle(a), detail::Unwrap::handle(b), site);
  }
  void load(const Ptr<const detail::SumOf<T>>& first, detail::In<int> stride, MatrixOrder order) {
    detail::load_wmma_sums(type, sums_, detail::Unwrap::handle(first), stride, order);
  }
  void store(const Ptr<detail::SumOf<T>>& first, detail::In<int> stride, MatrixOrder order) const {
    detail::store_wmma_sums(type, sums_, detail::Unwrap::handle(first), stride, order);
  }

 private:
  static constexpr ptx::Type type = detail::traced_type<T>();
  std::vector<detail::Value> sums_;
};

}  // namespace wmma
}  // namespace heddle
