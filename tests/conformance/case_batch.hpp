#pragma once

// Puts many cases in one kernel, and lays out its inputs and outputs.

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "conformance/case_file.hpp"

namespace heddle::test {

/// How the kernel comes by its inputs.
enum class Inputs : std::uint8_t {
  varying,   ///< each thread loads a row of its own
  uniform,   ///< each block loads one row
  constant,  ///< the last input is in the code, which is repeated for each row
};

/// What came out for one row of a case.
struct Outcome {
  std::string text;      ///< the place, the code, the inputs and the bits of the outputs
  std::string mismatch;  ///< empty where all is as expected
};

/// The kernel `cases(in, out, memory)`. For each register, `in` or `out` has room for 8 bytes a
/// thread, which starts with a dense array, since gathers would take far longer to compile.
/// `memory` has `bytes_per_thread` for each thread.
class Batch {
 public:
  static constexpr std::size_t bytes_per_thread = 128;

  /// The cases share their options.
  Batch(std::vector<Case> cases, Inputs inputs);

  [[nodiscard]] const std::vector<Case>& cases() const { return cases_; }
  [[nodiscard]] Inputs inputs() const { return inputs_; }
  [[nodiscard]] unsigned block() const { return block_; }
  [[nodiscard]] unsigned grid() const { return grid_; }
  [[nodiscard]] std::size_t threads() const { return std::size_t{block_} * grid_; }

  [[nodiscard]] std::string ptx() const;
  [[nodiscard]] std::vector<std::uint8_t> input_bytes() const;
  [[nodiscard]] std::vector<std::uint8_t> unwritten_output_bytes() const;
  [[nodiscard]] std::vector<Outcome> judge(const std::vector<std::uint8_t>& output_bytes) const;

 private:
  [[nodiscard]] std::size_t row_of(const Case& variant, std::size_t thread) const;
  [[nodiscard]] std::string value_for(const std::string& list, std::size_t thread) const;

  std::vector<Case> cases_;
  Inputs inputs_;
  unsigned block_;
  unsigned grid_ = 1;
};

/// Every kernel that it takes to run the cases with such inputs.
[[nodiscard]] std::vector<Batch> batches_of(const std::vector<Case>& cases, Inputs inputs);

}  // namespace heddle::test
