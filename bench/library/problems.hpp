#pragma once

// Calls of the library on seeded inputs, with their answers worked out on the host in double.

#include <memory>
#include <string>
#include <vector>

#include "checked_output.hpp"
#include "heddle/ops/binding.hpp"

namespace heddle::bench {

/// How much one call does.
struct Work {
  double amount = 0;           ///< 0 where only the time matters
  bool is_arithmetic = false;  ///< floating-point operations; else bytes read plus written
};

struct Problem {
  std::string operation;
  ops::Bindings arguments;  ///< with the output
  std::vector<AnyView> inputs;
  std::shared_ptr<CheckedOutput> output;
  Work work;
};

struct GemmSize {
  int m = 0;
  int n = 0;
  int k = 0;
};

struct Window {
  int kernel = 0;
  int stride = 0;
  int padding = 0;
};

inline constexpr float axpy_alpha = 2.5f;

/// A view's address, as a peer takes it. On `cpu` that is the host's.
template <class T>
[[nodiscard]] T* elements(const AnyView& view) {
  return reinterpret_cast<T*>(view.address());
}

[[nodiscard]] inline int extent(const AnyView& view, std::size_t axis) {
  return static_cast<int>(view.shape()[axis]);
}

[[nodiscard]] Problem gemm_problem(const Stream& stream, GemmSize size, ElementType type);
/// The answer is that after so many calls.
[[nodiscard]] Problem axpy_problem(const Stream& stream, std::size_t count, int calls);
/// `sum` or `max` of numbers that are not negative.
[[nodiscard]] Problem reduction_problem(const Stream& stream, const std::string& name,
                                        std::size_t count);
[[nodiscard]] Problem activation_problem(const Stream& stream, const std::string& name,
                                         std::size_t count);
[[nodiscard]] Problem softmax_problem(const Stream& stream, std::size_t rows, std::size_t columns);
/// Of `planes` images of 256×256.
[[nodiscard]] Problem pooling_problem(const Stream& stream, const std::string& name,
                                      std::size_t planes, Window window);
[[nodiscard]] Problem fft_problem(const Stream& stream, std::size_t batch, std::size_t length);

/// For peers: the input of `problem`, copied. It names no operation.
[[nodiscard]] Problem copy_problem(const Stream& stream, const Problem& problem);

}  // namespace heddle::bench
