#include <fmt/core.h>

#include "base/fail.hpp"
#include "cli/commands.hpp"
#include "cli/keys.hpp"
#include "cli/output_files.hpp"

namespace heddle::cli {

Status emit(const EmitOptions& options) {
  const Keys keys = read_keys(options.operation, options.words, KeyUse::with_sizes);
  const std::optional<ptx::Target> target = ptx::Target::named(options.architecture);
  if (!target || !target->first_version()) {
    fail(ErrorCode::invalid_argument,
         fmt::format("--arch: '{}' is not an architecture that Heddle knows", options.architecture),
         {.remedy = "Give one such as sm_75, sm_80 or sm_90a."});
  }
  if (options.output) check_outputs({*options.output});
  const std::string text = keys.operation.specialize(keys.values, nowhere).ptx(*target, nowhere);
  if (!options.output) {
    fmt::print("{}", text);
    return Status::done;
  }
  OutputFiles files;
  files.write(*options.output, {text});
  files.commit();
  return Status::done;
}

}  // namespace heddle::cli
