#include "runtime/names.hpp"

#include <cxxabi.h>
#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <map>
#include <memory>

#include "base/fail.hpp"

namespace heddle::runtime {
namespace {

/// So that `&pair<int, 2>` and `pair<int,2>` are one name.
std::string squeeze(std::string_view name) {
  std::string squeezed(name);
  std::erase(squeezed, ' ');
  if (squeezed.starts_with('&')) squeezed.erase(0, 1);
  return squeezed;
}

/// `fill(int*)` for `_Z4fillPi`.
std::string name_with_parameters(const std::string& symbol) {
  const std::unique_ptr<char, decltype(&std::free)> demangled(
      abi::__cxa_demangle(symbol.c_str(), nullptr, nullptr, nullptr), &std::free);
  if (!symbol.starts_with("_Z") || !demangled) return symbol;
  const std::string_view whole = demangled.get();
  int depth = 0;
  for (std::size_t at = whole.size(); at > 0 && whole.ends_with(')'); --at) {
    if (whole[at - 1] == ')') ++depth;
    if (whole[at - 1] == '(') --depth;
    if (depth == 0) return source_name(symbol).append(whole.substr(at - 1));
  }
  return source_name(symbol);
}

bool is_of_toolkit(const KernelChoice& kernel) {
  return kernel.name.starts_with("cub::") || kernel.name.starts_with("thrust::") ||
         kernel.name.starts_with("cuda::");
}

}  // namespace

std::vector<KernelChoice> kernel_choices(std::span<const ptx::Signature> kernels) {
  std::vector<KernelChoice> choices;
  std::map<std::string, int> uses;
  choices.reserve(kernels.size());
  for (const ptx::Signature& kernel : kernels) {
    std::string name = source_name(kernel.name);
    ++uses[name];
    choices.push_back({kernel.name, std::move(name)});
  }
  for (KernelChoice& choice : choices) {
    if (uses[choice.name] > 1) choice.name = name_with_parameters(choice.symbol);
  }
  const bool has_own = !std::ranges::all_of(choices, is_of_toolkit);
  std::erase_if(choices, [&](const KernelChoice& choice) {
    // Including CUB is enough to get its empty kernel.
    return is_of_toolkit(choice) && (has_own || choice.name.ends_with("::EmptyKernel<void>"));
  });
  return choices;
}

bool is_name_expression(std::string_view name) {
  return name.starts_with('(') || name.starts_with("static_cast<") ||
         (name.find('<') != std::string_view::npos && !name.ends_with(')'));
}

std::string lowered_name(const detail::LoadedModule& module, std::string_view name) {
  if (const auto exact = module.lowered_names.find(name); exact != module.lowered_names.end()) {
    return exact->second;
  }
  const std::string wanted = squeeze(name);
  for (const auto& [expression, lowered] : module.lowered_names) {
    if (squeeze(expression) == wanted) return lowered;
  }
  return std::string(name);
}

const ptx::Signature& find_kernel(const detail::LoadedModule& module, std::string_view name,
                                  CallSite site) {
  const std::vector<ptx::Signature>& all = module.signatures;
  const auto found = std::ranges::find(all, lowered_name(module, name), &ptx::Signature::name);
  if (found != all.end()) return *found;

  const std::string wanted = squeeze(name);
  std::vector<std::string_view> matches;
  std::vector<std::string> overloads;
  for (const ptx::Signature& signature : all) {
    std::string whole = name_with_parameters(signature.name);
    if (squeeze(source_name(signature.name)) != wanted && squeeze(whole) != wanted) continue;
    matches.push_back(signature.name);
    overloads.push_back(std::move(whole));
  }
  if (matches.size() == 1) return *std::ranges::find(all, matches[0], &ptx::Signature::name);
  if (!matches.empty()) {
    fail(ErrorCode::invalid_argument,
         fmt::format("{} has {} kernels called '{}'", module.file, matches.size(), name),
         {.location = site,
          .remedy = fmt::format("Choose one of {}, or give its name in the PTX: {}.",
                                fmt::join(overloads, ", "), fmt::join(matches, ", "))});
  }
  const std::vector<KernelChoice> choices = kernel_choices(all);
  std::vector<std::string> names(choices.size());
  std::ranges::transform(choices, names.begin(), &KernelChoice::name);
  fail(ErrorCode::not_found, fmt::format("{} has no kernel '{}'", module.file, name),
       {.location = site,
        .remedy = names.empty() ? "It has no kernels."
                                : fmt::format("Its kernels are: {}.", fmt::join(names, ", "))});
}

}  // namespace heddle::runtime
