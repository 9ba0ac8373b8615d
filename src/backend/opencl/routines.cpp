#include "backend/opencl/routines.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>

#include "base/fail.hpp"

namespace heddle::opencl {
namespace {

constexpr std::string_view prefix = "isa_";

std::string_view name_at(std::string_view text, std::size_t start) {
  const std::size_t end = text.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_$", start);
  return text.substr(start, end - start);
}

/// Each under the last name before its first bracket.
const std::map<std::string_view, std::string_view>& routines() {
  static const auto* const by_name = [] {
    auto* all = new std::map<std::string_view, std::string_view>;  // outlives static destructors
    for (std::string_view rest : {integer_routines, float_routines, soft_float_routines}) {
      while (rest.find(prefix) != std::string_view::npos) {
        rest.remove_prefix(rest.find_first_not_of('\n'));
        const std::string_view text = rest.substr(0, rest.find("\n\n"));
        const std::size_t head_end = text.find_first_of("({", text.find(prefix));
        all->emplace(name_at(text, text.rfind(prefix, head_end)), text);
        rest.remove_prefix(text.size());
      }
    }
    return all;
  }();
  return *by_name;
}

void define_format(std::string_view name, Prelude& prelude) {
  const FloatFormat format = host::format_of(ptx::type_named(name).value());
  const bool is_long = format.sign_bit() > UINT32_MAX;
  prelude.define(fmt::format(
      "typedef {1} bits_{0};\n#define sign_{0} {3:#x}{2}\n#define infinity_{0} {4:#x}{2}\n"
      "#define one_{0} {5:#x}{2}\n#define fraction_{0} {6}\n#define bias_{0} {7}",
      name, is_long ? "ulong" : "uint", is_long ? "UL" : "U", format.sign_bit(), format.infinity(),
      format.encode(1.0), format.fraction_bits, (1 << (format.exponent_bits - 1)) - 1));
}

/// Without its comments.
std::string instantiate(std::string_view name, Prelude& prelude) {
  const std::size_t format_start = name.rfind('_') + 1;
  const std::string_view format = name.substr(format_start);
  auto found = routines().find(name);
  if (found == routines().end()) {
    found = routines().find(fmt::format("{}$", name.substr(0, format_start)));
    if (found == routines().end()) fail_internally(fmt::format("there is no routine {}", name));
    define_format(format, prelude);
  }
  std::string_view pattern = found->second;
  while (pattern.starts_with("//")) pattern.remove_prefix(pattern.find('\n') + 1);
  std::string text;
  for (const char letter : pattern) letter == '$' ? text += format : text += letter;
  return text;
}

/// After all that it uses.
void define(std::string_view name, Prelude& prelude) {
  if (!prelude.is_first_use(name)) return;
  const std::string text = instantiate(name, prelude);
  for (std::size_t at = text.find(prefix); at != std::string::npos; at = text.find(prefix, at + 1))
    define(name_at(text, at), prelude);
  prelude.define(text);
}

}  // namespace

std::string call(std::string_view name, std::initializer_list<std::string> arguments,
                 Prelude& prelude) {
  const std::string whole = fmt::format("{}{}", prefix, name);
  define(whole, prelude);
  return fmt::format("{}({})", whole, fmt::join(arguments, ", "));
}

std::string call(std::string_view name, ptx::Type format,
                 std::initializer_list<std::string> arguments, Prelude& prelude) {
  return call(fmt::format("{}_{}", name, name_of(format)), arguments, prelude);
}

std::string name_of(RoundingMode rounding) {
  return std::array{"nearest_even", "nearest_away", "toward_zero", "downward",
                    "upward"}[static_cast<std::size_t>(rounding)];
}

}  // namespace heddle::opencl
