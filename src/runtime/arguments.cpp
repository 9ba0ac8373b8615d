#include "runtime/arguments.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>

#include "base/fail.hpp"
#include "runtime/launch_shape.hpp"

namespace heddle::runtime {
namespace {

using detail::Access;
using detail::ArgumentType;
using detail::BorrowedArgument;
using Kind = ArgumentType::Kind;

/// The PTX type of a number that is not an integer.
std::optional<ptx::Type> floating_type(ElementType type) {
  switch (type) {
    case ElementType::f16: return ptx::Type::f16;
    case ElementType::bf16: return ptx::Type::bf16;
    case ElementType::f32: return ptx::Type::f32;
    case ElementType::f64: return ptx::Type::f64;
    default: return std::nullopt;
  }
}

bool may_be_pointer(const ptx::Parameter& parameter) {
  return !parameter.is_array &&
         (parameter.type == ptx::Type::u64 || parameter.type == ptx::Type::b64);
}

/// PTX keeps less than C++ knew: nvcc writes `.u32` for `int`, `.u64` for a pointer, and an array
/// of two bytes for `__half`. Whatever the parameter could have been is accepted.
bool accepts(const ptx::Parameter& parameter, ArgumentType given) {
  if (given.size != parameter.size) return false;
  if (given.kind == Kind::pointer) return may_be_pointer(parameter);
  if (given.kind == Kind::structure) return parameter.is_array;
  if (given.kind == Kind::tensor_map) return parameter.offset % detail::tensor_map_alignment == 0;
  if (parameter.is_pointer) return false;
  const std::optional<ptx::Type> floating = floating_type(given.element);
  if (parameter.is_array) return floating && given.size == 2;
  switch (ptx::kind_of(parameter.type)) {
    case ptx::TypeKind::bits: return true;
    case ptx::TypeKind::floating: return floating == parameter.type;
    default: return !floating;
  }
}

std::string sized(std::size_t bytes, std::string_view noun) {
  const std::string number = std::to_string(bytes);
  const bool sounds_like_vowel = number[0] == '8' || bytes == 11 || bytes == 18;
  return fmt::format("{} {}-byte {}", sounds_like_vowel ? "an" : "a", number, noun);
}

std::string_view floating_name(ptx::Type type) {
  if (type == ptx::Type::f32) return "float";
  return type == ptx::Type::f64 ? "double" : ptx::name_of(type);
}

std::string describe(const ptx::Parameter& parameter) {
  if (parameter.is_pointer) return "a pointer";
  if (parameter.is_array) return sized(parameter.size, "struct");
  switch (ptx::kind_of(parameter.type)) {
    case ptx::TypeKind::bits: return sized(parameter.size, "value");
    case ptx::TypeKind::floating: return sized(parameter.size, floating_name(parameter.type));
    default:
      return sized(parameter.size, may_be_pointer(parameter) ? "integer or a pointer" : "integer");
  }
}

std::string describe(ArgumentType type) {
  if (type.kind == Kind::pointer) return "a pointer";
  if (type.kind == Kind::tensor_map)
    return "a tensor map, which has 128 bytes and is aligned to 64";
  if (type.kind == Kind::structure) return sized(type.size, "struct");
  const std::optional<ptx::Type> floating = floating_type(type.element);
  return sized(type.size, floating ? floating_name(*floating) : "integer");
}

/// `argument 2 ('alpha')`, without a name that only repeats the position.
std::string argument_title(const ptx::Signature& signature, std::size_t index) {
  const std::string& name = signature.parameters[index].name;
  if (name == fmt::format("param_{}", index)) return fmt::format("argument {}", index + 1);
  return fmt::format("argument {} ('{}')", index + 1, name);
}

std::string list_parameters(const ptx::Signature& signature) {
  if (signature.parameters.empty()) return "It has no parameters.";
  std::vector<std::string> parts;
  parts.reserve(signature.parameters.size());
  for (const ptx::Parameter& parameter : signature.parameters) {
    parts.push_back(fmt::format("{} ({})", parameter.name, describe(parameter)));
  }
  return fmt::format("Its parameters are: {}.", fmt::join(parts, ", "));
}

[[noreturn]] void refuse(const ptx::Signature& signature, CallSite site, std::string_view what,
                         std::string remedy = {}) {
  fail(ErrorCode::invalid_argument, fmt::format("kernel '{}' {}", signature.name, what),
       {.location = site, .remedy = std::move(remedy)});
}

void check_view(const detail::LoadedKernel& kernel, std::size_t index,
                const BorrowedArgument& argument, CallSite site) {
  const detail::Region& view = *argument.view;
  if (view.device() != kernel.device) {
    refuse(kernel.signature, site,
           fmt::format("is on {}, but {} is a buffer on {}", kernel.device.info().id,
                       argument_title(kernel.signature, index), view.device().info().id),
           "Copy it to the kernel's device.");
  }
  if (argument.type.kind == Kind::pointer && !view.is_contiguous()) {
    refuse(kernel.signature, site,
           fmt::format("takes a pointer as {}, but was given a view that is not contiguous",
                       argument_title(kernel.signature, index)),
           "Pass the buffer itself, and the strides as further arguments.");
  }
}

std::size_t index_of(const ptx::Signature& signature, const std::string& name, CallSite site) {
  const auto found = std::ranges::find(signature.parameters, name, &ptx::Parameter::name);
  if (found == signature.parameters.end()) {
    refuse(signature, site, fmt::format("has no parameter '{}'", name), list_parameters(signature));
  }
  return found - signature.parameters.begin();
}

}  // namespace

void check_count(const ptx::Signature& signature, std::size_t given, CallSite site) {
  const std::size_t wanted = signature.parameters.size();
  if (given == wanted) return;
  refuse(
      signature, site,
      fmt::format("takes {} argument{}, but was given {}", wanted, wanted == 1 ? "" : "s", given),
      list_parameters(signature));
}

void check_type(const ptx::Signature& signature, std::size_t index, ArgumentType given,
                CallSite site) {
  const ptx::Parameter& parameter = signature.parameters[index];
  if (accepts(parameter, given)) return;
  refuse(signature, site,
         fmt::format("takes {} as {}, but was given {}", describe(parameter),
                     argument_title(signature, index), describe(given)));
}

std::vector<BorrowedArgument> bind(const ptx::Signature& signature,
                                   std::span<const Argument> arguments, CallSite site) {
  check_count(signature, arguments.size(), site);
  // With the count right and none given twice, none is missing.
  std::vector<BorrowedArgument> bound(arguments.size());
  std::size_t unnamed = 0;
  for (; unnamed < arguments.size() && !Access::name(arguments[unnamed]); ++unnamed)
    bound[unnamed] = Access::borrow(arguments[unnamed]);
  std::vector<bool> is_bound(unnamed < arguments.size() ? arguments.size() : 0);
  for (std::size_t position = unnamed; position < arguments.size(); ++position) {
    const std::optional<std::string>& name = Access::name(arguments[position]);
    if (!name) refuse(signature, site, "was given an argument by position after one by name");
    const std::size_t index = index_of(signature, *name, site);
    if (index < unnamed || is_bound[index]) {
      refuse(signature, site, fmt::format("was given {} twice", argument_title(signature, index)));
    }
    is_bound[index] = true;
    bound[index] = Access::borrow(arguments[position]);
  }
  return bound;
}

backend::Launch pack(detail::StreamState& stream, const detail::LoadedKernel& kernel,
                     const LaunchShape& shape, std::span<const BorrowedArgument> arguments) {
  const ptx::Signature& signature = kernel.signature;
  const Device& device = stream.device();
  if (kernel.device != device) {
    refuse(signature, shape.site,
           fmt::format("was loaded on {}, but the stream is on {}", kernel.device.info().id,
                       device.info().id),
           "Load the program on the stream's device.");
  }
  check_count(signature, arguments.size(), shape.site);

  backend::Launch launch = {.kernel = kernel.kernel,
                            .grid = shape.grid,
                            .block = shape.block,
                            .dynamic_shared_bytes = shape.shared_bytes,
                            .cooperative = shape.cooperative,
                            .cluster = cluster_of(kernel, shape)};
  launch.arguments.resize(signature.argument_bytes);
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const BorrowedArgument& argument = arguments[i];
    check_type(signature, i, argument.type, shape.site);
    std::byte* slot = launch.arguments.data() + signature.parameters[i].offset;
    if (argument.value != nullptr) std::memcpy(slot, argument.value, argument.type.size);
    if (argument.view == nullptr) continue;

    check_view(kernel, i, argument, shape.site);
    if (argument.view->empty()) continue;  // the slot stays the null pointer
    backend::Place place = stream.use(*argument.view);
    if (Access::storage(*argument.view).is_users()) launch.reaches_host_memory = true;
    const std::uint64_t address = place.address();
    if (argument.value == nullptr) std::memcpy(slot, &address, sizeof address);
    launch.memory.reserve(arguments.size());
    launch.memory.push_back(std::move(place.memory));
  }
  return launch;
}

}  // namespace heddle::runtime

namespace heddle {

Argument::Argument(detail::ArgumentType type, std::span<const std::byte> bytes)
    : type_(type), bytes_(bytes.begin(), bytes.end()) {}

Argument::Argument(const TensorMap& map)
    : Argument(detail::argument_type_of<TensorMap>(), map.bytes()) {
  view_ = map.view();
}

Argument Argument::number(ElementType type, std::span<const std::byte> bytes, CallSite site) {
  if (bytes.size() != size_of(type)) {
    fail(ErrorCode::invalid_argument,
         fmt::format("a number of type {} has {} bytes, not {}", name_of(type), size_of(type),
                     bytes.size()),
         {.location = site});
  }
  return {{detail::ArgumentType::Kind::number, bytes.size(), type}, bytes};
}

Argument Argument::structure(std::span<const std::byte> bytes) {
  return {{detail::ArgumentType::Kind::structure, bytes.size()}, bytes};
}

}  // namespace heddle
