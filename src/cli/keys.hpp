#pragma once

// The KEY=VALUE words of `call`, `emit` and `tune`, read by what the registry says of an operation.

#include <string>
#include <vector>

#include "heddle/ops/operation.hpp"

namespace heddle::cli {

struct ArrayKey {
  ops::Parameter parameter;
  std::string path;
};

struct Keys {
  ops::Operation operation;
  ops::Bindings values;
  std::vector<ArrayKey> arrays;  ///< in the order of the parameters
};

enum class KeyUse : bool { with_arrays, with_sizes };

[[nodiscard]] Keys read_keys(const std::string& operation, const std::vector<std::string>& words,
                             KeyUse use);

/// As in BLAS, an array that is updated is not read where its factor `beta` is 0.
[[nodiscard]] bool reads_its_result(const ops::Operation& operation, const ops::Bindings& given);

/// For the help: the keys of that operation in full, or if there is none such, of all in short.
[[nodiscard]] std::string describe_keys(const std::string& operation, KeyUse use);

}  // namespace heddle::cli
