#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "heddle/ptx/module.hpp"

namespace heddle::ptx {

struct Parameter {
  /// Without the kernel's name and an underscore, where the PTX name starts with those.
  std::string name;
  Type type = Type::b8;
  bool is_array = false;    ///< a struct, passed as an array of `type`
  bool is_pointer = false;  ///< marked `.ptr`; an unmarked 64-bit integer may be one too
  std::size_t size = 0;
  std::size_t offset = 0;  ///< in the block of arguments
};

/// What a caller must know of a kernel.
struct Signature {
  std::string name;
  std::vector<Parameter> parameters;
  std::size_t argument_bytes = 0;
  LaunchBounds bounds;
  Location location;  ///< of the entry, in the PTX
};

[[nodiscard]] Signature signature_of(const Function& kernel, std::string_view file = "<ptx>");

/// What can be known of a module without understanding its instructions.
struct Outline {
  Version version;
  Target target;
  int address_size = 64;
  std::vector<Signature> kernels;
};

/// Reads the header and the entries' signatures, and skips everything else unread.
[[nodiscard]] Outline outline(std::string_view text, std::string_view file = "<ptx>");

}  // namespace heddle::ptx
