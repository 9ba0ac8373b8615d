// bench_driver: times the same launches on `cpu` through the C++ API and through the driver
// library.

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <stdexcept>
#include <string>
#include <thread>
#include <vector>

#include "heddle/heddle.hpp"

// Handles are pointers, and addresses have 64 bits.
extern "C" {
// NOLINTBEGIN(readability-identifier-naming)
int cuInit(unsigned flags);
int cuCtxCreate_v2(void** context, unsigned flags, int device);
int cuStreamCreate(void** stream, unsigned flags);
int cuStreamSynchronize(void* stream);
int cuModuleLoadData(void** module, const void* image);
int cuModuleGetFunction(void** function, void* module, const char* name);
int cuMemAlloc_v2(std::uint64_t* address, std::size_t bytes);
int cuMemcpyHtoD_v2(std::uint64_t to, const void* from, std::size_t bytes);
int cuMemcpyDtoH_v2(void* to, std::uint64_t from, std::size_t bytes);
int cuLaunchKernel(void* function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                   unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes,
                   void* stream, void** arguments, void** extra);
// NOLINTEND(readability-identifier-naming)
}

namespace {

using namespace heddle;

constexpr int rounds = 15;

struct Row {
  const char* title;
  std::uint32_t blocks;
  std::uint32_t threads;
  int steps;     ///< of each thread
  int launches;  ///< in a turn
  bool waits_for_each;
};

struct Side {
  std::function<void()> launch;
  std::function<void()> wait;
  std::vector<double> microseconds;
};

/// Adds 1 to each element, `steps` times over.
void count_up(Ptr<float> x, Val<int> steps) {
  const Val i = block_index().x * block_size().x + thread_index().x;
  Var<float> value = x[i];
  for_range(0, steps, [&](const Val<int>&) { value = value + 1.0f; });
  x[i] = value;
}

void check(int result) {
  if (result != 0) throw std::runtime_error("the driver library gave " + std::to_string(result));
}

void take_turn(Side& side, const Row& row) {
  std::this_thread::sleep_for(
      std::chrono::milliseconds(2));  // the other side's workers go to sleep
  const auto start = std::chrono::steady_clock::now();
  for (int i = 0; i < row.launches; ++i) {
    side.launch();
    if (row.waits_for_each) side.wait();
  }
  side.wait();
  const std::chrono::duration<double, std::micro> time = std::chrono::steady_clock::now() - start;
  side.microseconds.push_back(time.count() / row.launches);
}

/// Without the first turn, which compiles.
double median(std::vector<double> times) {
  times.erase(times.begin());
  std::ranges::sort(times);
  return times[times.size() / 2];
}

void measure(const Row& row) {
  const auto program = trace("count_up", count_up);
  std::vector<float> host(std::size_t{row.blocks} * row.threads);
  const std::size_t bytes = sizeof(float) * host.size();
  int steps = row.steps;

  const Stream stream(Device::named("cpu"));
  const Kernel kernel = stream.device().load(program);
  const Buffer buffer = stream.upload(host);
  Side own = {
      [&] { stream.launch(kernel, {.grid = {row.blocks}, .block = {row.threads}}, buffer, steps); },
      [&] { stream.synchronize(); }};

  void* queue = nullptr;
  void* module = nullptr;
  void* function = nullptr;
  std::uint64_t address = 0;
  void* arguments[] = {&address, &steps};
  check(cuStreamCreate(&queue, 0));
  check(cuModuleLoadData(&module, program.ptx().c_str()));
  check(cuModuleGetFunction(&function, module, "count_up"));
  check(cuMemAlloc_v2(&address, bytes));
  check(cuMemcpyHtoD_v2(address, host.data(), bytes));
  Side driver = {[&] {
                   check(cuLaunchKernel(function, row.blocks, 1, 1, row.threads, 1, 1, 0, queue,
                                        arguments, nullptr));
                 },
                 [&] { check(cuStreamSynchronize(queue)); }};

  for (int round = 0; round <= rounds; ++round) {
    take_turn(round % 2 == 0 ? own : driver, row);
    take_turn(round % 2 == 0 ? driver : own, row);
  }
  const std::vector expected(host.size(), static_cast<float>((rounds + 1) * row.launches * steps));
  check(cuMemcpyDtoH_v2(host.data(), address, bytes));
  if (host != expected || stream.download(buffer) != expected)
    throw std::runtime_error(std::string(row.title) + ": a result is wrong");

  const double direct = median(own.microseconds);
  const double through = median(driver.microseconds);
  std::printf("| %s | %.2f | %.2f | %+.2f | %.2f× |\n", row.title, direct, through,
              through - direct, through / direct);
}

}  // namespace

int main() try {
  setenv("HEDDLE_DRIVER_DEVICE", "cpu", 1);
  void* context = nullptr;
  check(cuInit(0));
  check(cuCtxCreate_v2(&context, 0, 0));
  std::puts(
      "| a launch of | C++ API, µs | driver library, µs | added, µs | ratio "
      "|\n|---|---|---|---|---|");
  measure({"one warp, and a wait", 1, 32, 1, 5000, true});
  measure({"one warp, 5,000 in a row", 1, 32, 1, 5000, false});
  measure({"2²⁴ threads, one addition each", 65536, 256, 1, 5, true});
  measure({"2¹⁸ threads, 1,000 additions each", 1024, 256, 1000, 3, true});
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "bench_driver: %s\n", error.what());
  return 1;
}
