#include "support/every_form.hpp"

#include <set>
#include <string>

#include "ptx/table.hpp"

namespace heddle::test {

std::vector<ptx::Form> every_form(ptx::Opcode opcode) {
  std::set<std::string> all;
  for (const ptx::Row& row : ptx::rows_of(opcode)) {
    std::vector<std::string> spellings = {std::string(ptx::name_of(opcode))};
    for (const ptx::ModifierGroup& group : row.groups) {
      std::vector<std::string> longer = group.optional ? spellings : std::vector<std::string>{};
      for (const std::string& start : spellings) {
        for (const ptx::Modifier modifier : group.modifiers)
          longer.push_back(start + "." + std::string(ptx::name_of(modifier)));
        for (const ptx::Type type : group.types)
          longer.push_back(start + "." + std::string(name_of(type)));
      }
      spellings = std::move(longer);
    }
    all.insert(spellings.begin(), spellings.end());
  }
  std::vector<ptx::Form> forms;
  for (const std::string& spelling : all) {
    const ptx::Form form(spelling);
    if (form.vector_size() * bits_of(form.type()) <= 128) forms.push_back(form);
  }
  return forms;
}

}  // namespace heddle::test
