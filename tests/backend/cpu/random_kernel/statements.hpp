// To exercise something new: write a statement, and give it a row of the table in control.cpp.

#pragma once

#include <functional>

#include "backend/cpu/random_kernel/writer.hpp"

namespace heddle::test::generator {

constexpr int pool_bytes = 16384;  ///< of the shared array `pool`
constexpr int own_bytes = 64;      ///< of the local array `own`

// values.cpp

void arithmetic(Writer& out);
void real_arithmetic(Writer& out);
void wide_arithmetic(Writer& out);
void divide_index(Writer& out);
void compare(Writer& out, std::string_view predicate);
/// Many values, which all live through `meanwhile`.
void keep_many_values(Writer& out, const std::function<void()>& meanwhile);

// accesses.cpp

enum class Memory { input, marks, output, pool, own };

/// Reads the fields of an element that some index names, if it is in range.
void read_element(Writer& out, Memory memory);
/// Reads and writes an element that no other thread of this statement has.
void use_own_element(Writer& out, Memory memory);
/// Likewise, in runs of neighbouring loads or stores, which may not pass one another.
void rearrange_fields(Writer& out, Memory memory);
void leave_mark(Writer& out);
void use_local_array(Writer& out);
void sweep_row(Writer& out);
void store_hash(Writer& out);
/// Each turn reads and writes an element of its own, around `body`.
void grid_stride_loop(Writer& out, const std::function<void()>& body);

// atomics.cpp

void update_counter(Writer& out);
void update_own_word(Writer& out);
/// Between barriers.
void read_shared_counters(Writer& out);

// cooperation.cpp: all threads of the block that have not exited must come to these.

void barrier(Writer& out);
void exchange_through_shared(Writer& out);
void warp_step(Writer& out);

// known_values.cpp

void branch_on_thread(Writer& out);
/// All threads of the block that have not exited must come to this.
void exchange_by_pattern(Writer& out);

// control.cpp

void branch_on(Writer& out, std::string_view predicate, const std::function<void()>& then,
               const std::function<void()>& otherwise = {});
/// On a new condition, on which threads may differ.
void branch(Writer& out, const std::function<void()>& then,
            const std::function<void()>& otherwise = {});
void write_statements(Writer& out, int count);

}  // namespace heddle::test::generator
