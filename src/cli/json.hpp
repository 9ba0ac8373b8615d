#pragma once

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "heddle/dim3.hpp"

namespace heddle::cli {

using Json = nlohmann::ordered_json;

inline Json to_json(Dim3 extent) { return {extent.x, extent.y, extent.z}; }

/// On one line of standard output. A file name need not be UTF-8, but JSON must be.
inline void print_json(const Json& value) {
  fmt::print("{}\n", value.dump(-1, ' ', false, Json::error_handler_t::replace));
}

}  // namespace heddle::cli
