#pragma once

#include <array>
#include <cstddef>
#include <span>
#include <string_view>

#include "heddle/dsl/value.hpp"

namespace heddle {

struct ArrayOptions {
  std::string_view name;         ///< for the PTX, where it is made valid and unique
  std::uint32_t alignment = 16;  ///< in bytes
};

namespace detail {

/// What a pointer may point to.
template <class T>
concept Pointee = Computable<std::remove_const_t<T>>;

template <class T, std::size_t N>
concept Vectorisable = Summable<T> && (N == 2 || N == 4) && (N * sizeof(T) <= 16);

/// `pointer` moved by `index` times `stride` bytes. The stride may be negative.
[[nodiscard]] Pointer advance(const Pointer& pointer, const Source& index, std::int64_t stride);
[[nodiscard]] Value address_of(const Pointer& pointer, CallSite site);
/// The bytes from one row to the next.
[[nodiscard]] std::int64_t row_bytes(ptx::Type type, std::int64_t columns, CallSite site);
[[nodiscard]] Pointer declare_array(ptx::Space space, ptx::Type type, std::int64_t rows,
                                    std::int64_t columns, const ArrayOptions& options,
                                    CallSite site);
[[nodiscard]] Pointer declare_dynamic_shared(CallSite site);
void load_values(const Pointer& pointer, ptx::Type type, std::span<Value> values, CallSite site);
void store_values(const Pointer& pointer, std::span<const Source> values);

/// `p[i]`. It works only as a temporary: were it kept, as in `auto old = p[i]`, it would look like
/// a value and yet follow later stores. Write `Val old = p[i]`.
template <class T>
class Subscript : public Operators<std::remove_const_t<T>> {
 public:
  explicit Subscript(const Place& place) : handle_(place) {}
  Subscript(const Subscript&) = delete;

  void operator=(In<std::remove_const_t<T>> source) && requires(!std::is_const_v<T>) {
    assign({{}, source.site, &handle_}, source);
  } void operator=(const Subscript&) & = delete;

 private:
  friend Unwrap;
  Place handle_;
};

}  // namespace detail

/// An address in global, shared, local or constant memory; the tracer knows which. It never
/// changes.
template <detail::Pointee T>
class Ptr {
 public:
  explicit Ptr(const detail::Pointer& handle) : handle_(handle) {}
  template <class U>
    requires std::same_as<const U, T>
  Ptr(const Ptr<U>& other) : handle_(detail::Unwrap::handle(other)) {}

  Ptr(const Ptr&) = default;
  /// A pointer cannot change: index it with a `Var`.
  void operator=(const Ptr&) = delete;

  detail::Subscript<T> operator[](detail::AnyInteger index) const {
    return detail::Subscript<T>(
        {handle_, detail::index_of(index), detail::traced_type<std::remove_const_t<T>>()});
  }

  friend Ptr operator+(const Ptr& pointer, detail::AnyInteger count) {
    return Ptr(detail::advance(pointer.handle_, count, stride));
  }
  friend Ptr operator+(detail::AnyInteger count, const Ptr& pointer) { return pointer + count; }
  friend Ptr operator-(const Ptr& pointer, detail::AnyInteger count) {
    return Ptr(detail::advance(pointer.handle_, count, -stride));
  }

  /// The address within its own kind of memory, to compare it or to test its alignment.
  [[nodiscard]] Val<std::uint64_t> address(CallSite site = CallSite::here()) const {
    return Val<std::uint64_t>(detail::address_of(handle_, site));
  }

 private:
  friend detail::Unwrap;
  static constexpr std::int64_t stride = sizeof(T);
  detail::Pointer handle_;
};

/// Rows that lie one after another: `tile[row][column]`.
template <detail::Pointee T>
class Ptr2D {
 public:
  Ptr2D(const Ptr<T>& first, std::int64_t columns, CallSite site = CallSite::here())
      : first_(first),
        stride_(detail::row_bytes(detail::traced_type<std::remove_const_t<T>>(), columns, site)) {}

