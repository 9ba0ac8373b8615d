#include "chart.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace heddle::bench {
namespace {

constexpr int width = 900, bars_start = 400, bars_width = 420, top = 62, row_height = 24;

std::string text_at(double x, int y, std::string_view attributes, std::string_view text) {
  std::string escaped;
  for (const char c : text) escaped += c == '&' ? "&amp;" : c == '<' ? "&lt;" : std::string(1, c);
  return fmt::format("<text x='{:.1f}' y='{}' {}>{}</text>\n", x, y, attributes, escaped);
}

std::string upright(double x, int from, int to, std::string_view attributes) {
  return fmt::format("<path d='M{:.1f} {}V{}' {}/>\n", x, from, to, attributes);
}

}  // namespace

std::string chart(std::string_view title, std::span<const Standing> standings) {
  double longest = 1.2;
  for (const Standing& standing : standings)
    longest = std::max(longest, standing.ratio().value_or(0));
  const auto place = [&](double ratio) { return bars_start + ratio / longest * bars_width; };

  std::string body = text_at(12, 24, "font-size='16' font-weight='bold'", title);
  body += text_at(12, 44, "fill='#555'",
                  "Heddle's speed over its peer's. The dashed line is the peer, and a mark the "
                  "target; orange misses it.");
  int y = top;
  for (const Standing& standing : standings) {
    const std::optional<double> ratio = standing.ratio(), target = standing.row->target;
    if (!ratio) continue;
    body += text_at(bars_start - 8, y + 14, "text-anchor='end'",
                    fmt::format("{}, beside {}", standing.row->title, standing.scores[1].name));
    body += fmt::format("<rect x='{}' y='{}' width='{:.1f}' height='18' fill='{}'/>\n", bars_start,
                        y, place(*ratio) - bars_start, standing.misses() ? "#e08a1e" : "#3b78b5");
    if (target) body += upright(place(*target), y - 2, y + 20, "stroke='black' stroke-width='2'");
    body += text_at(width - 12, y + 14, "text-anchor='end'", fmt::format("{:.2f}×", *ratio));
    y += row_height;
  }
  body += upright(place(1), top - 6, y, "stroke='#555' stroke-dasharray='4 3'");
  return fmt::format(
      "<svg xmlns='http://www.w3.org/2000/svg' width='{}' height='{}' font-family='sans-serif' "
      "font-size='13'>\n<rect width='100%' height='100%' fill='white'/>\n{}</svg>\n",
      width, y + 12, body);
}

}  // namespace heddle::bench
