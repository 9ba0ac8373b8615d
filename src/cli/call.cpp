#include <chrono>

#include "cli/call_arguments.hpp"
#include "cli/commands.hpp"
#include "cli/output_files.hpp"
#include "cli/times.hpp"

namespace heddle::cli {

Status call(const Device& device, const CallOptions& options) {
  const Keys keys = read_keys(options.operation, options.words, KeyUse::with_arrays);
  check_outputs({options.output});
  const Stream stream(device);
  const CallArguments arguments(stream, keys);

  const auto before = std::chrono::steady_clock::now();
  const ops::Call bound = keys.operation.bind(device, arguments.bindings(), nowhere);
  const std::chrono::duration<double, std::milli> compile_time =
      std::chrono::steady_clock::now() - before;

  const auto dispatch = [&] {
    const Event start = stream.record();
    bound.dispatch(stream, nowhere);
    const Event end = stream.record();
    stream.synchronize();
    return end.milliseconds_since(start);
  };
  std::vector<double> milliseconds = {dispatch()};
  if (options.repeat) {
    milliseconds.resize(*options.repeat);
    for (double& time : milliseconds) {
      arguments.restore();
      time = dispatch();
    }
  }

  const npy::Numbers result = arguments.download_result();
  const npy::Form form{.description = npy::description_of(result.type, result.is_complex),
                       .shape = result.shape};
  OutputFiles files;
  files.write(options.output, {npy::header_for(form), result.bytes});
  files.commit();

  const Times times(compile_time.count(), std::move(milliseconds));
  if (options.json) {
    Json report = {{"device", device.info().id},
                   {"operation", options.operation},
                   {"variant", bound.variant()},
                   {"kernels", Json::array()},
                   {"scratch_bytes", bound.scratch_bytes()}};
    for (const AnyKernel& kernel : bound.kernels()) report["kernels"].push_back(kernel.name());
    times.add_to(report);
    print_json(report);
  } else if (options.repeat) {
    times.print(fmt::format("{} ({})", options.operation, bound.variant()), device.info().id);
  }
  return Status::done;
}

}  // namespace heddle::cli
