#pragma once

// For a device that can run some of a module's kernels even if it cannot read the others.

#include <map>
#include <string>

#include "heddle/error.hpp"
#include "heddle/ptx/module.hpp"

namespace heddle::ptx {

/// What is wrong in each function that has a fault, by its name.
using FunctionFaults = std::map<std::string, InputError, std::less<>>;

struct PartialModule {
  Module module;  ///< a function with a fault has no body
  FunctionFaults faults;
  bool is_debug = false;  ///< its `.target` says so, as with `nvcc -G`
};

/// Like `parse`, but throws only for a fault outside the functions, or if every kernel has one.
[[nodiscard]] PartialModule parse_partly(std::string_view text, std::string_view file);

/// Like `verify`, but a fault inside a function is added to `faults`, if that is given.
void verify(const Module& module, std::string_view file, FunctionFaults* faults);

}  // namespace heddle::ptx
