#pragma once

#include <string>

#include "cli/npy/layout.hpp"

namespace heddle::cli::npy {

/// The type and shape of an array that is little-endian and in C order.
struct Form {
  std::string description;  ///< the type, in Python: `'<f4'`, or a list of fields
  bool is_utf8 = false;     ///< of the names of the fields; else they are Latin-1
  Shape shape;
};

struct Array {
  Form form;
  std::string bytes;
};

/// Reads a .npy file of version 1 to 3, in either order of bytes and of axes.
[[nodiscard]] Array read(const std::string& path);

/// All of a .npy file that comes before the elements.
[[nodiscard]] std::string header_for(const Form& form);

}  // namespace heddle::cli::npy
