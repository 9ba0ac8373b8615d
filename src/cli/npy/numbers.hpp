#pragma once

// Arrays of plain numbers, as the kernel library takes them.

#include <string>

#include "cli/npy/array.hpp"
#include "heddle/element_type.hpp"

namespace heddle::cli::npy {

/// In Python: `'<f4'`. NumPy has no bfloat16, so that is described as its bits.
[[nodiscard]] std::string description_of(ElementType type, bool is_complex = false);

struct Numbers {
  ElementType type = ElementType::f32;  ///< of each part, for complex numbers
  bool is_complex = false;
  Shape shape;
  std::string bytes;
};

/// Refuses any other array. Booleans count as u8, and two plain bytes, which is how NumPy saves the
/// bfloat16 of ml_dtypes, as bf16.
[[nodiscard]] Numbers read_numbers(const std::string& path);

/// Rounds each to nearest. `type` is a floating-point one.
[[nodiscard]] Numbers convert(Numbers numbers, ElementType type);
/// With imaginary parts of 0, where it has none.
[[nodiscard]] Numbers make_complex(Numbers numbers);

}  // namespace heddle::cli::npy
