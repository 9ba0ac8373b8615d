// Branches and loops, and the choice of each statement.

#include <algorithm>
#include <array>
#include <vector>

#include "backend/cpu/random_kernel.hpp"
#include "backend/cpu/random_kernel/statements.hpp"

namespace heddle::test::generator {
namespace {

struct Place;

struct Kind {
  enum Needs { nothing, room_to_nest, whole_block };

  int weight;
  Needs needs;
  void (*write)(Writer&, Place);
};

/// Where a statement stands.
struct Place {
  const std::vector<Kind>& kinds;  ///< this kernel's, each as often as its weight
  int depth = 0;
  bool together = true;  ///< all threads of the block that have not exited come here

  [[nodiscard]] Place inside(bool stays_together) const {
    return {kinds, depth + 1, together && stays_together};
  }
};

void statements(Writer& out, Place place, int count) {
  while (count > 0) {
    const Kind& kind = place.kinds[out.below(static_cast<int>(place.kinds.size()))];
    if (kind.needs == Kind::room_to_nest && place.depth >= 3) continue;
    if (kind.needs == Kind::whole_block && !place.together) continue;
    kind.write(out, place);
    --count;
  }
}

/// The same for the whole block, though sometimes no analysis could tell.
std::string block_wide_word(Writer& out) {
  if (out.one_in(2)) return out.expand("$uniform");
  out.emit("mad.wide.u32 %a0, %lane, 4, %in; ld.global.u32 %t1, [%a0+{}]; add.u32 %t1, %t1, %u0;",
           4 * (RandomKernel::input_words - 32));
  return "%t1";
}

void conditional(Writer& out, Place place) {
  const Place inner = place.inside(out.one_in(2));
  const auto body = [&] { statements(out, inner, out.below(4)); };
  if (!inner.together) return branch(out, body, body);
  out.emit("and.b32 %t0, {}, 1; setp.eq.u32 %q, %t0, 0;", block_wide_word(out));
  branch_on(out, "%q", body, body);
}

/// Short enough to become a selection, though a lane that is off may divide by zero.
void tiny_conditional(Writer& out) {
  const auto arm = [&] { out.one_in(4) ? wide_arithmetic(out) : arithmetic(out); };
  out.one_in(2) ? branch(out, arm) : branch(out, arm, arm);
  out.observe("$word");
}

void loop(Writer& out, Place place) {
  const Place inner = place.inside(out.one_in(2));
  const std::string counter = out.fresh("%v");
  const std::string top = out.fresh("top");
  const std::string middle = out.fresh("middle");
  const std::string end = out.fresh("end");
  const bool is_strided = !inner.together && out.one_in(2);
  const bool polls = place.depth == 0 && !inner.together && out.one_in(4);
  if (is_strided) {
    out.emit("mov.u32 {}, %linear;", counter);
  } else {
    out.emit("and.b32 {}, {}, {};", counter, inner.together ? block_wide_word(out) : "$operand",
             polls ? 127 : 3);
  }
  const auto maybe_jump = [&](const std::string& to) {
    if (inner.together || !out.one_in(3)) return;
    compare(out, "%q");
    out.emit("@%q bra {};", to);
  };
  maybe_jump(middle);  // which makes the loop irreducible
  out.emit("{}:", top);
  if (is_strided || out.one_in(2)) out.emit("mov.u32 $word, {};", counter);
  if (polls) out.emit("ld.volatile.global.u32 %t0, [%in];");
  statements(out, inner, 1 + out.below(3));
  maybe_jump(end);
  out.emit("{}:", middle);
  statements(out, inner, out.below(2));
  if (inner.together) out.emit("add.u32 %u1, %u1, 1;");
  if (is_strided) {
    out.emit("add.u32 {0}, {0}, {1}; setp.lt.u32 %q, {0}, %n;", counter,
             std::max(out.threads(), 30));
  } else {
    out.emit("add.s32 {0}, {0}, -1; setp.ge.s32 %q, {0}, 0;", counter);
  }
  out.emit("@%q bra {};\n{}:", top, end);
  if (is_strided) out.emit("mov.u32 $word, {};", counter);
}

void over_the_grid(Writer& out, Place place) {
  grid_stride_loop(out, [&] { statements(out, place.inside(false), out.below(3)); });
}

void under_pressure(Writer& out, Place place) {
  keep_many_values(out, [&] {
    if (place.together && out.one_in(2)) barrier(out);
    statements(out, place.inside(true), 1);
  });
}

void maybe_exit(Writer& out) {
  if (!out.may_exit) return;
  branch(out, [&] {
    store_hash(out);
    out.emit("@%p0 ret;");
  });
}

template <void (*write)(Writer&)>
void anywhere(Writer& out, Place /*place*/) {
  write(out);
}

constexpr auto all_kinds = std::to_array<Kind>({
    {5, Kind::nothing, anywhere<arithmetic>},  // every kernel has this one
    {2, Kind::nothing, anywhere<wide_arithmetic>},
    {1, Kind::nothing, anywhere<real_arithmetic>},
    {2, Kind::nothing, anywhere<divide_index>},
    {1, Kind::nothing, [](Writer& out, Place) { compare(out, "$pred"); }},
    {1, Kind::nothing, [](Writer& out, Place) { out.observe("$word"); }},
    {4, Kind::nothing, [](Writer& out, Place) { read_element(out, Memory::input); }},
    {2, Kind::nothing, [](Writer& out, Place) { use_own_element(out, Memory::output); }},
    {2, Kind::nothing, [](Writer& out, Place) { rearrange_fields(out, Memory::output); }},
    {1, Kind::nothing, anywhere<leave_mark>},
    {2, Kind::nothing, anywhere<use_local_array>},
    {1, Kind::nothing, anywhere<sweep_row>},
    {2, Kind::nothing, anywhere<update_counter>},
    {1, Kind::nothing, anywhere<update_own_word>},
    {2, Kind::nothing, anywhere<tiny_conditional>},
    {1, Kind::nothing, anywhere<branch_on_thread>},
    {1, Kind::nothing, anywhere<maybe_exit>},
    {1, Kind::whole_block, anywhere<barrier>},
    {3, Kind::whole_block, anywhere<exchange_through_shared>},
    {3, Kind::whole_block, anywhere<exchange_by_pattern>},
    {3, Kind::whole_block, anywhere<warp_step>},
    {3, Kind::room_to_nest, conditional},
    {3, Kind::room_to_nest, loop},
    {1, Kind::room_to_nest, over_the_grid},
    {1, Kind::room_to_nest, under_pressure},
});

}  // namespace

void branch_on(Writer& out, std::string_view predicate, const std::function<void()>& then,
               const std::function<void()>& otherwise) {
  const std::string other = out.fresh("else");
  const std::string end = out.fresh("end");
  out.emit("@!{} bra {};", predicate, otherwise ? other : end);
  then();
  if (otherwise) {
    out.emit("bra {};\n{}:", end, other);
    otherwise();
  }
  out.emit("{}:", end);
}

void branch(Writer& out, const std::function<void()>& then,
            const std::function<void()>& otherwise) {
  compare(out, "%q");
  branch_on(out, "%q", then, otherwise);
}

/// Each kernel lacks about half of the kinds, since some optimisations need a kernel without them.
void write_statements(Writer& out, int count) {
  std::vector<Kind> kinds;
  for (const Kind& kind : all_kinds) {
    if (kinds.empty() || out.below(5) < (kind.write == anywhere<warp_step> ? 2 : 3)) {
      kinds.insert(kinds.end(), kind.weight, kind);
    }
  }
  statements(out, {kinds}, count);
}

}  // namespace heddle::test::generator
