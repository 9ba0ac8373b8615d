#pragma once

// Reductions in passes. Each pass shortens the axis by a fixed pattern, with no atomics, so a
// result depends on neither the schedule nor the number of processors.

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "heddle/ops/plan.hpp"
#include "ops/kernel_parts.hpp"

namespace heddle::ops {

/// What some elements have been reduced to.
using State = std::vector<AnyVal>;

/// A reduction's arithmetic, inside a kernel.
struct Reducer {
  State identity;
  /// From a few elements in the computed type. `position(i)` is the index of the `i`th on the axis.
  std::function<State(std::span<const AnyVal>, const std::function<Index(int)>& position)> start;
  std::function<State(const State&, const State&)> combine;
  std::function<AnyVal(const State&)> finish;
};

/// `centre` is the line's own number in the array of that name, where the reduction has one.
using MakeReducer = Reducer(const Operands& in, ElementType type,
                            const std::optional<AnyVal>& centre);

void trace_reduction(const Operands& in, MakeReducer* make);

template <MakeReducer* make>
void reduction_kernel(const Operands& in) {
  trace_reduction(in, make);
}

/// How a pass deals the elements to the threads.
enum class Walk : std::uint8_t {
  rows,     ///< a warp takes a chunk of a contiguous line
  columns,  ///< a warp takes a chunk of 32 lines that lie side by side
  lines,    ///< a thread takes a whole line
};

/// A contiguous array as [outer][n][inner], whose lines run along `n`.
struct Lines {
  Size outer = 1, n = 0, inner = 1;
};

struct Reduction {
  std::string name;
  void (*kernel)(const Operands&) = nullptr;  ///< a `reduction_kernel`
  ElementType type{};                         ///< that it computes in
  std::vector<ElementType> state;
  Array input;  ///< like the rest, contiguous
  Lines lines;
  std::optional<Array> centre;  ///< [outer][inner]
  Array output;                 ///< likewise
  bool is_for_cpu = false;
  std::vector<Operand> operands;  ///< those that the reducer takes
};

void plan_reduction(Plan& plan, const Reduction& reduction);

/// Around the parameter `axis`, or one line of everything, with the dimensions `batch`, `n` and
/// `inner`.
[[nodiscard]] Lines lines_of(Plan& plan, const Array& array);
[[nodiscard]] std::vector<Parameter> with_line_dimensions(std::vector<Parameter> parameters);
[[nodiscard]] std::vector<Layout> example_of_lines(const Request& request);

}  // namespace heddle::ops
