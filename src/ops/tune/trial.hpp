#pragma once

#include <cstddef>
#include <random>
#include <string>
#include <vector>

#include "heddle/ops/operation.hpp"

namespace heddle::ops {

/// Arrays like those of an operation's example, on which its variants are tried.
class TrialArrays {
 public:
  TrialArrays(Stream stream, const Operation& specialised, CallSite site);

  [[nodiscard]] const Bindings& bindings() const { return bindings_; }
  [[nodiscard]] const AnyView& output() const { return views_.back(); }

  /// New random inputs, of both signs and with all their bits.
  void draw();
  /// What the call writes. No earlier call's output shows through.
  [[nodiscard]] std::vector<std::byte> output_of(const Call& call) const;

 private:
  [[nodiscard]] std::vector<std::byte> random_elements(const AnyView& view);

  Stream stream_;
  CallSite site_;
  std::vector<AnyView> views_;
  Bindings bindings_;
  bool reads_output_;
  std::vector<std::byte> initial_output_;
  std::mt19937_64 random_;
};

/// How far outputs lie from the reference's, as a share of its largest element.
class Deviation {
 public:
  explicit Deviation(ElementType type) : type_(type) {}

  void add(const std::vector<std::byte>& found, const std::vector<std::byte>& reference);
  /// Empty where another order of rounding explains it.
  [[nodiscard]] std::string problem() const;

 private:
  ElementType type_;
  double largest_ = 0;
  double worst_ = 0;
  std::string where_;
};

}  // namespace heddle::ops
