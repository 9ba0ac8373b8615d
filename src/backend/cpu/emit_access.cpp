#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>

#include "backend/cpu/access_parts.hpp"
#include "backend/cpu/lane_elements.hpp"

namespace heddle::cpu {
namespace {

using host::Action;

constexpr int address_scratch = 0;
constexpr int first_value_scratch = 1;
constexpr int first_result_scratch = 17;

/// Picks the fastest code that the address's shape allows, with a loop over lanes for the cases
/// that only show at run time.
class AccessEmitter : AccessParts {
 public:
  using AccessParts::AccessParts;

  void run() {
    const bool is_plain = step_.action != Action::atomic && !step_.is_indivisible();
    if (is_load_ && address_.is_uniform_in_runs()) return load_scalars();
    if (is_plain && gang_.width == 1 && address_.is_uniform()) return store_one_lane();
    for (std::size_t i = 0; i < operation_.results.size(); ++i)
      results_.push_back(ir_.variable(type_.times(gang_.width)));
    constexpr std::int64_t longest_stride = std::int64_t{1} << 24;
    const bool may_unroll = out_.plan.graph.loop_depth(values_.node()) >= out_.plan.unrolling_depth;
    const bool is_apart = is_scattered(operation_, address_);
    if (gang_.width > 1 && (is_apart || !is_plain)) {
      const SlowKind kind = is_load_ ? SlowKind::gather : SlowKind::scatter;
      out_.note(step_, is_plain ? kind : SlowKind::lane_by_lane,
                address_.is_varying() ? 0 : address_.stride);
    }
    if (!is_plain || (is_apart && !may_unroll)) {
      lane_by_lane();
    } else if (address_.is_varying() || address_.stride > longest_stride ||
               address_.stride < -longest_stride) {
      gather_or_scatter();
    } else {
      access_strided();
    }
    for (std::size_t i = 0; i < results_.size(); ++i)
      values_.define(operation_.results[i], {.vector = ir_.load(results_[i])});
  }

 private:
  /// A type that holds all of one lane's elements, and that the processor moves at once.
  [[nodiscard]] IrType whole_type() const {
    const int bits = count_ * type_.bits;
    return bits > 64 ? IrType::integer(64, 2) : IrType::integer(bits);
  }

  std::vector<Ir> load_lane(const Ir& pointer) {
    std::optional<Ir> whole;
    if (step_.is_indivisible()) {
      const std::string text =
          fmt::format("load volatile {}, {}, align 1", whole_type().to_string(), pointer.typed());
      whole = ir_.as(ir_.instruction(whole_type(), text), type_.times(count_));
    }
    std::vector<Ir> elements(count_);
    for (int i = 0; i < count_; ++i) {
      elements[i] = whole ? ir_.extract(*whole, IrWriter::i32(i))
                          : ir_.load(cell(pointer, std::int64_t{i} * size_, type_));
    }
    return elements;
  }

  void store_lane(const Ir& pointer, const std::vector<Ir>& elements) {
    if (step_.is_indivisible()) {
      const Ir whole = ir_.as(ir_.assemble(elements), whole_type());
      return ir_.line(
          fmt::format("  store volatile {}, {}, align 1", whole.typed(), pointer.typed()));
    }
    for (int i = 0; i < count_; ++i)
      ir_.store(cell(pointer, std::int64_t{i} * size_, type_), elements[i]);
  }

  void load_scalars() {
    std::vector<Held> held(count_);
    for (int run = 0; run < (address_.per_run ? gang_.runs() : 1); ++run) {
      const std::vector<Ir> elements = load_lane(pointer_of_run(run, false));
      for (int i = 0; i < count_; ++i) held[i].bases.push_back(elements[i]);
    }
    for (int i = 0; i < count_; ++i) values_.define(operation_.results[i], std::move(held[i]));
  }

  void access_strided() {
    const std::int64_t stride = std::abs(address_.stride);
    const std::int64_t bytes = std::int64_t{count_} * size_;
    // Transposing is quicker than picking every fourth word from a long vector.
    const bool as_vectors =
        stride != 0 && !is_scattered(operation_, address_) && (count_ < 4 || size_ < 4);
    const bool may_read_all =
        std::abs(spread()) + std::max(stride, bytes) <= confinement_.readable_spread();
    const Ir is_regular = ir_.compare(
        "eq", ir_.binary("and", values_.deviants(operation_.sources[0]), values_.active()), 0);
    const Ir all_on = ir_.compare("eq", values_.active(), gang_.all_lanes());
    const auto slowly = [&] {
      values_.pin_results(operation_);
      lane_by_lane();
    };
    const auto otherwise_slowly = [&](const Ir& condition, const IrWriter::Body& quickly) {
      ir_.when(condition, Odds::usual, quickly, slowly);
    };

    if (!is_load_ && as_vectors) return emit_dense_store(out_, operation_, is_regular, slowly);
    if (stride != 0 && !is_scattered(operation_, address_)) emit_fetch_ahead(out_, operation_);
    if (is_load_) {
      // Lanes that are off are read as well if they may be. A run has at least one that is on, and
      // memory near that one's is readable.
      otherwise_slowly(may_read_all ? is_regular : ir_.binary("and", is_regular, all_on), [&] {
        set_results(as_vectors && (may_read_all || stride == bytes)
                        ? load_runs(!may_read_all)
                        : load_by_lanes(ir_, strided_places(!may_read_all), count_));
      });
    } else if (stride == 0) {
      otherwise_slowly(is_regular, [&] { store_one_lane(); });
    } else {
      otherwise_slowly(ir_.binary("and", is_regular, all_on),
                       [&] { store_by_lanes(ir_, strided_places(true), stored_vectors()); });
    }
  }

