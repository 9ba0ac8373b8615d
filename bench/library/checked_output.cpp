#include "checked_output.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <stdexcept>

#include "heddle/detail/host_number.hpp"

namespace heddle::bench {
namespace {

/// Without numbers, every bit is set, which in each floating-point type is a NaN.
std::vector<std::byte> encode(std::span<const double> numbers, const AnyView& view) {
  std::vector<std::byte> bytes(view.size_bytes(), std::byte{0xff});
  const std::size_t size = size_of(view.type()), period = numbers.size() * size;
  for (std::size_t i = 0; i < numbers.size(); ++i) {
    detail::store_number(&bytes.at(i * size), view.type(), numbers[i]);
  }
  for (std::size_t at = period; period > 0 && at < bytes.size(); at += period) {
    std::memcpy(&bytes[at], bytes.data(), std::min(period, bytes.size() - at));
  }
  return bytes;
}

}  // namespace

AnyView upload(const Stream& stream, std::span<const double> numbers, ElementType type,
               const Shape& shape) {
  AnyView view = AnyView::allocate(stream.device(), type, shape);
  stream.upload_bytes(encode(numbers, view), view);
  return view;
}

CheckedOutput::CheckedOutput(const Stream& stream, ElementType type, const Shape& shape,
                             Answer answer, std::span<const double> initial)
    : stream_(stream),
      view_(AnyView::allocate(stream.device(), type, shape)),
      answer_(std::move(answer)),
      initial_(encode(initial, view_)) {}

CheckedOutput::CheckedOutput(const Stream& stream, const AnyView& original)
    : CheckedOutput(stream, original.type(), original.shape(), {}) {
  accepted_.resize(original.size_bytes());
  stream.download_bytes(original, accepted_);
}

void CheckedOutput::reset() const {
  stream_.upload_bytes(initial_, view_);
  stream_.synchronize();
}

void CheckedOutput::check(std::string_view side) {
  found_.resize(view_.size_bytes());
  stream_.download_bytes(view_, found_);
  if (!accepted_.empty() && std::memcmp(found_.data(), accepted_.data(), found_.size()) == 0)
    return;
  if (answer_.values.empty()) throw std::runtime_error(fmt::format("{} is wrong", side));
  const std::size_t size = size_of(view_.type()), period = answer_.values.size();
  for (std::size_t i = 0, j = 0; i < view_.size(); ++i, j = j + 1 < period ? j + 1 : 0) {
    const double found = detail::load_number(&found_[i * size], view_.type());
    const double wanted = answer_.values[j];
    const double bound = answer_.absolute + answer_.relative * std::abs(wanted);
    if (std::abs(found - wanted) <= bound) continue;
    throw std::runtime_error(fmt::format("{} is wrong: element {} is {}, not {} within {:.2g}",
                                         side, i, found, wanted, bound));
  }
  accepted_.swap(found_);
}

}  // namespace heddle::bench
