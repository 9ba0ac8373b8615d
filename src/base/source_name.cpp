#include "base/source_name.hpp"

#include <cxxabi.h>

#include <cstdlib>
#include <memory>
#include <string_view>

namespace heddle {

std::string source_name(const std::string& symbol) {
  if (!symbol.starts_with("_Z")) return symbol;
  const std::unique_ptr<char, decltype(&std::free)> demangled(
      abi::__cxa_demangle(symbol.c_str(), nullptr, nullptr, nullptr), &std::free);
  if (!demangled) return symbol;

  std::string name = demangled.get();
  if (name.starts_with("void ")) name.erase(0, name.find(' ') + 1);  // as a template has it
  if (!name.ends_with(')')) return name;
  for (int depth = 0; !name.empty();) {
    const char last = name.back();
    name.pop_back();
    if (last == ')') ++depth;
    if (last == '(') --depth;
    if (depth == 0) break;
  }
  constexpr std::string_view unnamed = "(anonymous namespace)::";
  for (std::size_t at = name.find(unnamed); at != std::string::npos; at = name.find(unnamed)) {
    name.erase(at, unnamed.size());
  }
  return name;
}

}  // namespace heddle
