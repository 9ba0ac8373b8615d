#pragma once

// What a *warpgroup*, four warps from a multiple of 128 threads, does together on sm_90a. All its
// threads must make the same call.

#include "heddle/dsl/fragment.hpp"

namespace heddle {

inline constexpr int warpgroup_size = 128;

namespace detail {
void start_product(const RegisterMatrix& sums, const TileView& a, Along a_along, const TileView& b,
                   Along b_along, CallSite site);
void start_product(const RegisterMatrix& sums, const RegisterMatrix& a, const TileView& b,
                   Along b_along, CallSite site);
}  // namespace detail

/// True in one lane of the warp, the same each time. All 32 must call it. It needs only sm_90.
[[nodiscard]] Val<bool> elect_one(CallSite site = CallSite::here());

/// `setmaxnreg`: gives up each thread's registers beyond `count`, or waits until other warpgroups
/// have given up enough. `count` is a multiple of 8 from 24 to 256. Give the kernel launch bounds.
void lower_register_limit(int count, CallSite site = CallSite::here());
void raise_register_limit(int count, CallSite site = CallSite::here());

namespace wgmma {

/// Goes between any other use of an accumulator or a fragment, and a product that uses it.
void fence(CallSite site = CallSite::here());

/// Starts `sums += a × b`. `a` has 64 rows, of which each warp sums 16, and `b` up to 256 columns.
/// Both are swizzled, and have the same depth, a multiple of `mma_depth<T>`. Only 16-bit floats may
/// lie along the outer axis. A `float` is cut to tf32, not rounded.
template <detail::TileMultiplicand T>
void add_product(Accumulator<detail::SumOf<T>>& sums, const SharedTile<T>& a, Along a_along,
                 const SharedTile<T>& b, Along b_along, CallSite site = CallSite::here()) {
  using detail::Unwrap;
  detail::start_product(Unwrap::handle(sums), Unwrap::handle(a), a_along, Unwrap::handle(b),
                        b_along, site);
}

/// Likewise, with each warp's 16 rows of `a` in its registers.
template <detail::TileMultiplicand T>
void add_product(Accumulator<detail::SumOf<T>>& sums, const Fragment<T, Side::left>& a,
                 const SharedTile<T>& b, Along b_along, CallSite site = CallSite::here()) {
  using detail::Unwrap;
  detail::start_product(Unwrap::handle(sums), Unwrap::handle(a), Unwrap::handle(b), b_along, site);
}

/// Makes a group of the products since the last one.
void commit(CallSite site = CallSite::here());
/// Waits for all groups but the last `pending`. Until then, only further products may use their
/// sums, and nothing may write their operands.
void wait(int pending = 0, CallSite site = CallSite::here());

}  // namespace wgmma
}  // namespace heddle
