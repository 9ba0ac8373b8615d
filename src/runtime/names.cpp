#include "runtime/names.hpp"

#include <fmt/format.h>

#include <algorithm>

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

}  // namespace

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
  std::vector<std::string> names;
  std::vector<std::string_view> matches;
  names.reserve(all.size());
  for (const ptx::Signature& signature : all) {
    names.push_back(source_name(signature.name));
    if (squeeze(names.back()) == wanted) matches.push_back(signature.name);
  }
  if (matches.size() == 1) return *std::ranges::find(all, matches[0], &ptx::Signature::name);
  if (!matches.empty()) {
    fail(ErrorCode::invalid_argument,
         fmt::format("{} has {} kernels called '{}'", module.file, matches.size(), name),
         {.location = site,
          .remedy = fmt::format("Give its name in the PTX: {}.", fmt::join(matches, ", "))});
  }
  fail(ErrorCode::not_found, fmt::format("{} has no kernel '{}'", module.file, name),
       {.location = site,
        .remedy = names.empty() ? "It has no kernels."
                                : fmt::format("Its kernels are: {}.", fmt::join(names, ", "))});
}

}  // namespace heddle::runtime
