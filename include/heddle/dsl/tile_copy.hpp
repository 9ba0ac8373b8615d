#pragma once

// Moving whole tiles between global and shared memory.

#include <optional>
#include <vector>

#include "heddle/dsl/async_copy.hpp"
#include "heddle/dsl/tile.hpp"

namespace heddle {

/// A part of a matrix in global memory. What lies beyond its bounds reads as zero.
template <detail::Numeric T>
struct GlobalTile {
  Ptr<const T> first;
  Val<std::int64_t> row_stride;
  /// The rows and columns that exist from `first` on, which may be 0 or fewer. Where one is left
  /// out, it is not tested.
  std::optional<Val<int>> rows;
  std::optional<Val<int>> columns;
  /// If it is left out, each row is whole, aligned pieces of 16 bytes, and is read so.
  std::optional<Val<std::int64_t>> column_stride;
};

namespace detail {

/// With the type of its elements erased.
using AnyGlobalTile = GlobalTile<std::uint8_t>;

template <class T>
AnyGlobalTile erase_type(const GlobalTile<T>& tile) {
  return {pointer_cast<const std::uint8_t>(tile.first), tile.row_stride, tile.rows, tile.columns,
          tile.column_stride};
}

struct Staging {
  ptx::Type type{};
  int rows = 0;
  int columns = 0;
  int threads = 0;
  bool transposed = false;
  std::vector<Value> registers;
};

void start_tile_copy(const TileView& to, const AnyGlobalTile& from, int threads, CallSite site);
[[nodiscard]] Staging stage_tile(Staging staging, const AnyGlobalTile& from, CallSite site);
void store_staged(const Staging& staging, const TileView& to, CallSite site);
void start_tile_load(const TileView& to, const MappedTensor& from, Coordinates coordinates,
                     const MemoryBarrier& barrier, const BulkOptions& options, CallSite site);
void start_tile_store(const MappedTensor& to, Coordinates coordinates, const TileView& from,
                      CallSite site);

}  // namespace detail

/// Fills a tile by `copy_async`. The block's `threads` threads, all along x, share the work evenly.
/// `from` has no `column_stride`.
template <class T>
void copy_async(const SharedTile<T>& to, const GlobalTile<T>& from, int threads,
                CallSite site = CallSite::here()) {
  detail::start_tile_copy(detail::Unwrap::handle(to), detail::erase_type(from), threads, site);
}

struct StagingOptions {
  int rows = 0;  ///< in global memory
  int columns = 0;
  int threads = 0;  ///< of the block, all along x, which share the work evenly
  /// For elements of 4 or 8 bytes. A tile with a padding of 4 takes them without bank conflicts.
  bool transposed = false;
};

/// A tile on its way to shared memory, in the registers of a block. Work that stands between
/// loading and storing it hides the wait, on any GPU.
template <detail::Numeric T>
class StagedTile {
 public:
  StagedTile(const GlobalTile<T>& from, const StagingOptions& options,
             CallSite site = CallSite::here())
      : staging_(detail::stage_tile({detail::traced_type<T>(), options.rows, options.columns,
                                     options.threads, options.transposed},
                                    detail::erase_type(from), site)) {}

  void store(const SharedTile<T>& to, CallSite site = CallSite::here()) const {
    detail::store_staged(staging_, detail::Unwrap::handle(to), site);
  }

 private:
  detail::Staging staging_;
};

/// A `load_box` for each panel of a swizzled tile. The map has that swizzle, and a panel as its
/// box.
template <class T>
void load_tile(const SharedTile<T>& to, const MappedTensor& from, Coordinates coordinates,
               const MemoryBarrier& barrier, const BulkOptions& options = {},
               CallSite site = CallSite::here()) {
  detail::start_tile_load(detail::Unwrap::handle(to), from, coordinates, barrier, options, site);
}

/// Likewise, a `store_box` for each.
template <class T>
void store_tile(const MappedTensor& to, Coordinates coordinates, const SharedTile<T>& from,
                CallSite site = CallSite::here()) {
  detail::start_tile_store(to, coordinates, detail::Unwrap::handle(from), site);
}

}  // namespace heddle
