#include "cli/status.hpp"

#include <cstdio>
#include <string>

#include "cli/findings.hpp"

namespace heddle::cli {

Status report(const Error& error) {
  const auto* found = dynamic_cast<const CheckError*>(&error);
  if (found != nullptr) {
    print_findings(found->findings());
    if (!has_another_cause(*found)) return Status::kernel_failed;
  }
  const std::string place = error.location().to_string();
  std::string text = (place.empty() ? "heddle" : place) + ": error: " + error.cause();
  if (!error.remedy().empty()) text += ". " + error.remedy();
  // The log of a CheckError is its findings.
  if (found == nullptr && !error.log().empty()) text += "\n" + error.log();
  if (!text.ends_with('\n')) text += '\n';
  std::fflush(stdout);
  std::fwrite(text.data(), 1, text.size(), stderr);

  if (dynamic_cast<const KernelError*>(&error) != nullptr) return Status::kernel_failed;
  if (dynamic_cast<const InputError*>(&error) != nullptr) return Status::bad_input;
  if (dynamic_cast<const UnavailableError*>(&error) != nullptr) return Status::unavailable;
  return Status::internal_fault;
}

}  // namespace heddle::cli
