#include "backend/host/placement.hpp"

#include <fmt/format.h>

#include <map>

namespace heddle::host {
namespace {

Source frame_of(const Placement& place, StepWriter& out) {
  return place.frame ? Source::of(*place.frame) : out.query({.kind = Query::Kind::local_frame}, 32);
}

void aim(Step& access, const Placement& place, std::int64_t offset) {
  access.window = Window::local;
  access.offset = static_cast<std::int64_t>(place.offset + offset);
  access.parameter = place.parameter;
}

/// The accesses to a parameter at one offset.
struct Part {
  int bytes = 0;  // of the widest
  std::vector<std::uint32_t> steps;
};

struct Parameter {
  std::map<std::int64_t, Part> parts;
  bool is_exposed = false;
};

bool can_promote(const Parameter& parameter, StepWriter& out) {
  std::int64_t end = INT64_MIN;
  for (const auto& [offset, part] : parameter.parts) {
    if (offset < end || offset > INT32_MAX) return false;
    end = offset + part.bytes;
    for (const std::uint32_t index : part.steps) {
      const Step& step = out.at(index);
      if (step.action == Action::store && size_of(step.form.type()) != part.bytes) return false;
    }
  }
  return !parameter.is_exposed;
}

}  // namespace

Source address_of(const Placement& place, std::int64_t offset, int bits, StepWriter& out) {
  const Bits total = place.offset + offset;
  if (!place.window) {
    const Source start = out.query({.kind = Query::Kind::globals}, 64);
    return out.resize(out.compute("add.u64", {start, Source::constant(total)}), 64, bits);
  }
  if (place.window != Window::local && !place.is_dynamic_shared)
    return Source::constant((window_start + total) & low_bits(bits));
  const Source start = place.is_dynamic_shared
                           ? out.query({.kind = Query::Kind::dynamic_shared}, 32)
                           : frame_of(place, out);
  const Source address = out.compute("add.u32", {start, Source::constant(total & low_bits(32))});
  out.at(out.next_index() - 1).parameter = place.parameter;
  return out.resize(address, 32, bits);
}

Source load_local(const Placement& place, std::int64_t offset, int bits, StepWriter& out) {
  const Source frame = frame_of(place, out);
  const Register value = out.make_register(bits);
  aim(out.add(Action::load, out.form(fmt::format("ld.local.b{}", bits)), {value}, {frame}), place,
      offset);
  return Source::of(value);
}

void store_local(const Placement& place, std::int64_t offset, int bits, Source value,
                 StepWriter& out) {
  const Source frame = frame_of(place, out);
  aim(out.add(Action::store, out.form(fmt::format("st.local.b{}", bits)), {}, {frame, value}),
      place, offset);
}

void promote_parameters(StepWriter& out) {
  std::map<std::uint32_t, Parameter> parameters;
  for (std::uint32_t index = 0; index < out.next_index(); ++index) {
    const Step& step = out.at(index);
    if (step.parameter == 0) continue;
    Parameter& parameter = parameters[step.parameter];
    if (step.action == Action::compute) {
      parameter.is_exposed = true;
      continue;
    }
    Part& part = parameter.parts[step.offset];
    part.bytes = std::max(part.bytes, size_of(step.form.type()));
    part.steps.push_back(index);
  }

  for (const auto& [number, parameter] : parameters) {
    if (!can_promote(parameter, out)) continue;
    for (const auto& [offset, part] : parameter.parts) {
      const Register home = out.make_register(8 * part.bytes);
      for (const std::uint32_t index : part.steps) {
        const Step& step = out.at(index);
        if (step.action == Action::store) {
          out.replace_with_move(index, home, step.sources[1]);
        } else {
          out.replace_with_move(index, step.results[0], Source::of(home));
        }
      }
    }
  }
}

}  // namespace heddle::host
