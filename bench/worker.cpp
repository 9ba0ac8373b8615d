// The main program of each side. By itself it times workloads; with --serve, it takes turns with
// the other sides under compare.py.

#include <fmt/core.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <iostream>
#include <nlohmann/json.hpp>

#include "trial.hpp"

namespace heddle::bench {
namespace {

struct Options {
  std::vector<std::string> names;
  std::string kernels;
  int samples = 15;
  bool list = false;
  bool blocks = false;
  bool serve = false;
  SideOptions side;
};

const Workload& workload_named(const std::string& name) {
  const auto found = std::ranges::find(workloads(), name, &Workload::name);
  if (found == workloads().end()) throw std::runtime_error("there is no workload " + name);
  return *found;
}

std::string launch_text(const Problem& problem) {
  const auto [width, height] = problem.block;
  return height == 1 ? fmt::format("{}; {}", problem.size, width)
                     : fmt::format("{}; {}×{}", problem.size, width, height);
}

/// Some samples after one to warm up.
std::vector<double> take_turn(Trial& trial, int samples) {
  std::vector<double> times(samples + 1);
  for (double& time : times) time = trial.sample_milliseconds();
  times.erase(times.begin());
  return times;
}

/// Writes a line of JSON when it is ready, and then one for each line that it reads.
void serve(const Workload& workload, const Options& options) {
  const std::unique_ptr<Side> side = make_side(options.side);
  Trial trial(*side, workload, options.kernels);
  const SideInfo info = side->info();
  const nlohmann::json ready = {{"device", info.device},
                                {"version", info.version},
                                {"threads", info.threads},
                                {"title", workload.title},
                                {"launch", launch_text(trial.problem())},
                                {"block", trial.problem().block},
                                {"plan", trial.plan()},
                                {"operations", trial.problem().operations},
                                {"build_ms", trial.build_milliseconds()}};
  std::cout << ready << '\n' << std::flush;
  for (std::string line; std::getline(std::cin, line);) {
    std::cout << nlohmann::json(take_turn(trial, options.samples)) << '\n' << std::flush;
  }
}

void print_block(const Workload& workload) {
  const nlohmann::json line = {
      {"name", workload.name}, {"title", workload.title}, {"block", workload.make_problem().block}};
  std::cout << line << '\n';
}

void print_table(const Options& options) {
  fmt::print("{}\n\n", make_side(options.side)->info().device);
  fmt::print("| kernel | size; block | median, ms | best, ms | build, ms | runs as |\n");
  fmt::print("|---|---|--:|--:|--:|---|\n");
  for (const std::string& name : options.names) {
    const Workload& workload = workload_named(name);
    const std::unique_ptr<Side> side = make_side(options.side);
    if (workload.needs_sm_80 && !side->info().has_sm_80) {
      fmt::print("| {} | | | | | skipped: it needs the tensor cores of sm_80 |\n", workload.title);
      continue;
    }
    Trial trial(*side, workload, options.kernels);
    std::vector<double> times = take_turn(trial, options.samples);
    std::ranges::sort(times);
    fmt::print("| {} | {} | {:.4g} | {:.4g} | {:.1f} | {} |\n", workload.title,
               launch_text(trial.problem()), times[times.size() / 2], times.front(),
               trial.build_milliseconds(), trial.plan());
    std::fflush(stdout);
  }
}

int execute(int argc, char** argv) {
  Options options;
  for (const Workload& workload : workloads()) options.names.emplace_back(workload.name);
  options.kernels =
      std::filesystem::read_symlink("/proc/self/exe").parent_path() / "../bench/kernels";

  CLI::App app("Times kernels on one runtime, and checks every result.");
  app.add_option("names", options.names, "Workloads; else all")
      ->check(CLI::IsMember(options.names));
  app.add_option("--samples", options.samples, "Timed launches")->check(CLI::Range(1, 1'000'000));
  app.add_option("--device", options.side.device, "Heddle's device; cpu by default");
  app.add_option("--gang", options.side.gang_width, "A hint of the gang width on cpu");
  app.add_option("--kernels", options.kernels, "The folder of the kernels");
  app.add_flag("--list", options.list, "Print the names of the workloads");
  app.add_flag("--blocks", options.blocks, "Print each workload's block shape, as JSON");
  app.add_flag("--serve", options.serve, "Take a turn for each line of input");
  CLI11_PARSE(app, argc, argv);

  if (options.list) {
    for (const std::string& name : options.names) fmt::print("{}\n", name);
  } else if (options.blocks) {
    for (const std::string& name : options.names) print_block(workload_named(name));
  } else if (options.serve) {
    serve(workload_named(options.names.front()), options);
  } else {
    print_table(options);
  }
  return 0;
}

}  // namespace
}  // namespace heddle::bench

int main(int argc, char** argv) {
  try {
    return heddle::bench::execute(argc, argv);
  } catch (const std::exception& error) {
    std::cerr << argv[0] << ": error: " << error.what() << '\n';
    return 1;
  }
}
