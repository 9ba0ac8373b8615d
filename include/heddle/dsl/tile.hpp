#pragma once

#include "heddle/dsl/memory.hpp"
#include "heddle/swizzle.hpp"

namespace heddle {

/// How a matrix lies in shared memory. Without a swizzle, its rows follow one another. With one, it
/// is cut into *panels* that are as wide as a row of the swizzle, and those follow one another: as
/// bulk copies write it, and as `wgmma` reads it.
struct TileShape {
  int rows = 0;
  int columns = 0;
  Swizzle swizzle = Swizzle::none;
  int padding = 0;  ///< elements after each row, where there is no swizzle

  [[nodiscard]] constexpr int stride() const { return columns + padding; }
  [[nodiscard]] constexpr int elements() const { return rows * stride(); }
};

/// A swizzled tile starts at a multiple of this.
inline constexpr int tile_alignment = 1024;

namespace detail {

/// A block of a tile. Its place is kept in three parts, so that an unrolled loop computes only a
/// few addresses, and the rest become the offsets of its accesses.
struct TileView {
  Pointer first;  ///< of the whole tile
  TileShape whole;
  ptx::Type type{};
  int rows = 0;
  int columns = 0;
  Value traced = constant(0);  ///< the address is `first + (traced ^ flipped) + added`
  int flipped = 0;
  int added = 0;
};

[[nodiscard]] TileView make_tile(const Pointer& first, ptx::Type type, const TileShape& shape,
                                 CallSite site);
[[nodiscard]] TileView block_of(const TileView& tile, int rows, int columns, const Source& down,
                                const Source& across);
[[nodiscard]] Pointer element_of(const TileView& tile, const Source& row, const Source& column);
[[nodiscard]] Pointer aligned_dynamic_shared(CallSite site);

}  // namespace detail

/// The first multiple of `tile_alignment` in dynamic shared memory. Ask for so many bytes more.
template <detail::Computable T>
[[nodiscard]] Ptr<T> shared_for_tiles(CallSite site = CallSite::here()) {
  return Ptr<T>(detail::aligned_dynamic_shared(site));
}

/// A matrix in shared memory, or a block of one.
template <detail::Numeric T>
class SharedTile {
 public:
  SharedTile(const Ptr<T>& first, const TileShape& shape, CallSite site = CallSite::here())
      : handle_(detail::make_tile(detail::Unwrap::handle(first), detail::traced_type<T>(), shape,
                                  site)) {}

  [[nodiscard]] int rows() const { return handle_.rows; }
  [[nodiscard]] int columns() const { return handle_.columns; }

  /// Cuts it into equal blocks, and gives the one that is so many down and across. With a swizzle,
  /// each extent is a power of two, or a multiple of 8 rows or of a panel.
  [[nodiscard]] SharedTile block(int block_rows, int block_columns, detail::In<int> down,
                                 detail::In<int> across) const {
    return SharedTile(detail::block_of(handle_, block_rows, block_columns, down, across));
  }

  /// With a swizzle, only the elements of the same aligned 16 bytes follow it.
  [[nodiscard]] Ptr<T> at(detail::In<int> row, detail::In<int> column) const {
    return Ptr<T>(detail::element_of(handle_, row, column));
  }

 private:
  friend detail::Unwrap;
  explicit SharedTile(const detail::TileView& handle) : handle_(handle) {}

  detail::TileView handle_;
};

}  // namespace heddle
