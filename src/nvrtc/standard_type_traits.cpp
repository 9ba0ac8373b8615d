#include "nvrtc/standard_headers.hpp"

namespace heddle::nvrtc {

// libcu++ has these under `cuda::std`, but takes a second to compile, and may not be installed.
const std::string_view type_traits_header = R"cuda(#pragma once
#include <heddle/std/stddef>
namespace std {

template <class T, T v> struct integral_constant {
  static constexpr T value = v;
  using value_type = T;
  using type = integral_constant;
  __host__ __device__ constexpr operator T() const noexcept { return v; }
  __host__ __device__ constexpr T operator()() const noexcept { return v; }
};
template <bool v> using bool_constant = integral_constant<bool, v>;
using true_type = bool_constant<true>;
using false_type = bool_constant<false>;
template <class...> using void_t = void;

#if __cplusplus >= 201402L
#define HEDDLE_V(name) template <class... T> constexpr auto name##_v = name<T...>::value;
#else
#define HEDDLE_V(name)
#endif
#define HEDDLE_IS(name, ...) \
  template <class T> struct name : bool_constant<(__VA_ARGS__)> {}; HEDDLE_V(name)
#define HEDDLE_ARE(name, ...) \
  template <class T, class U> struct name : bool_constant<(__VA_ARGS__)> {}; HEDDLE_V(name)
#define HEDDLE_TYPE(name, ...) \
  template <class T> struct name { using type = __VA_ARGS__; }; \
  template <class T> using name##_t = typename name<T>::type;
#define HEDDLE_CASE(name, pattern, ...) \
  template <class T> struct name<pattern> { using type = __VA_ARGS__; };

template <bool, class T = void> struct enable_if {};
template <class T> struct enable_if<true, T> { using type = T; };
template <bool v, class T = void> using enable_if_t = typename enable_if<v, T>::type;
template <bool, class T, class U> struct conditional { using type = T; };
template <class T, class U> struct conditional<false, T, U> { using type = U; };
template <bool v, class T, class U> using conditional_t = typename conditional<v, T, U>::type;

template <class...> struct conjunction : true_type {};
template <class T> struct conjunction<T> : T {};
template <class T, class... R>
struct conjunction<T, R...> : conditional_t<bool(T::value), conjunction<R...>, T> {};
template <class...> struct disjunction : false_type {};
template <class T> struct disjunction<T> : T {};
template <class T, class... R>
struct disjunction<T, R...> : conditional_t<bool(T::value), T, disjunction<R...>> {};
HEDDLE_V(conjunction) HEDDLE_V(disjunction) HEDDLE_IS(negation, !bool(T::value))

HEDDLE_TYPE(type_identity, T)
HEDDLE_TYPE(add_const, const T) HEDDLE_TYPE(add_volatile, volatile T)
HEDDLE_TYPE(add_cv, const volatile T)
HEDDLE_TYPE(remove_const, T) HEDDLE_CASE(remove_const, const T, T)
HEDDLE_TYPE(remove_volatile, T) HEDDLE_CASE(remove_volatile, volatile T, T)
HEDDLE_TYPE(remove_cv, remove_const_t<remove_volatile_t<T>>)
HEDDLE_TYPE(remove_reference, T)
HEDDLE_CASE(remove_reference, T&, T) HEDDLE_CASE(remove_reference, T&&, T)
HEDDLE_TYPE(remove_cvref, remove_cv_t<remove_reference_t<T>>)
HEDDLE_TYPE(remove_pointer, T) HEDDLE_CASE(remove_pointer, T*, T)
HEDDLE_CASE(remove_pointer, T* const, T) HEDDLE_CASE(remove_pointer, T* volatile, T)
HEDDLE_CASE(remove_pointer, T* const volatile, T)
HEDDLE_TYPE(remove_extent, T) HEDDLE_CASE(remove_extent, T[], T)
template <class T, size_t n> struct remove_extent<T[n]> { using type = T; };
HEDDLE_TYPE(remove_all_extents, T) HEDDLE_CASE(remove_all_extents, T[], remove_all_extents_t<T>)
template <class T, size_t n> struct remove_all_extents<T[n]> : remove_all_extents<T> {};

HEDDLE_ARE(is_same, false)
template <class T> struct is_same<T, T> : true_type {};

namespace heddle_detail {
template <class T, class... List> using among = disjunction<is_same<remove_cv_t<T>, List>...>;
template <class T, class = void> struct referred { using left = T; using right = T; };
template <class T> struct referred<T, void_t<T&>> { using left = T&; using right = T&&; };
template <class T, class = void> struct pointer { using type = T; };
template <class T> struct pointer<T, void_t<T*>> { using type = T*; };
template <class T> struct member : false_type { using type = void; };
template <class T, class C> struct member<T C::*> : true_type { using type = T; };
template <class T, bool = __is_enum(T)> struct underlying {};
template <class T> struct underlying<T, true> { using type = __underlying_type(T); };
}

HEDDLE_TYPE(add_lvalue_reference, typename heddle_detail::referred<T>::left)
HEDDLE_TYPE(add_rvalue_reference, typename heddle_detail::referred<T>::right)
HEDDLE_TYPE(add_pointer, typename heddle_detail::pointer<remove_reference_t<T>>::type)
template <class T> struct underlying_type : heddle_detail::underlying<T> {};
template <class T> using underlying_type_t = typename underlying_type<T>::type;
template <class T> __host__ __device__ add_rvalue_reference_t<T> declval() noexcept;

HEDDLE_IS(is_const, !is_same<T, remove_const_t<T>>::value)
HEDDLE_IS(is_volatile, !is_same<T, remove_volatile_t<T>>::value)
HEDDLE_IS(is_void, is_same<remove_cv_t<T>, void>::value)
HEDDLE_IS(is_null_pointer, is_same<remove_cv_t<T>, nullptr_t>::value)
HEDDLE_IS(is_floating_point, heddle_detail::among<T, float, double, long double>::value)
HEDDLE_IS(is_integral, heddle_detail::among<T, bool, char, signed char, unsigned char, wchar_t,
    char16_t, char32_t, remove_cvref_t<decltype(u8""[0])>, short, unsigned short, int,
    unsigned, long, unsigned long, long long, unsigned long long>::value)
HEDDLE_IS(is_arithmetic, is_integral<T>::value || is_floating_point<T>::value)
HEDDLE_IS(is_fundamental,
    is_arithmetic<T>::value || is_void<T>::value || is_null_pointer<T>::value)
HEDDLE_IS(is_compound, !is_fundamental<T>::value)
HEDDLE_IS(is_array, !is_same<T, remove_extent_t<T>>::value)
HEDDLE_IS(is_pointer, !is_same<T, remove_pointer_t<T>>::value)
HEDDLE_IS(is_reference, !is_same<T, remove_reference_t<T>>::value)
HEDDLE_IS(is_lvalue_reference, false)
template <class T> struct is_lvalue_reference<T&> : true_type {};
HEDDLE_IS(is_rvalue_reference, is_reference<T>::value && !is_lvalue_reference<T>::value)
HEDDLE_IS(is_function, !is_const<const T>::value && !is_reference<T>::value)
HEDDLE_IS(is_object, is_const<const T>::value && !is_void<T>::value)
HEDDLE_IS(is_member_pointer, heddle_detail::member<remove_cv_t<T>>::value)
HEDDLE_IS(is_member_function_pointer,
    is_function<typename heddle_detail::member<remove_cv_t<T>>::type>::value)
HEDDLE_IS(is_member_object_pointer,
    is_member_pointer<T>::value && !is_member_function_pointer<T>::value)
HEDDLE_IS(is_scalar, is_object<T>::value && !is_array<T>::value && !__is_class(T) && !__is_union(T))
HEDDLE_IS(is_signed, is_floating_point<T>::value || heddle_detail::among<T, signed char, short, int,
    long, long long, conditional_t<(char(~0) < 1), char, int>,
    conditional_t<(wchar_t(~0) < 1), wchar_t, int>>::value)
HEDDLE_IS(is_unsigned, is_integral<T>::value && !is_signed<T>::value)

#define HEDDLE_BUILTIN(name) HEDDLE_IS(name, __##name(T))
HEDDLE_BUILTIN(is_enum) HEDDLE_BUILTIN(is_union) HEDDLE_BUILTIN(is_class) HEDDLE_BUILTIN(is_empty)
HEDDLE_BUILTIN(is_pod) HEDDLE_BUILTIN(is_trivial) HEDDLE_BUILTIN(is_trivially_copyable)
HEDDLE_BUILTIN(is_standard_layout) HEDDLE_BUILTIN(is_polymorphic) HEDDLE_BUILTIN(is_abstract)
HEDDLE_BUILTIN(is_final) HEDDLE_BUILTIN(is_aggregate) HEDDLE_BUILTIN(has_virtual_destructor)
HEDDLE_BUILTIN(has_unique_object_representations)
HEDDLE_ARE(is_base_of, __is_base_of(T, U)) HEDDLE_ARE(is_convertible, __is_convertible_to(T, U))

#define HEDDLE_OPERATIONS(is) \
  template <class T, class... A> \
  struct is##_constructible : bool_constant<__##is##_constructible(T, A...)> {}; \
  HEDDLE_V(is##_constructible) HEDDLE_BUILTIN(is##_destructible) \
  HEDDLE_ARE(is##_assignable, __##is##_assignable(T, U)) \
  HEDDLE_IS(is##_default_constructible, is##_constructible<T>::value) \
  HEDDLE_IS(is##_copy_constructible, is##_constructible<T, add_lvalue_reference_t<const T>>::value) \
  HEDDLE_IS(is##_move_constructible, is##_constructible<T, add_rvalue_reference_t<T>>::value) \
  HEDDLE_IS(is##_copy_assignable, \
      is##_assignable<add_lvalue_reference_t<T>, add_lvalue_reference_t<const T>>::value) \
  HEDDLE_IS(is##_move_assignable, \
      is##_assignable<add_lvalue_reference_t<T>, add_rvalue_reference_t<T>>::value)
HEDDLE_OPERATIONS(is) HEDDLE_OPERATIONS(is_trivially) HEDDLE_OPERATIONS(is_nothrow)

template <class T> struct alignment_of : integral_constant<size_t, alignof(T)> {};
template <class T> struct rank : integral_constant<size_t, 0> {};
template <class T> struct rank<T[]> : integral_constant<size_t, rank<T>::value + 1> {};
template <class T, size_t n> struct rank<T[n]> : rank<T[]> {};
HEDDLE_V(alignment_of) HEDDLE_V(rank)
template <class T, unsigned axis = 0> struct extent : integral_constant<size_t, 0> {};
template <class T, unsigned axis> struct extent<T[], axis>
    : integral_constant<size_t, axis == 0 ? 0 : extent<T, axis - (axis > 0)>::value> {};
template <class T, size_t n, unsigned axis> struct extent<T[n], axis>
    : integral_constant<size_t, axis == 0 ? n : extent<T[], axis>::value> {};
#if __cplusplus >= 201402L
template <class T, unsigned axis = 0> constexpr size_t extent_v = extent<T, axis>::value;
#endif
template <size_t bytes, size_t alignment = 16> struct aligned_storage {
  struct type { alignas(alignment) unsigned char data[bytes]; };
};
template <size_t bytes, size_t alignment = 16>
using aligned_storage_t = typename aligned_storage<bytes, alignment>::type;

namespace heddle_detail {
template <class T> using decayed = conditional_t<is_array<T>::value, add_pointer_t<remove_extent_t<T>>,
    conditional_t<is_function<T>::value, add_pointer_t<T>, remove_cv_t<T>>>;
template <class From, class T> using like_const = conditional_t<is_const<From>::value, const T, T>;
template <class From, class T> using like =
    conditional_t<is_volatile<From>::value, volatile like_const<From, T>, like_const<From, T>>;
template <class T, class A, class B, class C, class D, class E> using same_rank =
    like<T, conditional_t<among<T, long long, unsigned long long>::value, E,
        conditional_t<sizeof(T) == 1, A, conditional_t<sizeof(T) == 2, B,
        conditional_t<sizeof(T) == 4, C,
        enable_if_t<sizeof(T) <= 8 && (is_integral<T>::value || __is_enum(T)), D>>>>>>;
}
HEDDLE_TYPE(decay, heddle_detail::decayed<remove_reference_t<T>>)
HEDDLE_TYPE(make_signed, heddle_detail::same_rank<T, signed char, short, int, long, long long>)
HEDDLE_TYPE(make_unsigned, heddle_detail::same_rank<T, unsigned char, unsigned short, unsigned,
    unsigned long, unsigned long long>)

template <class...> struct common_type {};
template <class... T> using common_type_t = typename common_type<T...>::type;
namespace heddle_detail {
template <class T, class U, class = void> struct common {};
template <class T, class U>
struct common<T, U, void_t<decltype(true ? declval<T>() : declval<U>())>>
    : decay<decltype(true ? declval<T>() : declval<U>())> {};
template <class, class F, class... A> struct call : false_type { struct result {}; };
template <class F, class... A>
struct call<void_t<decltype(declval<F>()(declval<A>()...))>, F, A...> : true_type {
  using result = type_identity<decltype(declval<F>()(declval<A>()...))>;
};
// Pointers to members are not covered, and must not pass for things that cannot be called.
template <class F, class... A>
using callable = enable_if_t<!is_member_pointer<remove_reference_t<F>>::value, call<void, F, A...>>;
}
template <class T> struct common_type<T> : decay<T> {};
template <class T, class U>
struct common_type<T, U> : heddle_detail::common<decay_t<T>, decay_t<U>> {};
template <class T, class U, class V, class... R>
struct common_type<T, U, V, R...> : common_type<common_type_t<T, U>, V, R...> {};
template <class F, class... A>
struct is_invocable : bool_constant<heddle_detail::callable<F, A...>::value> {};
template <class F, class... A> struct invoke_result : heddle_detail::callable<F, A...>::result {};
template <class F, class... A> using invoke_result_t = typename invoke_result<F, A...>::type;
HEDDLE_V(is_invocable)
template <class> struct result_of;
template <class F, class... A> struct result_of<F(A...)> : invoke_result<F, A...> {};
template <class T> using result_of_t = typename result_of<T>::type;

namespace heddle_detail {
template <class T> __host__ __device__ void accept(T) noexcept;
template <class T, class U> struct quietly_passed : bool_constant<noexcept(accept<U>(declval<T>()))> {};
template <class F, class... A>
struct quietly_called : bool_constant<noexcept(declval<F>()(declval<A>()...))> {};
template <template <class...> class Converts, class R, class Call>
struct gives : disjunction<is_void<R>, Converts<typename Call::type, R>> {};
}
HEDDLE_ARE(is_nothrow_convertible, conjunction<is_convertible<T, U>,
    disjunction<is_void<U>, heddle_detail::quietly_passed<T, U>>>::value)
template <class F, class... A> struct is_nothrow_invocable
    : bool_constant<conjunction<is_invocable<F, A...>, heddle_detail::quietly_called<F, A...>>::value> {};
template <class R, class F, class... A> struct is_invocable_r
    : bool_constant<conjunction<is_invocable<F, A...>,
          heddle_detail::gives<is_convertible, R, invoke_result<F, A...>>>::value> {};
template <class R, class F, class... A> struct is_nothrow_invocable_r
    : bool_constant<conjunction<is_nothrow_invocable<F, A...>,
          heddle_detail::gives<is_nothrow_convertible, R, invoke_result<F, A...>>>::value> {};
HEDDLE_V(is_nothrow_invocable) HEDDLE_V(is_invocable_r) HEDDLE_V(is_nothrow_invocable_r)

// This `swap` stands for the standard one; a type's own is found beside it.
namespace heddle_swap {
template <class T> __host__ __device__
enable_if_t<is_move_constructible<T>::value && is_move_assignable<T>::value> swap(T&, T&)
    noexcept(is_nothrow_move_constructible<T>::value && is_nothrow_move_assignable<T>::value);
template <class T, class = void> struct test : false_type { using quiet = false_type; };
template <class T> struct test<T, void_t<decltype(swap(declval<T&>(), declval<T&>()))>> : true_type {
  using quiet = bool_constant<noexcept(swap(declval<T&>(), declval<T&>()))>;
};
template <class T, size_t n> struct test<T[n], void> : test<T> {};
}
HEDDLE_IS(is_swappable, heddle_swap::test<remove_reference_t<T>>::value)
HEDDLE_IS(is_nothrow_swappable, heddle_swap::test<remove_reference_t<T>>::quiet::value)

HEDDLE_BUILTIN(is_literal_type)
HEDDLE_IS(is_bounded_array, extent<T>::value > 0)
HEDDLE_IS(is_unbounded_array, is_array<T>::value && extent<T>::value == 0)
#if __cplusplus >= 202002L
__host__ __device__ constexpr bool is_constant_evaluated() noexcept {
  return __builtin_is_constant_evaluated();
}
#endif

#undef HEDDLE_OPERATIONS
#undef HEDDLE_BUILTIN
#undef HEDDLE_CASE
#undef HEDDLE_TYPE
#undef HEDDLE_ARE
#undef HEDDLE_IS
#undef HEDDLE_V
}
)cuda";

}  // namespace heddle::nvrtc
