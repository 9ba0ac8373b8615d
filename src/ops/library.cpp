// The registry.

#include "ops/library.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <mutex>

#include "heddle/ops/operation.hpp"
#include "ops/nearest.hpp"

namespace heddle::ops {
namespace {

constexpr std::array families{
    gemm_definitions,    elementwise_definitions, reduce_definitions,
    softmax_definitions, pool_definitions,        fft_definitions,
};

struct Registry {
  Registry() {
    for (const auto family : families) {
      for (Definition& definition : family()) operations.emplace_back(std::move(definition));
    }
  }

  std::mutex mutex;
  std::vector<Operation> operations;
};

/// Never destroyed, so that a static destructor may still call an operation.
Registry& registry() {
  static auto* const only = new Registry;
  return *only;
}

}  // namespace

std::vector<Operation> list() {
  const std::scoped_lock lock(registry().mutex);
  return registry().operations;
}

Operation find(std::string_view name, CallSite site) {
  const std::scoped_lock lock(registry().mutex);
  const std::vector<Operation>& operations = registry().operations;
  const auto found = std::ranges::find(operations, name, &Operation::name);
  if (found != operations.end()) return *found;
  std::vector<std::string> names(operations.size());
  std::ranges::transform(operations, names.begin(), &Operation::name);
  throw InputError(ErrorCode::not_found, fmt::format("there is no operation '{}'", name),
                   {.location = site, .remedy = suggest(name, names)});
}

Operation add(Definition definition, CallSite site) {
  Operation operation(std::move(definition), site);
  const std::scoped_lock lock(registry().mutex);
  std::vector<Operation>& operations = registry().operations;
  if (std::ranges::find(operations, operation.name(), &Operation::name) != operations.end()) {
    throw InputError(ErrorCode::invalid_argument,
                     fmt::format("there is an operation '{}' already", operation.name()),
                     {.location = site, .remedy = "Choose another name."});
  }
  operations.push_back(operation);
  return operation;
}

}  // namespace heddle::ops
