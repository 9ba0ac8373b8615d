#pragma once

// A warp's tensor-core instructions with the fragment layouts of the PTX ISA. All 32 lanes must
// make the same call.

#include "heddle/dsl/memory.hpp"

namespace heddle {
namespace detail {

/// What tensor cores multiply. `float` stands for tf32.
template <class T>
concept Multiplicand = Floating<T> || std::same_as<T, std::int8_t> || std::same_as<T, std::uint8_t>;

template <class T>
using SumOf =
    std::conditional_t<Integer<T>, int, std::conditional_t<sizeof(T) == 8, double, float>>;
/// What holds numbers of type `T` for `mma`.
template <class T>
using RegisterOf = std::conditional_t<sizeof(T) == 8, double, unsigned>;
/// A lane's registers of the left operand, of the right one, and of the sums.
template <class T>
inline constexpr std::array<std::size_t, 3> mma_registers =
    sizeof(T) == 8 ? std::array<std::size_t, 3>{1, 1, 2} : std::array<std::size_t, 3>{4, 2, 4};

template <class Holders>
auto handles_of(const Holders& holders) {
  std::array<Value, std::tuple_size_v<Holders>> values;
  for (std::size_t i = 0; i < values.size(); ++i) values[i] = Unwrap::handle(holders[i]);
  return values;
}

void multiply_in_warp(ptx::Type type, std::span<const Value> sums, std::span<const Value> a,
                      std::span<const Value> b, CallSite site);
void load_matrices(const Pointer& row, bool transposed, std::span<Value> words, CallSite site);
void store_matrices(const Pointer& row, bool transposed, std::span<const Value> words,
                    CallSite site);

}  // namespace detail

/// The nearest tf32 number, ties away from zero, as `mma` takes it.
[[nodiscard]] Val<unsigned> to_tf32(detail::In<float> x);

/// `sums += a × b`, by `mma.sync`: 16×8×16 for 16-bit floats, 16×8×8 for tf32, 16×8×32 for 8-bit
/// integers, and 8×8×4 for `double`. All but `double`s are packed into words.
template <detail::Multiplicand T>
void mma(std::array<Var<detail::SumOf<T>>, detail::mma_registers<T>[2]>& sums,
         const std::array<Val<detail::RegisterOf<T>>, detail::mma_registers<T>[0]>& a,
         const std::array<Val<detail::RegisterOf<T>>, detail::mma_registers<T>[1]>& b,
         CallSite site = CallSite::here()) {
  detail::multiply_in_warp(detail::traced_type<T>(), detail::handles_of(sums),
                           detail::handles_of(a), detail::handles_of(b), site);
}

struct MatrixOptions {
  bool transposed = false;
};

/// `ldmatrix`: loads `N` matrices of 8 rows of 16 bytes from shared memory. Lane `8 * i + r` gives
/// row `r` of matrix `i`, and lane `4 * r + w` gets word `w` of row `r` of each.
template <std::size_t N, class T>
  requires(N == 1 || N == 2 || N == 4)
[[nodiscard]] std::array<Val<unsigned>, N> load_matrices(const Ptr<T>& row,
                                                         MatrixOptions options = {},
                                                         CallSite site = CallSite::here()) {
  std::array<detail::Value, N> words;
  detail::load_matrices(detail::Unwrap::handle(row), options.transposed, words, site);
  return [&]<std::size_t... I>(std::index_sequence<I...>) {
    return std::array<Val<unsigned>, N>{Val<unsigned>(words[I])...};
  }(std::make_index_sequence<N>());
}

/// `stmatrix`: the reverse.
template <std::size_t N, detail::Computable T>
  requires(N == 1 || N == 2 || N == 4)
void store_matrices(const Ptr<T>& row, const std::array<Val<unsigned>, N>& words,
                    MatrixOptions options = {}, CallSite site = CallSite::here()) {
  detail::store_matrices(detail::Unwrap::handle(row), options.transposed, detail::handles_of(words),
                         site);
}

}  // namespace heddle
