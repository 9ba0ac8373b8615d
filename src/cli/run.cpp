#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <cstdlib>

#include "base/fail.hpp"
#include "cli/commands.hpp"
#include "cli/json.hpp"
#include "cli/kernel_arguments.hpp"
#include "cli/source_file.hpp"
#include "heddle/stream.hpp"

namespace heddle::cli {
namespace {

AnyKernel chosen_kernel(const Module& module, const RunOptions& options) {
  const CallSite whole_file{options.file.c_str()};
  if (options.kernel) return module.kernel(*options.kernel, whole_file);
  std::vector<std::string_view> names;
  for (const ptx::Signature& signature : module.signatures()) names.push_back(signature.name);
  if (names.empty()) fail(ErrorCode::not_found, "the file has no kernel", {.location = whole_file});
  if (names.size() > 1) {
    fail(ErrorCode::invalid_argument, fmt::format("the file has {} kernels", names.size()),
         {.location = whole_file,
          .remedy = fmt::format("Choose one with --kernel: {}.", fmt::join(names, ", "))});
  }
  return module.kernel(names.front(), whole_file);
}

void wait_within(const Stream& stream, double seconds, CallSite entry) {
  try {
    stream.synchronize(std::chrono::duration<double>(seconds), entry);
  } catch (const KernelError& error) {
    if (error.code() != ErrorCode::time_limit) throw;
    // Only the end of the process stops a kernel on a GPU, and a destructor would wait for it.
    std::_Exit(static_cast<int>(report(error)));
  }
}

/// The milliseconds of each launch, apart from a warm-up.
std::vector<double> time_launches(const Stream& stream, const AnyKernel& kernel, CallSite entry,
                                  const KernelArguments& arguments, const RunOptions& options) {
  const LaunchShape shape{options.grid, options.block, options.shared_bytes, entry};
  const auto launch = [&] {
    const Event start = stream.record();
    stream.launch(kernel, shape, arguments.values());
    const Event end = stream.record();
    if (options.timeout_seconds) wait_within(stream, *options.timeout_seconds, entry);
    stream.synchronize();
    return end.milliseconds_since(start);
  };
  const double first = launch();
  if (!options.repeat) return {first};
  std::vector<double> times(*options.repeat);
  for (double& time : times) {
    arguments.restore();
    time = launch();
  }
  return times;
}

std::string_view name_of(ExecutionPlan::Path path) {
  switch (path) {
    case ExecutionPlan::Path::native: return "native";
    case ExecutionPlan::Path::vector: return "vector";
    case ExecutionPlan::Path::interpreter: break;
  }
  return "interpreter";
}

}  // namespace

Status run(const Device& device, const RunOptions& options) {
  const Program program = read_program(options.file);
  if (!options.cuda_options.empty()) {
    fail(ErrorCode::invalid_argument, "--arch, -D and -I do not apply to PTX",
         {.location = Location(options.file)});
  }

  const auto start = std::chrono::steady_clock::now();
  const AnyKernel kernel =
      chosen_kernel(device.load(program, {.interpret = options.interpret}), options);
  const CallSite entry{options.file.c_str(), kernel.signature().location.line};
  kernel.prepare(options.block, entry);
  const std::chrono::duration<double, std::milli> compile_time =
      std::chrono::steady_clock::now() - start;

  const Stream stream(device);
  const KernelArguments arguments(stream, options.arguments);
  std::vector<double> times = time_launches(stream, kernel, entry, arguments, options);
  arguments.save();

  std::ranges::sort(times);
  const double median = (times[(times.size() - 1) / 2] + times[times.size() / 2]) / 2;
  if (options.json) {
    // Asked again, since it also tells what the launches met.
    const ExecutionPlan plan = kernel.prepare(options.block, entry);
    print_json({{"device", device.info().id},
                {"kernel", kernel.name()},
                {"path", name_of(plan.path)},
                {"gang_width", plan.gang_width},
                {"reason", plan.reason},
                {"compile_ms", compile_time.count()},
                {"kernel_ms", median},
                {"min_ms", times.front()},
                {"max_ms", times.back()},
                {"launches", times.size()}});
  } else if (options.repeat) {
    fmt::print("{} on {}: {:.4g} ms, the median of {} ({:.4g} to {:.4g}); compiled in {:.1f} ms\n",
               kernel.name(), device.info().id, median, times.size(), times.front(), times.back(),
               compile_time.count());
  }
  return Status::done;
}

}  // namespace heddle::cli
