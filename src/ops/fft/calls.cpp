// The typed calls and plans.

#include <fmt/core.h>

#include "heddle/ops/fft.hpp"
#include "ops/arrays.hpp"
#include "ops/fft/definitions.hpp"

namespace heddle::ops {
namespace {

Bindings bindings_of(const Operation& operation, const FftView& x, const FftView& out,
                     const FftnOptions& options, CallSite site) {
  Bindings bindings;
  for (const auto& [name, view] : {std::pair{"x", &x}, std::pair{"out", &out}}) {
    if (view->is_complex() && !operation.parameter(name, site).is_complex) {
      throw InputError(ErrorCode::invalid_argument,
                       fmt::format("{}: '{}' takes real numbers, but was given complex ones",
                                   operation.name(), name),
                       {.location = site});
    }
    bindings.push_back({name, view->parts()});
  }
  if (!operation.parameter("out", site).is_complex && !out.parts().shape().empty())
    bindings.push_back({"n", out.parts().shape().back()});
  if (options.rank) bindings.push_back({"rank", *options.rank});
  if (!options.variant.empty()) bindings.push_back({"variant", options.variant});
  return bindings;
}

void transform(std::string_view name, const Stream& stream, const FftView& x, const FftView& out,
               const FftnOptions& options, CallSite site) {
  const Operation operation = find(name, site);
  operation.dispatch(stream, bindings_of(operation, x, out, options, site), site);
}

Operation specialize(std::string_view name, const FftView& x, const FftView& out,
                     const FftnOptions& options, CallSite site) {
  const std::optional<fourier::Transform> wanted = fourier::transform_named(name);
  const Operation operation = find(name, site);
  if (!wanted) {
    throw InputError(ErrorCode::invalid_argument, fmt::format("'{}' is no Fourier transform", name),
                     {.location = site, .remedy = "Name one such as fft, irfft or fft2."});
  }
  const Layout result = operation.result(bindings_of(operation, x, out, options, site), site);
  const bool takes_signal = wanted->source() != fourier::Form::half;
  std::vector<std::int64_t> shape = result.shape;
  if (takes_signal) shape.assign(x.parts().shape().begin(), x.parts().shape().end());
  if (!wanted->is_real) shape.pop_back();

  Bindings fixed{{"dtype", result.type}};
  const int rank = wanted->rank.value_or(options.rank.value_or(static_cast<int>(shape.size())));
  for (int axis = 0; axis < rank; ++axis) {
    if (axis < std::ssize(fourier::axis_names))
      fixed.push_back({fourier::axis_names[axis], shape.back()});
    shape.pop_back();
  }
  fixed.push_back({"batch", product(shape)});
  if (!wanted->rank) fixed.push_back({"rank", rank});
  if (!options.variant.empty()) fixed.push_back({"variant", options.variant});
  return operation.specialize(fixed, site);
}

}  // namespace

void fft(const Stream& stream, const FftView& x, const FftView& out, const FftOptions& options,
         CallSite site) {
  transform("fft", stream, x, out, {.variant = options.variant}, site);
}
void ifft(const Stream& stream, const FftView& x, const FftView& out, const FftOptions& options,
          CallSite site) {
  transform("ifft", stream, x, out, {.variant = options.variant}, site);
}
void rfft(const Stream& stream, const FftView& x, const FftView& out, const FftOptions& options,
          CallSite site) {
  transform("rfft", stream, x, out, {.variant = options.variant}, site);
}
void irfft(const Stream& stream, const FftView& x, const FftView& out, const FftOptions& options,
           CallSite site) {
  transform("irfft", stream, x, out, {.variant = options.variant}, site);
}

void fft2(const Stream& stream, const FftView& x, const FftView& out, const FftOptions& options,
          CallSite site) {
  transform("fft2", stream, x, out, {.variant = options.variant}, site);
}
void ifft2(const Stream& stream, const FftView& x, const FftView& out, const FftOptions& options,
           CallSite site) {
  transform("ifft2", stream, x, out, {.variant = options.variant}, site);
}
void rfft2(const Stream& stream, const FftView& x, const FftView& out, const FftOptions& options,
           CallSite site) {
  transform("rfft2", stream, x, out, {.variant = options.variant}, site);
}
void irfft2(const Stream& stream, const FftView& x, const FftView& out, const FftOptions& options,
            CallSite site) {
  transform("irfft2", stream, x, out, {.variant = options.variant}, site);
}

void fftn(const Stream& stream, const FftView& x, const FftView& out, const FftnOptions& options,
          CallSite site) {
  transform("fftn", stream, x, out, options, site);
}
void ifftn(const Stream& stream, const FftView& x, const FftView& out, const FftnOptions& options,
           CallSite site) {
  transform("ifftn", stream, x, out, options, site);
}
void rfftn(const Stream& stream, const FftView& x, const FftView& out, const FftnOptions& options,
           CallSite site) {
  transform("rfftn", stream, x, out, options, site);
}
void irfftn(const Stream& stream, const FftView& x, const FftView& out, const FftnOptions& options,
            CallSite site) {
  transform("irfftn", stream, x, out, options, site);
}

FftPlan::FftPlan(std::string_view name, const FftView& x, const FftView& out,
                 const FftnOptions& options, CallSite site)
    : operation_(specialize(name, x, out, options, site)),
      call_(operation_.bind(x.parts().device(), bindings_of(operation_, x, out, {}, site), site)) {}

void FftPlan::dispatch(const Stream& stream, const FftView& x, const FftView& out,
                       CallSite site) const {
  operation_.dispatch(stream, bindings_of(operation_, x, out, {}, site), site);
}

}  // namespace heddle::ops
