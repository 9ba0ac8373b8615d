#include "backend/cpu/random_kernel/writer.hpp"

#include <map>
#include <vector>

#include "backend/cpu/random_kernel.hpp"

namespace heddle::test::generator {
namespace {

std::string_view rule(std::string_view name) {
  static const std::map<std::string_view, std::string_view> rules = {
      {"word", "%r<0|1|2|3|4|5>"},
      {"wide", "%d<0|1|2>"},
      {"pred", "%p<0|1|2>"},
      {"real", "%f<0|1>"},
      {"uniform", "<%u0|%u1|%step>"},
      {"thread", "<%x|%x|%linear|%linear|%id|%column|%lane>"},
      {"index", "<$thread|$thread|$thread|%y|%z|%row|%n|$uniform>"},
      {"small", "<1|2|3|4|5|8|15|16|31|32|33|96|-1|-4>"},
      {"edge", "<2147483647|2147483630|2147483648|-20|-1|65530|120|0>"},
      {"divisor", "<2|3|4|5|7|8|10|12|16|24|32|33|64|100>"},
      {"operand", "<$word|$word|$index|$small|$small>"},
      {"sign", "<s|u>"},
      {"relation", "<lt|le|gt|ge|eq|ne>"}};
  return rules.at(name);
}

/// Takes `<a|b>` from the start of `rest`, and gives its choices.
std::vector<std::string_view> take_choices(std::string_view& rest) {
  std::vector<std::string_view> choices;
  std::size_t start = 1;
  for (std::size_t at = 1, depth = 1; depth > 0; ++at) {
    const char c = rest.at(at);
    if (c == '<') ++depth;
    if (c == '>') --depth;
    if (depth > 1 || (depth == 1 && c != '|')) continue;
    choices.push_back(rest.substr(start, at - start));
    start = at + 1;
  }
  rest.remove_prefix(start);
  return choices;
}

}  // namespace

Writer::Writer(std::uint32_t seed) : output_bytes(4 * RandomKernel::zeroed_words), random_(seed) {
  block = pick<Dim3>({{32},      {32},    {64},    {64},    {96},     {128},    {256},
                      {1},       {7},     {45},    {100},   {16, 4},  {16, 16}, {8, 8},
                      {32, 3},   {32, 8}, {17, 3}, {24, 4}, {24, 10}, {20, 6},  {5, 3, 2},
                      {4, 4, 4}, {1, 40}, {48, 2}, {2, 16}, {33, 2}});
  grid = pick<Dim3>({{3}, {3}, {1}, {4}, {9}, {3, 2}, {2, 2, 2}});
  may_exit = one_in(3);
  indexes_locals = !one_in(3);
}

std::string Writer::expand(std::string_view pattern) {
  std::string result;
  while (!pattern.empty()) {
    if (pattern[0] == '<') {
      const std::vector<std::string_view> choices = take_choices(pattern);
      result += expand(choices[below(static_cast<int>(choices.size()))]);
    } else if (pattern[0] == '$') {
      const std::string_view name =
          pattern.substr(1, pattern.find_first_not_of("abcdefghijklmnopqrstuvwxyz", 1) - 1);
      result += expand(rule(name));
      pattern.remove_prefix(1 + name.size());
    } else {
      result += pattern[0];
      pattern.remove_prefix(1);
    }
  }
  return result;
}

std::string Writer::fresh(std::string_view prefix) { return fmt::format("{}{}", prefix, names++); }

int Writer::reserve(int bytes) {
  const int offset = output_bytes;
  output_bytes += (bytes + 15) / 16 * 16;
  return offset;
}

}  // namespace heddle::test::generator
