#pragma once

// What is known of each word of a buffer or a variable: which of its bits are undefined, and who
// has accessed it.

#include <algorithm>
#include <array>
#include <cstdint>
#include <map>
#include <memory>
#include <span>
#include <vector>

namespace heddle::check {

enum class AccessKind : std::uint8_t {
  read,
  write,
  // The next five are strong: atomic, or volatile.
  strong_read,
  strong_write,
  volatile_read,
  volatile_write,
  update,
  /// A plain write whose value a later one has changed. A write of the present value races with it.
  overwritten,
};

[[nodiscard]] constexpr bool is_strong(AccessKind kind) {
  return kind >= AccessKind::strong_read && kind <= AccessKind::update;
}
[[nodiscard]] constexpr bool is_write(AccessKind kind) {
  return kind == AccessKind::update || static_cast<int>(kind) % 2 == 1;
}

constexpr int time_bits = 27;
constexpr int block_bits = 29;

/// How an access comes to be over. All but the first are asynchronous.
enum class Completion : std::uint8_t {
  at_once,
  copy_group,     ///< by its thread's wait for a group of `cp.async`
  bulk_group,     ///< by its thread's wait for a group of bulk copies
  mbarrier,       ///< by the end of a phase
  product_group,  ///< by a wait of any of its four warps for a group of `wgmma`
};

/// One thread's access to a word.
struct Access {
  std::uint32_t block : block_bits;  ///< its number among all that the device has run
  std::uint32_t completion_number : 3;
  std::uint32_t time : time_bits;  ///< on that block's clock
  std::uint32_t warp : 5;
  std::uint32_t step : 20;
  std::uint32_t lane : 5;
  std::uint32_t bytes : 4;  ///< a bit for each; none ends a list
  std::uint32_t kind_number : 3;

  [[nodiscard]] AccessKind kind() const { return static_cast<AccessKind>(kind_number); }
  [[nodiscard]] Completion completion() const { return static_cast<Completion>(completion_number); }
  [[nodiscard]] bool is_asynchronous() const { return completion_number != 0; }
  [[nodiscard]] std::uint32_t thread() const { return warp * 32U + lane; }
};

/// Names the load that first read an undefined value; 0 for memory that was never written. The
/// lowest bit tells that the value has been computed with since, and not just moved.
using OriginId = std::uint32_t;

struct Cell {
  std::array<Access, 4> accesses;  ///< the oldest first
  std::uint32_t overflow;          ///< from 1: a longer list, which stands for the one above
  std::uint32_t undefined;
  OriginId origin;
};

/// Bytes that are undefined alike.
struct UndefinedRun {
  std::uint64_t offset;
  std::uint64_t bytes;
  std::uint8_t bits;
  OriginId origin;
};

/// Has cells only for the 32-byte sectors that a kernel has touched.
class Shadow {
 public:
  static constexpr std::uint64_t sector_bytes = 32;

  explicit Shadow(std::uint64_t bytes = 0) : pages_(bytes / page_bytes + 1) {}

  /// That of the word with this byte, followed by the rest of its sector's.
  [[nodiscard]] Cell* cells_at(std::uint64_t offset) {
    const Page* page = pages_[offset / page_bytes].get();
    Sector* sector = page != nullptr ? (*page)[offset % page_bytes / sector_bytes] : nullptr;
    return &(sector != nullptr ? *sector : add_sector(offset))[offset % sector_bytes / 4];
  }
  [[nodiscard]] std::span<Access> accesses_of(Cell& cell) {
    return cell.overflow == 0 ? std::span<Access>(cell.accesses) : *lists_[cell.overflow - 1];
  }
  /// Gives the cell a longer list, unless it has one or the memory for those is used up.
  bool widen(Cell& cell);

  /// Makes all of it unwritten and untouched again.
  void clear();
  /// Makes the bytes defined, or unwritten.
  void assign(std::uint64_t offset, std::uint64_t bytes, bool is_defined);
  void assign(const UndefinedRun& run);
  [[nodiscard]] std::vector<UndefinedRun> undefined_in(std::uint64_t offset, std::uint64_t bytes);

  /// Calls `visit(word's offset, cell, bit for each byte in the range)` for the cells that exist.
  template <class Visit>
  void for_each_cell(std::uint64_t offset, std::uint64_t bytes, Visit visit) {
    const std::uint64_t end = offset + bytes;
    for (std::uint64_t word = offset / 4 * 4; word < end;) {
      const Page* page = pages_[word / page_bytes].get();
      if (page == nullptr || (*page)[word % page_bytes / sector_bytes] == nullptr) {
        const std::uint64_t unit = page == nullptr ? page_bytes : sector_bytes;
        word = (word / unit + 1) * unit;
        continue;
      }
      const std::uint64_t first = std::max(word, offset) - word;
      const std::uint64_t last = std::min(word + 4, end) - word;
      visit(word, *cells_at(word), (1U << last) - (1U << first));
      word += 4;
    }
  }

 private:
  static constexpr std::uint64_t page_bytes = 4096;
  using Sector = std::array<Cell, sector_bytes / 4>;
  using Page = std::array<Sector*, page_bytes / sector_bytes>;
  using Slab = std::array<Sector, 128>;
  using LongList = std::array<Access, 32>;

  Sector& add_sector(std::uint64_t offset);
  /// Calls `visit(start, end)` for each part of the range that `written_` lacks.
  template <class Visit>
  void for_each_unwritten(std::uint64_t start, std::uint64_t end, Visit visit) const;

  std::vector<std::unique_ptr<Page>> pages_;
  std::vector<std::unique_ptr<Slab>> slabs_;
  std::size_t sectors_ = 0;
  std::vector<std::unique_ptr<LongList>> lists_;
  std::map<std::uint64_t, std::uint64_t> written_;  // from start to end; holds where no cell is
};

/// All bits of the bytes that `bytes` has a bit for.
[[nodiscard]] constexpr std::uint32_t bits_of_bytes(std::uint32_t bytes) {
  return (bytes * 0x204081 & 0x01010101) * 0xff;
}

}  // namespace heddle::check
