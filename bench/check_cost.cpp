// bench_check DEVICE FILE.ptx SIZE: runs one of the benchmark's kernels, and prints the median
// milliseconds of a launch, its thread-instructions (0 except on `check`), the bytes that it
// touches, the process's peak resident bytes, and a hash of the first launch's result.

#include <algorithm>
#include <array>
#include <cstdint>
#include <fstream>
#include <iostream>
#include <iterator>
#include <random>
#include <string>
#include <vector>

#include "heddle/check.hpp"
#include "heddle/stream.hpp"
#include "peak_memory.hpp"

namespace {

using namespace heddle;

/// The host holds only a piece of a buffer at a time, so that it adds little to the peak.
constexpr std::size_t piece = 4096;

struct Work {
  LaunchShape shape;
  std::vector<Argument> arguments;
  std::vector<std::size_t> buffers;  ///< in floats; they follow the arguments, the result last
};

Work work_for(const std::string& kernel, std::uint32_t size) {
  const std::size_t square = std::size_t{size} * size;
  const auto n = static_cast<int>(size);
  const LaunchShape row = {.grid = {size / 256}, .block = {256}};
  if (kernel == "saxpy") return {row, {n, 2.5f}, {size, size}};
  if (kernel == "tree_sum") return {row, {n}, {size, size / 256}};
  if (kernel == "transpose") {
    return {{.grid = {size / 32, size / 32}, .block = {32, 8}}, {n, n}, {square, square}};
  }
  if (kernel != "sgemm_tiled") throw std::invalid_argument("there is no launch for " + kernel);
  return {{.grid = {size / 16, size / 16}, .block = {16, 16}}, {n, n, n}, {square, square, square}};
}

View<float> piece_of(const View<float>& buffer, std::size_t start) {
  return buffer.slice(start, std::min(start + piece, buffer.size()));
}

Buffer<float> random_buffer(const Stream& stream, std::size_t size, std::mt19937& random) {
  Buffer<float> buffer(stream.device(), size);
  for (std::size_t start = 0; start < size; start += piece) {
    const View<float> part = piece_of(buffer, start);
    std::vector<float> values(part.size());
    for (float& value : values) value = std::uniform_real_distribution<float>(-1, 1)(random);
    stream.upload(values, part);
    stream.synchronize();
  }
  return buffer;
}

std::size_t hash_of(const Stream& stream, const View<float>& buffer) {
  std::size_t hash = 0;
  for (std::size_t start = 0; start < buffer.size(); start += piece) {
    for (const float value : stream.download(piece_of(buffer, start))) {
      hash = 31 * hash + std::hash<float>{}(value);
    }
  }
  return hash;
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 4) throw std::invalid_argument("usage: bench_check DEVICE FILE.ptx SIZE");
  const Stream stream(Device::named(argv[1]));
  std::ifstream file(argv[2]);
  const Program program(std::string(std::istreambuf_iterator<char>(file), {}), argv[2]);
  // On `cpu`, LLVM would add to the peak.
  const Module module = stream.device().load(program, {.interpret = true});
  const AnyKernel kernel = module.kernel(module.signatures().at(0).name);

  Work work = work_for(kernel.name(), static_cast<std::uint32_t>(std::stoul(argv[3])));
  std::mt19937 random(1);
  std::vector<Buffer<float>> buffers;
  std::size_t touched = 0;
  for (const std::size_t size : work.buffers) {
    buffers.push_back(random_buffer(stream, size, random));
    work.arguments.emplace_back(buffers.back());
    touched += buffers.back().size_bytes();
  }
  const auto launch = [&] {
    const Event start = stream.record();
    stream.launch(kernel, work.shape, work.arguments);
    return stream.record().milliseconds_since(start);
  };
  launch();
  const std::size_t hash = hash_of(stream, buffers.back());

  std::array<double, 5> times{};
  std::uint64_t instructions = 0;
  if (stream.device().info().id == "check") {
    std::ranges::generate(times, launch);
    std::ranges::sort(times);
    start_profile(kernel);
    launch();
    for (const LineProfile& line : profile_of(kernel)) instructions += line.thread_instructions;
  }
  std::cout << times[times.size() / 2] << ' ' << instructions << ' ' << touched << ' '
            << bench::peak_resident_bytes() << ' ' << hash << '\n';
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