  void set_results(const std::vector<Ir>& vectors) {
    for (int i = 0; i < count_; ++i) ir_.store(results_[i], vectors[i]);
  }

  LanePlaces strided_places(bool all_on) {
    std::vector<Ir> runs(address_.per_run ? gang_.runs() : 1);
    for (int run = 0; run < std::ssize(runs); ++run) runs[run] = pointer_of_run(run, all_on);
    return {gang_.width, type_, confinement_.memory(), [runs, this](int lane) -> std::optional<Ir> {
              if (!gang_.may_be_on(lane)) return std::nullopt;
              return ir_.offset(runs[lane / gang_.run_length % runs.size()],
                                lane % gang_.run_length * address_.stride);
            }};
  }

  std::vector<Ir> load_runs(bool all_on) {
    const int length = all_on ? gang_.threads_per_run() : gang_.run_length;
    const std::int64_t step = address_.stride / size_;
    const std::int64_t lowest = std::min<std::int64_t>(step * (length - 1), 0);
    std::vector<std::vector<Ir>> parts(count_);
    for (int run = 0; run < gang_.runs(); ++run) {
      if (run > 0 && !address_.per_run) {
        for (std::vector<Ir>& part : parts) part.push_back(part.front());
        continue;
      }
      const Ir whole = ir_.load(cell(pointer_of_run(run, all_on), lowest * size_,
                                     type_.times(static_cast<int>(std::abs(step)) * length)));
      for (int i = 0; i < count_; ++i) {
        parts[i].push_back(ir_.shuffle(whole, gang_.run_length, [&](int lane) {
          return std::min(lane, length - 1) * step - lowest + i;
        }));
      }
    }
    std::vector<Ir> vectors(count_);
    for (int i = 0; i < count_; ++i) vectors[i] = ir_.concatenate(parts[i]);
    return vectors;
  }

  /// Of lanes that store to one place, any may win.
  void store_one_lane() {
    for (int run = 0; run < (address_.per_run ? gang_.runs() : 1); ++run) {
      const Ir lanes = address_.per_run ? active_in(run) : values_.active();
      ir_.when(address_.per_run ? ir_.compare("ne", lanes, 0)
                                : IrWriter::constant(IrType::integer(1), 1),
               Odds::unknown, [&] {
                 const Ir pointer = pointer_of_run(run, true);
                 for (int i = 0; i < count_; ++i) {
                   const auto read = values_.lane_reader(stored(i), type_, first_value_scratch);
                   ir_.store(cell(pointer, std::int64_t{i} * size_, type_),
                             read(ir_.first_bit(lanes)));
                 }
               });
    }
  }

  void gather_or_scatter() {
    const std::vector<Ir> vectors = is_load_ ? std::vector<Ir>{} : stored_vectors();
    const LanePlaces places{gang_.width, type_, confinement_.memory(),
                            confinement_.lane_pointers(values_.vector(
                                operation_.sources[0], confinement_.address_type()))};
    is_load_ ? set_results(load_by_lanes(ir_, places, count_))
             : store_by_lanes(ir_, places, vectors);
  }

  void lane_by_lane() {
    const auto read_address =
        values_.lane_reader(operation_.sources[0], confinement_.address_type(), address_scratch);
    std::vector<std::function<Ir(const Ir&)>> readers;
    for (int i = 0; i + 1 < std::ssize(operation_.sources); ++i) {
      readers.push_back(values_.lane_reader(stored(i), type_, first_value_scratch + i));
    }
    const auto loaded = [&](int i) {
      return ir_.scratch(first_result_scratch + i, type_.times(gang_.width));
    };
    ir_.for_each_bit(values_.active(), [&](const Ir& lane) {
      const Ir pointer = confinement_.pointer(read_address(lane));
      std::vector<Ir> operands(readers.size());
      std::ranges::transform(readers, operands.begin(),
                             [&](const auto& read) { return read(lane); });
      if (step_.action == Action::store) return store_lane(pointer, operands);
      const std::vector<Ir> found =
          is_load_ ? load_lane(pointer)
                   : emit_update(out_, step_, cell(pointer, 0, type_), operands);
      for (int i = 0; i < std::ssize(results_); ++i)
        ir_.store(ir_.element_of(loaded(i), lane), found[i]);
    });
    for (int i = 0; i < std::ssize(results_); ++i) ir_.store(results_[i], ir_.load(loaded(i)));
  }

  bool is_load_ = step_.action == Action::load;
  std::vector<Cell> results_;
};

}  // namespace

void emit_access(Emission& out, const Operation& operation) {
  const auto pattern = out.plan.known.patterns.find(operation.step);
  // Another copy of the step may have been merged, or have a strided address.
  if (pattern != out.plan.known.patterns.end() && Elements::of(operation).count == 1 &&
      out.values.shape(operation.sources[0]).is_varying())
    return emit_patterned_access(out, operation, pattern->second);
  AccessEmitter(out, operation).run();
}

}  // namespace heddle::cpu
