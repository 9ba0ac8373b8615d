#include <fmt/format.h>

#include <algorithm>

#include "cli/commands.hpp"
#include "cli/source_file.hpp"
#include "heddle/ptx/module.hpp"
#include "heddle/ptx/signature.hpp"

namespace heddle::cli {
namespace {

std::string type_of(const ptx::Parameter& parameter) {
  const std::string_view name = ptx::name_of(parameter.type);
  if (parameter.is_array) {
    return fmt::format("{}[{}]", name, parameter.size / ptx::size_of(parameter.type));
  }
  return fmt::format("{}{}", name, parameter.is_pointer ? " pointer" : "");
}

void print_kernel(const ptx::Signature& kernel) {
  fmt::print("kernel {}", kernel.name);
  if (const std::optional<Dim3> block = kernel.bounds.required_threads) {
    fmt::print(", in blocks of {},{},{}", block->x, block->y, block->z);
  } else if (const std::optional<Dim3> most = kernel.bounds.max_threads) {
    fmt::print(", in blocks of at most {} threads", most->count());
  }
  fmt::print("\n");
  for (int position = 1; const ptx::Parameter& parameter : kernel.parameters) {
    fmt::print("  {:>2}  {:<11}  {}\n", position++, type_of(parameter), parameter.name);
  }
}

}  // namespace

Status verify(const std::string& file) {
  const ptx::Module module = ptx::parse(read_program(file).ptx(), file);
  const auto kernels = std::ranges::count(module.functions, true, &ptx::Function::is_kernel);
  fmt::print("{}: valid PTX {} for {}, {} kernel{}\n", file, module.version.to_string(),
             module.target.to_string(), kernels, kernels == 1 ? "" : "s");
  for (const ptx::Function& function : module.functions) {
    if (function.is_kernel) print_kernel(ptx::signature_of(function, file));
  }
  return Status::done;
}

}  // namespace heddle::cli