  Ptr<T> operator[](detail::AnyInteger row) const {
    return Ptr<T>(detail::advance(detail::Unwrap::handle(first_), row, stride_));
  }

 private:
  Ptr<T> first_;
  std::int64_t stride_;
};

/// The same address, for elements of another type. It cannot drop `const`.
template <detail::Pointee U, class T>
  requires std::is_const_v<U> || (!std::is_const_v<T>)
[[nodiscard]] Ptr<U> pointer_cast(const Ptr<T>& pointer) {
  return Ptr<U>(detail::Unwrap::handle(pointer));
}

/// An array of each block. It starts unwritten.
template <detail::Computable T>
[[nodiscard]] Ptr<T> shared_array(std::int64_t count, const ArrayOptions& options = {},
                                  CallSite site = CallSite::here()) {
  return Ptr<T>(
      detail::declare_array(ptx::Space::shared, detail::traced_type<T>(), 1, count, options, site));
}
template <detail::Computable T>
[[nodiscard]] Ptr2D<T> shared_array(std::int64_t rows, std::int64_t columns,
                                    const ArrayOptions& options = {},
                                    CallSite site = CallSite::here()) {
  const Ptr<T> first(detail::declare_array(ptx::Space::shared, detail::traced_type<T>(), rows,
                                           columns, options, site));
  return {first, columns, site};
}

/// The shared memory whose size the launch gives. Every call gives its start, aligned to 16 bytes.
template <detail::Computable T>
[[nodiscard]] Ptr<T> dynamic_shared(CallSite site = CallSite::here()) {
  return Ptr<T>(detail::declare_dynamic_shared(site));
}

/// An array of each thread, which a traced value can index. It starts unwritten.
template <detail::Computable T>
[[nodiscard]] Ptr<T> local_array(std::int64_t count, const ArrayOptions& options = {},
                                 CallSite site = CallSite::here()) {
  return Ptr<T>(
      detail::declare_array(ptx::Space::local, detail::traced_type<T>(), 1, count, options, site));
}

/// Loads 2 or 4 numbers, of 16 bytes at most, at once. The address must be aligned to their size.
template <std::size_t N, class T>
  requires detail::Vectorisable<std::remove_const_t<T>, N>
[[nodiscard]] auto load_vector(const Ptr<T>& pointer, CallSite site = CallSite::here()) {
  using Number = std::remove_const_t<T>;
  std::array<detail::Value, N> values;
  detail::load_values(detail::Unwrap::handle(pointer), detail::traced_type<Number>(), values, site);
  return [&]<std::size_t... I>(std::index_sequence<I...>) {
    return std::array<Val<Number>, N>{Val<Number>(values[I])...};
  }(std::make_index_sequence<N>());
}

/// The store that matches `load_vector`: `store_vector(p, {a, b, c, d})`.
template <detail::Vectorisable<2> T>
void store_vector(const Ptr<T>& pointer, const std::type_identity_t<detail::In<T>> (&values)[2]) {
  const std::array<detail::Source, 2> sources{values[0], values[1]};
  detail::store_values(detail::Unwrap::handle(pointer), sources);
}
template <detail::Vectorisable<4> T>
void store_vector(const Ptr<T>& pointer, const std::type_identity_t<detail::In<T>> (&values)[4]) {
  const std::array<detail::Source, 4> sources{values[0], values[1], values[2], values[3]};
  detail::store_values(detail::Unwrap::handle(pointer), sources);
}
template <class T, detail::Readable A, std::size_t N>
  requires detail::Vectorisable<T, N> && std::same_as<detail::TypeOf<A>, T>
void store_vector(const Ptr<T>& pointer, const std::array<A, N>& values,
                  CallSite site = CallSite::here()) {
  std::array<detail::Source, N> sources;
  for (std::size_t i = 0; i < N; ++i) sources[i] = detail::source_of(values[i], site);
  detail::store_values(detail::Unwrap::handle(pointer), sources);
}

}  // namespace heddle
