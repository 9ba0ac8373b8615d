#include <fmt/format.h>

#include <chrono>
#include <cstdio>
#include <cstdlib>

#include "base/fail.hpp"
#include "cli/check_json.hpp"
#include "cli/commands.hpp"
#include "cli/findings.hpp"
#include "cli/kernel_arguments.hpp"
#include "cli/profile.hpp"
#include "cli/source_file.hpp"
#include "cli/times.hpp"
#include "cli/whole_lines.hpp"
#include "heddle/explain.hpp"
#include "heddle/stream.hpp"
#include "runtime/names.hpp"

namespace heddle::cli {
namespace {

Program program_for(const Device& device, const RunOptions& options) {
  if (!is_cuda_source(options.file)) {
    if (options.cuda != CudaFlags{}) {
      fail(ErrorCode::invalid_argument, "--arch, -D, -I and -X do not apply to PTX",
           {.location = Location(options.file), .remedy = "The name of CUDA C++ ends in .cu."});
    }
    return read_program(options.file);
  }
  std::vector<std::string> names;
  if (options.kernel && runtime::is_name_expression(*options.kernel)) names = {*options.kernel};
  Program program = read_cuda(options.file, options.cuda, std::move(names)).compile(device.info());
  print_log(program);
  return program;
}

AnyKernel chosen_kernel(const Module& module, const RunOptions& options) {
  const CallSite whole_file{options.file.c_str()};
  const std::vector<runtime::KernelChoice> choices = runtime::kernel_choices(module.signatures());
  std::vector<std::string> names;
  names.reserve(choices.size());
  for (const runtime::KernelChoice& choice : choices) names.push_back(choice.name);
  if (options.kernel) {
    try {
      return module.kernel(*options.kernel, whole_file);
    } catch (const InputError& error) {
      if (error.code() != ErrorCode::not_found) throw;
    }
  } else if (names.size() == 1) {
    return module.kernel(choices.front().symbol, whole_file);
  }

  std::vector<std::string> remedies;
  if (!names.empty()) {
    remedies.push_back(fmt::format("Choose one with --kernel: {}.", fmt::join(names, ", ")));
  }
  const bool may_be_template =
      options.kernel ? options.kernel->find_first_of("(<") == std::string::npos : names.empty();
  if (is_cuda_source(options.file) && may_be_template) {
    remedies.push_back(fmt::format("A template needs its arguments, as in --kernel '{}<float>'.",
                                   options.kernel.value_or("scale")));
  }
  fail(options.kernel || names.empty() ? ErrorCode::not_found : ErrorCode::invalid_argument,
       options.kernel  ? fmt::format("the file has no kernel '{}'", *options.kernel)
       : names.empty() ? "the file has no kernel"
                       : fmt::format("the file has {} kernels", names.size()),
       {.location = whole_file, .remedy = fmt::format("{}", fmt::join(remedies, " "))});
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

bool is_check(const Device& device) { return device.info().id == "check"; }

struct Launches {
  std::vector<double> times;  ///< in milliseconds, apart from a warm-up
  std::vector<Finding> findings;
};

/// The first launch with findings is the last, so that their counts are those of one launch.
Launches time_launches(const Stream& stream, const AnyKernel& kernel, CallSite entry,
                       const KernelArguments& arguments, const RunOptions& options) {
  const LaunchShape shape{.grid = options.grid,
                          .block = options.block,
                          .shared_bytes = options.shared_bytes,
                          .cooperative = options.cooperative,
                          .site = entry};
  std::optional<WholeLines> before_report;
  if (options.json || options.repeat || options.profile || options.explain) before_report.emplace();
  Launches launches;
  const auto launch = [&] {
    if (options.profile) start_profile(kernel);
    const Event start = stream.record();
    stream.launch(kernel, shape, arguments.values());
    const Event end = stream.record();
    try {
      if (options.timeout_seconds) wait_within(stream, *options.timeout_seconds, entry);
      stream.synchronize();
    } catch (const CheckError& error) {
      if (has_another_cause(error)) throw;
      collect(error, launches.findings);
    }
    if (is_check(stream.device())) arguments.inspect_results(launches.findings);
    launches.times.push_back(end.milliseconds_since(start));
  };
  launch();
  for (std::size_t i = 0; i < options.repeat.value_or(0) && launches.findings.empty(); ++i) {
    if (i == 0) launches.times.clear();
    arguments.restore();
    launch();
  }
  return launches;
}

std::string_view name_of(ExecutionPlan::Path path) {
  switch (path) {
    case ExecutionPlan::Path::native: return "native";
    case ExecutionPlan::Path::vector: return "vector";
    case ExecutionPlan::Path::interpreter: break;
  }
  return "interpreter";
}

Json explanation_json(const Explanation& explanation) {
  Json lines = Json::array();
  for (const SlowLine& line : explanation.lines) {
    lines.push_back({{"file", line.location.file},
                     {"line", line.location.line},
                     {"kind", heddle::name_of(line.kind)},
                     {"instructions", line.instructions},
                     {"count", line.count},
                     {"in_loop", line.is_in_loop},
                     {"remedy", line.remedy}});
  }
  return {{"summary", explanation.summary}, {"lines", std::move(lines)}};
}

void print_explanation(const Explanation& explanation) {
  fmt::print("{}", explanation.to_string());
  std::fflush(stdout);
}

}  // namespace

Status run(const Device& device, const RunOptions& options) {
  if (options.profile && !is_check(device)) {
    fail(ErrorCode::invalid_argument, "--profile does not apply to " + device.info().id,
         {.remedy = "Add --device check."});
  }
  const auto start = std::chrono::steady_clock::now();
  const Program program = program_for(device, options);
  const AnyKernel kernel =
      chosen_kernel(device.load(program, {.interpret = options.interpret}), options);
  // The entry's line is one of the PTX.
  const CallSite entry{options.file.c_str(),
                       is_cuda_source(options.file) ? 0 : kernel.signature().location.line};
  kernel.prepare(options.block, entry);
  const std::chrono::duration<double, std::milli> compile_time =
      std::chrono::steady_clock::now() - start;

  const Stream stream(device);
  const KernelArguments arguments(stream, options.arguments);
  // Before the launch, since a kernel that needs explaining may not end soon.
  std::optional<Explanation> foreseen;
  if (options.explain && !options.json)
    print_explanation(foreseen.emplace(explain(kernel, options.block, entry)));
  auto [milliseconds, findings] = time_launches(stream, kernel, entry, arguments, options);
  if (findings.empty()) arguments.save();
  print_findings(findings);
  if (options.profile) print_profile(profile_of(kernel));
  if (foreseen && kernel.prepare(options.block, entry).reason != foreseen->plan.reason)
    print_explanation({.summary = explain(kernel, options.block, entry).summary});

  const Times times(compile_time.count(), std::move(milliseconds));
  if (options.json) {
    // Asked again, since it also tells what the launches met.
    const ExecutionPlan plan = kernel.prepare(options.block, entry);
    Json report = {{"device", device.info().id},
                   {"kernel", kernel.name()},
                   {"path", name_of(plan.path)},
                   {"gang_width", plan.gang_width},
                   {"reason", plan.reason}};
    times.add_to(report);
    if (is_check(device)) report["findings"] = to_json(findings);
    if (options.profile) report["profile"] = to_json(profile_of(kernel));
    if (options.explain)
      report["explain"] = explanation_json(explain(kernel, options.block, entry));
    print_json(report);
  } else if (options.repeat && findings.empty()) {
    times.print(kernel.name(), device.info().id);
  }
  return findings.empty() ? Status::done : Status::kernel_failed;
}

}  // namespace heddle::cli
