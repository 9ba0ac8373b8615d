#include "backend/host/failure.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/fail.hpp"
#include "base/source_name.hpp"

namespace heddle::host {
namespace {

using Description = std::pair<ErrorCode, std::string>;

Description describe(Trap why, const LibraryState& library) {
  switch (why) {
    case Trap::assertion:
      return {ErrorCode::assertion,
              fmt::format("failed the assertion `{}`", library.assertion.text)};
    case Trap::stack_overflow:
      return {ErrorCode::kernel_failed,
              fmt::format("overflowed a thread's stack of {} KiB", stack_bytes / 1024)};
    case Trap::unknown_function:
      return {ErrorCode::illegal_address,
              "called an illegal address, where its module has no function with those parameters,"};
    case Trap::unknown_branch:
      return {ErrorCode::illegal_address, "branched by an index beyond its list of labels"};
    case Trap::unknown_allocation:
      return {ErrorCode::illegal_address,
              "freed an illegal address, which 'malloc' did not give or which was freed before,"};
    case Trap::bulk_copy:
      return {ErrorCode::kernel_failed, fmt::format("made a bulk copy {},", library.copy_fault)};
    case Trap::instruction: break;
  }
  return {ErrorCode::trap, "executed a trap"};
}

Description describe(Outcome outcome, const Step* step, const LibraryState& library) {
  if (outcome == Outcome::trapped) return describe(step->trap, library);
  if (outcome == Outcome::deadlocked) return {ErrorCode::deadlock, "met a deadlock"};
  return {ErrorCode::illegal_address,
          outcome == Outcome::strayed ? "accessed an illegal address"
                                      : "used a misaligned and so illegal address for an atomic"};
}

}  // namespace

std::string to_string(Dim3 index) { return fmt::format("({}, {}, {})", index.x, index.y, index.z); }

void fail_in_block(const Code& code, const backend::Launch& launch, const BlockContext& context,
                   Outcome outcome, Whereabouts place) {
  const FailedAssertion& assertion = context.library->assertion;
  const auto [error, what] = describe(outcome, place.step, *context.library);
  ErrorDetails details;
  details.location = place.step != nullptr ? code.location_of(*place.step) : Location(code.file);
  if (error == ErrorCode::assertion) {
    details.location = assertion.location;
    place.thread = assertion.thread;
  }
  const auto syncs_grid = [](const Step& step) {
    return step.query.kind == Query::Kind::grid_workspace;
  };
  if (place.step == nullptr) {
    details.remedy =
        "For the line and the thread, run it with --interpret or LoadOptions::interpret.";
  } else if (!launch.cooperative && std::ranges::any_of(code.steps, syncs_grid)) {
    details.remedy = "A kernel that synchronises its grid needs a cooperative launch.";
  }
  std::string who = "block " + to_string(context.block_index);
  if (place.thread) who += ", thread " + to_string(coordinates_of(*place.thread, launch.block));
  fail(error, fmt::format("kernel '{}' {} in {}", source_name(code.name), what, who),
       std::move(details));
}

}  // namespace heddle::host
