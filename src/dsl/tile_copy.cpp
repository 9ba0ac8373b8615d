#include "heddle/dsl/tile_copy.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "dsl/tile.hpp"
#include "heddle/dsl/control.hpp"
#include "heddle/dsl/math.hpp"

namespace heddle::detail {
namespace {

using ptx::Type;

constexpr int piece_bytes = 16;

/// Deals a tile's pieces of 16 bytes to the threads. In each *pass* they take a block of it.
struct Deal {
  int piece;  ///< its elements
  int rows;   ///< of a pass
  int columns;
  int passes_down;
  int passes_across;
  Index row;  ///< of the thread's piece in a pass
  Index column;

  [[nodiscard]] int passes() const { return passes_down * passes_across; }
  [[nodiscard]] int down(int pass) const { return pass / passes_across; }
  [[nodiscard]] int across(int pass) const { return pass % passes_across; }
};

Deal deal(Tracer& tracer, const Staging& tile) {
  const int piece = piece_bytes / ptx::size_of(tile.type);
  const int pieces = tile.columns / piece;
  // Two pieces are a whole sector of global memory, and their transposes meet in no bank.
  const int across = std::min(pieces, tile.transposed ? 2 : tile.threads);
  if (across < 1 || tile.threads < 1 || tile.rows < 1 || tile.columns % (across * piece) != 0 ||
      tile.threads % across != 0 || tile.rows % (tile.threads / across) != 0) {
    tracer.refuse(fmt::format("{} threads cannot share a tile of {}x{} evenly, in pieces of {}",
                              tile.threads, tile.rows, tile.columns, piece));
  }
  const int rows = tile.threads / across;
  const Index thread(tracer, tracer.special(ptx::Special::tid_x));
  return {piece,
          rows,
          across * piece,
          tile.rows / rows,
          pieces / across,
          thread / across,
          thread % across * piece};
}

/// A thread's part of a tile in global memory.
class Reader {
 public:
  Reader(const AnyGlobalTile& from, const Deal& deal, Type type)
      : from_(from),
        size_(ptx::size_of(type)),
        pass_rows_(deal.rows),
        rows_(left(from.rows, deal.row)),
        columns_(left(from.columns, deal.column)) {
    const Pointer row = moved(Unwrap::handle(from.first), deal.row.value(), from.row_stride);
    starts_.reserve(deal.passes_down);
    starts_.push_back(across(row, deal.column.value()));
    // Each from the one before, so that a loop keeps one distance in registers and not many.
    while (std::ssize(starts_) < deal.passes_down) {
      starts_.push_back(moved(starts_.back(), constant(deal.rows), from.row_stride));
    }
  }

  /// The column is counted from the thread's first.
  [[nodiscard]] Pointer at(int down, int column) const {
    return across(starts_[down], constant(column));
  }
  [[nodiscard]] std::optional<Val<bool>> has(int down, int column) const {
    const int row = down * pass_rows_;
    if (rows_ && columns_) return (*rows_ > row) & (*columns_ > column);
    if (rows_) return *rows_ > row;
    if (columns_) return *columns_ > column;
    return std::nullopt;
  }

 private:
  static std::optional<Val<int>> left(const std::optional<Val<int>>& bound, const Index& start) {
    if (!bound) return std::nullopt;
    return max(*bound, 0) - Val<int>(start.value());
  }

  [[nodiscard]] Pointer moved(const Pointer& pointer, Value steps,
                              const Val<std::int64_t>& stride) const {
    const Val<std::int64_t> wide(resize(Tracer::at({}), Type::s64, steps));
    return advance(pointer, source_of(wide * stride, {}), size_);
  }

  [[nodiscard]] Pointer across(const Pointer& pointer, Value column) const {
    return from_.column_stride ? moved(pointer, column, *from_.column_stride)
                               : advance(pointer, {column, {}}, size_);
  }

