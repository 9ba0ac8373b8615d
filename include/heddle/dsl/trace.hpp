#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "heddle/dsl/struct.hpp"
#include "heddle/program.hpp"
#include "heddle/ptx/builder.hpp"

namespace heddle {

struct TraceOptions {
  ptx::LaunchBounds bounds;
  std::optional<ptx::Target> target;    ///< by default the lowest that the kernel needs
  std::optional<ptx::Version> version;  ///< likewise
  bool line_information = true;         ///< give each instruction its C++ file and line
};

namespace detail {

struct ParameterType {
  ptx::Type type{};
  bool is_pointer = false;
  std::size_t struct_bytes = 0;  ///< 0, unless it is passed as a struct
  std::size_t struct_alignment = 0;
};

/// What a kernel may take, with the type that a launch passes for it.
template <class P>
struct Parameter;
template <class T>
struct Parameter<Val<T>> {
  using Passed = T;
  static constexpr ParameterType type{traced_type<T>(), false, PackedFloats<T> ? sizeof(T) : 0,
                                      alignof(T)};
  static Val<T> from(Value value) { return Val<T>(value); }
};
template <class T>
struct Parameter<Ptr<T>> {
  using Passed = T*;
  static constexpr ParameterType type{ptx::Type::u64, true};
  static Ptr<T> from(Value value) { return Ptr<T>({value, 0, ptx::Space::global}); }
};
template <class T>
struct Parameter<Struct<T>> {
  using Passed = T;
  static constexpr ParameterType type{ptx::Type::b8, false, sizeof(T), alignof(T)};
  static Struct<T> from(Value value) { return Struct<T>({value, 0, ptx::Space::param}); }
};

struct KernelDefinition {
  std::string_view name;
  std::span<const ParameterType> types;
  std::span<const std::string> names;
  Callback<void, std::span<const Value>> body;
  CallSite site;
};

/// Adds the kernel to `module`; or with none, gives the text of a module of its own. No
/// `ptx::Module` is returned, since its destructor is slow to compile.
std::string trace_kernel(const KernelDefinition& kernel, const TraceOptions& options,
                         ptx::Builder* module);

template <class... P>
struct ParameterList {
  using Result = KernelProgram<typename Parameter<P>::Passed...>;

  template <class F>
  static std::string trace(std::string_view name, F& function, std::span<const std::string> names,
                           const TraceOptions& options, ptx::Builder* module, CallSite site) {
    const std::array<ParameterType, sizeof...(P)> types{Parameter<P>::type...};
    const auto body = [&]([[maybe_unused]] std::span<const Value> values) {
      [&]<std::size_t... I>(std::index_sequence<I...>) {
        function(Parameter<P>::from(values[I])...);
      }(std::index_sequence_for<P...>());
    };
    return trace_kernel({name, types, names, body, site}, options, module);
  }
};

template <class P>
concept TraceableParameter = requires { typename Parameter<std::remove_cvref_t<P>>::Passed; };

template <TraceableParameter... P>
ParameterList<std::remove_cvref_t<P>...> parameters_of(void (*)(P...));
template <class F, TraceableParameter... P>
ParameterList<std::remove_cvref_t<P>...> parameters_of(void (F::*)(P...));
template <class F, TraceableParameter... P>
ParameterList<std::remove_cvref_t<P>...> parameters_of(void (F::*)(P...) const);
template <class F>
auto parameters_of(const F&) -> decltype(parameters_of(&F::operator()));

template <class F>
using ParametersOf = decltype(parameters_of(std::declval<F>()));

/// A function or lambda that takes `Val`s, `Ptr`s and `Struct`s, none of them `auto`, and returns
/// nothing.
template <class F>
concept KernelFunction = requires { typename ParametersOf<F>; };

}  // namespace detail

/// Runs `function` once, and gives what it did as a kernel. That needs no device. `names` are
/// those of the parameters: all or none. A mistake throws `InputError` with its line.
template <detail::KernelFunction F>
[[nodiscard]] typename detail::ParametersOf<F>::Result trace(
    std::string_view name, F&& function, const std::vector<std::string>& names = {},
    const TraceOptions& options = {}, CallSite site = CallSite::here()) {
  return {detail::ParametersOf<F>::trace(name, function, names, options, nullptr, site),
          std::string(name)};
}

/// Adds the kernel to a module of several; after a mistake, the module is as it was. The module
/// keeps its own target and version: those in `options` only limit what this kernel may use.
template <detail::KernelFunction F>
void trace_into(ptx::Builder& module, std::string_view name, F&& function,
                const std::vector<std::string>& names = {}, const TraceOptions& options = {},
                CallSite site = CallSite::here()) {
  detail::ParametersOf<F>::trace(name, function, names, options, &module, site);
}

}  // namespace heddle
