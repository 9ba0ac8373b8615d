#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <iostream>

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

std::string_view variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

}  // namespace

Status demo(const Device& device, const DemoOptions& options) {
  const std::span<const Scenario> scenarios = chosen_scenarios(options.name);
  if (options.png) check_outputs({*options.png});
  const bool terminal = isatty(STDOUT_FILENO) != 0;
  const examples::ScenarioOptions scenario_options{
      .png_path = options.png,
      .terminal = terminal,
      .colour = terminal && variable("NO_COLOR").empty() && variable("TERM") != "dumb"};

  Status status = Status::done;
  for (const Scenario& scenario : scenarios) {
    if (&scenario != &scenarios.front()) std::cout << '\n';
    std::cout << "== " << scenario.name << ": " << scenario.summary << '\n';
    if (!scenario.run(device, scenario_options, std::cout)) {
      std::cerr << "heddle: error: scenario '" << scenario.name << "' gave a wrong result\n";
      status = Status::kernel_failed;
    }
  }
  return status;
}

}  // namespace heddle::cli
