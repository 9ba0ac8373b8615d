#include "heddle/ptx/types.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "base/fail.hpp"
#include "ptx/text.hpp"

namespace heddle::ptx {
namespace {

struct TypeRow {
  Type type;
  std::string_view name;
  TypeKind kind;
  int bits;
};

using enum TypeKind;

// In the order of `Type`.
constexpr auto types = std::to_array<TypeRow>({
    {Type::pred, "pred", predicate, 1},
    {Type::b8, "b8", bits, 8},
    {Type::b16, "b16", bits, 16},
    {Type::b32, "b32", bits, 32},
    {Type::b64, "b64", bits, 64},
    {Type::u8, "u8", unsigned_integer, 8},
    {Type::u16, "u16", unsigned_integer, 16},
    {Type::u32, "u32", unsigned_integer, 32},
    {Type::u64, "u64", unsigned_integer, 64},
    {Type::s8, "s8", signed_integer, 8},
    {Type::s16, "s16", signed_integer, 16},
    {Type::s32, "s32", signed_integer, 32},
    {Type::s64, "s64", signed_integer, 64},
    {Type::f16, "f16", floating, 16},
    {Type::f16x2, "f16x2", floating, 32},
    {Type::bf16, "bf16", floating, 16},
    {Type::bf16x2, "bf16x2", floating, 32},
    {Type::tf32, "tf32", floating, 32},
    {Type::f32, "f32", floating, 32},
    {Type::f64, "f64", floating, 64},
    {Type::b128, "b128", bits, 128},
    {Type::u16x2, "u16x2", unsigned_integer, 32},
    {Type::s16x2, "s16x2", signed_integer, 32},
    {Type::f32x2, "f32x2", floating, 64},
    {Type::e4m3x2, "e4m3x2", floating, 16},
    {Type::e5m2x2, "e5m2x2", floating, 16},
    {Type::u4, "u4", unsigned_integer, 4},
    {Type::s4, "s4", signed_integer, 4},
    {Type::u2, "u2", unsigned_integer, 2},
    {Type::s2, "s2", signed_integer, 2},
    {Type::e4m3, "e4m3", floating, 8},
    {Type::e5m2, "e5m2", floating, 8},
});
static_assert(std::ranges::all_of(types, [](const TypeRow& row) {
  return types[static_cast<std::size_t>(row.type)].type == row.type;
}));

const TypeRow& row_of(Type type) { return types[static_cast<std::size_t>(type)]; }

constexpr auto first_versions = std::to_array<std::pair<int, Version>>({
    {20, {2, 0}},  {30, {3, 0}},  {32, {4, 0}},  {35, {3, 1}},  {37, {4, 1}},  {50, {4, 0}},
    {52, {4, 1}},  {53, {4, 2}},  {60, {5, 0}},  {61, {5, 0}},  {62, {5, 0}},  {70, {6, 0}},
    {72, {6, 1}},  {75, {6, 3}},  {80, {7, 0}},  {86, {7, 1}},  {87, {7, 4}},  {88, {9, 0}},
    {89, {7, 8}},  {90, {7, 8}},  {100, {8, 6}}, {101, {8, 6}}, {103, {8, 8}}, {110, {9, 0}},
    {120, {8, 7}}, {121, {8, 8}},
});

}  // namespace

TypeKind kind_of(Type type) { return row_of(type).kind; }
int bits_of(Type type) { return row_of(type).bits; }
int size_of(Type type) { return (bits_of(type) + 7) / 8; }
std::string_view name_of(Type type) { return row_of(type).name; }

std::optional<Type> type_named(std::string_view name) {
  const auto* row = std::ranges::find(types, name, &TypeRow::name);
  return row == types.end() ? std::nullopt : std::optional(row->type);
}

Type type_of(TypeKind kind, int width) {
  if (kind == floating && width == 16) return Type::f16;
  if (kind == floating && width == 32) return Type::f32;
  for (const TypeRow& row : types) {
    if (row.kind == kind && row.bits == width) return row.type;
  }
  fail(ErrorCode::invalid_argument, "PTX has no such type of " + std::to_string(width) + " bits");
}

std::string_view name_of(Space space) {
  switch (space) {
    case Space::global: return "global";
    case Space::shared: return "shared";
    case Space::local: return "local";
    case Space::constant: return "const";
    case Space::param: return "param";
    case Space::reg: return "reg";
    case Space::generic: break;
  }
  return "generic";
}

std::string Version::to_string() const {
  return std::to_string(major) + "." + std::to_string(minor);
}

std::optional<Target> Target::named(std::string_view name) {
  if (!name.starts_with("sm_") && !name.starts_with("compute_")) return std::nullopt;
  name.remove_prefix(name.find('_') + 1);
  Target target;
  if (name.ends_with('a') || name.ends_with('f')) {
    target.suffix = name.back();
    name.remove_suffix(1);
  }
  target.number = read_whole<int>(name).value_or(0);
  if (target.number < 10) return std::nullopt;
  return target;
}

std::string Target::to_string() const {
  std::string text = "sm_" + std::to_string(number);
  if (suffix != '\0') text += suffix;
  return text;
}

std::optional<Version> Target::first_version() const {
  const auto* row = std::ranges::find(first_versions, number, &std::pair<int, Version>::first);
  if (row == first_versions.end()) return std::nullopt;
  if (suffix == '\0') return row->second;
  if (suffix == 'a' && number >= 90) return std::max(row->second, Version{8, 0});
  if (suffix == 'f' && number >= 100) return std::max(row->second, Version{8, 8});
  return std::nullopt;
}

}  // namespace heddle::ptx
