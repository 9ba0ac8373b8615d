#pragma once

#include "heddle/dsl/memory.hpp"

namespace heddle {

template <class T>
  requires std::is_trivially_copyable_v<T> && (std::is_class_v<T> || std::is_array_v<T>)
class Struct;

namespace detail {

template <class T>
struct ArrayTraits {};
template <class T, std::size_t N>
struct ArrayTraits<T[N]> {
  using Item = T;
  static constexpr std::int64_t count = N;
};
template <class T, std::size_t N>
struct ArrayTraits<std::array<T, N>> : ArrayTraits<T[N]> {};

[[nodiscard]] Value load_member(const Pointer& pointer, ptx::Type type, CallSite site);
[[nodiscard]] Pointer load_pointer_member(const Pointer& pointer, CallSite site);
[[nodiscard]] Pointer item_of(const Pointer& array, const Source& index, std::int64_t stride,
                              std::int64_t count);

/// What a kernel sees of the `Member` that lies at `pointer`.
template <class Member>
auto read_member(const Pointer& pointer, CallSite site) {
  using T = std::remove_cv_t<Member>;
  if constexpr (Computable<T>) {
    return Val<T>(load_member(pointer, traced_type<T>(), site));
  } else if constexpr (std::is_enum_v<T>) {
    return read_member<std::underlying_type_t<T>>(pointer, site);
  } else if constexpr (std::is_pointer_v<T>) {
    return Ptr<std::remove_pointer_t<T>>(load_pointer_member(pointer, site));
  } else {
    return Struct<T>(pointer);
  }
}

/// `offsetof`, for a pointer to a member.
template <class T, class Member, class Owner>
std::int64_t offset_in(Member Owner::* member) {
  union Unmade {
    Unmade() {}
    T object;
  } unmade;
  return reinterpret_cast<const std::byte*>(&(unmade.object.*member)) -
         reinterpret_cast<const std::byte*>(&unmade);
}

}  // namespace detail

/// A kernel's parameter for which a launch passes a `T`, or a struct or an array within that.
/// A member that is a number or an enumeration is read as a `Val`, and a pointer as a `Ptr` into
/// global memory.
template <class T>
  requires std::is_trivially_copyable_v<T> && (std::is_class_v<T> || std::is_array_v<T>)
class Struct {
 public:
  explicit Struct(const detail::Pointer& handle) : handle_(handle) {}
  Struct(const Struct&) = default;
  void operator=(const Struct&) = delete;

  /// `options.get(&Options::scale)`.
  template <class Member, class Owner>
    requires std::is_base_of_v<Owner, T> && (alignof(Member) <= alignof(T))
  [[nodiscard]] auto get(Member Owner::* member, CallSite site = CallSite::here()) const {
    return detail::read_member<Member>(
        {handle_.base, handle_.offset + detail::offset_in<T>(member), handle_.space}, site);
  }

  /// An item of a built-in array or a `std::array`.
  auto operator[](detail::AnyInteger index) const
    requires requires { detail::ArrayTraits<T>::count; }
  {
    using Traits = detail::ArrayTraits<T>;
    using Item = typename Traits::Item;
    return detail::read_member<Item>(detail::item_of(handle_, index, sizeof(Item), Traits::count),
                                     index.site);
  }

 private:
  detail::Pointer handle_;
};

}  // namespace heddle
