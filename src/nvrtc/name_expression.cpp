#include <cxxabi.h>
#include <fmt/format.h>

#include <cstdlib>
#include <limits>
#include <memory>

#include "base/fail.hpp"
#include "heddle/cuda_program.hpp"
#include "nvrtc/text.hpp"

namespace heddle::detail {

std::string name_inside(const std::type_info& named) {
  const std::unique_ptr<char, decltype(&std::free)> demangled(
      abi::__cxa_demangle(named.name(), nullptr, nullptr, nullptr), &std::free);
  if (!demangled) fail_internally(fmt::format("cannot demangle {}", named.name()));
  std::string name = demangled.get();
  name.erase(0, name.find('<') + 1);
  name.erase(name.find_last_not_of(' ', name.size() - 2) + 1);
  nvrtc::replace_all(name, "(anonymous namespace)::", "");
  nvrtc::replace_all(name, "heddle::Half", "__half");
  nvrtc::replace_all(name, "heddle::BFloat16", "__nv_bfloat16");
  return name;
}

std::string integer_literal(std::string_view type, bool negative, std::uint64_t bits) {
  if (type == "bool") return bits != 0 ? "true" : "false";
  const std::uint64_t magnitude = negative ? -bits : bits;
  std::string digits = fmt::format("{}{}", negative ? "-" : "", magnitude);
  if (type == "int" && magnitude <= std::numeric_limits<int>::max()) return digits;
  // The cast keeps the type for an `auto` parameter.
  const bool is_huge = magnitude > std::numeric_limits<std::int64_t>::max();
  return fmt::format("({}){}{}", type, digits, is_huge ? "ull" : "");
}

std::string instantiation(std::string_view name, std::initializer_list<std::string> arguments) {
  return fmt::format("{}<{}>", name, fmt::join(arguments, ", "));
}

}  // namespace heddle::detail
