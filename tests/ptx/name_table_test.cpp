#include "ptx/name_table.hpp"

#include <gtest/gtest.h>

#include <map>
#include <random>
#include <string>

namespace heddle::ptx {
namespace {

TEST(NameTable, AgreesWithAMapAtEverySize) {
  std::mt19937 random(1);
  for (const unsigned names : {3u, 9u, 40u, 3000u}) {
    NameTable<int, std::string> table;
    std::map<std::string, int> model;
    for (int step = 0; step < 5000; ++step) {
      const std::string name = std::to_string(random() % names);
      const int* found = table.find(name);
      ASSERT_EQ(found == nullptr ? -1 : *found, model.contains(name) ? model[name] : -1) << name;
      if (step == 5) table.reserve(names / 2);
      const auto [value, is_new] = table.insert(name, step);
      const auto [entry, was_missing] = model.emplace(name, step);
      ASSERT_EQ(is_new, was_missing);
      ASSERT_EQ(value, entry->second);
    }
  }
}

}  // namespace
}  // namespace heddle::ptx
