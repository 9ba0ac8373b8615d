#pragma once

// Runs forms that compute on corner values and random ones.

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "heddle/ptx/form.hpp"
#include "heddle/stream.hpp"

namespace heddle::test {

/// A form's operands follow from its spelling alone, with every compiler.
struct FormSamples {
  static constexpr std::size_t count = 512;

  ptx::Form form;
  std::vector<std::uint64_t> rows;  ///< `count` results, and then as many of each of four operands

  /// The first operand is 1.
  [[nodiscard]] std::uint64_t operand(std::size_t which, std::size_t sample) const {
    return rows[which * count + sample];
  }
  /// With one NaN for all, since the ISA leaves open which an instruction gives.
  [[nodiscard]] std::uint64_t canonical(std::uint64_t result) const;
  [[nodiscard]] std::uint64_t result(std::size_t sample) const { return canonical(rows[sample]); }
  /// The form, the operands and the result.
  [[nodiscard]] std::string describe(std::size_t sample) const;
};

/// In blocks of that many threads. It fails the test if the kernel is interpreted unasked.
[[nodiscard]] std::vector<FormSamples> sample_forms(std::span<const ptx::Form> forms,
                                                    const Device& device,
                                                    const LoadOptions& options,
                                                    std::uint32_t threads);

}  // namespace heddle::test