  const AnyGlobalTile& from_;
  int size_;
  int pass_rows_;
  std::optional<Val<int>> rows_;
  std::optional<Val<int>> columns_;
  std::vector<Pointer> starts_;  // of the thread's piece, in each row of passes
};

/// What a piece is moved as.
Type word_type(Type element) { return ptx::size_of(element) == 8 ? Type::u64 : Type::u32; }

/// `count` numbers, or zeros unless `exists`. A guard, unlike a branch, leaves the assembler free
/// to spread the loads among other work.
void load_or_zero(Tracer& tracer, const Pointer& from, const std::optional<Val<bool>>& exists,
                  Type type, int count, std::vector<Value>& registers) {
  std::vector<Value> values(count);
  if (exists) {
    for (Value& value : values) value = make_variable({Value{type}, {}});
    const ptx::Address place = address(tracer, from, count * ptx::size_of(type));
    const ptx::Guard guard{tracer.in_register(Unwrap::handle(*exists))};
    std::vector<ptx::Operand> operands = {vector_of(tracer, values), place};
    if (count == 1) operands[0] = tracer.in_register(values[0]);
    const std::string stem = count == 1 ? "ld.global" : fmt::format("ld.global.v{}", count);
    tracer.code().emit_if(guard, typed(stem, type), std::move(operands), tracer.site());
  } else {
    load_values(from, type, values, {});
  }
  registers.insert(registers.end(), values.begin(), values.end());
}

/// The words of a piece, from its elements or words.
std::vector<Source> join_words(Tracer& tracer, std::span<const Value> parts) {
  const int bits = ptx::bits_of(parts[0].type);
  std::vector<Source> words;
  words.reserve(parts.size());
  for (int place = 0; const Value part : parts) {
    if (place == 0) {
      words.push_back({{word_type(part.type), part.kernel, part.payload}, {}});
    } else {
      words.back().value = tracer.compute(
          Type::u32, "bfi.b32", {part, words.back().value, constant(place), constant(bits)});
    }
    place = (place + bits) % 32;
  }
  return words;
}

/// Calls `copy` with each panel's place and coordinates.
void for_each_panel(const TileView& tile, Coordinates coordinates, CallSite site,
                    Callback<void, Pointer, std::span<const In<int>>> copy) {
  Tracer& tracer = Tracer::at(site);
  const Tracer::KeptLine line(tracer);
  const int width = span_of(tile) / ptx::size_of(tile.type);
  if (width == 0 || tile.columns % width != 0 || tile.rows % 8 != 0) {
    tracer.refuse("a bulk copy takes whole panels of a swizzled tile, and a multiple of 8 rows");
  }
  tracer.check_range(constant(coordinates.size()), 2, 5, "the number of a tile's coordinates");
  std::vector<In<int>> moved(coordinates);
  const Index column(tracer, read(tracer, moved.back()));
  for (int panel = 0; panel < tile.columns / width; ++panel) {
    moved.back() = Val<int>((column + panel * width).value());
    copy(first_of(block_at(tile, tile.rows, width, 0, panel)), moved);
  }
}

}  // namespace

void start_tile_copy(const TileView& to, const AnyGlobalTile& from, int threads, CallSite site) {
  Tracer& tracer = Tracer::at(site);
  const Tracer::KeptLine line(tracer);
  if (from.column_stride) {
    tracer.refuse("copy_async cannot read a tile that has a column stride", "Use a StagedTile.");
  }
  expect_pieces(tracer, to);
  const Deal share = deal(tracer, {to.type, to.rows, to.columns, threads});
  const Reader reader(from, share, to.type);
  for (int pass = 0; pass < share.passes(); ++pass) {
    const int down = share.down(pass);
    const int column = share.across(pass) * share.columns;
    const std::optional<Val<bool>> exists = reader.has(down, column);
    const Val<int> bytes = exists ? select(*exists, Val(piece_bytes), 0) : Val(piece_bytes);
    const TileView block = block_at(to, share.rows, share.columns, down, share.across(pass));
    const Pointer place = element_at(block, share.row, share.column);
    start_copy(place, reader.at(down, column), piece_bytes, source_of(bytes, site));
  }
}

Staging stage_tile(Staging staging, const AnyGlobalTile& from, CallSite site) {
  Tracer& tracer = Tracer::at(site);
  const Tracer::KeptLine line(tracer);
  expect_space(tracer, Unwrap::handle(from.first), ptx::Space::global, "a global tile");
  if (staging.transposed && ptx::size_of(staging.type) < 4) {
    tracer.refuse("only elements of 4 or 8 bytes can be transposed on their way to a tile");
  }
  const Deal share = deal(tracer, staging);
  const Reader reader(from, share, staging.type);
  const Type unit = from.column_stride
                        ? ptx::type_of(ptx::TypeKind::unsigned_integer, ptx::bits_of(staging.type))
                        : word_type(staging.type);
  const int loads = from.column_stride ? share.piece : 1;
  for (int pass = 0; pass < share.passes(); ++pass) {
    const int down = share.down(pass);
    for (int i = 0; i < loads; ++i) {
      const int column = share.across(pass) * share.columns + i;
      const Pointer place = reader.at(down, column);
      load_or_zero(tracer, place, reader.has(down, column), unit,
                   piece_bytes / ptx::size_of(unit) / loads, staging.registers);
    }
  }
  return staging;
}

void store_staged(const Staging& staging, const TileView& to, CallSite site) {
  Tracer& tracer = Tracer::at(site);
  const Tracer::KeptLine line(tracer);
  const Along along = staging.transposed ? Along::outer : Along::depth;
  expect_operand(tracer, to, along, staging.rows, staging.columns);
  if (!staging.transposed) expect_pieces(tracer, to);
  const Deal share = deal(tracer, staging);
  const std::size_t each = staging.registers.size() / share.passes();
  for (int pass = 0; pass < share.passes(); ++pass) {
    const auto parts = std::span(staging.registers).subspan(pass * each, each);
    const TileView block =
        operand_block(to, along, share.rows, share.columns, share.down(pass), share.across(pass));
    if (!staging.transposed) {
      store_values(element_at(block, share.row, share.column), join_words(tracer, parts));
      continue;
    }
    const TileView piece =
        block_of(block, share.piece, 1, (share.column / share.piece).source(), share.row.source());
    for (int i = 0; i < share.piece; ++i) {
      store_to(tracer, first_of(block_at(piece, 1, 1, i, 0)), parts[i]);
    }
  }
}

void start_tile_load(const TileView& to, const MappedTensor& from, Coordinates coordinates,
                     const MemoryBarrier& barrier, const BulkOptions& options, CallSite site) {
  for_each_panel(to, coordinates, site, [&](Pointer panel, std::span<const In<int>> position) {
    start_box_load(panel, from, position, barrier, options, site);
  });
}

void start_tile_store(const MappedTensor& to, Coordinates coordinates, const TileView& from,
                      CallSite site) {
  for_each_panel(from, coordinates, site, [&](Pointer panel, std::span<const In<int>> position) {
    start_box_store(to, position, panel, site);
  });
}

}  // namespace heddle::detail
