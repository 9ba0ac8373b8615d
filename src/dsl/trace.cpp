#include "heddle/dsl/trace.hpp"

#include <fmt/core.h>

#include "dsl/tracer.hpp"

namespace heddle::detail {
namespace {

using ptx::Type;

Value take_parameter(Tracer& tracer, std::string_view name, ParameterType parameter) {
  const Type stored = parameter.type == Type::pred ? Type::u8 : parameter.type;
  const ptx::Symbol symbol = tracer.code().parameter(name, stored, tracer.site());
  const Value value = tracer.make_value(stored);
  tracer.emit(typed("ld.param", stored), {tracer.in_register(value), ptx::Address{symbol}});
  if (parameter.is_pointer) return tracer.compute(Type::u64, "cvta.to.global.u64", {value});
  return parameter.type == Type::pred ? to_predicate(tracer, value) : value;
}

}  // namespace

ptx::Module trace_module(const KernelDefinition& kernel, const TraceOptions& options) {
  ptx::Builder module({.version = options.version, .target = options.target});
  Tracer tracer(module.kernel(kernel.name, kernel.site), options.line_info, kernel.site);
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

}  // namespace heddle::detail
