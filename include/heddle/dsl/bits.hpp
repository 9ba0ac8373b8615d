#pragma once

// Operations on the bits of 32- and 64-bit integers. Bit 0 is the lowest.

#include "heddle/dsl/value.hpp"

namespace heddle {
namespace detail {

// clang-format off
enum class BitOperation : std::uint8_t {
  popcount, countl_zero, countr_zero, reverse, rotl, rotr, extract, insert, multiply_high,
};
// clang-format on

[[nodiscard]] Value operate(BitOperation operation, std::initializer_list<Source> operands);

template <class Result, class A, class... Others>
Val<Result> on_bits(BitOperation operation, CallSite site, A&& a, const Others&... others) {
  return Val<Result>(operate(operation, {source_of(std::forward<A>(a), site), others...}));
}

}  // namespace detail

// These five are as in `<bit>`, and take signed integers too.

template <detail::TracedWord A>
Val<int> popcount(A&& a, CallSite site = CallSite::here()) {
  return detail::on_bits<int>(detail::BitOperation::popcount, site, std::forward<A>(a));
}
template <detail::TracedWord A>
Val<int> countl_zero(A&& a, CallSite site = CallSite::here()) {
  return detail::on_bits<int>(detail::BitOperation::countl_zero, site, std::forward<A>(a));
}
template <detail::TracedWord A>
Val<int> countr_zero(A&& a, CallSite site = CallSite::here()) {
  return detail::on_bits<int>(detail::BitOperation::countr_zero, site, std::forward<A>(a));
}
template <detail::TracedWord A>
auto rotl(A&& a, detail::AnyInteger count) {
  return detail::on_bits<detail::TypeOf<A>>(detail::BitOperation::rotl, count.site,
                                            std::forward<A>(a), count);
}
template <detail::TracedWord A>
auto rotr(A&& a, detail::AnyInteger count) {
  return detail::on_bits<detail::TypeOf<A>>(detail::BitOperation::rotr, count.site,
                                            std::forward<A>(a), count);
}

template <detail::TracedWord A>
auto reverse_bits(A&& a, CallSite site = CallSite::here()) {
  return detail::on_bits<detail::TypeOf<A>>(detail::BitOperation::reverse, site,
                                            std::forward<A>(a));
}

/// The `length` bits from `first` up; if `a` is signed, so are they. Both numbers are 0 to 255.
template <detail::TracedWord A>
auto extract_bits(A&& a, detail::In<int> first, detail::In<int> length) {
  return detail::on_bits<detail::TypeOf<A>>(detail::BitOperation::extract, first.site,
                                            std::forward<A>(a), first, length);
}
/// `a`, with the low bits of `field` in place of those bits.
template <detail::TracedWord A>
auto insert_bits(A&& a, detail::In<int> first, detail::In<int> length,
                 detail::In<detail::TypeOf<A>> field) {
  return detail::on_bits<detail::TypeOf<A>>(detail::BitOperation::insert, first.site,
                                            std::forward<A>(a), first, length, field);
}

/// The upper half of the whole product.
template <detail::TracedWord A>
auto multiply_high(A&& a, detail::In<detail::TypeOf<A>> b) {
  return detail::on_bits<detail::TypeOf<A>>(detail::BitOperation::multiply_high, b.site,
                                            std::forward<A>(a), b);
}

/// Hexadecimal digit `i` of `selector` chooses byte `i` of the result: 0 to 3 are the bytes of `a`,
/// and 4 to 7 those of `b`. With 8 added, the byte is filled with its own top bit.
Val<unsigned> permute_bytes(detail::In<unsigned> a, detail::In<unsigned> b,
                            detail::In<unsigned> selector);

}  // namespace heddle
