#include <fmt/format.h>

#include <array>

#include "backend/host/failure.hpp"
#include "base/source_name.hpp"
#include "heddle/check.hpp"

namespace heddle {
namespace {

std::string describe(const FindingSite& site) {
  if (site.kernel.empty()) return fmt::format("  a transfer {}\n", site.action);
  std::string text =
      fmt::format("  {}: kernel '{}', block {}, thread {} {}\n", site.location.to_string(),
                  source_name(site.kernel), host::to_string(site.block),
                  host::to_string(site.thread), site.action);
  if (!site.source_text.empty()) text += fmt::format("      {}\n", site.source_text);
  return text;
}

}  // namespace

std::string_view name_of(FindingKind kind) {
  constexpr auto names =
      std::to_array<std::string_view>({"out-of-bounds", "misaligned", "use-after-free",
                                       "uninitialized", "race", "barrier", "deadlock"});
  return names.at(static_cast<std::size_t>(kind));
}

std::string Finding::to_string() const {
  std::string text =
      fmt::format("{}: error: {}: {}\n", site.location.to_string(), name_of(kind), message);
  text += describe(site);
  if (other) text += describe(*other);
  if (count > 1) text += fmt::format("  {} times in all\n", count);
  return text;
}

CheckError::CheckError(ErrorCode code, std::string cause, ErrorDetails details,
                       std::vector<Finding> findings)
    : KernelError(code, std::move(cause), std::move(details)),
      findings_(std::make_shared<const std::vector<Finding>>(std::move(findings))) {}

}  // namespace heddle
