#pragma once

// Accesses to global or shared memory that other threads may make at the same time.

#include "heddle/dsl/memory.hpp"

namespace heddle {

/// As `std::memory_order`.
enum class MemoryOrder : std::uint8_t { relaxed, acquire, release, acquire_release, sequential };
/// The threads for which an access is atomic and ordered. `system` adds the host and other devices.
enum class MemoryScope : std::uint8_t { block, device, system };

struct AtomicOptions {
  MemoryOrder order = MemoryOrder::relaxed;
  MemoryScope scope = MemoryScope::device;
};

namespace detail {

template <class T>
concept Updatable = Word<T> || Floating<T> || PackedFloats<T>;

/// An operand that takes its type from the pointer beside it.
template <class T>
using InAs = std::type_identity_t<In<T>>;

// clang-format off
enum class Update : std::uint8_t {
  add, min, max, bit_and, bit_or, bit_xor, increment, decrement, exchange, compare_exchange,
};
// clang-format on

[[nodiscard]] Value update_at(const Pointer& pointer, Update update,
                              std::initializer_list<Source> operands, AtomicOptions options);
[[nodiscard]] Value load_at(const Pointer& pointer, ptx::Type type, AtomicOptions options,
                            CallSite site);
void store_at(const Pointer& pointer, const Source& value, AtomicOptions options);

template <class T>
Val<T> apply_update(const Ptr<T>& pointer, Update update, std::initializer_list<Source> operands,
                    AtomicOptions options) {
  return Val<T>(update_at(Unwrap::handle(pointer), update, operands, options));
}

}  // namespace detail

// Each update gives what the element held before.

/// For a `float` in global memory, this takes subnormal numbers for zero.
template <detail::Updatable T>
Val<T> atomic_add(const Ptr<T>& pointer, detail::InAs<T> value, AtomicOptions options = {}) {
  return detail::apply_update(pointer, detail::Update::add, {value}, options);
}
template <detail::Updatable T>
Val<T> atomic_min(const Ptr<T>& pointer, detail::InAs<T> value, AtomicOptions options = {}) {
  return detail::apply_update(pointer, detail::Update::min, {value}, options);
}
template <detail::Updatable T>
Val<T> atomic_max(const Ptr<T>& pointer, detail::InAs<T> value, AtomicOptions options = {}) {
  return detail::apply_update(pointer, detail::Update::max, {value}, options);
}
template <detail::Word T>
Val<T> atomic_and(const Ptr<T>& pointer, detail::InAs<T> value, AtomicOptions options = {}) {
  return detail::apply_update(pointer, detail::Update::bit_and, {value}, options);
}
template <detail::Word T>
Val<T> atomic_or(const Ptr<T>& pointer, detail::InAs<T> value, AtomicOptions options = {}) {
  return detail::apply_update(pointer, detail::Update::bit_or, {value}, options);
}
template <detail::Word T>
Val<T> atomic_xor(const Ptr<T>& pointer, detail::InAs<T> value, AtomicOptions options = {}) {
  return detail::apply_update(pointer, detail::Update::bit_xor, {value}, options);
}

/// Counts up, and from `last` or above goes to 0.
Val<unsigned> atomic_increment(const Ptr<unsigned>& pointer, detail::In<unsigned> last,
                               AtomicOptions options = {});
/// Counts down, and from 0 or from above `last` goes to `last`.
Val<unsigned> atomic_decrement(const Ptr<unsigned>& pointer, detail::In<unsigned> last,
                               AtomicOptions options = {});

template <detail::Updatable T>
Val<T> atomic_exchange(const Ptr<T>& pointer, detail::InAs<T> value, AtomicOptions options = {}) {
  return detail::apply_update(pointer, detail::Update::exchange, {value}, options);
}
/// Writes `value` if the element has the bits of `expected`.
template <detail::Updatable T>
Val<T> atomic_compare_exchange(const Ptr<T>& pointer, detail::InAs<T> expected,
                               detail::InAs<T> value, AtomicOptions options = {}) {
  return detail::apply_update(pointer, detail::Update::compare_exchange, {expected, value},
                              options);
}

/// The order is `relaxed`, `acquire` or `sequential`.
template <class T>
[[nodiscard]] auto atomic_load(const Ptr<T>& pointer, AtomicOptions options = {},
                               CallSite site = CallSite::here()) {
  using Loaded = std::remove_const_t<T>;
  return Val<Loaded>(detail::load_at(detail::Unwrap::handle(pointer), detail::traced_type<Loaded>(),
                                     options, site));
}
/// The order is `relaxed`, `release` or `sequential`.
template <detail::Computable T>
void atomic_store(const Ptr<T>& pointer, detail::InAs<T> value, AtomicOptions options = {}) {
  detail::store_at(detail::Unwrap::handle(pointer), value, options);
}

/// As `std::atomic_thread_fence`. With no arguments, it is CUDA's `__threadfence`.
void fence(MemoryScope scope = MemoryScope::device, MemoryOrder order = MemoryOrder::sequential,
           CallSite site = CallSite::here());

}  // namespace heddle
