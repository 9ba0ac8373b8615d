#include "ops/fft/pass.hpp"

#include "ops/fft/tables.hpp"

namespace heddle::ops::fourier {

std::vector<Operand> Pass::operands(Plan& plan) const {
  std::vector<Operand> all{{"x", source.array},
                           {"y", target.array},
                           {"radix", Size(radix)},
                           {"outer", outer},
                           {"remaining", remaining},
                           {"done", done},
                           {"inner", inner},
                           {"x_form", Size(static_cast<int>(source.form))},
                           {"y_form", Size(static_cast<int>(target.form))},
                           {"x_length", source.length},
                           {"y_length", target.length},
                           {"x_swaps", Size(source.swaps)},
                           {"y_swaps", Size(target.swaps)}};
  if (source.form == Form::half) all.push_back({"n", n});
  if (source.chirp) all.push_back({"x_chirp", *source.chirp});
  if (target.chirp) all.push_back({"y_chirp", *target.chirp});
  if (spectrum) all.push_back({"spectrum", *spectrum});
  if (divides_by_n)
    all.push_back({"scale", Number{1 / static_cast<double>(n.value()), n.is_fixed(), type()}});
  if (remaining.value() > 1)
    all.push_back({"twiddles", twiddle_table(plan, type(), {remaining.value(), radix})});
  return all;
}

std::string twiddles_of_stage(std::size_t stage) { return "twiddles_" + std::to_string(stage); }

}  // namespace heddle::ops::fourier
