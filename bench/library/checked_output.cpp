#include "checked_output.hpp"

#include <fmt/core.h>

#include <cmath>
#include <cstring>
#include <stdexcept>

#include "heddle/detail/host_number.hpp"

namespace heddle::bench {
namespace {

std::vector<std::byte> encode(std::span<const double> numbers, ElementType type) {
  std::vector<std::byte> bytes(numbers.size() * size_of(type));
  const std::size_t size = size_of(type);
  for (std::size_t i = 0; i < numbers.size(); ++i)
    detail::store_number(&bytes[i * size], type, numbers[i]);
  return bytes;
}

}  // namespace

AnyView upload(const Stream& stream, std::span<const double> numbers, ElementType type,
               const Shape& shape) {
  AnyView view = AnyView::allocate(stream.device(), type, shape);
  stream.upload_bytes(encode(numbers, type), view);
  return view;
}

CheckedOutput::CheckedOutput(const Stream& stream, ElementType type, const Shape& shape,
                             Answer answer, std::span<const double> initial)
    : stream_(stream),
      view_(AnyView::allocate(stream.device(), type, shape)),
      answer_(std::move(answer)),
      initial_(encode(initial, type)) {
  // With every bit set, each of the types is a NaN.
  initial_.resize(view_.size_bytes(), std::byte{0xff});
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
  const std::size_t size = size_of(view_.type());
  for (std::size_t i = 0; i < view_.size(); ++i) {
    const double found = detail::load_number(&found_[i * size], view_.type());
    const double wanted = answer_.values.at(i);
    const double bound = answer_.absolute + answer_.relative * std::abs(wanted);
    if (std::abs(found - wanted) <= bound) continue;
    throw std::runtime_error(fmt::format("{} is wrong: element {} is {}, not {} within {:.2g}",
                                         side, i, found, wanted, bound));
  }
  accepted_.swap(found_);
}

}  // namespace heddle::bench
