// One address, load or store, in any of its forms.

#pragma once

#include "backend/cpu/random_kernel/statements.hpp"

namespace heddle::test::generator {

struct Address {
  std::string space;  ///< such as `.global`, or empty
  std::string base;   ///< a register
  int offset = 0;
};

/// Of element `%t0`, or `%a1` for 64 bits. `stride` is in bytes, and a register or a number.
Address address_of(Writer& out, Memory memory, std::string_view stride, bool is_wide = false);

/// The sizes of an access, such as `v2.u16`.
struct Shape {
  int part_bytes = 4;
  int parts = 1;

  [[nodiscard]] int bytes() const { return part_bytes * parts; }
};

Shape any_shape(Writer& out);

// `guard` is empty, or such as `@%q`.
void load(Writer& out, const Address& at, int offset, Shape shape, std::string_view guard = "");
void store(Writer& out, const Address& at, int offset, Shape shape, std::string_view guard = "");

}  // namespace heddle::test::generator
