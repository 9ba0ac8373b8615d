#pragma once

// What the definitions of the library's operations share.

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "heddle/ops/plan.hpp"

namespace heddle::ops {

/// That of new memory, in bytes.
inline constexpr std::size_t best_alignment = 256;

/// `[3, 4]`.
[[nodiscard]] std::string to_string(std::span<const std::int64_t> shape);
[[nodiscard]] std::int64_t product(std::span<const std::int64_t> extents);
[[nodiscard]] std::vector<std::int64_t> contiguous_strides(std::span<const std::int64_t> shape);

[[nodiscard]] bool is_floating(ElementType type);
[[nodiscard]] int bytes_of(ElementType type);
/// As `Computed`: f32 for the 16-bit floats.
[[nodiscard]] ElementType computed_type(ElementType type);

void require_floating(const Request& request, const Array& array);
void require_same_type(const Request& request, const Array& a, const Array& b);
/// For the input of a function, whose parameter is of that type.
void require_readable_as(const Request& request, const Array& array, ElementType type);
/// The parameter `axis`, counted from 0.
[[nodiscard]] int axis_of(const Request& request, const Array& array);

/// `array` repeated to `shape`, by NumPy's rules; it refuses where they forbid that.
[[nodiscard]] Array broadcast(const Request& request, Array array,
                              const std::vector<std::int64_t>& shape);

[[nodiscard]] inline bool is_processor(const DeviceInfo& device) { return device.vector_bytes > 0; }
/// `gpu` and `cpu`, for a `Definition`.
[[nodiscard]] std::vector<std::string> gpu_and_cpu(const Request& request);
/// Whether the variant is `cpu`. Call it after the dimensions.
[[nodiscard]] bool wants_cpu_shape(Plan& plan);
/// Whether an output is too large to stay in a processor's caches.
[[nodiscard]] bool outgrows_caches(const Array& output);

/// Of a kernel that is a template over the computed type: `by_precision(type, f<float>,
/// f<double>)`.
template <class Kernel>
[[nodiscard]] Kernel* by_precision(ElementType type, Kernel* single, Kernel* twice) {
  return type == ElementType::f64 ? twice : single;
}

}  // namespace heddle::ops
