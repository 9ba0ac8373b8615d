#include "backend/host/lower_instruction.hpp"

#include <fmt/format.h>

#include "backend/host/expand.hpp"
#include "backend/host/lower_address.hpp"
#include "backend/host/lower_async.hpp"
#include "backend/host/lower_matrix.hpp"
#include "backend/host/lower_special.hpp"

namespace heddle::host {
namespace {

using ptx::Modifier;
using ptx::Opcode;
using ptx::Type;
using Target = Operands::Target;

class InstructionLowering {
 public:
  InstructionLowering(const ptx::Instruction& instruction, Bindings& bindings, StepWriter& out)
      : instruction_(instruction),
        form_(instruction.form),
        operands_(instruction, bindings, out),
        bindings_(bindings),
        out_(out) {}

  void run() {
    if (is_expanded(form_)) {
      return operands_.write_results(
          expand(instruction_, operands_.inputs(), bindings_.carry(), out_));
    }
    switch (form_.opcode()) {
      case Opcode::mov: return lower_move();
      case Opcode::setp: return lower_comparison();
      case Opcode::cvta: return lower_address_conversion();
      case Opcode::isspacep: return lower_space_test();
      case Opcode::ld:
      case Opcode::ldu: return lower_access(Action::load);
      case Opcode::st: return lower_access(Action::store);
      case Opcode::atom:
      case Opcode::red: return lower_access(Action::atomic);
      case Opcode::bar:
      case Opcode::barrier: return form_.has(Modifier::warp) ? lower_warp() : lower_barrier();
      case Opcode::shfl:
      case Opcode::vote:
      case Opcode::match:
      case Opcode::redux:
      case Opcode::activemask: return lower_warp();
      case Opcode::elect: return lower_election();
      case Opcode::mapa:
      case Opcode::getctarank: return lower_cluster_address(form_, operands_, out_);
      case Opcode::wmma_load:
      case Opcode::wmma_store:
      case Opcode::wmma_mma:
      case Opcode::mma:
      case Opcode::wgmma_mma:
      case Opcode::ldmatrix:
      case Opcode::stmatrix:
      case Opcode::movmatrix: return lower_matrix(form_, operands_, out_);
      case Opcode::barrier_cluster:
      case Opcode::wgmma:
      case Opcode::cp_async:
      case Opcode::cp_async_arrive:
      case Opcode::cp_bulk:
      case Opcode::cp_reduce:
      case Opcode::cp_tensor:
      case Opcode::cp_reduce_tensor:
      case Opcode::st_async:
      case Opcode::red_async:
      case Opcode::mbarrier:
      case Opcode::tensormap_replace:
      case Opcode::tensormap_copy: return lower_async(form_, operands_, out_);
      case Opcode::nanosleep:
      case Opcode::membar:
      case Opcode::fence:
        return operands_.finish(only_orders(form_) ? Action::async : Action::fence, {});
      case Opcode::brkpt:
      case Opcode::trap: return out_.trap(Trap::instruction);
      case Opcode::exit: return operands_.finish(Action::exit, {});
      case Opcode::createpolicy: return operands_.write_results({Source::constant(0)});
      case Opcode::prefetch: return lower_prefetch();
      case Opcode::prefetchu:
      case Opcode::cp_prefetch:
      case Opcode::cp_prefetch_tensor:
      case Opcode::setmaxnreg:
      case Opcode::applypriority:
      case Opcode::discard:
      case Opcode::pmevent:
      case Opcode::griddepcontrol: return;  // a stream's launches never overlap; the rest are hints
      default: return operands_.finish(Action::compute, operands_.inputs());
    }
  }

 private:
  Source shifted(std::string_view mnemonic, Source value, int bits, std::size_t distance) {
    if (distance == 0) return value;
    return out_.compute(fmt::format("{}.b{}", mnemonic, bits), {value, Source::constant(distance)});
  }

