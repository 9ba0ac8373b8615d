#include "libcuda/results.hpp"

#include <algorithm>
#include <array>
#include <string_view>

#include "libcuda/api.hpp"
#include "libcuda/call.hpp"

namespace heddle::libcuda {
namespace {

struct Row {
  constexpr Row(Result code, std::string_view word, const char* meaning)
      : result(code), text(meaning) {
    const std::string_view prefix = code == Result::success ? "CUDA_" : "CUDA_ERROR_";
    std::ranges::transform(word, std::ranges::copy(prefix, name.begin()).out, [](char c) {
      return c >= 'a' && c <= 'z' ? static_cast<char>(c - 'a' + 'A') : c;
    });
  }

  Result result;
  std::array<char, 48> name{};
  const char* text;
};

constexpr std::array rows = {
#define HEDDLE_RESULT(name, number, text) Row(Result::name, #name, text),
#include "libcuda/results.def"
#undef HEDDLE_RESULT
};

const Row* row_of(Result result) {
  const auto* row = std::ranges::find(rows, result, &Row::result);
  return row == rows.end() ? nullptr : row;
}

}  // namespace

const char* name_of(Result result) {
  const Row* row = row_of(result);
  return row == nullptr ? nullptr : row->name.data();
}

Result result_for(ErrorCode code) {
  using enum ErrorCode;
  switch (code) {
    case invalid_ptx: return Result::invalid_ptx;
    case invalid_argument:
    case invalid_launch:
    case invalid_file:
    case limit_exceeded: return Result::invalid_value;
    case not_found: return Result::not_found;
    case unsupported: return Result::not_supported;
    case out_of_memory: return Result::out_of_memory;
    case illegal_address: return Result::illegal_address;
    case assertion: return Result::assert;
    case deadlock:
    case time_limit: return Result::launch_timeout;
    case trap:
    case kernel_failed: return Result::launch_failed;
    default: return Result::unknown;
  }
}

void get_error_name(Result result, const char** name) {
  at(name) = name_of(result);
  require(*name != nullptr, "no result has that number");
}

void get_error_text(Result result, const char** text) {
  const Row* row = row_of(result);
  at(text) = row == nullptr ? nullptr : row->text;
  require(row != nullptr, "no result has that number");
}

}  // namespace heddle::libcuda
