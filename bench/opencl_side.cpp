#define CL_HPP_ENABLE_EXCEPTIONS
#define CL_HPP_MINIMUM_OPENCL_VERSION 120
#define CL_HPP_TARGET_OPENCL_VERSION 120
#include <CL/opencl.hpp>
#include <stdexcept>
#include <variant>
#include <vector>

#include "side.hpp"

namespace heddle::bench {
namespace {

/// The caller chooses the runtime by letting the loader see no other, with `OCL_ICD_VENDORS`.
cl::Device only_cpu_device() {
  std::vector<cl::Platform> platforms;
  cl::Platform::get(&platforms);
  if (platforms.size() != 1) {
    throw std::runtime_error("set OCL_ICD_VENDORS to a folder that lists one OpenCL runtime");
  }
  std::vector<cl::Device> devices;
  platforms.front().getDevices(CL_DEVICE_TYPE_CPU, &devices);
  if (devices.empty()) throw std::runtime_error("the OpenCL runtime has no CPU device");
  return devices.front();
}

class OpenClSide final : public Side {
 public:
  [[nodiscard]] SideInfo info() const override {
    return {.device = device_.getInfo<CL_DEVICE_NAME>(),
            .version = device_.getInfo<CL_DRIVER_VERSION>(),
            .threads = static_cast<int>(device_.getInfo<CL_DEVICE_MAX_COMPUTE_UNITS>())};
  }

  [[nodiscard]] std::string_view extension() const override { return ".cl"; }

  void add_number(Number number) override {
    std::visit([&](auto value) { arguments_.emplace_back(value); }, number);
  }

  void add_buffer(std::size_t bytes) override {
    arguments_.emplace_back(cl::Buffer(context_, CL_MEM_READ_WRITE, bytes));
  }

  void upload(std::size_t argument, std::span<const std::byte> from) override {
    queue_.enqueueWriteBuffer(buffer(argument), CL_TRUE, 0, from.size(), from.data());
    queue_.finish();
  }

  void download(std::size_t argument, std::span<std::byte> to) override {
    queue_.enqueueReadBuffer(buffer(argument), CL_TRUE, 0, to.size(), to.data());
  }

  std::string build(const std::string& source, const std::string& name, Extent /*block*/) override {
    const cl::Program program(context_, source);
    try {
      // The default is 1.2, which has no sub-groups.
      program.build(source.find("sub_group") == std::string::npos ? "" : "-cl-std=CL3.0");
    } catch (const cl::BuildError&) {
      throw std::runtime_error(name + ".cl does not compile:\n" +
                               program.getBuildInfo<CL_PROGRAM_BUILD_LOG>(device_));
    }
    kernel_ = cl::Kernel(program, name.c_str());
    for (cl_uint i = 0; i < arguments_.size(); ++i) {
      std::visit([&](const auto& value) { kernel_.setArg(i, value); }, arguments_[i]);
    }
    return {};
  }

  void launch_and_wait(Extent grid, Extent block) override {
    const std::size_t width = std::size_t{grid[0]} * block[0];
    const std::size_t height = std::size_t{grid[1]} * block[1];
    if (height == 1) {
      queue_.enqueueNDRangeKernel(kernel_, cl::NullRange, {width}, {block[0]});
    } else {
      queue_.enqueueNDRangeKernel(kernel_, cl::NullRange, {width, height}, {block[0], block[1]});
    }
    queue_.finish();
  }

 private:
  [[nodiscard]] const cl::Buffer& buffer(std::size_t argument) const {
    return std::get<cl::Buffer>(arguments_.at(argument));
  }

  cl::Device device_ = only_cpu_device();
  cl::Context context_{device_};
  cl::CommandQueue queue_{context_, device_};
  cl::Kernel kernel_;
  std::vector<std::variant<int, std::uint64_t, float, cl::Buffer>> arguments_;
};

}  // namespace

std::unique_ptr<Side> make_side(const SideOptions& options) {
  if (options.device || options.gang_width != 0) {
    throw std::runtime_error("--device and --gang are for Heddle's side");
  }
  return std::make_unique<OpenClSide>();
}

}  // namespace heddle::bench
