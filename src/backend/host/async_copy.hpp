#pragma once

#include <optional>
#include <span>

#include "backend/host/code.hpp"
#include "backend/host/tensor_map.hpp"

namespace heddle::host {

/// The sources of a copy's step. A tensor's map stands for its side of the copy.
enum CopySource : std::uint8_t {
  to_source,
  from_source,
  size_source,
  length_source,                   ///< of `cp.async`: how much of the size is read
  barrier_source = length_source,  ///< of a bulk copy into shared memory
  blocks_source,                   ///< of a multicast
  first_coordinate_source,
};

/// What one thread's `cp.async`, bulk copy or bulk reduction moves, in pieces of up to 16 bytes.
class AsyncCopy {
 public:
  using Data = std::array<std::byte, 16>;
  struct Piece {
    Bits to;
    Bits from;
    int read;  ///< bytes from its start
    int written;
  };

  AsyncCopy(const ptx::Form& form, std::span<const Bits> sources);

  /// None for a global address.
  [[nodiscard]] std::optional<Window> to_window() const;
  [[nodiscard]] std::optional<Window> from_window() const;
  /// The generic address of the tensor map, which must be given to `use` before all that follows.
  [[nodiscard]] std::optional<Bits> map_address() const;
  void use(const TensorMap& map) { map_ = map; }
  /// Why a GPU would fault, as in "with ...".
  [[nodiscard]] std::optional<std::string_view> fault() const;

  [[nodiscard]] std::uint64_t piece_count() const;
  /// What it counts on its barrier, if it has one.
  [[nodiscard]] std::uint64_t bytes() const { return piece_count() * sizeof(Data); }
  [[nodiscard]] Piece piece(std::uint64_t index) const;
  /// Fills in what was not read, and rounds if the map asks for that.
  void complete(Data& data, int read) const;
  /// The `red` for each element of a reduction.
  [[nodiscard]] std::optional<ptx::Form> reduction() const;

  /// Calls `visit` with the bits to set in each shared address that is written: those of each block
  /// of a multicast, or else none.
  template <class Visit>
  void for_each_block(Visit visit) const {
    if (!form_.has(ptx::Modifier::multicast)) return visit(Bits{0});
    for (std::uint32_t rank = 0; rank < 16; ++rank) {
      if ((sources_[blocks_source] >> rank & 1) != 0) visit(block_tag(rank));
    }
  }

 private:
  [[nodiscard]] std::uint32_t box_count(std::size_t axis) const;
  [[nodiscard]] std::optional<std::string> reduction_spelling() const;

  const ptx::Form& form_;
  std::span<const Bits> sources_;
  bool is_store_;
  std::optional<TensorMap> map_;
};

/// Whether the step, whose action is `async`, is such a copy.
[[nodiscard]] bool is_copy(const Step& step);

}  // namespace heddle::host
