// bench_cached FILE BLOCK_X BLOCK_Y: readies the kernel of a .cu or .ptx file on `cpu`. Prints the
// milliseconds from the file's name until it can be launched, those of them until there was PTX,
// the bytes by which the process's peak grew, and the gang's width, or 0 for the interpreter.

#include <chrono>
#include <cstdint>
#include <fstream>
#include <iostream>
#include <iterator>
#include <string>

#include "heddle/cuda_program.hpp"
#include "heddle/device.hpp"
#include "peak_memory.hpp"

int main(int argc, char** argv) try {
  using namespace heddle;
  using Clock = std::chrono::steady_clock;
  using Milliseconds = std::chrono::duration<double, std::milli>;
  if (argc != 4) throw std::invalid_argument("usage: bench_cached FILE BLOCK_X BLOCK_Y");
  const std::string path = argv[1];
  const Dim3 block = {static_cast<std::uint32_t>(std::stoul(argv[2])),
                      static_cast<std::uint32_t>(std::stoul(argv[3]))};

  // Another kernel goes first, so that LLVM is loaded. It is PTX, so nothing of NVRTC's is warm.
  const Device device = Device::named("cpu");
  const ExecutionPlan first =
      device.load(Program(".version 7.0\n.target sm_75\n.address_size 64\n.entry first() { ret; }"))
          .kernel("first")
          .prepare({32});
  if (first.path != ExecutionPlan::Path::vector) throw std::runtime_error(first.reason);
  const std::size_t peak_before = bench::peak_resident_bytes();

  const Clock::time_point start = Clock::now();
  std::ifstream file(path);
  if (!file) throw std::runtime_error("cannot read " + path);
  const std::string source(std::istreambuf_iterator<char>(file), {});
  const Program program = path.ends_with(".ptx")
                              ? Program(source, path)
                              : compile_cuda(source, {.file = path}).compile(device.info());
  const Milliseconds until_ptx = Clock::now() - start;
  const Module module = device.load(program);
  const ExecutionPlan plan = module.kernel(module.signatures().at(0).name).prepare(block);
  const Milliseconds until_ready = Clock::now() - start;

  std::cout << until_ready.count() << ' ' << until_ptx.count() << ' '
            << bench::peak_resident_bytes() - peak_before << ' ' << plan.gang_width << '\n';
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
