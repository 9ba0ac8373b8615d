#include "ops/kernels.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>
#include <type_traits>

#include "heddle/dsl/control.hpp"
#include "ops/recent.hpp"

struct heddle::detail::OperandsAccess {
  static ops::Operands declare(const ops::Launch& launch) {
    return {launch.operands, launch.shape.block};
  }
};

namespace heddle::ops {
namespace {

/// Never destroyed, so that a static destructor may still call an operation.
Recent<AnyKernel>& loaded_kernels() {
  static auto* const cache = new Recent<AnyKernel>(1024);
  return *cache;
}

/// What `function` does now, whatever it has captured.
std::string traced_text(const Function& function) {
  const auto probe = [&] {
    std::vector<AnyVal> arguments;
    arguments.reserve(function.parameters.size());
    for (const ElementType type : function.parameters)
      arguments.push_back(next_number(fmt::format("x{}", arguments.size()), type));
    const AnyVal result = function.body(arguments);
    comment(name_of(result.type()));
    next_pointer("result", result.type()).store(result);
  };
  return trace("function", probe, {}, {.line_information = false}).ptx();
}

/// All that a launch's kernel depends on.
class Key {
 public:
  explicit Key(const Launch& launch) {
    bytes_.reserve(960);
    const auto& [bounds, target, version, line_information] = launch.options;
    add(launch.kernel, launch.shape.block, launch.gang_width, line_information);
    add(bounds.max_threads.value_or(Dim3{0}), bounds.required_threads.value_or(Dim3{0}),
        bounds.min_blocks.value_or(0), bounds.max_registers.value_or(0));
    add(bounds.required_cluster.value_or(Dim3{0}), bounds.needs_cluster);
    add(target ? target->number : 0, target ? target->suffix : '\0',
        version.value_or(ptx::Version{}));
    add_text(launch.name);
    for (const auto& [name, value] : launch.operands) {
      add_text(name);
      add(static_cast<char>(value.index()));
      if (const auto* size = std::get_if<Size>(&value)) {
        add(size->is_fixed(), size->is_fixed() ? size->value() : 0);
      } else if (const auto* number = std::get_if<Number>(&value)) {
        add(number->is_fixed, number->type, number->is_fixed ? number->value : 0.0);
      } else if (const auto* array = std::get_if<Array>(&value)) {
        add(array->type);
      } else if (const auto* function = std::get_if<Function>(&value)) {
        add_text(traced_text(*function));
      }
    }
  }

  [[nodiscard]] std::string take() && { return std::move(bytes_); }

 private:
  /// None of these has padding.
  void add(const auto&... values) {
    std::array<char, (sizeof values + ...)> joined;
    char* end = joined.data();
    ((end = std::copy_n(reinterpret_cast<const char*>(&values), sizeof values, end)), ...);
    bytes_.append(joined.data(), joined.size());
  }
  void add_text(std::string_view text) {
    add(text.size());
    bytes_.append(text);
  }

  std::string bytes_;
};

void trace_body(const Launch& launch) { launch.kernel(detail::OperandsAccess::declare(launch)); }

std::string describe(const Launch& launch, const std::string& name) {
  const auto extents = [](Dim3 shape) {
    return fmt::format("{},{},{}", shape.x, shape.y, shape.z);
  };
  std::string line = fmt::format("// {}: grid {}, block {}", name, extents(launch.shape.grid),
                                 extents(launch.shape.block));
  const auto out = std::back_inserter(line);
  if (const auto& cluster = launch.options.bounds.required_cluster)
    fmt::format_to(out, ", cluster {}", extents(*cluster));
  if (launch.shape.shared_bytes != 0) fmt::format_to(out, ", shared {}", launch.shape.shared_bytes);
  for (const auto& [operand, value] : launch.operands) {
    const auto* size = std::get_if<Size>(&value);
    if (size != nullptr && !size->is_fixed())
      fmt::format_to(out, ", {} {}", operand, size->value());
  }
  for (const auto& [operand, value] : launch.operands) {
    if (const auto* derived = std::get_if<Derived>(&value))
      fmt::format_to(out, "\n//   {}: {:?}, of {}", operand, derived->summary,
                     derived->array.to_string());
  }
  return line + "\n";
}

}  // namespace

AnyKernel kernel_for(const Device& device, const Launch& launch) {
  std::string key = Key(launch).take();
  key += device.info().id;
  if (std::optional<AnyKernel> known = loaded_kernels().find(key)) return std::move(*known);
  const CallSite site = launch.shape.site;
  const Program program = trace(launch.name, [&] { trace_body(launch); }, {}, launch.options, site);
  AnyKernel kernel =
      device.load(program, {.gang_width = launch.gang_width}).kernel(launch.name, site);
  kernel.prepare(launch.shape.block, site);
  loaded_kernels().add(std::move(key), kernel);
  return kernel;
}

std::string module_text(std::span<const Launch> launches, const ptx::ModuleOptions& options) {
  ptx::ModuleOptions widest = options;
  for (const Launch& launch : launches) {
    const std::optional<ptx::Target>& own = launch.options.target;
    if (own && own->suffix != '\0') widest.target = own;
  }
  ptx::Builder module(widest);
  std::map<std::string, std::string> names;
  std::map<std::string, int> uses;
  std::string comments;
  for (const Launch& launch : launches) {
    std::string& name = names[Key(launch).take()];
    if (name.empty()) {
      const int use = ++uses[launch.name];
      name = use == 1 ? launch.name : fmt::format("{}_{}", launch.name, use);
      TraceOptions without_paths = launch.options;
      without_paths.line_information = false;
      trace_into(module, name, [&] { trace_body(launch); }, {}, without_paths, launch.shape.site);
    }
    comments += describe(launch, name);
  }
  return comments + ptx::print(module.finish());
}

}  // namespace heddle::ops
