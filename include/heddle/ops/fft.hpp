#pragma once

// Fourier transforms, as NumPy defines and scales them. See docs/fft.md.

#include <optional>
#include <string>

#include "heddle/ops/operation.hpp"

namespace heddle::detail {

/// Such as `std::complex<float>`, whose header is slow to compile.
template <class C>
concept ComplexNumber = requires(C number) {
  { number.real() } -> std::floating_point;
  { number.imag() } -> std::same_as<decltype(number.real())>;
  requires sizeof(C) == 2 * sizeof(number.real());
};

}  // namespace heddle::detail

namespace heddle::ops {

/// A view of real or complex numbers. Where complex ones are wanted, it may also be of real ones
/// with a last axis of 2.
class FftView {
 public:
  FftView(AnyView view) : parts_(std::move(view)) {}
  template <Element T>
  FftView(const View<T>& view) : parts_(view) {}
  template <detail::ComplexNumber C>
  FftView(const View<C>& view)
      : parts_(AnyView::members_of<decltype(std::declval<const C&>().real())>(view)),
        is_complex_(true) {}

  [[nodiscard]] const AnyView& parts() const { return parts_; }
  /// Whether its type says so.
  [[nodiscard]] bool is_complex() const { return is_complex_; }

 private:
  AnyView parts_;
  bool is_complex_ = false;
};

struct FftOptions {
  std::string variant;  ///< `gpu` or `cpu`; by default, what suits the device
};

struct FftnOptions {
  std::optional<int> rank;  ///< how many of the last axes to transform; by default, all
  std::string variant;
};

// Each transforms the last axes of `x` into `out`, and the other axes are a batch. A complex
// transform may work in place. A real one's spectrum has `n / 2 + 1` bins along the last axis, and
// its inverse takes `n` from `out`.

void fft(const Stream& stream, const FftView& x, const FftView& out, const FftOptions& options = {},
         CallSite site = CallSite::here());
void ifft(const Stream& stream, const FftView& x, const FftView& out,
          const FftOptions& options = {}, CallSite site = CallSite::here());
void rfft(const Stream& stream, const FftView& x, const FftView& out,
          const FftOptions& options = {}, CallSite site = CallSite::here());
void irfft(const Stream& stream, const FftView& x, const FftView& out,
           const FftOptions& options = {}, CallSite site = CallSite::here());

void fft2(const Stream& stream, const FftView& x, const FftView& out,
          const FftOptions& options = {}, CallSite site = CallSite::here());
void ifft2(const Stream& stream, const FftView& x, const FftView& out,
           const FftOptions& options = {}, CallSite site = CallSite::here());
void rfft2(const Stream& stream, const FftView& x, const FftView& out,
           const FftOptions& options = {}, CallSite site = CallSite::here());
void irfft2(const Stream& stream, const FftView& x, const FftView& out,
            const FftOptions& options = {}, CallSite site = CallSite::here());

void fftn(const Stream& stream, const FftView& x, const FftView& out,
          const FftnOptions& options = {}, CallSite site = CallSite::here());
void ifftn(const Stream& stream, const FftView& x, const FftView& out,
           const FftnOptions& options = {}, CallSite site = CallSite::here());
void rfftn(const Stream& stream, const FftView& x, const FftView& out,
           const FftnOptions& options = {}, CallSite site = CallSite::here());
void irfftn(const Stream& stream, const FftView& x, const FftView& out,
            const FftnOptions& options = {}, CallSite site = CallSite::here());

/// A transform whose kernels and tables are ready, with its type and every size as constants.
class FftPlan {
 public:
  /// `name` is that of a function above. The plan keeps the views alive, and does not touch them.
  FftPlan(std::string_view name, const FftView& x, const FftView& out,
          const FftnOptions& options = {}, CallSite site = CallSite::here());

  void dispatch(const Stream& stream, CallSite site = CallSite::here()) const {
    call_.dispatch(stream, site);
  }
  /// On other views, which must have the same type and sizes.
  void dispatch(const Stream& stream, const FftView& x, const FftView& out,
                CallSite site = CallSite::here()) const;

  [[nodiscard]] const Call& call() const { return call_; }

 private:
  Operation operation_;
  Call call_;
};

}  // namespace heddle::ops
