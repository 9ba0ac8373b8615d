#include "ptx/source_lines.hpp"

#include <algorithm>
#include <array>

#include "ptx/parse_constant.hpp"
#include "ptx/table.hpp"
#include "ptx/text.hpp"

namespace heddle::ptx {
namespace {

SourceLine parse_place(Lexer& lexer) {
  std::array<int, 3> numbers{};
  for (int& number : numbers) number = static_cast<int>(lexer.expect_count("a number", INT32_MAX));
  return numbers[1] == 0 ? SourceLine{} : SourceLine{numbers[0], numbers[1], numbers[2]};
}

std::tuple<int, int, int> key_of(SourceLine place) {
  return {place.file, place.line, place.column};
}

}  // namespace

bool is_library_header(std::string_view path) {
  constexpr std::string_view folder = "/include/";
  const std::size_t place = path.find(folder);
  if (place == std::string_view::npos)
    return path.starts_with("__nv_") || path.find("heddle/std/") != std::string_view::npos;
  const std::string_view root = path.substr(0, place);
  const std::string_view unnumbered = root.substr(0, root.find_last_not_of("-.0123456789") + 1);
  if (unnumbered.ends_with("/cuda") || root.ends_with("-linux") ||
      root.find("/nvidia/") != std::string_view::npos) {
    return true;
  }
  const std::string_view name = path.substr(place + folder.size());
  return std::ranges::any_of(
      split("cccl/ crt/ cub/ cuda/ thrust/ cooperative_groups cuda_fp cuda_bf sm_ device_atomic",
            ' '),
      [&](std::string_view start) { return name.starts_with(start); });
}

SourceLines::SourceLines(std::string_view text) {
  constexpr std::size_t longest_directive = 4096;
  constexpr std::string_view name = ".file";
  for (std::size_t at = text.find(name); at != std::string_view::npos; at = text.find(name, at)) {
    at += name.size();
    const std::vector<std::string_view> parts = [&] {
      const std::string_view rest = text.substr(at, longest_directive);
      return split(rest.substr(0, rest.find('\n')), '"');
    }();
    if (parts.size() < 2 || !is_library_header(parts[1])) continue;
    const std::size_t first = std::min(parts[0].find_first_not_of(" \t"), parts[0].size());
    const std::string_view digits =
        parts[0].substr(first, parts[0].find_first_of(" \t", first) - first);
    if (const auto number = read_whole<int>(digits)) library_files_.insert(*number);
  }
}

SourceLine SourceLines::parse(Lexer& lexer) {
  const SourceLine own = parse_place(lexer);
  SourceLine shown = own;
  if (lexer.accept(",")) {
    lexer.expect("function_name");
    lexer.take();
    static_cast<void>(parse_offset(lexer));
    lexer.expect(",");
    lexer.expect("inlined_at");
    const SourceLine caller = parse_place(lexer);
    const auto replaced = replacements_.find(key_of(caller));
    if (library_files_.contains(own.file))
      shown = replaced == replacements_.end() ? caller : replaced->second;
  }
  if (library_files_.contains(own.file)) replacements_[key_of(own)] = shown;
  return shown;
}

}  // namespace heddle::ptx
