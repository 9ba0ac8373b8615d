#include "ops/tune/trial.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>

#include "heddle/detail/host_number.hpp"
#include "ops/arrays.hpp"

namespace heddle::ops {
namespace {

/// That of f32 is too tight for a product in tf32.
double tolerance_of(ElementType type) {
  switch (type) {
    case ElementType::f16: return 0x1p-9;
    case ElementType::bf16: return 0x1p-6;
    case ElementType::f32: return 0x1p-14;
    case ElementType::f64: return 0x1p-40;
    default: return 0;
  }
}

}  // namespace

TrialArrays::TrialArrays(Stream stream, const Operation& specialised, CallSite site)
    : stream_(std::move(stream)), site_(site) {
  for (const auto& [name, layout] : specialised.example(site)) {
    const std::vector<std::size_t> shape(layout.shape.begin(), layout.shape.end());
    views_.push_back(AnyView::allocate(stream_.device(), layout.type, shape, site));
    bindings_.push_back({name, views_.back()});
  }
  reads_output_ = specialised.parameter(bindings_.back().name).kind == Parameter::Kind::update;
  // With every bit set, a floating-point number is a NaN.
  initial_output_.assign(output().size_bytes(), std::byte{0xff});
}

std::vector<std::byte> TrialArrays::random_elements(const AnyView& view) {
  const ElementType type = view.type();
  const bool is_integer = !is_floating(type);
  const std::size_t size = size_of(type);
  std::vector<std::byte> bytes(view.size_bytes());
  for (std::size_t at = 0; at < bytes.size(); at += size) {
    const auto bits = static_cast<std::int64_t>(random_());
    if (is_integer) {
      std::memcpy(&bytes[at], &bits, size);
    } else {
      detail::store_number(&bytes[at], type, static_cast<double>(bits) * 0x1p-63);
    }
  }
  return bytes;
}

void TrialArrays::draw() {
  for (const AnyView& input : std::span(views_).first(views_.size() - 1)) {
    stream_.upload_bytes(random_elements(input), input, site_);
  }
  if (reads_output_) initial_output_ = random_elements(output());
}

std::vector<std::byte> TrialArrays::output_of(const Call& call) const {
  stream_.upload_bytes(initial_output_, output(), site_);
  call.dispatch(stream_, site_);
  std::vector<std::byte> bytes(initial_output_.size());
  stream_.download_bytes(output(), bytes, site_);
  return bytes;
}

void Deviation::add(const std::vector<std::byte>& found, const std::vector<std::byte>& reference) {
  constexpr double infinity = std::numeric_limits<double>::infinity();
  const bool is_integer = !is_floating(type_);
  const std::size_t size = size_of(type_);
  for (std::size_t index = 0, at = 0; at < found.size(); ++index, at += size) {
    const double value = detail::load_number(&found[at], type_);
    const double wanted = detail::load_number(&reference[at], type_);
    double distance = std::abs(value - wanted);
    if (!std::isfinite(distance) ||
        (is_integer && std::memcmp(&found[at], &reference[at], size) != 0)) {
      distance = infinity;
    }
    if (std::isfinite(wanted)) largest_ = std::max(largest_, std::abs(wanted));
    if (distance <= worst_) continue;
    worst_ = distance;
    where_ = fmt::format("element {} is {:.7g}", index, value);
    if (&found != &reference) where_ += fmt::format(", not {:.7g}", wanted);
  }
}

std::string Deviation::problem() const {
  return worst_ <= tolerance_of(type_) * largest_ ? "" : where_;
}

}  // namespace heddle::ops
