#include <fmt/core.h>

#include <filesystem>

#include "base/fail.hpp"
#include "cli/commands.hpp"
#include "cli/output_files.hpp"
#include "cli/source_file.hpp"
#include "heddle/ptx/signature.hpp"

namespace heddle::cli {

Status compile(const CompileOptions& options) {
  if (options.output) {
    check_outputs({*options.output});
    if (std::error_code ignored;
        std::filesystem::equivalent(options.file, *options.output, ignored)) {
      fail(ErrorCode::invalid_argument, "the output would replace the source",
           {.location = Location(options.file)});
    }
  }
  const Program program = read_cuda(options.file, options.cuda, options.names)
                              .compile(options.cuda.architecture.value_or("sm_80"));
  print_log(program);
  if (ptx::outline(program.ptx(), program.file()).kernels.empty()) {
    fmt::print(stderr,
               "{}: warning: the file has no kernel. A template needs --name 'NAME<...>'.\n",
               options.file);
  }
  if (!options.output) {
    fmt::print("{}", program.ptx());
    return Status::done;
  }
  OutputFiles files;
  files.write(*options.output, {program.ptx()});
  files.commit();
  for (const auto& [expression, lowered] : program.compiler_output().lowered_names) {
    fmt::print("{}\t{}\n", expression, lowered);
  }
  return Status::done;
}

}  // namespace heddle::cli
