#pragma once

#include <cstddef>
#include <cstdint>

/// Returns 0, or ends the process where the input has found a fault.
// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* bytes, std::size_t size);
