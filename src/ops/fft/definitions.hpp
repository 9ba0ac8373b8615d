#pragma once

#include <array>
#include <optional>
#include <string_view>

#include "ops/fft/pass.hpp"

namespace heddle::ops::fourier {

/// The dimensions, from the last axis.
inline constexpr std::array axis_names{"n", "m", "l"};

/// What tells the operations of the family apart.
struct Transform {
  std::string_view name;
  bool is_real = false;
  bool is_inverse = false;
  std::optional<int> rank;  ///< how many of the last axes it transforms; none for any number

  [[nodiscard]] Form source() const {
    return !is_real ? Form::complex : is_inverse ? Form::half : Form::real;
  }
  [[nodiscard]] Form target() const {
    return !is_real ? Form::complex : is_inverse ? Form::real : Form::half;
  }
  [[nodiscard]] int named_axes() const { return rank.value_or(axis_names.size()); }
  [[nodiscard]] int example_length() const { return rank ? 256 : 64; }
};

[[nodiscard]] std::optional<Transform> transform_named(std::string_view name);

}  // namespace heddle::ops::fourier
