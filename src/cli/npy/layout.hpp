#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "cli/npy/literal.hpp"

namespace heddle::cli::npy {

using Shape = std::vector<std::size_t>;

inline constexpr std::size_t max_rank = 64;  ///< NumPy's own

/// Reads a tuple of extents.
[[nodiscard]] Shape shape_of(const Literal& tuple, const std::string& file);

/// The size of an array, unless it is more than an address space holds.
[[nodiscard]] std::optional<std::size_t> byte_count(const Shape& shape, std::size_t element_size);

/// What must be known of a NumPy type to move its elements: their size, and which of their bytes
/// are in the other order.
struct Layout {
  struct Field;

  std::string description;  ///< in Python, of the same type in little-endian order
  std::size_t size = 0;
  std::size_t swap_width = 0;  ///< of the big-endian numbers that fill it; else 0
  std::vector<Field> swapped_fields;

  [[nodiscard]] bool needs_swapping() const;
  void make_little_endian(char* elements, std::size_t count) const;
};

struct Layout::Field {
  std::size_t offset = 0;
  std::size_t count = 1;
  Layout layout;
};

/// Reads the `descr` of a header: a string such as `'<f4'`, or a list of fields.
[[nodiscard]] Layout layout_of(const Literal& description, const std::string& file);

}  // namespace heddle::cli::npy
