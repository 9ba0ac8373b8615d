#pragma once

#include <cstddef>

#include "heddle/ptx/module.hpp"

namespace heddle::ptx {

/// The most bytes of parameters that a kernel can have, from PTX 8.1 on.
constexpr std::size_t most_parameter_bytes = 32764;

/// The lowest version and target that something can be written for.
struct Requirements {
  Version version;
  int target = 0;
  bool is_specific = false;  ///< it needs a target with a suffix, such as sm_90a

  /// As the tables write it: 63 is PTX 6.3.
  static Requirements of(int version_number, int target_number) {
    return {{version_number / 10, version_number % 10}, target_number};
  }
  [[nodiscard]] Target lowest_target() const { return {target, is_specific ? 'a' : '\0'}; }
  void add(const Requirements& other);
};

[[nodiscard]] Requirements requirements_of(const Form& form);
/// Of its form and its operands.
[[nodiscard]] Requirements requirements_of(const Instruction& instruction, const Function& owner);
/// Of a kernel's directives.
[[nodiscard]] Requirements requirements_of(const LaunchBounds& bounds);
/// Of the kernel's parameter list.
[[nodiscard]] Requirements requirements_of_parameters(const Function& kernel);
/// Of all its kernels and instructions.
[[nodiscard]] Requirements requirements_of(const Module& module);

}  // namespace heddle::ptx
