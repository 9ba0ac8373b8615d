#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>

#include "backend/cpu/confine.hpp"

namespace heddle::cpu {
namespace {

using host::Action;

constexpr int address_scratch = 0;
constexpr int first_value_scratch = 1;
constexpr int first_result_scratch = 9;

/// Picks the fastest code that the address's shape allows, with a loop over lanes for the cases
/// that only show at run time.
class AccessEmitter {
 public:
  AccessEmitter(Emission& out, const Operation& operation)
      : out_(out),
        ir_(out.ir),
        values_(out.values),
        gang_(out.plan.gang),
        operation_(operation),
        step_(*operation.step),
        confinement_(out, operation),
        address_(values_.shape(operation.sources[0])),
        type_(IrType::of(step_.element_type())),
        size_(type_.bits / 8),
        count_(step_.element_count()),
        is_load_(step_.action == Action::load) {}

  void run() {
    if (is_load_ && address_.is_uniform_in_runs()) return load_scalars();
    for (std::size_t i = 0; i < operation_.results.size(); ++i)
      results_.push_back(ir_.variable(type_.times(gang_.width)));
    constexpr std::int64_t longest_stride = std::int64_t{1} << 24;
    const bool may_unroll = out_.plan.graph.loop_depth(values_.node()) >= out_.plan.unrolling_depth;
    if (step_.action == Action::atomic || step_.is_indivisible() ||
        (is_scattered(step_, address_) && !may_unroll)) {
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
  [[nodiscard]] Cell cell(const Ir& pointer, std::int64_t offset, IrType type) {
    return {ir_.offset(pointer, offset), type, confinement_.memory()};
  }
  [[nodiscard]] ValueId stored(int element) const { return operation_.sources[element + 1]; }
  [[nodiscard]] std::int64_t spread() const { return address_.stride * (gang_.run_length - 1); }
  [[nodiscard]] Ir active_in(int run) {
    return ir_.binary("and", values_.active(), gang_.lanes_of_run(run));
  }

  /// A run whose lanes are all off may hold any address, unless `all_on` or it shares its base.
  Ir pointer_of_run(int run, bool all_on) {
    std::optional<Ir> is_used;
    if (!all_on && address_.per_run) is_used = ir_.compare("ne", active_in(run), 0);
    return confinement_.pointer(
        values_.base(operation_.sources[0], run, confinement_.address_type()), spread(), is_used);
  }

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
    const bool is_close = stride != 0 && !is_scattered(step_, address_);
    const bool may_read_all = stride * gang_.run_length <= confinement_.readable_spread();
    const bool is_dense = stride == std::int64_t{count_} * size_;
    const Ir is_regular = ir_.compare(
        "eq", ir_.binary("and", values_.deviants(operation_.sources[0]), values_.active()), 0);
    const Ir all_on = ir_.compare("eq", values_.active(), gang_.all_lanes());
    const auto otherwise_slowly = [&](const Ir& condition, const IrWriter::Body& quickly) {
      ir_.when(condition, Odds::usual, quickly, [&] { lane_by_lane(); });
    };

    if (is_load_) {
      otherwise_slowly(may_read_all ? is_regular : ir_.binary("and", is_regular, all_on),
                       [&] { load_runs(is_close && (may_read_all || is_dense), !may_read_all); });
    } else if (stride == 0) {
      otherwise_slowly(is_regular, [&] { store_one_lane(); });
    } else if (is_close &&
               (step_.window || size_ >= 4)) {  // few processors can mask smaller stores
      otherwise_slowly(is_regular, [&] { store_dense(all_on); });
    } else {
      otherwise_slowly(ir_.binary("and", is_regular, all_on), [&] {
        is_close ? store_dense(IrWriter::constant(all_on.type, 1)) : store_elements();
      });
    }
  }

  /// Whether a scattered access moves each lane's elements at once, by way of `transposed`.
  [[nodiscard]] bool moves_lanes_whole() const {
    return count_ > 1 && size_ >= 4 && gang_.run_length % count_ == 0;
  }

  /// Transposes each square of `count_` vectors by `count_` lanes.
  std::vector<Ir> transposed(std::vector<Ir> rows) {
    const int length = gang_.run_length;
    const int half = count_ / 2;
    for (int round = 1; round < count_; round *= 2) {
      const std::vector<Ir> before = rows;
      for (int i = 0; i < count_; ++i) {
        const auto zipped = [&](int place) {
          return place % 2 * length + place / count_ * count_ + i % 2 * half + place % count_ / 2;
        };
        rows[i] = ir_.shuffle(before[i / 2], length, zipped, &before[i / 2 + half]);
      }
    }
    return rows;
  }

  /// Lanes that are off are read as well. A run has at least one that is on, and memory near that
  /// one's is readable.
  void load_runs(bool as_vectors, bool all_on) {
    const int length = gang_.run_length;
    std::vector<std::vector<Ir>> parts(count_);
    for (int run = 0; run < gang_.runs(); ++run) {
      if (run > 0 && !address_.per_run) {
        for (std::vector<Ir>& part : parts) part.push_back(part.front());
        continue;
      }
      const Ir pointer = pointer_of_run(run, all_on);
      if (as_vectors) {
        const std::int64_t step = address_.stride / size_;
        const std::int64_t lowest = std::min<std::int64_t>(step * (length - 1), 0);
        const Ir whole = ir_.load(
            cell(pointer, lowest * size_, type_.times(static_cast<int>(std::abs(step)) * length)));
        for (int i = 0; i < count_; ++i) {
          parts[i].push_back(
              ir_.shuffle(whole, length, [&](int lane) { return lane * step - lowest + i; }));
        }
        continue;
      }
      if (moves_lanes_whole()) {
        std::vector<Ir> rows(count_);
        for (int i = 0; i < count_; ++i) {
          std::vector<Ir> lanes;
          for (int lane = i; lane < length; lane += count_)
            lanes.push_back(ir_.load(cell(pointer, lane * address_.stride, type_.times(count_))));
          rows[i] = ir_.concatenate(lanes);
        }
        rows = transposed(std::move(rows));
        for (int i = 0; i < count_; ++i) parts[i].push_back(rows[i]);
        continue;
      }
      for (int i = 0; i < count_; ++i) {
        std::vector<Ir> elements(length);
        for (int lane = 0; lane < length; ++lane) {
          elements[lane] =
              ir_.load(cell(pointer, lane * address_.stride + std::int64_t{i} * size_, type_));
        }
        parts[i].push_back(ir_.assemble(elements));
      }
    }
    for (int i = 0; i < count_; ++i) ir_.store(results_[i], ir_.concatenate(parts[i]));
  }

  std::vector<Ir> stored_vectors() {
    std::vector<Ir> vectors(count_);
    for (int i = 0; i < count_; ++i) vectors[i] = values_.vector(stored(i), type_);
    return vectors;
  }

  /// `st.cs` of whole cache lines goes past the caches, which saves reading them first. Only a
  /// locked instruction orders such a store. The end of a launch has one, but a fence may not.
  void store_whole(const Cell& to, const Ir& data) {
    constexpr int line_bytes = 64;
    const auto orders = [](const host::Step& step) { return step.is_ordered() || step.polls(); };
    if (!step_.form.has(ptx::Modifier::cs) || step_.form.space() != ptx::Space::global ||
        data.type.lanes * size_ % line_bytes != 0 ||
        std::ranges::any_of(out_.plan.graph.code->steps, orders)) {
      return ir_.store(to, data);
    }
    const Ir misalignment =
        ir_.binary("and", ir_.cast("ptrtoint", to.pointer, IrType::integer(64)), line_bytes - 1);
    const auto stream = [&] {
      ir_.line(fmt::format("  store {}, {}, align {}, !nontemporal !{{i32 1}}", data.typed(),
                           to.pointer.typed(), line_bytes));
    };
    ir_.when(ir_.compare("eq", misalignment, 0), Odds::usual, stream, [&] { ir_.store(to, data); });
  }

  void store_dense(const Ir& all_on) {
    const int length = gang_.run_length;
    const Ir all_values = ir_.concatenate(stored_vectors());
    const std::int64_t start = std::min<std::int64_t>(spread(), 0);
    const auto lane_at = [&](int run, int place) {
      return run * length + (address_.stride > 0 ? place / count_ : length - 1 - place / count_);
    };
    const auto for_each_run = [&](bool every_lane,
                                  const std::function<void(int, const Cell&, const Ir&)>& body) {
      for (int run = 0; run < gang_.runs(); ++run) {
        const Ir data = ir_.shuffle(all_values, length * count_, [&](int place) {
          return place % count_ * gang_.width + lane_at(run, place);
        });
        body(run, cell(pointer_of_run(run, every_lane), start, data.type), data);
      }
    };
    const auto store_masked = [&](int run, const Cell& to, const Ir& data) {
      const Ir mask = ir_.spread_bits(values_.active(), data.type.lanes,
                                      [&](int place) { return lane_at(run, place); });
      // No other host thread can see a block's own memory, so there the old values may be put back.
      if (step_.window) return ir_.store(to, ir_.select(mask, data, ir_.load(to)));
      ir_.call(std::nullopt,
               fmt::format("@llvm.masked.store.{}.p0", IrWriter::suffix_of(data.type)),
               {data, to.pointer, IrWriter::i32(1), mask});
    };
    ir_.when(
        all_on, step_.window ? Odds::unknown : Odds::usual,
        [&] {
          for_each_run(true, [&](int, const Cell& to, const Ir& data) { store_whole(to, data); });
        },
        [&] { for_each_run(false, store_masked); });
  }

  void store_elements() {
    const std::vector<Ir> vectors = stored_vectors();
    for (int run = 0; run < gang_.runs(); ++run) {
      const Ir pointer = pointer_of_run(run, true);
      if (moves_lanes_whole()) {
        const int length = gang_.run_length;
        std::vector<Ir> rows(count_);
        for (int i = 0; i < count_; ++i)
          rows[i] = ir_.shuffle(vectors[i], length, [&](int lane) { return run * length + lane; });
        rows = transposed(std::move(rows));
        for (int lane = 0; lane < length; ++lane) {
          const Ir data = ir_.shuffle(rows[lane % count_], count_,
                                      [&](int i) { return lane / count_ * count_ + i; });
          ir_.store(cell(pointer, lane * address_.stride, data.type), data);
        }
        continue;
      }
      for (int lane = 0; lane < gang_.run_length; ++lane) {
        for (int i = 0; i < count_; ++i) {
          ir_.store(cell(pointer, lane * address_.stride + std::int64_t{i} * size_, type_),
                    ir_.extract(vectors[i], IrWriter::i32(run * gang_.run_length + lane)));
        }
      }
    }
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
    const Ir pointers =
        confinement_.pointers(values_.vector(operation_.sources[0], confinement_.address_type()));
    for (int i = 0; i < count_; ++i) {
      const Ir places = ir_.offset(pointers, std::int64_t{i} * size_);
      is_load_ ? ir_.store(results_[i], ir_.gather(results_[i].type, places))
               : ir_.scatter(places, vectors[i]);
    }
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

  Emission& out_;
  IrWriter& ir_;
  GangValues& values_;
  const Gang& gang_;
  const Operation& operation_;
  const host::Step& step_;
  Confinement confinement_;
  LaneShape address_;
  IrType type_;
  int size_;
  int count_;
  bool is_load_;
  std::vector<Cell> results_;
};

}  // namespace

void emit_access(Emission& out, const Operation& operation) { AccessEmitter(out, operation).run(); }

}  // namespace heddle::cpu
