#include <exception>
#include <heddle/heddle.hpp>
#include <iostream>

using namespace heddle;

int main() try {
  const Device device = Device::best();
  const Stream stream(device);
  const Kernel square = device.load(trace("square", [](Ptr<float> x) {
    const Val i = thread_index().x;
    x[i] = x[i] * x[i];
  }));
  const Buffer x = stream.upload(std::vector{1.F, 2.F, 3.F, 4.F});
  stream.launch(square, {.block = {4}}, x);
  const Buffer<float> product(device, {2, 2});
  ops::gemm(stream, x.reshape({2, 2}), x.reshape({2, 2}), product);
  for (const float each : stream.download(product)) std::cout << each << ' ';
  try {
    stream.launch(square, {.block = {4096}}, x);
  } catch (const InputError&) {
    std::cout << "refused\n";
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
