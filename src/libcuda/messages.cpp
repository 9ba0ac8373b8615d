#include "libcuda/messages.hpp"

#include <fmt/core.h>

#include <cstdio>
#include <fstream>
#include <set>

#include "base/environment.hpp"
#include "base/fork.hpp"
#include "heddle/check.hpp"
#include "libcuda/image.hpp"
#include "libcuda/results.hpp"
#include "runtime/driver_settings.hpp"

namespace heddle::libcuda {
namespace {

bool is_new(const std::string& key) {
  struct Said {
    ForkSafeMutex mutex;
    std::set<std::string> keys;
  };
  static Said& said = *new Said;  // never destroyed, for static destructors' sake
  const std::scoped_lock lock(said.mutex);
  return said.keys.insert(key).second;
}

void write(const std::string& text) { std::fwrite(text.data(), 1, text.size(), stderr); }

void report(const Finding& finding) {
  const Location& place = finding.site.location;
  if (!is_new(fmt::format("{} {} {} {}", name_of(finding.kind), finding.site.kernel,
                          place.to_string(),
                          finding.other ? finding.other->location.to_string() : ""))) {
    return;
  }
  const std::string text = finding.to_string();
  write(text);
  if (place.file == unnamed_file) say_once("for lines of the source, compile with -lineinfo");

  const std::string list = environment(runtime::driver_findings_variable);
  if (list.empty()) return;
  std::ofstream file(list, std::ios::app);
  // In one write, since other processes add to it too.
  if (!(file << text.substr(0, text.find('\n')) + "\n" << std::flush))
    say_once(fmt::format("cannot add a finding to {}", list));
}

Result report(const CheckError& error) {
  Result result = Result::success;
  for (const Finding& finding : error.findings()) {
    report(finding);
    if (result != Result::success) continue;
    if (finding.kind <= FindingKind::use_after_free) result = Result::illegal_address;
    if (finding.kind == FindingKind::misaligned) result = Result::misaligned_address;
    if (finding.kind == FindingKind::deadlock) result = Result::launch_timeout;
  }
  return result;
}

Result report(const Error& error) {
  // Only the end of a context that has failed sets a time limit.
  if (error.code() != ErrorCode::time_limit) {
    const std::string place = error.location().to_string();
    const bool lacks_line =
        error.code() == ErrorCode::illegal_address && error.location().line == 0;
    const std::string remedy =
        lacks_line ? "For the line and the thread, use the device 'check'." : error.remedy();
    say_once(fmt::format("{}{}{}{}{}", place, place.empty() ? "" : ": ", error.cause(),
                         remedy.empty() ? "" : ". ", remedy));
  }
  const bool is_kernels = dynamic_cast<const KernelError*>(&error) != nullptr;
  return is_kernels ? result_for(error.code()) : Result::launch_failed;
}

}  // namespace

void say(const std::string& text) { write("heddle: " + text + "\n"); }

void say_once(const std::string& text) {
  if (is_new(text)) say(text);
}

Result report_failure(const std::exception_ptr& failure) noexcept {
  try {
    try {
      std::rethrow_exception(failure);
    } catch (const CheckError& error) {
      return report(error);
    } catch (const Error& error) {
      return report(error);
    }
  } catch (...) {
    return Result::launch_failed;
  }
}

}  // namespace heddle::libcuda
