#include "support/every_form.hpp"

#include <set>
#include <string>

#include "heddle/error.hpp"
#include "ptx/table.hpp"

namespace heddle::test {
namespace {

/// Each with its dot; the empty one, if the group may be left out.
std::vector<std::string> choices_of(const ptx::ModifierGroup& group) {
  std::vector<std::string> choices(group.optional ? 1 : 0);
  choices.reserve(1 + group.modifiers.size() + group.types.size());
  for (const ptx::Modifier modifier : group.modifiers)
    choices.push_back("." + std::string(ptx::name_of(modifier)));
  for (const ptx::Type type : group.types) choices.push_back("." + std::string(name_of(type)));
  return choices;
}

}  // namespace

std::vector<ptx::Form> every_form(ptx::Opcode opcode) {
  constexpr std::size_t most_in_a_row = 1000;
  constexpr std::size_t prime = 1'000'003;
  std::set<std::string> all;
  for (const ptx::Row& row : ptx::rows_of(opcode)) {
    std::vector<std::vector<std::string>> groups;
    groups.reserve(row.groups.size());
    std::size_t count = 1;
    for (const ptx::ModifierGroup& group : row.groups)
      count *= groups.emplace_back(choices_of(group)).size();
    for (std::size_t i = 0; i < std::min(count, most_in_a_row); ++i) {
      std::string spelling(ptx::name_of(opcode));
      std::size_t digits = i * prime % count;
      for (const std::vector<std::string>& choices : groups) {
        spelling += choices[digits % choices.size()];
        digits /= choices.size();
      }
      all.insert(spelling);
    }
  }
  std::vector<ptx::Form> forms;
  for (const std::string& spelling : all) {
    try {
      forms.emplace_back(spelling);
    } catch (const InputError& error) {
      // A rule across the rows forbids it.
      if (error.cause().find("is not valid") == std::string::npos) throw;
    }
  }
  return forms;
}

}  // namespace heddle::test
