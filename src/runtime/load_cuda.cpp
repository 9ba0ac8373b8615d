#include "heddle/cuda_program.hpp"
#include "heddle/device.hpp"

namespace heddle {

Module Device::load(const CudaProgram& program, const LoadOptions& options) const {
  return load(program.compile(info()), options);
}

}  // namespace heddle
