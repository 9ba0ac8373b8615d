#pragma once

// What an OpenCL device refuses. Any other refusal fails its test.

#include <string>
#include <vector>

#include "conformance/case_file.hpp"
#include "heddle/stream.hpp"

namespace heddle::test {

void remove_refused(std::vector<Case>& cases, const DeviceFeatures& features);

/// Ends the test there, with what it has found so far, if OpenCL is known to refuse the kernel.
[[nodiscard]] AnyKernel kernel_or_skip(const Module& module, const std::string& name,
                                       bool on_opencl);

}  // namespace heddle::test
