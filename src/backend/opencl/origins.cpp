#include "backend/opencl/origins.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <span>
#include <utility>

#include "backend/host/async_copy.hpp"
#include "backend/opencl/addresses.hpp"

namespace heddle::opencl {
namespace {

using host::Action;
using host::Code;
using host::Source;
using host::Step;
using host::Window;
using ptx::Opcode;

/// Whether anything was new.
bool include(Origin& all, const Origin& more) {
  const bool has_roots = std::ranges::includes(all.roots, more.roots);
  if (!has_roots) {
    std::vector<std::uint32_t> both;
    std::ranges::set_union(all.roots, more.roots, std::back_inserter(both));
    all.roots = std::move(both);
  }
  const bool was_foreign = std::exchange(all.is_foreign, all.is_foreign || more.is_foreign);
  const bool was_doubtful = std::exchange(all.is_doubtful, all.is_doubtful || more.is_doubtful);
  return !has_roots || was_foreign != all.is_foreign || was_doubtful != all.is_doubtful;
}

Origin either(Origin one, const Origin& other) {
  include(one, other);
  one.is_pointer = one.is_pointer && other.is_pointer;
  return one;
}

/// Registers are taken as a whole, wherever they are written, as compilers write most only once.
class Tracing {
 public:
  Tracing(const Code& code, const ptx::Signature& signature)
      : code_(code), is_shifted_by_32_(code.register_bits.size()) {
    for (std::uint32_t i = 0; i < host::window_count; ++i)
      found_.roots.push_back({.window = static_cast<Window>(i)});
    found_.roots.push_back({.kind = Root::Kind::globals});
    for (const Step& step : code.steps) {
      if (step.action == Action::compute && step.form.opcode() == Opcode::shl)
        is_shifted_by_32_[step.results[0]] =
            !step.sources[1].is_register && step.sources[1].value == 32;
      for (std::size_t i = 0; i < step.results.size(); ++i) {
        const std::optional<std::uint32_t> offset = argument_offset(code, step, i);
        if (!offset || code.register_bits[step.results[i]] != 64) continue;
        if (!root_at_.emplace(*offset, found_.roots.size()).second) continue;
        const bool is_marked = std::ranges::any_of(signature.parameters, [&](const auto& own) {
          return own.offset == *offset && own.is_pointer;
        });
        found_.roots.push_back({Root::Kind::parameter, {}, *offset, is_marked});
      }
    }
    found_.registers.resize(code.register_bits.size());
  }

  Origins run() {
    spread_roots();
    find_pointer_parameters();
    find_sure_pointers();
    spread_roots();
    return std::move(found_);
  }

 private:
  [[nodiscard]] bool has_pointer_root(const Origin& origin) const {
    return std::ranges::any_of(origin.roots,
                               [&](std::uint32_t root) { return found_.roots[root].is_pointer; });
  }

  [[nodiscard]] bool is_upper_half(Source source) const {
    return source.is_register && is_shifted_by_32_[source.reg()];
  }

  /// What is added to a sure pointer is a number, unless it comes from pointers itself.
  [[nodiscard]] Origin sum(Origin one, Origin other) const {
    if (other.is_pointer) std::swap(one, other);
    if (!one.is_pointer) return either(one, other);
    if (!has_pointer_root(other)) return one;
    other.is_foreign = false;
    other.is_pointer = false;
    return either(one, other);
  }

  [[nodiscard]] Origin pointers_among(std::span<const Source> sources) const {
    Origin all;
    for (const Source source : sources) {
      if (const Origin own = found_.of(source); has_pointer_root(own)) include(all, own);
    }
    return all;
  }

  [[nodiscard]] Origin computed(const Step& step) const {
    if (kind_of(step.form.type()) == ptx::TypeKind::floating && step.form.opcode() != Opcode::mov &&
        step.form.opcode() != Opcode::selp)
      return {};
    const auto in = [&](std::size_t i) { return found_.of(step.sources[i]); };
    const Source last = step.sources.back();
    switch (step.form.opcode()) {
      case Opcode::mov: return in(0);
      case Opcode::selp:
      case Opcode::min:
      case Opcode::max: return either(in(0), in(1));
      case Opcode::add: return sum(in(0), in(1));
      case Opcode::mad: return sum(in(2), pointers_among(std::span(step.sources).first(2)));
      case Opcode::sub: {
        Origin taken = in(1);
        taken.is_pointer = false;
        return sum(in(0), taken);
      }
      case Opcode::and_:
        if (!last.is_register) return slot_of(~last.value) == 0 ? in(0) : Origin{};
        return either(in(0), either(in(1), {}));
      case Opcode::or_:
      case Opcode::xor_: {
        if (!last.is_register && slot_of(last.value) == 0) return in(0);
        Origin joined = sum(in(0), in(1));
        // It may join two halves, as of a pointer after a shuffle.
        joined.is_foreign = joined.is_foreign || is_upper_half(step.sources[1]);
        joined.is_pointer = false;
        return joined;
      }
      case Opcode::cvt: return either(in(0), {});
      default: return pointers_among(step.sources);
    }
  }

