#pragma once

#include <cstddef>

namespace heddle::opencl {

/// What a translation may count on beyond the full profile of OpenCL 1.2.
struct Abilities {
  bool f64 = false;             ///< `cl_khr_fp64`
  bool atomics_64 = false;      ///< `cl_khr_int64_base_atomics`
  bool f32_denormals = false;   ///< `CL_FP_DENORM`
  bool exact_division = false;  ///< programs are built with correctly rounded division and roots
  bool sub_groups = false;      ///< `cl_intel_subgroups`, and 32 is a size that can be required
  std::size_t argument_bytes = 1024;
};

}  // namespace heddle::opencl
