#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <iostream>

#include "base/environment.hpp"
#include "base/fail.hpp"
#include "cli/commands.hpp"
#include "cli/output_files.hpp"
#include "scenarios.hpp"

namespace heddle::cli {
namespace {

using examples::Scenario;

std::span<const Scenario> chosen_scenarios(const std::optional<std::string>& name) {
  const std::span<const Scenario> all = examples::scenarios();
  if (!name) return all;
  const auto found = std::ranges::find(all, *name, &Scenario::name);
  if (found != all.end()) return {found, 1};
  std::vector<std::string_view> names;
  for (const Scenario& scenario : all) names.push_back(scenario.name);
  fail(ErrorCode::not_found, fmt::format("there is no scenario '{}'", *name),
       {.remedy = fmt::format("Choose one of: {}.", fmt::join(names, ", "))});
}

/// False for a wrong result. Only a scenario that was asked for by name needs its library.
bool run_or_skip(const Scenario& scenario, const Device& device,
                 const examples::ScenarioOptions& options, bool may_skip) {
  try {
    return scenario.run(device, options, std::cout);
  } catch (const UnavailableError& error) {
    if (!may_skip || error.code() != ErrorCode::library_unavailable) throw;
    std::cout << "Skipped: " << error.cause() << ". " << error.remedy() << '\n';
    return true;
  }
}

}  // namespace

Status demo(const Device& device, const DemoOptions& options) {
  const std::span<const Scenario> scenarios = chosen_scenarios(options.name);
  if (options.png) check_outputs({*options.png});
  const bool terminal = isatty(STDOUT_FILENO) != 0;
  const examples::ScenarioOptions scenario_options{
      .png_path = options.png,
      .terminal = terminal,
      .colour = terminal && environment("NO_COLOR").empty() && environment("TERM") != "dumb"};

  Status status = Status::done;
  for (const Scenario& scenario : scenarios) {
    if (&scenario != &scenarios.front()) std::cout << '\n';
    std::cout << "== " << scenario.name << ": " << scenario.summary << '\n';
    if (!run_or_skip(scenario, device, scenario_options, !options.name)) {
      std::cerr << "heddle: error: scenario '" << scenario.name << "' gave a wrong result\n";
      status = Status::kernel_failed;
    }
  }
  return status;
}

}  // namespace heddle::cli