  /// The cells of `stored_` that an access may reach.
  [[nodiscard]] std::vector<std::uint32_t> windows_of(const Step& step) const {
    std::vector<std::uint32_t> roots = found_.of(step.sources[0]).roots;
    if (step.window) roots = {static_cast<std::uint32_t>(*step.window)};
    std::erase_if(roots, [](std::uint32_t root) { return root >= cells; });
    return roots;
  }

  [[nodiscard]] Origin result_of(const Step& step, std::size_t element) const {
    if (code_.register_bits[step.results[element]] != 64) return {};
    if (step.action == Action::compute) return computed(step);
    if (step.action == Action::query) {
      if (step.query.kind != host::Query::Kind::globals) return {};
      return {.roots = {Origins::globals}, .is_pointer = true};
    }
    if (const std::optional<std::uint32_t> offset = argument_offset(code_, step, element)) {
      const std::uint32_t root = root_at_.at(*offset);
      return {.roots = {root}, .is_pointer = found_.roots[root].is_pointer};
    }
    if (step.action != Action::load) return {.is_foreign = true};
    const std::vector<std::uint32_t> windows = windows_of(step);
    const bool is_elsewhere = step.window || step.form.space() == ptx::Space::global ||
                              !found_.of(step.sources[0]).roots.empty();
    Origin all{.is_foreign = windows.empty() && is_elsewhere};
    for (const std::uint32_t window : windows) include(all, stored_[window]);
    return all;
  }

  /// To a fixed point, from nothing. It leaves `is_pointer` as it is.
  void spread_roots() {
    for (Origin& origin : found_.registers) origin = {.is_pointer = origin.is_pointer};
    stored_ = {};
    for (bool has_changed = true; std::exchange(has_changed, false);) {
      for (const Step& step : code_.steps) {
        for (std::size_t i = 0; i < step.results.size(); ++i)
          has_changed |= include(found_.registers[step.results[i]], result_of(step, i));
        if (step.action != Action::store) continue;
        for (const std::uint32_t window : windows_of(step)) {
          for (std::size_t i = 1; i < step.sources.size(); ++i) {
            // Most such values are data, which should not make every pointer beside them foreign.
            const Origin value = found_.of(step.sources[i]);
            has_changed |= include(
                stored_[window],
                {.roots = value.roots, .is_doubtful = value.is_foreign || value.is_doubtful});
          }
        }
      }
    }
  }

  /// PTX seldom marks them. But one is a pointer if it is all that an address can come from.
  void find_pointer_parameters() {
    const auto note = [&](Source address) {
      const Origin origin = found_.of(address);
      if (origin.roots.size() == 1 && !origin.is_foreign && !origin.is_doubtful)
        found_.roots[origin.roots[0]].is_pointer = true;
    };
    for (const host::Register reg : code_.known_pointers) note(Source::of(reg));
    for (const Step& step : code_.steps) {
      if (const std::optional<Source> address = generic_address(step)) note(*address);
    }
  }

  /// Takes each register that may be a pointer for one, until a write shows that it need not be.
  void find_sure_pointers() {
    for (Origin& origin : found_.registers) origin.is_pointer = has_pointer_root(origin);
    for (bool has_changed = true; std::exchange(has_changed, false);) {
      for (const Step& step : code_.steps) {
        for (std::size_t i = 0; i < step.results.size(); ++i) {
          Origin& origin = found_.registers[step.results[i]];
          if (!origin.is_pointer || result_of(step, i).is_pointer) continue;
          origin.is_pointer = false;
          has_changed = true;
        }
      }
    }
  }

  static constexpr std::uint32_t cells = 2;  // the shared and the local window

  const Code& code_;
  std::vector<bool> is_shifted_by_32_;
  Origins found_;
  std::map<std::uint32_t, std::uint32_t> root_at_;
  std::array<Origin, cells> stored_;
};

}  // namespace

Origin Origins::of(Source source) const {
  if (source.is_register) return registers[source.reg()];
  for (std::uint32_t i = 0; i < host::window_count; ++i) {
    if (source.value - base_of(static_cast<Window>(i)) <= UINT32_MAX)
      return {.roots = {i}, .is_pointer = true};
  }
  return {};
}

std::optional<std::uint32_t> argument_offset(const Code& code, const Step& step,
                                             std::size_t element) {
  if (step.action != Action::load || step.window != Window::param || step.sources[0].is_register)
    return std::nullopt;
  const std::size_t size = size_of(step.element_type());
  const auto offset = static_cast<std::uint32_t>(step.sources[0].value + step.offset +
                                                 element * size - host::window_start);
  return offset + size <= code.argument_bytes ? std::optional(offset) : std::nullopt;
}

std::optional<Source> generic_address(const Step& step) {
  if (step.form.opcode() == Opcode::cp_async && step.action == Action::async && is_copy(step))
    return step.sources[host::from_source];
  const bool accesses =
      step.action == Action::load || step.action == Action::store || step.action == Action::atomic;
  return accesses && !step.window ? std::optional(step.sources[0]) : std::nullopt;
}

Origins find_origins(const Code& code, const ptx::Signature& signature) {
  return Tracing(code, signature).run();
}

}  // namespace heddle::opencl
