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
  constexpr std::string_view name = ".file";
  // Gives the text from `at` to `end`, and moves there.
  std::size_t at = 0;
  const auto take_until = [&](std::size_t end) {
    const std::string_view part = text.substr(at, end - at);
    at += part.size();
    return part;
  };
  while ((at = text.find(name, at)) != std::string_view::npos) {
    at += name.size();
    take_until(text.find_first_not_of(" \t", at));
    const auto number = read_whole<int>(take_until(text.find_first_not_of("0123456789", at)));
    take_until(text.find_first_not_of(" \t", at));
    if (!number || !text.substr(at).starts_with('"')) continue;
    ++at;
    if (is_library_header(take_until(text.find_first_of("\"\n", at))))
      library_files_.insert(*number);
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
