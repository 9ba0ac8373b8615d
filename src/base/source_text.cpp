#include "base/source_text.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <fstream>

#include "base/fail.hpp"

namespace heddle {
namespace {

using namespace std::string_view_literals;

struct WideEncoding {
  std::string_view mark;  ///< is one unit long
  bool is_big_endian;

  [[nodiscard]] char32_t take_unit(std::string_view& text) const {
    char32_t unit = 0;
    for (std::size_t i = 0; i < mark.size(); ++i)
      unit = unit << 8 | static_cast<unsigned char>(text[is_big_endian ? i : mark.size() - 1 - i]);
    text.remove_prefix(mark.size());
    return unit;
  }
};

// The first mark starts with the third.
constexpr std::array<WideEncoding, 4> encodings = {{{"\xFF\xFE\0\0"sv, false},
                                                    {"\0\0\xFE\xFF"sv, true},
                                                    {"\xFF\xFE"sv, false},
                                                    {"\xFE\xFF"sv, true}}};

const WideEncoding* encoding_of(std::string_view text) {
  const auto* found = std::ranges::find_if(
      encodings, [&](const WideEncoding& each) { return text.starts_with(each.mark); });
  return found == encodings.end() ? nullptr : found;
}

void append_utf8(char32_t code, std::string& text) {
  const int more = int{code >= 0x80} + int{code >= 0x800} + int{code >= 0x10000};
  constexpr std::array<char32_t, 4> leads = {0, 0xC0, 0xE0, 0xF0};
  text += static_cast<char>(leads[more] | code >> 6 * more);
  for (int i = more - 1; i >= 0; --i) text += static_cast<char>(0x80 | (code >> 6 * i & 0x3F));
}

/// The C library's `iconv` needs modules for this, which small containers leave out.
std::string to_utf8(std::string_view wide, const WideEncoding& encoding, std::string_view file) {
  const std::size_t unit_bytes = encoding.mark.size();
  std::string text;
  const auto refuse = [&] {
    const auto line = static_cast<int>(std::ranges::count(text, '\n')) + 1;
    fail(ErrorCode::invalid_file,
         fmt::format("the text starts as UTF-{}, and is not valid here", 8 * unit_bytes),
         {.location = Location(std::string(file), line), .remedy = "Save it as UTF-8."});
  };
  wide.remove_prefix(unit_bytes);
  while (wide.size() >= unit_bytes) {
    char32_t code = encoding.take_unit(wide);
    if (unit_bytes == 2 && (code & 0xFC00) == 0xD800 && wide.size() >= 2) {
      const char32_t low = encoding.take_unit(wide);
      if ((low & 0xFC00) == 0xDC00) code = 0x10000 + ((code & 0x3FF) << 10 | (low & 0x3FF));
    }
    if (code > 0x10FFFF || (code >= 0xD800 && code <= 0xDFFF)) refuse();
    append_utf8(code, text);
  }
  if (wide.find_first_not_of('\0') != std::string_view::npos) refuse();
  return text;
}

}  // namespace

void check_source_size(std::uint64_t bytes, std::string_view file) {
  if (bytes <= most_source_bytes) return;
  fail(ErrorCode::limit_exceeded,
       fmt::format("the file is larger than the limit of {} MiB", most_source_bytes >> 20),
       {.location = Location(std::string(file))});
}

bool is_wide(std::string_view text) { return encoding_of(text) != nullptr; }

bool tidy_text(std::string& text, std::string_view file) {
  check_source_size(text.size(), file);
  const WideEncoding* encoding = encoding_of(text);
  if (encoding != nullptr) text = to_utf8(text, *encoding, file);
  const std::size_t size = text.size();
  if (text.starts_with("\xEF\xBB\xBF")) text.erase(0, 3);
  text.erase(text.find_last_not_of('\0') + 1);
  bool has_changed = encoding != nullptr || text.size() != size;
  for (std::size_t at = text.find('\r'); at != std::string::npos; at = text.find('\r', at + 1)) {
    if (text[at + 1] == '\n') continue;
    text[at] = '\n';
    has_changed = true;
  }
  return has_changed;
}

std::optional<std::string> read_text(const std::string& path) {
  std::error_code no_size;
  const std::uintmax_t size = std::filesystem::file_size(path, no_size);
  if (!no_size) check_source_size(size, path);
  std::ifstream file(path, std::ios::binary);
  std::string text;
  std::string piece(std::size_t{1} << 16, '\0');
  while (file) {
    const auto count =
        static_cast<std::size_t>(file.read(piece.data(), std::ssize(piece)).gcount());
    check_source_size(text.size() + count, path);
    text.append(piece, 0, count);
  }
  if (!file.eof() || file.bad()) return std::nullopt;
  tidy_text(text, path);
  return text;
}

}  // namespace heddle