  /// Packs, unpacks or copies. Every source is read before any target is written.
  void lower_move() {
    const std::vector<Source> parts = operands_.inputs();
    const std::vector<Target> targets = operands_.targets();
    if (targets.size() == 1 && parts.size() == 1) return operands_.finish(Action::compute, parts);

    const int bits = bits_of(targets[0].type);
    const auto part_bits = static_cast<int>(bits * targets.size() / parts.size());
    std::vector<Source> values(targets.size());
    for (std::size_t i = 0; i < targets.size(); ++i) {
      const std::size_t first = i * bits / part_bits;
      if (part_bits > bits) {
        const Source moved = shifted("shr", parts[first], part_bits, i * bits % part_bits);
        values[i] = out_.resize(moved, part_bits, bits);
        continue;
      }
      values[i] =
          out_.compute(fmt::format("mov.b{}", bits), {out_.resize(parts[first], part_bits, bits)});
      for (int k = 1; k < bits / part_bits; ++k) {
        const Source part = shifted("shl", out_.resize(parts[first + k], part_bits, bits), bits,
                                    static_cast<std::size_t>(k) * part_bits);
        values[i] = out_.compute(fmt::format("or.b{}", bits), {values[i], part});
      }
    }
    operands_.write_results(values);
  }

  void lower_comparison() {
    const std::vector<Source> sources = operands_.inputs();
    if (std::holds_alternative<ptx::Group>(operands_[0]))
      return operands_.write_results(expand_setp(form_, sources, out_));
    operands_.finish(Action::compute, sources);
  }

  void lower_address_conversion() {
    Source address = operands_.inputs()[0];
    if (const std::optional<Window> window = window_of(form_.space())) {
      address = (form_.has(Modifier::to) ? from_generic : to_generic)(*window, address, out_);
    } else if (address.is_register) {
      out_.code().known_pointers.push_back(address.reg());
    }
    operands_.write_results({address});
  }

  void lower_space_test() {
    const Source address = operands_.inputs()[0];
    const std::optional<Window> own = window_of(form_.space());
    Source inside = !own || form_.has(Modifier::shared_cluster) ? is_remote(address, out_)
                                                                : Source::constant(0);
    for (const Window window : {Window::shared, Window::local, Window::constant, Window::param}) {
      if (own ? window == own : window != Window::param)
        inside = out_.compute("or.pred", {inside, is_in(window, address, out_)});
    }
    operands_.write_results({own ? inside : out_.compute("not.pred", {inside})});
  }

  /// Element by element, so that each can be given a register.
  void access_parameter(Action action, const Placement& place, std::int64_t offset) {
    const int bits = std::min(bits_of(form_.type()), 64);
    std::vector<Source> values = operands_.inputs();
    if (action == Action::load) values.resize(operands_.targets().size());
    for (Source& value : values) {
      if (action == Action::load) value = load_local(place, offset, bits, out_);
      if (action == Action::store) store_local(place, offset, bits, value, out_);
      offset = static_cast<std::int64_t>(offset + Bits{1} * (bits / 8));
    }
    operands_.write_results(values);
  }

  void update_elements(Source base, std::optional<Window> window, Bits offset) {
    const std::vector<Source> values = operands_.inputs();
    std::vector<Source> old(values.size());
    for (std::size_t i = 0; i < values.size(); ++i) {
      old[i] = Source::of(out_.make_register(bits_of(form_.type())));
      Step& step = out_.add(Action::atomic, form_, {old[i].reg()}, {base, values[i]});
      step.window = window;
      step.offset = static_cast<std::int64_t>(offset + i * size_of(form_.type()));
    }
    operands_.write_results(old);
  }

  /// An atomic sum of f32 flushes subnormals in global memory, and keeps them in shared memory.
  void add_anywhere(std::vector<Source> sources, std::optional<Window> window,
                    std::int64_t offset) {
    const auto add_in_shared = [&] {
      const std::uint32_t step = out_.next_index();
      operands_.finish(Action::atomic, sources, Window::shared, offset);
      out_.at(step).form = out_.form(form_.to_string() + ".shared");
    };
    if (window == Window::shared) return add_in_shared();
    if (window) return operands_.finish(Action::atomic, sources, window, offset);
    const Source address = out_.compute("add.u64", {sources[0], Source::constant(offset)});
    const std::uint32_t to_shared = out_.branch(is_in(Window::shared, address, out_));
    operands_.finish(Action::atomic, sources, window, offset);
    const std::uint32_t past = out_.branch();
    out_.land(to_shared);
    const Source base =
        out_.query({.kind = Query::Kind::window_base, .window = Window::shared}, 64);
    sources[0] = out_.resize(out_.compute("sub.u64", {sources[0], base}), 64, 32);
    add_in_shared();
    out_.land(past);
  }

