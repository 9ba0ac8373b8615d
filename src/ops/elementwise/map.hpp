#pragma once

// The kernel that applies a formula to each element, for any strides.

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "heddle/ops/plan.hpp"

namespace heddle::ops {

/// From one element of each input, in its own type, to that of the output.
using Formula = AnyVal(const Operands& in, std::span<const AnyVal> elements);

void trace_map(const Operands& in, Formula* formula);

template <Formula* formula>
void map_kernel(const Operands& in) {
  trace_map(in, formula);
}

struct Map {
  std::string name;
  void (*kernel)(const Operands&) = nullptr;  ///< a `map_kernel`
  std::vector<Array> inputs;                  ///< these broadcast to the output
  Array output;
  Size count = 0;  ///< of the output's elements
  bool is_for_cpu = false;
  std::vector<Operand> operands;  ///< those that the formula takes
};

void plan_map(Plan& plan, Map map);

/// With any strides, and a conversion where the types differ.
void copy(Plan& plan, const Array& from, const Array& to);
/// `array`, or a copy in scratch memory if it is not contiguous.
[[nodiscard]] Array contiguous(Plan& plan, const Array& array);
/// Has `write` fill `output`, by way of scratch memory if that is not contiguous.
void write_contiguous(Plan& plan, const Array& output,
                      const std::function<void(const Array&)>& write);

}  // namespace heddle::ops
