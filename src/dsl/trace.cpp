#include "heddle/dsl/trace.hpp"

#include <fmt/core.h>

#include "dsl/memory.hpp"
#include "heddle/dsl/dynamic.hpp"

namespace heddle::detail {
namespace {

using ptx::Type;

Value take_struct(Tracer& tracer, std::string_view name, ParameterType parameter) {
  const ptx::Symbol symbol = tracer.code().parameter(
      name, static_cast<std::uint32_t>(parameter.struct_bytes),
      static_cast<std::uint32_t>(parameter.struct_alignment), tracer.site());
  const Value start =
      tracer.make_array(Type::u64, {symbol, static_cast<std::int64_t>(parameter.struct_bytes)});
  if (!is_pair(parameter.type)) return start;
  return load_from(tracer, {start, 0, ptx::Space::param}, parameter.type);
}

Value take_parameter(Tracer& tracer, std::string_view name, ParameterType parameter) {
  if (parameter.struct_bytes != 0) return take_struct(tracer, name, parameter);
  const ptx::Symbol symbol =
      tracer.code().parameter(name, stored_type(parameter.type), tracer.site());
  const Value start = tracer.make_array(Type::u64, {symbol});
  const Value value = load_from(tracer, {start, 0, ptx::Space::param}, parameter.type);
  return parameter.is_pointer ? tracer.compute(Type::u64, "cvta.to.global.u64", {value}) : value;
}

ptx::Module trace_module(const KernelDefinition& kernel, const TraceOptions& options) {
  ptx::Builder module({.version = options.version, .target = options.target});
  Tracer tracer(module, kernel.name, options.line_information, kernel.site);
  if (!kernel.names.empty() && kernel.names.size() != kernel.types.size()) {
    tracer.refuse(fmt::format("kernel '{}' has {} parameters, but {} names were given", kernel.name,
                              kernel.types.size(), kernel.names.size()),
                  "Name all of them, or none.");
  }
  tracer.code().set_bounds(options.bounds);

  std::vector<Value> arguments;
  for (std::size_t i = 0; i < kernel.types.size(); ++i) {
    const std::string name = kernel.names.empty() ? fmt::format("param_{}", i) : kernel.names[i];
    arguments.push_back(take_parameter(tracer, name, kernel.types[i]));
  }
  tracer.trace_block([&] { kernel.body(arguments); });
  tracer.emit("ret");
  return module.finish(kernel.site);
}

}  // namespace

Value declare_parameter(std::string_view name, ParameterType type, CallSite site) {
  return take_parameter(Tracer::at(site), name, type);
}

std::string trace_kernel(const KernelDefinition& kernel, const TraceOptions& options,
                         ptx::Builder* module) {
  const ptx::Module traced = trace_module(kernel, options);
  if (module == nullptr) return ptx::print(traced);
  module->add(traced, kernel.site);
  return {};
}

}  // namespace heddle::detail
