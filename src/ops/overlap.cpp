// Whether views share memory. Interleaved views, such as two blocks of one matrix, do not.

#include <fmt/core.h>

#include <algorithm>
#include <functional>
#include <map>
#include <numeric>

#include "ops/arrays.hpp"
#include "ops/draft.hpp"

namespace heddle::ops {
namespace {

using std::int64_t;

/// From a step to how many times it may be taken, the longest first.
using Steps = std::map<int64_t, int64_t, std::greater<>>;

/// Whether some steps add up to `distance`. That is a knapsack problem, so where the budget runs
/// out the answer is yes.
bool reaches(Steps::const_iterator first, Steps::const_iterator end, int64_t distance,
             int& budget) {
  if (first == end) return distance == 0;
  const auto [step, most] = *first;
  int64_t others = 0;
  int64_t divisor = step;
  for (auto later = std::next(first); later != end; ++later) {
    others += later->first * later->second;
    divisor = std::gcd(divisor, later->first);
  }
  if (distance % divisor != 0) return false;
  for (int64_t count = std::min(most, distance / step);
       count >= 0 && distance - count * step <= others; --count) {
    --budget;
    if (budget < 0 || reaches(std::next(first), end, distance - count * step, budget)) return true;
  }
  return false;
}

/// Walks up from the first byte of one and down from the last byte of the other, to see if they
/// meet.
bool overlap(const Array& a, const AnyView& a_row, const Array& b, const AnyView& b_row) {
  if (a_row.empty() || b_row.empty()) return false;
  const std::uint64_t b_end = b_row.address() + b_row.size_bytes();
  if (b_end <= a_row.address() || a_row.address() + a_row.size_bytes() <= b_row.address())
    return false;
  Steps steps;
  for (const Array* array : {&a, &b}) {
    const auto bytes = static_cast<int64_t>(size_of(array->type));
    steps[1] += bytes - 1;
    for (int axis = 0; axis < array->rank(); ++axis) {
      if (array->shape[axis] > 1 && array->strides[axis] != 0)
        steps[array->strides[axis] * bytes] += array->shape[axis] - 1;
    }
  }
  int budget = 100'000;
  return reaches(steps.begin(), steps.end(), static_cast<int64_t>(b_end - 1 - a_row.address()),
                 budget);
}

bool is_same_view(const Array& a, const AnyView& a_row, const Array& b, const AnyView& b_row) {
  if (a_row.address() != b_row.address() || a.shape != b.shape ||
      size_of(a.type) != size_of(b.type))
    return false;
  for (int axis = 0; axis < a.rank(); ++axis) {
    if (a.shape[axis] > 1 && a.strides[axis] != b.strides[axis]) return false;
  }
  return true;
}

/// Unless each axis steps over all of the finer ones.
bool may_repeat_elements(const Array& array) {
  if (array.is_contiguous()) return false;
  std::multimap<int64_t, int64_t> axes;
  for (int axis = 0; axis < array.rank(); ++axis) {
    if (array.shape[axis] > 1) axes.emplace(array.strides[axis], array.shape[axis]);
  }
  int64_t span = 1;
  for (const auto& [stride, extent] : axes) {
    if (stride < span) return true;
    span += stride * (extent - 1);
  }
  return false;
}

}  // namespace

void check_overlap(detail::PlanDraft& draft) {
  const Request request(draft);
  const std::size_t written = output_index(draft.definition);
  const Array& output = draft.slots[written].arrays.front();
  if (may_repeat_elements(output)) {
    request.refuse(fmt::format("the axes of {} overlap, with strides {}", output.to_string(),
                               to_string(output.strides)));
  }
  const std::optional<AnyView>& output_row = draft.memories[output.memory].row;
  for (std::size_t index = 0; index < draft.slots.size(); ++index) {
    const bool may_be_output = draft.definition.parameters[index].may_be_output;
    for (const Array& input : draft.slots[index].arrays) {
      const std::optional<AnyView>& row = draft.memories[input.memory].row;
      if (index == written || !row || !output_row) continue;
      if (may_be_output && is_same_view(input, *row, output, *output_row)) continue;
      if (overlap(input, *row, output, *output_row)) {
        request.refuse(
            fmt::format("{} overlaps {}", output.to_string(), input.to_string()),
            may_be_output ? "Give the very same view, or other memory." : "Write to other memory.");
      }
    }
  }
}

}  // namespace heddle::ops
