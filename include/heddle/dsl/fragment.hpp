#pragma once

// Matrices in the registers of a warp. All 32 lanes must make the same call.

#include <vector>

#include "heddle/dsl/matrix.hpp"
#include "heddle/dsl/tile.hpp"

namespace heddle {

/// Which axis of a product's operand runs along the rows of its tile: the one that is summed over,
/// or the other. In `A × B` of row-major matrices, `A` is `depth` and `B` is `outer`.
enum class Along : std::uint8_t { depth, outer };

enum class Side : std::uint8_t { left, right };

/// The depth of one product of tensor cores, in elements.
template <class T>
inline constexpr int mma_depth = 32 / sizeof(T);

namespace detail {

template <class T>
concept TileMultiplicand = Multiplicand<T> && (sizeof(T) < 8);

struct RegisterMatrix {
  int rows = 0;
  int columns = 0;
  std::vector<Value> registers;
};

[[nodiscard]] RegisterMatrix make_fragment(int extent, int depth, CallSite site);
void load_fragment(const RegisterMatrix& fragment, Side side, const TileView& tile, Along along,
                   CallSite site);
[[nodiscard]] RegisterMatrix make_sums(ptx::Type type, int rows, int columns, CallSite site);
void add_product(const RegisterMatrix& sums, ptx::Type type, const RegisterMatrix& a,
                 const RegisterMatrix& b, CallSite site);
void update_sums(const RegisterMatrix& sums, Callback<Value, Value, Value, Value> function,
                 CallSite site);
void store_sums(const RegisterMatrix& sums, const TileView& to, int down, int across,
                CallSite site);

}  // namespace detail

/// An operand of a product: `extent` rows of the left one or columns of the right one, a multiple
/// of 16, by `mma_depth<T>`. Like a `Var`, it can be loaded again. A `float` is rounded to tf32.
template <detail::TileMultiplicand T, Side S>
class Fragment {
 public:
  explicit Fragment(int extent, CallSite site = CallSite::here())
      : handle_(detail::make_fragment(extent, mma_depth<T>, site)) {}
  Fragment(Fragment&&) noexcept = default;

  /// From a tile of just that size. Integers must lie along the depth.
  void load(const SharedTile<T>& tile, Along along, CallSite site = CallSite::here()) {
    detail::load_fragment(handle_, S, detail::Unwrap::handle(tile), along, site);
  }

 private:
  friend detail::Unwrap;
  detail::RegisterMatrix handle_;
};

/// Sums of products, `float` or `int`, in blocks of 16 rows and 8 columns. They start at zero.
template <class Sum>
  requires std::same_as<Sum, float> || std::same_as<Sum, int>
class Accumulator {
 public:
  Accumulator(int rows, int columns, CallSite site = CallSite::here())
      : handle_(detail::make_sums(detail::traced_type<Sum>(), rows, columns, site)) {}
  Accumulator(Accumulator&&) noexcept = default;

  [[nodiscard]] int rows() const { return handle_.rows; }
  [[nodiscard]] int columns() const { return handle_.columns; }

  template <class T>
    requires std::same_as<detail::SumOf<T>, Sum>
  void add_product(const Fragment<T, Side::left>& a, const Fragment<T, Side::right>& b,
                   CallSite site = CallSite::here()) {
    detail::add_product(handle_, detail::traced_type<T>(), detail::Unwrap::handle(a),
                        detail::Unwrap::handle(b), site);
  }

  /// Replaces each sum by `function(sum, row, column)`, which takes and gives `Val`s.
  template <std::invocable<Val<Sum>, Val<int>, Val<int>> F>
  void update(const F& function, CallSite site = CallSite::here()) {
    const auto erased = [&](detail::Value sum, detail::Value row, detail::Value column) {
      const Val<Sum> result = function(Val<Sum>(sum), Val<int>(row), Val<int>(column));
      return detail::Unwrap::handle(result);
    };
    detail::update_sums(handle_, erased, site);
  }

  /// Cuts it into blocks of the size of `to`, and stores the one that is so many down and across.
  /// Floats may go to a tile of 16-bit floats, by `store_matrices`, which needs sm_90.
  template <class T>
    requires std::same_as<T, Sum> || (detail::ShortFloat<T> && std::same_as<Sum, float>)
  void store(const SharedTile<T>& to, int down = 0, int across = 0,
             CallSite site = CallSite::here()) const {
    detail::store_sums(handle_, detail::Unwrap::handle(to), down, across, site);
  }

 private:
  friend detail::Unwrap;
  detail::RegisterMatrix handle_;
};

}  // namespace heddle
