#include "backend/cpu/lane_elements.hpp"

#include <algorithm>
#include <bit>

namespace heddle::cpu {
namespace {

/// The lanes are taken in groups that fill a register or two, and their elements in pieces.
struct Mover {
  IrWriter& ir;
  const LanePlaces& places;
  int count;
  int size = places.type.bits / 8;
  int group = std::min(places.width, 8);
  int piece = std::min(
      {static_cast<int>(std::bit_floor(static_cast<unsigned>(count))), 16 / size, group, 4});

  /// The last piece overlaps the one before it, if the count is no multiple.
  [[nodiscard]] std::vector<int> piece_starts() const {
    std::vector<int> starts;
    for (int start = 0; start < count; start += piece)
      starts.push_back(std::min(start, count - piece));
    return starts;
  }

  [[nodiscard]] Cell cell(const Ir& pointer, int element, IrType type) const {
    return {ir.offset(pointer, std::int64_t{element} * size), type, places.memory};
  }

  /// Transposes each square of `piece` vectors by `piece` lanes.
  [[nodiscard]] std::vector<Ir> transposed(std::vector<Ir> rows) const {
    const int half = piece / 2;
    for (int round = 1; round < piece; round *= 2) {
      const std::vector<Ir> before = rows;
      for (int i = 0; i < piece; ++i) {
        const auto zipped = [&](int place) {
          return place % 2 * group + place / piece * piece + i % 2 * half + place % piece / 2;
        };
        rows[i] = ir.shuffle(before[i / 2], group, zipped, &before[i / 2 + half]);
      }
    }
    return rows;
  }

  /// Whether a piece is best moved as one integer.
  [[nodiscard]] bool is_packed() const { return piece == 1 || piece * size <= 8; }
  [[nodiscard]] IrType packed_type() const {
    return piece == 1 ? places.type : IrType::integer(piece * places.type.bits);
  }

  [[nodiscard]] std::vector<Ir> load_piece(const std::vector<Ir>& pointers, int start) const {
    std::vector<Ir> rows(piece);
    if (is_packed()) {
      std::vector<Ir> each(group);
      for (int lane = 0; lane < group; ++lane)
        each[lane] = ir.load(cell(pointers[lane], start, packed_type()));
      const Ir all = ir.as(ir.assemble(each), places.type.times(group * piece));
      for (int i = 0; i < piece; ++i)
        rows[i] = ir.shuffle(all, group, [&](int lane) { return lane * piece + i; });
      return rows;
    }
    for (int i = 0; i < piece; ++i) {
      std::vector<Ir> lanes(group / piece);
      for (int j = 0; j < group / piece; ++j)
        lanes[j] = ir.load(cell(pointers[i + j * piece], start, places.type.times(piece)));
      rows[i] = ir.concatenate(lanes);
    }
    return transposed(std::move(rows));
  }

  [[nodiscard]] std::vector<Ir> load() const {
    std::vector<std::vector<Ir>> parts(count, std::vector<Ir>(places.width / group));
    for (int first = 0; first < places.width; first += group) {
      std::vector<Ir> pointers(group);
      for (int lane = 0; lane < group; ++lane) {
        const std::optional<Ir> own = places.pointer_of(first + lane);
        pointers[lane] = own ? *own : lane > 0 ? pointers[lane - 1] : *places.pointer_of(0);
      }
      for (const int start : piece_starts()) {
        const std::vector<Ir> rows = load_piece(pointers, start);
        for (int i = 0; i < piece; ++i) parts[start + i][first / group] = rows[i];
      }
    }
    std::vector<Ir> vectors(count);
    for (int i = 0; i < count; ++i) vectors[i] = ir.concatenate(parts[i]);
    return vectors;
  }

  /// Gives each lane's piece.
  [[nodiscard]] std::vector<Ir> split_piece(std::vector<Ir> rows) const {
    std::vector<Ir> each(group);
    if (is_packed()) {
      const Ir zipped = ir.shuffle(ir.concatenate(rows), group * piece, [&](int place) {
        return place % piece * group + place / piece;
      });
      const Ir all = ir.as(zipped, packed_type().times(group));
      for (int lane = 0; lane < group; ++lane) each[lane] = ir.extract(all, IrWriter::i32(lane));
      return each;
    }
    rows = transposed(std::move(rows));
    for (int lane = 0; lane < group; ++lane) {
      each[lane] =
          ir.shuffle(rows[lane % piece], piece, [&](int i) { return lane / piece * piece + i; });
    }
    return each;
  }

  /// Lane by lane, so that a lane's elements stay together where two lanes have one address.
  void store(const std::vector<Ir>& vectors) const {
    const std::vector<int> starts = piece_starts();
    for (int first = 0; first < places.width; first += group) {
      std::vector<std::vector<Ir>> pieces(starts.size());
      for (std::size_t p = 0; p < starts.size(); ++p) {
        std::vector<Ir> rows(piece);
        for (int i = 0; i < piece; ++i)
          rows[i] = ir.shuffle(vectors[starts[p] + i], group, [&](int l) { return first + l; });
        pieces[p] = split_piece(std::move(rows));
      }
      for (int lane = 0; lane < group; ++lane) {
        const std::optional<Ir> pointer = places.pointer_of(first + lane);
        for (std::size_t p = 0; pointer && p < starts.size(); ++p)
          ir.store(cell(*pointer, starts[p], pieces[p][lane].type), pieces[p][lane]);
      }
    }
  }
};

}  // namespace

std::vector<Ir> load_by_lanes(IrWriter& ir, const LanePlaces& places, int count) {
  return Mover{ir, places, count}.load();
}

void store_by_lanes(IrWriter& ir, const LanePlaces& places, const std::vector<Ir>& vectors) {
  Mover{ir, places, static_cast<int>(vectors.size())}.store(vectors);
}

}  // namespace heddle::cpu
