#include "backend/opencl/prelude.hpp"

#include <fmt/format.h>

#include "base/fail.hpp"
#include "base/source_name.hpp"

namespace heddle::opencl {

void Prelude::define(std::string_view definition) {
  if (!defined_.emplace(definition).second) return;
  text_ += definition;
  text_ += '\n';
}

void Prelude::require_f64(const host::Step& step) {
  if (!abilities_.f64) refuse(step, "needs f64", "Use f32, or run it on 'cuda' or 'cpu'.");
  define(f64_pragma);
}

void Prelude::refuse(const host::Step& step, std::string_view reason, std::string remedy) const {
  fail(ErrorCode::unsupported,
       fmt::format("kernel '{}' cannot run on this OpenCL device: '{}' {}", source_name(code_.name),
                   step.form.to_string(), reason),
       {.location = code_.location_of(step),
        .remedy = remedy.empty() ? "Run it on 'cuda' or 'cpu'." : std::move(remedy)});
}

std::string_view type_of_width(int bits) {
  switch (bits) {
    case 1: return "bool";
    case 8: return "uchar";
    case 16: return "ushort";
    case 32: return "uint";
    default: return "ulong";
  }
}

}  // namespace heddle::opencl
