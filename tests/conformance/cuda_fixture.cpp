#include "conformance/cuda_fixture.hpp"

#include "conformance/case_file.hpp"
#include "conformance/on_opencl.hpp"
#include "heddle/cuda_program.hpp"
#include "support/nvidia_tools.hpp"

namespace heddle::test {

void CudaKernels::SetUp() {
  OnEveryDevice::SetUp();
  if (!IsSkipped()) HEDDLE_SKIP_UNLESS(has_nvrtc() || find_nvcc(), "NVRTC was not found");
}

bool CudaKernels::use(const Build& build) {
  if (on_gpu() && !build.architecture.empty()) {
    const ComputeCapability own = device().info().compute_capability;
    const std::string number = build.architecture.substr(build.architecture.find('_') + 1);
    if (std::stoi(number) > 10 * own.major + own.minor) return false;
  }
  if (build.is_slow_to_compile && GetParam().label == "cpu" && !is_full_suite()) return false;
  if (on_opencl() && (build.is_slow_to_compile || !is_full_suite()) && !build.option.empty())
    return false;
  build_ = build;
  module_.reset();
  return true;
}

void CudaKernels::with_builds(const std::vector<Build>& others,
                              const std::function<void()>& check) {
  check();
  for (const Build& build : others) {
    SCOPED_TRACE("built with " + build.architecture + build.option);
    if (use(build)) check();
  }
}

const Module& CudaKernels::module() {
  if (module_) return *module_;
  const std::string source = read_file(conformance_folder() / "kernels" / file_);
  std::vector<std::string> flags;
  if (!build_.option.empty()) flags.push_back(build_.option);
  if (has_nvrtc()) {
    return module_.emplace(load(compile_cuda(
        source, {.file = file_, .architecture = build_.architecture, .options = flags})));
  }
  // The GPU kit has no NVRTC, but carries what nvcc gave when it was packed.
  flags.push_back("-arch=" + (build_.architecture.empty() ? "compute_80" : build_.architecture));
  return module_.emplace(load(Program(compile_with_nvcc(source, flags), file_)));
}

void CudaKernels::run_generally(const std::string& name, const LaunchShape& shape,
                                const std::vector<Argument>& arguments) {
  stream().launch(kernel_or_skip(module(), name, on_opencl()), shape, arguments);
  stream().synchronize(std::chrono::minutes(1));
}

void CudaKernels::run(const std::string& name, const LaunchShape& shape,
                      const std::vector<Argument>& arguments) {
  const AnyKernel kernel = kernel_or_skip(module(), name, on_opencl());
  stream().launch(kernel, shape, arguments);
  stream().synchronize(std::chrono::minutes(1));
  if (GetParam().label != "cpu" || build_.option == debug_build.option) return;
  const ExecutionPlan plan = kernel.prepare(shape.block);
  EXPECT_TRUE(plan.path == ExecutionPlan::Path::vector && plan.reason.empty())
      << name << " left the vector path: " << plan.reason;
}

}  // namespace heddle::test
