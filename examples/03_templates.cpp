// CUDA C++ at run time: several kernels in one source, and templates chosen by name expression.

#include <fmt/format.h>

#include <ostream>
#include <string>
#include <vector>

#include "heddle/heddle.hpp"
#include "scenarios.hpp"

namespace heddle::examples {
namespace {

constexpr const char* plain_source = R"(
extern "C" __global__ void scale(float* data, float factor, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) data[i] *= factor;
}

extern "C" __global__ void add(float* data, float term, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) data[i] += term;
}

extern "C" __global__ void clamp(float* data, float low, float high, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) data[i] = fminf(fmaxf(data[i], low), high);
}
)";

constexpr const char* template_source = R"(
#include <cmath>

template <class T> __global__ void scale(T* data, T factor, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) data[i] *= factor;
}

template <class T> __global__ void add(T* data, T term, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) data[i] += term;
}

template <class T> __global__ void clamp(T* data, T low, T high, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) data[i] = std::fmin(std::fmax(data[i], low), high);
}
)";

using Names = std::vector<std::string>;

template <class T>
Names names_for() {
  return {name_expression<T>("scale"), name_expression<T>("add"), name_expression<T>("clamp")};
}

/// Launches the three kernels in turn on one buffer.
template <class T>
bool chain(const Stream& stream, const Module& module, const Names& names, std::ostream& out) {
  const Kernel scale = module.kernel<T*, T, int>(names[0]);
  const Kernel add = module.kernel<T*, T, int>(names[1]);
  const Kernel clamp = module.kernel<T*, T, T, int>(names[2]);

  const Buffer data = stream.upload(std::vector<T>{1, 2, 3, 4, 5, 6, 7, 8});
  const int n = static_cast<int>(data.size());
  stream.launch(scale, cover(n), data, T{2}, n);
  stream.launch(add, cover(n), data, T{10}, n);
  stream.launch(clamp, cover(n), data, T{15}, T{22}, n);

  const std::vector<T> result = stream.download(data);
  const bool right = result == std::vector<T>{15, 15, 16, 18, 20, 22, 22, 22};
  out << fmt::format("{}: {}: {}\n", fmt::join(names, ", "), fmt::join(result, " "),
                     right ? "right" : "WRONG");
  return right;
}

}  // namespace

bool templates(const Device& device, const ScenarioOptions& /*options*/, std::ostream& out) {
  const Module plain = device.load(compile_cuda(plain_source, {.file = "plain.cu"}));

  Names both = names_for<float>();
  const bool has_doubles = device.info().features.f64;
  for (const std::string& name : has_doubles ? names_for<double>() : Names()) both.push_back(name);
  const Module generic =
      device.load(compile_cuda(template_source, {.file = "templates.cu", .names = both}));

  out << fmt::format("Device: {} ({})\n", device.info().name, device.info().id);
  out << "1 to 8, times 2, plus 10, clamped to [15, 22]\n";
  const Stream stream(device);
  bool right = chain<float>(stream, plain, {"scale", "add", "clamp"}, out);
  right &= chain<float>(stream, generic, names_for<float>(), out);
  if (has_doubles) return chain<double>(stream, generic, names_for<double>(), out) && right;
  out << "The templates for double are not run: this device has no f64\n";
  return right;
}

}  // namespace heddle::examples
