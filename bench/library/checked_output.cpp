#include "checked_output.hpp"

#include <fmt/core.h>

#include <cmath>
#include <cstring>
#include <stdexcept>

namespace heddle::bench {
namespace {

/// Calls `use` with a value of the C++ type.
void with_type(ElementType type, const auto& use) {
  switch (type) {
    case ElementType::bf16: return use(BFloat16());
    case ElementType::f32: return use(0.0f);
    case ElementType::f64: return use(0.0);
    default: throw std::logic_error(fmt::format("no benchmark uses {}", name_of(type)));
  }
}

std::vector<std::byte> encode(std::span<const double> numbers, ElementType type) {
  std::vector<std::byte> bytes(numbers.size() * size_of(type));
  with_type(type, [&]<class T>(T element) {
    for (std::size_t i = 0; i < numbers.size(); ++i) {
      element = static_cast<T>(numbers[i]);
      std::memcpy(&bytes[i * sizeof(T)], &element, sizeof(T));
    }
  });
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
  with_type(view_.type(), [&]<class T>(T element) {
    for (std::size_t i = 0; i < view_.size(); ++i) {
      std::memcpy(&element, &found_[i * sizeof(T)], sizeof(T));
      const auto found = static_cast<double>(element);
      const double wanted = answer_.values.at(i);
      const double bound = answer_.absolute + answer_.relative * std::abs(wanted);
      if (std::abs(found - wanted) <= bound) continue;
      throw std::runtime_error(fmt::format("{} is wrong: element {} is {}, not {} within {:.2g}",
                                           side, i, found, wanted, bound));
    }
  });
  accepted_.swap(found_);
}

}  // namespace heddle::bench
