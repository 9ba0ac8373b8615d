#pragma once

// Planning that the GPU-shaped variants share. Their kernels' side of it is in block_work.hpp.

#include <array>
#include <span>

#include "heddle/dsl/fragment.hpp"
#include "ops/gemm/problem.hpp"

namespace heddle::ops {

/// How a kernel cuts up a product.
struct Tiling {
  int rows = 0;  ///< of a block's tile of `c`
  int columns = 0;
  int warp_rows = 0;
  int warp_columns = 0;
  int resident = 1;  ///< the blocks that should share a processor
  int cluster = 1;   ///< blocks, one above the other

  [[nodiscard]] constexpr int warps() const { return rows / warp_rows * (columns / warp_columns); }
};

/// What a copy between global and shared memory moves at once.
inline constexpr int piece_bytes = 16;
/// These kernels count rows, columns and depth in 32 bits.
inline constexpr std::int64_t max_tiled_extent = std::int64_t{1} << 30;

/// Whether the device only runs a GPU's kernels.
[[nodiscard]] bool is_emulated(const DeviceInfo& device);

/// The one that would finish first, if time went by whole waves of tiles.
[[nodiscard]] const Tiling& best_tiling(const DeviceInfo& device, const Gemm& gemm,
                                        std::span<const Tiling> tilings);

/// `a` or `b` as it lies in memory, with its contiguous axis along the rows.
struct StoredFactor {
  Matrix matrix;
  Along along;

  /// Whether its rows are whole, aligned pieces.
  [[nodiscard]] bool is_in_pieces() const;
};

[[nodiscard]] StoredFactor stored_factor(const Gemm& gemm, Side side);
/// `factor` if it is in pieces and lies along that axis. Else a copy that does, padded with zeros.
[[nodiscard]] StoredFactor in_pieces(Plan& plan, const StoredFactor& factor, Along along);

/// Whether each row is whole, aligned runs of so many contiguous elements.
[[nodiscard]] bool is_in_runs(const Matrix& matrix, int run);

/// A product that is cut into tiles, and where those are few, also along its depth. The parts of
/// the depth are summed in their order by a second kernel, so every run gives the same bits.
class TiledProduct {
 public:
  /// Each turn of the kernel's main loop takes `depth`.
  TiledProduct(Plan& plan, const Gemm& gemm, const Tiling& tiling, int depth);

  /// What the kernel writes: `c`, or the sums of each part.
  [[nodiscard]] const Gemm& written() const { return written_; }
  /// The number of tiles in all parts. A cluster has one.
  [[nodiscard]] Size tiles() const { return tiles_; }
  /// What block_work.hpp reads.
  [[nodiscard]] std::vector<Operand> operands(const StoredFactor& a, const StoredFactor& b) const;
  /// Launches the kernel, and then sums the parts.
  void launch(Launch kernel) const;

 private:
  Plan& plan_;
  const Gemm& gemm_;
  Tiling tiling_;
  int depth_;
  Gemm written_;
  Size tiles_;
  Size parts_ = 1;
  Size part_depth_;
};

// Each family's tilings, the largest first, and its kernel. All serve every layout.

inline constexpr std::array<Tiling, 3> warp_tiled_tilings{
    {{128, 256, 64, 64}, {128, 128, 32, 64, 2}, {64, 64, 32, 32, 4}}};
/// f32 and f64 on ordinary cores. The first tiling is too large for f64.
void plan_warp_tiled_gemm(Plan& plan, const Gemm& gemm, const Tiling& tiling);
[[nodiscard]] std::size_t warp_tiled_shared_bytes(const Tiling& tiling, ElementType type);

inline constexpr std::array<Tiling, 2> wmma_tilings{{{128, 128, 64, 32}, {64, 64, 32, 32, 2}}};
/// f16, from sm_70.
void plan_wmma_gemm(Plan& plan, const Gemm& gemm, const Tiling& tiling);

inline constexpr std::array<Tiling, 3> mma_tilings{
    {{128, 256, 64, 64}, {128, 128, 64, 64, 2}, {64, 64, 32, 32, 2}}};
/// f16, bf16 and tf32, from sm_80.
void plan_mma_gemm(Plan& plan, const Gemm& gemm, const Tiling& tiling);

inline constexpr std::array<Tiling, 3> wgmma_tilings{
    {{128, 256, 16, 256, 1, 2}, {128, 128, 16, 128, 1, 2}, {128, 64, 16, 64}}};
/// f16, bf16 and tf32, on sm_90a.
void plan_wgmma_gemm(Plan& plan, const Gemm& gemm, const Tiling& tiling);

}  // namespace heddle::ops
