#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "table.hpp"

namespace heddle::bench {

/// An option that only one program has.
struct TextOption {
  std::string name;
  std::string* value = nullptr;
  std::string help;
};

struct BenchProgram {
  std::string summary;
  std::vector<TextOption> own_options;
  /// Making the rows measures nothing yet. They may refer to the options.
  std::function<std::vector<Row>(const TableOptions&)> rows;
  std::function<Table(std::span<const Row>, const TableOptions&)> measure;
};

/// Gives the exit status: 0 if every result was right, whatever its speed.
[[nodiscard]] int run_program(const BenchProgram& program, int argc, char** argv);

}  // namespace heddle::bench
