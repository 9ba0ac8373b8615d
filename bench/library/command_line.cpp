#include "command_line.hpp"

#include <fmt/core.h>

#include <CLI/CLI.hpp>

namespace heddle::bench {

int run_program(const BenchProgram& program, int argc, char** argv) try {
  TableOptions options;
  bool lists = false;
  CLI::App app(program.summary);
  app.add_option("names", options.names, "The rows whose names start so; else all");
  app.add_option("--rounds", options.rounds, "Turns of each side")->check(CLI::Range(1, 100'000));
  app.add_option("--variant", options.variant, "Heddle's variant; else it chooses");
  app.add_flag("--alone", options.is_alone, "Time Heddle without its peers");
  app.add_flag("--list", lists, "Print the names of the rows");
  for (const TextOption& option : program.own_options) {
    app.add_option(option.name, *option.value, option.help);
  }
  CLI11_PARSE(app, argc, argv);

  const std::vector<Row> rows = program.rows(options);
  if (!lists) return program.measure(rows, options).has_failure ? 1 : 0;
  for (const Row& row : rows) fmt::print("{}\n", row.name);
  return 0;
} catch (const std::exception& error) {
  fmt::print(stderr, "{}: error: {}\n", argv[0], error.what());
  return 1;
}

}  // namespace heddle::bench
