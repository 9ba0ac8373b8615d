#include "cli/findings.hpp"

#include <algorithm>
#include <cstdio>
#include <span>
#include <string>

namespace heddle::cli {

bool has_another_cause(const CheckError& error) {
  return error.code() == ErrorCode::time_limit || error.code() == ErrorCode::trap ||
         error.code() == ErrorCode::assertion;
}

void collect(const CheckError& error, std::vector<Finding>& findings) {
  const std::size_t earlier = findings.size();
  for (const Finding& found : error.findings()) {
    const auto is_same = [&](const Finding& known) {
      return known.kind == found.kind && known.site.location == found.site.location;
    };
    if (std::ranges::none_of(std::span(findings).first(earlier), is_same)) {
      findings.push_back(found);
    }
  }
}

void print_findings(const std::vector<Finding>& findings) {
  std::fflush(stdout);
  for (const Finding& finding : findings) {
    std::string text = finding.to_string();
    if (!text.ends_with('\n')) text += '\n';
    std::fwrite(text.data(), 1, text.size(), stderr);
  }
}

}  // namespace heddle::cli
