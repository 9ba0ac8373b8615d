#include "dsl/memory.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <utility>

namespace heddle::detail {
namespace {

using ptx::Space;
using ptx::Type;

// What a GPU gives a block in static shared memory, and a thread in local memory.
constexpr std::int64_t shared_limit = std::int64_t{48} * 1024;
constexpr std::int64_t local_limit = std::int64_t{512} * 1024;

/// `index * stride + offset`, for a constant index.
std::int64_t add_index(const Tracer& tracer, Value index, std::int64_t stride,
                       std::int64_t offset) {
  const auto count = static_cast<std::int64_t>(index.payload);
  std::int64_t bytes = 0;
  if ((count < 0 && !is_signed(index.type)) || __builtin_mul_overflow(count, stride, &bytes) ||
      __builtin_add_overflow(bytes, offset, &bytes)) {
    tracer.refuse("this constant index is beyond any address");
  }
  return bytes;
}

/// `index * stride`, in 64 bits.
Value scale(Tracer& tracer, Value index, std::int64_t stride) {
  const Type narrow = promoted(index.type);
  if (ptx::bits_of(narrow) == 32 && stride > 1 && std::in_range<std::int32_t>(stride)) {
    return tracer.compute_once(Type::s64, typed("mul.wide", narrow), {index, constant(stride)});
  }
  const Value wide = resize(tracer, Type::s64, index);
  if (stride == 1) return wide;
  const auto bytes = static_cast<std::uint64_t>(stride);
  if (std::has_single_bit(bytes)) {
    return tracer.compute_once(Type::s64, "shl.b64", {wide, constant(std::countr_zero(bytes))});
  }
  return tracer.compute_once(Type::s64, "mul.lo.s64", {wide, constant(stride)});
}

Pointer advance(Tracer& tracer, Pointer pointer, Value index, std::int64_t stride) {
  tracer.check(pointer.base);
  if (index.is_constant()) {
    pointer.offset = add_index(tracer, index, stride, pointer.offset);
  } else if (pointer.space == Space::shared) {
    const Value step = resize(tracer, Type::s32, constant(stride));
    pointer.base = tracer.compute_once(Type::u32, "mad.lo.s32",
                                       {resize(tracer, Type::s32, index), step, pointer.base});
  } else {
    const Value bytes = scale(tracer, index, std::abs(stride));
    pointer.base =
        tracer.compute_once(Type::u64, stride < 0 ? "sub.s64" : "add.s64", {pointer.base, bytes});
  }
  return pointer;
}

void check_access(const Tracer& tracer, const Tracer::Array& array, std::int64_t offset, int size) {
  if (offset < 0 || (array.bytes && offset > *array.bytes - size)) {
    tracer.refuse(fmt::format("an access of {} bytes at byte {} is outside the array '{}'{}", size,
                              offset, array.symbol.name,
                              array.bytes ? fmt::format(" of {} bytes", *array.bytes) : ""));
  }
  if (offset % size != 0) {
    tracer.refuse(fmt::format("an access of {} bytes at byte {} of the array '{}' is misaligned",
                              size, offset, array.symbol.name));
  }
}

std::string access_form(std::string_view opcode, Space space, std::size_t count, Type type,
                        std::string_view cache = {}) {
  const std::string vector = count > 1 ? fmt::format(".v{}", count) : "";
  return typed(fmt::format("{}.{}{}{}", opcode, ptx::name_of(space), cache, vector),
               stored_type(type));
}

ptx::Operand registers_of(Tracer& tracer, std::span<const Value> values) {
  if (values.size() == 1) return tracer.in_register(values.front());
  ptx::Group group;
  for (const Value value : values) group.elements.emplace_back(tracer.in_register(value));
  return group;
}

int size_of(Type type, std::size_t count) { return ptx::size_of(type) * static_cast<int>(count); }

void emit_load(Tracer& tracer, std::string_view stem, const Pointer& pointer, Type type,
               std::span<Value> values) {
  const ptx::Address from = address(tracer, pointer, size_of(type, values.size()));
  for (Value& value : values) value = tracer.make_value(type);
  tracer.emit(access_form(stem, pointer.space, values.size(), type),
              {registers_of(tracer, values), from});
}

Pointer locate(Tracer& tracer, const Place& place) {
  return advance(tracer, place.pointer, place.index, ptx::size_of(place.type));
}

}  // namespace

Type stored_type(Type type) {
  if (type == Type::pred) return Type::u8;
  return is_short_float(type) ? bits_type(type) : type;
}

Value whole_address(Tracer& tracer, const Pointer& pointer) {
  tracer.check(pointer.base);
  if (pointer.offset == 0) return pointer.base;
  const Type type = pointer.space == Space::shared ? Type::s32 : Type::s64;
  const Value offset = resize(tracer, type, constant(pointer.offset));
  return tracer.compute_once(pointer.base.type, typed("add", type), {pointer.base, offset});
}

ptx::Address address(Tracer& tracer, const Pointer& pointer, int size) {
  const Tracer::Array* array = tracer.array_of(pointer.base);
  if (array != nullptr) check_access(tracer, *array, pointer.offset, size);
  if (!std::in_range<std::int32_t>(pointer.offset)) {
    if (pointer.space != Space::global) tracer.refuse("this constant index is beyond any array");
    return {tracer.in_register(whole_address(tracer, pointer)), 0};
  }
  if (array != nullptr) return {array->symbol, pointer.offset};
  return {tracer.in_register(pointer.base), pointer.offset};
}

Value load_from(Tracer& tracer, const Pointer& pointer, Type type, std::string_view stem) {
  Value value;
  emit_load(tracer, stem, pointer, type == Type::pred ? Type::u8 : type, {&value, 1});
  return type == Type::pred ? to_predicate(tracer, value) : value;
}

void emit_store(Tracer& tracer, std::string_view stem, const Pointer& pointer,
                std::span<const Value> values, std::string_view cache) {
  const Type type = values.front().type;
  const ptx::Address to = address(tracer, pointer, size_of(type, values.size()));
  tracer.emit(access_form(stem, pointer.space, values.size(), type, cache),
              {to, registers_of(tracer, values)});
}

void store_to(Tracer& tracer, const Pointer& pointer, Value value, std::string_view stem) {
  const Value stored = value.type == Type::pred ? to_byte(tracer, value) : value;
  emit_store(tracer, stem, pointer, {&stored, 1});
}

Value load(Tracer& tracer, const Place& place) {
  return load_from(tracer, locate(tracer, place), place.type);
}

void store(Tracer& tracer, const Place& place, Value value) {
  store_to(tracer, locate(tracer, place), value);
}

void load_values(const Pointer& pointer, Type type, std::span<Value> values, CallSite site) {
  emit_load(Tracer::at(site), "ld", pointer, type, values);
}

void store_values(const Pointer& pointer, std::span<const Source> values) {
  Tracer& tracer = Tracer::at(values.front().site);
  std::vector<Value> stored;
  for (const Source& source : values) stored.push_back(read(tracer, source));
  emit_store(tracer, "st", pointer, stored);
}

Pointer advance(const Pointer& pointer, const Source& index, std::int64_t stride) {
  Tracer& tracer = Tracer::at(index.site);
  return advance(tracer, pointer, read(tracer, index), stride);
}

Value address_of(const Pointer& pointer, CallSite site) {
  Tracer& tracer = Tracer::at(site);
  return resize(tracer, Type::u64, whole_address(tracer, pointer));
}

std::int64_t row_bytes(Type type, std::int64_t columns, CallSite site) {
  const Tracer& tracer = Tracer::at(site);
  if (columns < 1) tracer.refuse(fmt::format("a row cannot have {} elements", columns));
  return add_index(tracer, constant(columns), ptx::size_of(type), 0);
}

Pointer declare_array(Space space, Type type, std::int64_t rows, std::int64_t columns,
                      const ArrayOptions& options, CallSite site) {
  Tracer& tracer = Tracer::at(site);
  const std::int64_t limit = space == Space::shared ? shared_limit : local_limit;
  if (rows < 1 || columns < 1) {
    tracer.refuse(fmt::format("an array cannot have a length of {}", std::min(rows, columns)));
  }
  if (!std::has_single_bit(options.alignment) || options.alignment > limit) {
    tracer.refuse(fmt::format("an array cannot be aligned to {} bytes", options.alignment),
                  "Give a power of two that fits in its memory.");
  }
  const int size = ptx::size_of(type);
  const auto alignment = std::max(options.alignment, static_cast<std::uint32_t>(size));
  if (rows > limit || columns > limit ||
      tracer.reserve(space, rows * columns * size, alignment) > limit) {
    tracer.refuse(fmt::format("with this array, the kernel has more than {} bytes of {} arrays",
                              limit, ptx::name_of(space)),
                  space == Space::shared ? "Use dynamic_shared for more." : "",
                  ErrorCode::limit_exceeded);
  }
  const ptx::Symbol symbol =
      tracer.code().array({.name = options.name.empty() ? "array" : options.name,
                           .space = space,
                           .type = stored_type(type),
                           .count = static_cast<std::uint64_t>(rows * columns),
                           .alignment = alignment},
                          site);
  const Type address_type = space == Space::shared ? Type::u32 : Type::u64;
  return {tracer.make_array(address_type, {symbol, rows * columns * size}), 0, space};
}

Pointer declare_dynamic_shared(CallSite site) {
  Tracer& tracer = Tracer::at(site);
  return {tracer.make_array(Type::u32, {tracer.code().dynamic_shared()}), 0, Space::shared};
}

}  // namespace heddle::detail
