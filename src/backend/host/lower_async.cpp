#include "backend/host/lower_async.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "backend/host/async_copy.hpp"
#include "backend/host/lower_address.hpp"
#include "backend/host/lower_special.hpp"
#include "backend/host/mbarrier.hpp"
#include "backend/host/meaning_warp.hpp"

namespace heddle::host {
namespace {

using ptx::Modifier;
using ptx::Opcode;
using ptx::Type;

Source constant(Bits value) { return Source::constant(value); }

/// Where `tensormap.replace` stores.
struct MapField {
  Modifier name;
  std::size_t offset;
  int bits;
};

constexpr auto map_fields = std::to_array<MapField>({
    {Modifier::global_address, offsetof(TensorMap, address), 64},
    {Modifier::global_stride, offsetof(TensorMap, strides), 64},
    {Modifier::global_dim, offsetof(TensorMap, extents), 32},
    {Modifier::box_dim, offsetof(TensorMap, box), 32},
    {Modifier::element_stride, offsetof(TensorMap, steps), 32},
    {Modifier::tensor_rank, offsetof(TensorMap, last_axis), 32},
    {Modifier::elemtype, offsetof(TensorMap, element), 8},
    {Modifier::interleave_layout, offsetof(TensorMap, interleave), 8},
    {Modifier::swizzle_mode, offsetof(TensorMap, swizzle), 8},
    {Modifier::fill_mode, offsetof(TensorMap, fills_with_nan), 8},
});

struct AsyncLowering {
  const ptx::Form& form;
  Operands& operands;
  StepWriter& out;

  [[nodiscard]] Source shared(std::size_t index) const {
    return shared_address(operands, index, false, out);
  }
  [[nodiscard]] Source global(std::size_t index) const {
    return generic_address(operands, index, out);
  }
  /// Of an instruction that names shared memory, or else takes a generic address of it.
  [[nodiscard]] Source shared_or_generic(std::size_t index) const {
    return shared_address(operands, index, form.space() == ptx::Space::generic, out);
  }

  void copy() const {
    const std::vector<Source> in = operands.inputs();
    Source length = in.back();
    if (in.size() > 1 && in[1].is_register && out.bits_of(in[1].reg()) == 1)
      length = out.compute("selp.b32", {constant(0), in[0], in[1]});
    out.add(Action::async, form, {}, {shared(0), global(1), in[0], length});
  }

  void bulk_copy() const {
    const bool stores = form.has(Modifier::global_from_cta);
    const bool is_tensor = rank_of(form) != 0;
    const std::vector<Source> in = operands.inputs();
    std::vector<Source> sources(first_coordinate_source, constant(0));
    sources[to_source] = stores ? global(0) : shared(0);
    sources[from_source] = stores || form.has(Modifier::cluster_from_cta) ? shared(1) : global(1);
    if (!is_tensor) sources[size_source] = in[0];
    if (!stores) sources[barrier_source] = shared(is_tensor ? 2 : 3);
    if (form.has(Modifier::multicast)) {
      sources[blocks_source] = in.back();
      out.code().spans_cluster = true;
    }
    const auto& corner = std::get<ptx::Address>(operands[stores ? 0 : 1]).coordinates;
    sources.reserve(sources.size() + corner.size());
    for (const ptx::Element& at : corner)
      sources.push_back(
          std::visit([&](const auto& held) { return operands.read(held, Type::s32); }, at));
    out.add(Action::async, form, {}, std::move(sources)).trap = Trap::bulk_copy;
  }

  void barrier() const {
    const std::vector<Source> in = operands.inputs();
    if (form.has(Modifier::pending_count)) {
      const Source state = out.resize(in[0], 64, 32);
      return operands.write_results(
          {out.compute("and.b32", {state, constant(low_bits(Mbarrier::count_bits))})});
    }
    const std::size_t index = std::holds_alternative<ptx::Address>(operands[0]) ? 0 : 1;
    operands.finish(Action::async, {shared_or_generic(index), in.empty() ? constant(1) : in[0]},
                    Window::shared);
  }

