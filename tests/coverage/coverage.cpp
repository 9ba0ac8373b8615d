// Writes docs/coverage.md from the instruction table, or checks that it is up to date.
//
// usage: ptx_coverage [FILE_TO_CHECK]

#include <fmt/format.h>

#include <algorithm>
#include <cstdio>
#include <string>

#include "ptx/specials.hpp"
#include "ptx/table.hpp"
#include "support/files.hpp"

namespace heddle::ptx {
namespace {

/// The cells for its version and its target, empty where PTX 4.0 and sm_50 will do.
std::string cells_for(const Requirements& needs) {
  return fmt::format("{} | {}", needs.version > Version{4, 0} ? needs.version.to_string() : "",
                     needs.target > 50 ? needs.lowest_target().to_string() : "");
}

std::string code_in_a_cell(std::string_view text) {
  return fmt::format("`{}`", fmt::join(split(text, '|'), "\\|"));
}

std::string instructions() {
  std::string text = "| form | PTX | target |\n|---|---|---|\n";
  for (const Opcode opcode : all_opcodes()) {
    for (const Row& row : rows_of(opcode)) {
      text += fmt::format("| {} | {} |\n", code_in_a_cell(describe(opcode, row)),
                          cells_for(row.requirements));
    }
  }
  return text;
}

std::string modifiers() {
  std::vector<Modifier> used;
  for (const Opcode opcode : all_opcodes()) {
    for (const Row& row : rows_of(opcode)) {
      for (const ModifierGroup& group : row.groups)
        used.insert(used.end(), group.modifiers.begin(), group.modifiers.end());
    }
  }
  std::ranges::sort(used);
  used.erase(std::unique(used.begin(), used.end()), used.end());
  std::string text = "| modifier | PTX | target |\n|---|---|---|\n";
  for (const Modifier modifier : used) {
    const Requirements needs = requirements_of(modifier);
    if (needs.version > Version{4, 0})
      text += fmt::format("| `.{}` | {} |\n", name_of(modifier), cells_for(needs));
  }
  return text;
}

std::string specials() {
  std::string text = "   ";
  std::size_t line_start = 0;
  for (const Special special : all_specials()) {
    if (text.size() - line_start + name_of(special).size() >= 100) {
      line_start = text.size() + 1;
      text += "\n   ";
    }
    text += fmt::format(" {}", name_of(special));
  }
  return text + "\n";
}

std::string missing() {
  std::string text = "| kind | instructions |\n|---|---|\n";
  for (const MissingFamily& family : missing_families())
    text += fmt::format("| {} | `{}` |\n", family.description, family.beginnings);
  return text;
}

std::string page() {
  return fmt::format(R"(# PTX coverage

`build/release/bin/ptx_coverage > docs/coverage.md` writes this page from the instruction table.
`cpu` runs every form here. `cuda` gives the driver the original text, so it is not bound by it.

## Not on `cpu`

A kernel that reaches one of these, or anything else that is not listed below, is refused by name
and line. The module's other kernels still load.

{}
## Instructions

Braces hold what may be left out, and modifiers may come in any order. The last two columns give the
first version and target with the form; they are empty where PTX 4.0 and sm_50 have it.

{}
## Modifiers that need more

`.b128` needs PTX 8.3 and sm_70, and a vector of 256 bits PTX 8.8 and sm_100.

{}
## Special registers

{})",
                     missing(), instructions(), modifiers(), specials());
}

}  // namespace
}  // namespace heddle::ptx

int main(int count, char** arguments) try {
  const std::string page = heddle::ptx::page();
  if (count < 2) return std::fputs(page.c_str(), stdout) < 0 ? 1 : 0;
  if (heddle::test::read_file(arguments[1]) == page) return 0;
  std::fprintf(stderr, "%s is out of date. Write it again with %s.\n", arguments[1], arguments[0]);
  return 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
