#pragma once

// Addresses and accesses, for the operations that are built on them.

#include "dsl/tracer.hpp"
#include "heddle/dsl/memory.hpp"

namespace heddle::detail {

/// The type that memory is declared, loaded and stored with.
[[nodiscard]] ptx::Type stored_type(ptx::Type type);
/// The base with the offset added in.
[[nodiscard]] Value whole_address(Tracer& tracer, const Pointer& pointer);
/// The address operand for an access of `size` bytes.
[[nodiscard]] ptx::Address address(Tracer& tracer, const Pointer& pointer, int size);

/// `stem` is the instruction without its space and type.
[[nodiscard]] Value load_from(Tracer& tracer, const Pointer& pointer, ptx::Type type,
                              std::string_view stem = "ld");
void store_to(Tracer& tracer, const Pointer& pointer, Value value, std::string_view stem = "st");

/// One value or a vector. `cache` is such as `.cs`.
void emit_store(Tracer& tracer, std::string_view stem, const Pointer& pointer,
                std::span<const Value> values, std::string_view cache = {});

/// `bytes` in global or constant memory, under a name that follows from them. So kernels of one
/// module share equal data.
[[nodiscard]] Pointer declare_data(Tracer& tracer, ptx::Space space, int item_bytes,
                                   std::span<const std::byte> bytes);

}  // namespace heddle::detail