  /// A store or an atomic, and then its bytes on the barrier.
  void remote_store() const {
    std::vector<Source> sources = operands.inputs();
    sources.insert(sources.begin(), shared_or_generic(0));
    std::string spelling = form.opcode() == Opcode::st_async ? "st.shared" : "red.shared";
    using enum Modifier;
    for (const Modifier kept : {v2, v4, add, min, max, inc, dec, and_, or_, xor_}) {
      if (form.has(kept)) (spelling += '.') += name_of(kept);
    }
    (spelling += '.') += name_of(form.type());
    if (form.vector_size() * bits_of(form.type()) > 128)
      out.refuse(ErrorCode::invalid_ptx, "stores more than 16 bytes with 'st.async'");
    const Action action = form.opcode() == Opcode::st_async ? Action::store : Action::atomic;
    out.add(action, out.form(spelling), {}, std::move(sources)).window = Window::shared;
    const Source bytes = constant(Bits{1} * form.vector_size() * size_of(form.type()));
    out.add(Action::async, out.form("mbarrier.complete_tx.b64"), {}, {shared_or_generic(2), bytes})
        .window = Window::shared;
  }

  void cluster_barrier() const {
    out.code().spans_cluster = true;
    if (form.has(Modifier::arrive)) return operands.finish(Action::async, {});
    const Register has_passed = out.make_register(1);
    const std::uint32_t test = out.next_index();
    out.add(Action::async, form, {has_passed});
    const std::uint32_t again = out.branch(Source::of(has_passed), false);
    out.at(again).target = test;
  }

  /// The four warps meet here, since on a GPU any of them may take the group's end for that of all.
  void commit_products() const {
    const Source warpgroup =
        out.compute("shr.u32", {read_special(ptx::Special::warpid, out), constant(2)});
    const Source name = out.compute("add.u32", {warpgroup, constant(named_barriers)});
    out.add(Action::barrier, form, {}, {name, constant(Bits{4} * warp_size), constant(0)});
  }

  void replace_field() const {
    const MapField& field =
        *std::ranges::find_if(map_fields, [&](const MapField& one) { return form.has(one.name); });
    const std::vector<Source> in = operands.inputs();
    const std::optional<Window> window = window_of(form.space());
    const Source address = window ? shared(0) : global(0);
    const Source value = out.resize(in.back(), bits_of(form.type()), field.bits);
    const char* space = window ? ".shared" : "";
    Step& store = out.add(Action::store, out.form(fmt::format("st{}.b{}", space, field.bits)), {},
                          {address, value});
    store.window = window;
    store.offset = static_cast<std::int64_t>(field.offset +
                                             (in.size() > 1 ? in[0].value * field.bits / 8 : 0));
  }

  /// Each lane copies a word.
  void copy_map() const {
    const auto meet = [&] {
      out.add(Action::warp, out.form("bar.warp.sync"), {},
              {constant(0), constant(0), constant(0), constant(UINT32_MAX)});
    };
    meet();
    const Source offset =
        out.compute("shl.b32", {read_special(ptx::Special::laneid, out), constant(2)});
    const Source from = out.compute("add.u32", {shared(1), offset});
    const Source to = out.compute("add.u64", {global(0), out.resize(offset, 32, 64)});
    const Register word = out.make_register(32);
    out.add(Action::load, out.form("ld.shared.b32"), {word}, {from}).window = Window::shared;
    out.add(Action::store, out.form("st.global.b32"), {}, {to, Source::of(word)});
    meet();
  }

  void run() const {
    if (form.opcode() == Opcode::wgmma && form.has(Modifier::commit_group))
      return commit_products();
    if (only_orders(form)) return operands.finish(Action::async, operands.inputs());
    switch (form.opcode()) {
      case Opcode::cp_async: return copy();
      case Opcode::cp_async_arrive:
      case Opcode::mbarrier: return barrier();
      case Opcode::st_async:
      case Opcode::red_async: return remote_store();
      case Opcode::barrier_cluster: return cluster_barrier();
      case Opcode::tensormap_replace: return replace_field();
      case Opcode::tensormap_copy: return copy_map();
      default: return bulk_copy();
    }
  }
};

}  // namespace

void lower_async(const ptx::Form& form, Operands& operands, StepWriter& out) {
  AsyncLowering{form, operands, out}.run();
}

}  // namespace heddle::host
