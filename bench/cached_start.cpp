// bench_cached FILE.cu BLOCK_X BLOCK_Y: prints the milliseconds from the file's name to a kernel
// that is ready to launch on `cpu`, and of those, the milliseconds until there was PTX.

#include <chrono>
#include <cstdint>
#include <fstream>
#include <iostream>
#include <iterator>
#include <string>

#include "heddle/cuda_program.hpp"
#include "heddle/device.hpp"

int main(int argc, char** argv) try {
  using namespace heddle;
  using Clock = std::chrono::steady_clock;
  using Milliseconds = std::chrono::duration<double, std::milli>;
  if (argc != 4) throw std::invalid_argument("usage: bench_cached FILE.cu BLOCK_X BLOCK_Y");
  const Dim3 block = {static_cast<std::uint32_t>(std::stoul(argv[2])),
                      static_cast<std::uint32_t>(std::stoul(argv[3]))};

  // Another kernel goes first, so that LLVM is loaded. It is PTX, so nothing of NVRTC's is warm.
  const Device device = Device::named("cpu");
  device.load(Program(".version 7.0\n.target sm_75\n.address_size 64\n.entry first() { ret; }"))
      .kernel("first")
      .prepare({32});

  const Clock::time_point start = Clock::now();
  std::ifstream file(argv[1]);
  const std::string source(std::istreambuf_iterator<char>(file), {});
  const Program program = compile_cuda(source, {.file = argv[1]}).compile(device.info());
  const Milliseconds until_ptx = Clock::now() - start;
  const Module module = device.load(program);
  const ExecutionPlan plan = module.kernel(module.signatures().at(0).name).prepare(block);
  const Milliseconds until_ready = Clock::now() - start;

  if (plan.path != ExecutionPlan::Path::vector) throw std::runtime_error(plan.reason);
  std::cout << until_ready.count() << ' ' << until_ptx.count() << '\n';
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