  void lower_access(Action action) {
    const ptx::Address& address = operands_.address();
    const auto* symbol = std::get_if<ptx::Symbol>(&address.base);
    std::optional<Window> window = window_of(form_.space());
    if (symbol != nullptr) {
      const Placement place = bindings_.placement_of(symbol->name);
      if (place.parameter != 0 && action != Action::atomic)
        return access_parameter(action, place, address.offset);
      window = place.window;
    } else if (form_.has(Modifier::param_func) ||
               (form_.has(Modifier::param) && !bindings_.is_kernel())) {
      window = Window::local;  // where a device function's parameters are
    }
    if (action != Action::load && (window == Window::param || window == Window::constant)) {
      out_.refuse(ErrorCode::invalid_ptx, "writes to memory that is read-only");
    }
    const Type type = window ? Type::u32 : Type::u64;
    Source base = Source::constant(0);
    if (symbol != nullptr) base = operands_.read(*symbol, type);
    if (const auto* reg = std::get_if<ptx::Register>(&address.base))
      base = operands_.read(*reg, type);
    if (action == Action::atomic && form_.vector_size() > 1)
      return update_elements(base, window, address.offset);
    std::vector<Source> sources = operands_.inputs();
    sources.insert(sources.begin(), base);
    if (action == Action::atomic && form_.type() == Type::f32 &&
        form_.space() == ptx::Space::generic && !form_.has(Modifier::cache_hint))
      return add_anywhere(std::move(sources), window, address.offset);
    operands_.finish(action, std::move(sources), window, address.offset);
  }

  void lower_prefetch() {
    const ptx::Address& address = operands_.address();
    const auto* base = std::get_if<ptx::Register>(&address.base);
    if (base != nullptr && form_.space() == ptx::Space::global)
      operands_.finish(Action::prefetch, {operands_.read(*base, Type::u64)}, {}, address.offset);
  }

  void lower_barrier() {
    std::vector<Source> sources = operands_.inputs();
    if (!form_.has(Modifier::red)) sources.push_back(Source::constant(0));
    if (sources.size() == 2) sources.insert(sources.begin() + 1, Source::constant(0));
    if (!sources[0].is_register && sources[0].value > 15) {
      out_.refuse(ErrorCode::invalid_ptx, "uses a barrier other than 0 to 15");
    }
    if (!form_.has(Modifier::red)) return operands_.finish(Action::barrier, std::move(sources));
    // A register of its own, so that a waiting thread holds both its vote and room for the result.
    const Register result = out_.make_register(bits_of(form_.type()));
    out_.add(Action::barrier, form_, {result}, std::move(sources));
    operands_.write_results({Source::of(result)});
  }

  Source ask_warp(const std::string& spelling, Source value, Source members) {
    const Register result = out_.make_register(32);
    out_.add(Action::warp, out_.form(spelling), {result},
             {value, Source::constant(0), Source::constant(0), members});
    return Source::of(result);
  }

  void lower_warp() {
    std::vector<Source> sources = operands_.inputs();
    Source members = Source::constant(0);
    if (form_.has(Modifier::sync)) {
      members = sources.back();
      sources.pop_back();
    } else if (form_.opcode() != Opcode::activemask) {
      members = ask_warp("activemask.b32", members, members);
    }
    sources.resize(member_mask_source, Source::constant(0));
    sources.push_back(members);
    operands_.finish(Action::warp, std::move(sources));
  }

  void lower_election() {
    const Source present =
        ask_warp("vote.sync.ballot.b32", Source::constant(1), operands_.inputs()[0]);
    const Source leader = out_.compute("clz.b32", {out_.compute("brev.b32", {present})});
    const Source lane = read_special(ptx::Special::laneid, out_);
    operands_.write_results({leader, out_.compute("setp.eq.u32", {lane, leader})});
  }

  const ptx::Instruction& instruction_;
  const ptx::Form& form_;
  Operands operands_;
  Bindings& bindings_;
  StepWriter& out_;
};

}  // namespace

void lower_instruction(const ptx::Instruction& instruction, Bindings& bindings, StepWriter& out) {
  InstructionLowering(instruction, bindings, out).run();
}

}  // namespace heddle::host
