#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace heddle::ptx {

// clang-format off
enum class Type : std::uint8_t {
  pred,
  b8, b16, b32, b64,
  u8, u16, u32, u64,
  s8, s16, s32, s64,
  f16, f16x2, bf16, bf16x2, tf32, f32, f64,
  b128, u16x2, s16x2, f32x2, e4m3x2, e5m2x2,
  u4, s4, u2, s2,  // only as what `cvt.pack` converts to, and as a matrix's elements
  e4m3, e5m2,      // only as a matrix's elements
};
// clang-format on

enum class TypeKind : std::uint8_t { predicate, bits, unsigned_integer, signed_integer, floating };

[[nodiscard]] TypeKind kind_of(Type type);
/// The width in bits: 1 for a predicate.
[[nodiscard]] int bits_of(Type type);
/// The size in bytes: 1 for a predicate.
[[nodiscard]] int size_of(Type type);
/// As PTX spells it, without the dot.
[[nodiscard]] std::string_view name_of(Type type);
[[nodiscard]] std::optional<Type> type_named(std::string_view name);
/// The type of that kind and width; the IEEE one, for `floating`.
[[nodiscard]] Type type_of(TypeKind kind, int bits);

/// `reg` is for a device function's parameters and results.
enum class Space : std::uint8_t { generic, global, shared, local, constant, param, reg };

/// As PTX spells it, without the dot.
[[nodiscard]] std::string_view name_of(Space space);

/// A version of the PTX language.
struct Version {
  int major = 0;
  int minor = 0;

  [[nodiscard]] std::string to_string() const;
  auto operator<=>(const Version&) const = default;
};

/// An architecture: `sm_90a` is `{90, 'a'}`.
struct Target {
  int number = 0;
  char suffix = '\0';

  /// Reads `sm_80`, `sm_90a` or `compute_80`.
  [[nodiscard]] static std::optional<Target> named(std::string_view name);
  [[nodiscard]] std::string to_string() const;
  /// The first PTX version that has this target; none for a target that Heddle does not know.
  [[nodiscard]] std::optional<Version> first_version() const;
  bool operator==(const Target&) const = default;
};

}  // namespace heddle::ptx
