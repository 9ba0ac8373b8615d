#pragma once

// Which buffer or window each address may lie in.

#include <cstdint>
#include <optional>
#include <vector>

#include "backend/host/code.hpp"
#include "heddle/ptx/signature.hpp"

namespace heddle::opencl {

/// What pointers are derived from.
struct Root {
  enum class Kind : std::uint8_t { window, globals, parameter };
  Kind kind = Kind::window;
  host::Window window{};
  std::uint32_t offset = 0;  ///< of the 8 bytes, among the kernel's arguments
  bool is_pointer = true;    ///< if not, it may as well be a number
};

struct Origin {
  std::vector<std::uint32_t> roots;  ///< in rising order
  bool is_pointer = false;           ///< surely derived from one of them
  bool is_foreign = false;           ///< it may be a pointer that was read from memory
  bool is_doubtful = false;  ///< it was read from a window that some foreign value was stored in

  bool operator==(const Origin&) const = default;
};

struct Origins {
  std::vector<Root> roots;  ///< first the windows, in their order, and then the globals
  std::vector<Origin> registers;

  static constexpr std::uint32_t globals = host::window_count;

  [[nodiscard]] Origin of(host::Source source) const;
};

/// Where the element lies among the kernel's arguments, if the step loads it from a fixed place.
[[nodiscard]] std::optional<std::uint32_t> argument_offset(const host::Code& code,
                                                           const host::Step& step,
                                                           std::size_t element);

/// The address of a step that reads or writes by a generic or global one.
[[nodiscard]] std::optional<host::Source> generic_address(const host::Step& step);

[[nodiscard]] Origins find_origins(const host::Code& code, const ptx::Signature& signature);

}  // namespace heddle::opencl
