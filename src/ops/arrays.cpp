#include "ops/arrays.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <numeric>

namespace heddle::ops {

using std::int64_t;

int64_t Array::size() const { return product(shape); }

bool Array::is_contiguous() const {
  if (size() == 0) return true;
  int64_t span = 1;
  for (int axis = rank() - 1; axis >= 0; --axis) {
    if (shape[axis] != 1 && strides[axis] != span) return false;
    span *= shape[axis];
  }
  return true;
}

bool Array::is_aligned(std::size_t bytes) const {
  return memory_alignment % bytes == 0 && offset * size_of(type) % bytes == 0;
}

Array Array::reshape(std::vector<int64_t> extents) const {
  if (!is_contiguous() || product(extents) != size()) {
    throw InputError(ErrorCode::invalid_argument,
                     fmt::format("{} with strides {} cannot take the shape {}", to_string(),
                                 ops::to_string(strides), ops::to_string(extents)));
  }
  Array result = *this;
  result.strides = contiguous_strides(extents);
  result.shape = std::move(extents);
  return result;
}

std::string Array::to_string() const {
  return fmt::format("{} ({} {})", name, name_of(type), ops::to_string(shape));
}

std::string to_string(std::span<const int64_t> shape) {
  return fmt::format("[{}]", fmt::join(shape, ", "));
}

int64_t product(std::span<const int64_t> extents) {
  return std::accumulate(extents.begin(), extents.end(), int64_t{1}, std::multiplies());
}

std::vector<int64_t> contiguous_strides(std::span<const int64_t> shape) {
  std::vector<int64_t> strides(shape.size());
  int64_t stride = 1;
  for (std::size_t axis = shape.size(); axis-- > 0;) {
    strides[axis] = stride;
    stride *= std::max<int64_t>(shape[axis], 1);
  }
  return strides;
}

bool is_floating(ElementType type) { return type >= ElementType::f16; }

int bytes_of(ElementType type) { return static_cast<int>(size_of(type)); }

ElementType computed_type(ElementType type) {
  return type == ElementType::f16 || type == ElementType::bf16 ? ElementType::f32 : type;
}

void require_floating(const Request& request, const Array& array) {
  if (is_floating(array.type)) return;
  request.refuse(fmt::format("{} is not of f16, bf16, f32 or f64", array.to_string()));
}

void require_same_type(const Request& request, const Array& a, const Array& b) {
  if (a.type == b.type) return;
  request.refuse(fmt::format("{} and {} differ in type", a.to_string(), b.to_string()));
}

void require_readable_as(const Request& request, const Array& array, ElementType type) {
  if (array.type == type || computed_type(array.type) == type) return;
  request.refuse(fmt::format("the function takes {} for {}", name_of(type), array.to_string()));
}

int axis_of(const Request& request, const Array& array) {
  const int64_t axis = request.integer("axis");
  if (axis < -array.rank() || axis >= array.rank())
    request.refuse(fmt::format("{} has no axis {}", array.to_string(), axis));
  return static_cast<int>(axis < 0 ? axis + array.rank() : axis);
}

Array broadcast(const Request& request, Array array, const std::vector<int64_t>& shape) {
  if (array.shape == shape) return array;
  const int missing = static_cast<int>(shape.size()) - array.rank();
  std::vector<int64_t> strides(shape.size());
  for (int axis = 0; axis < array.rank(); ++axis) {
    if (missing < 0 || (array.shape[axis] != 1 && array.shape[axis] != shape[missing + axis])) {
      request.refuse(
          fmt::format("{} does not broadcast to {}", array.to_string(), to_string(shape)));
    }
    if (array.shape[axis] != 1) strides[missing + axis] = array.strides[axis];
  }
  array.shape = shape;
  array.strides = std::move(strides);
  return array;
}

std::vector<std::string> gpu_and_cpu(const Request& /*request*/) { return {"gpu", "cpu"}; }

bool wants_cpu_shape(Plan& plan) {
  return plan.variant(is_processor(plan.device()) ? "cpu" : "gpu") == "cpu";
}

bool outgrows_caches(const Array& output) {
  return output.size() * bytes_of(output.type) >= int64_t{16} << 20;
}

}  // namespace heddle::ops
