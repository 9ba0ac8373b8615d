#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <numeric>

#include "backend/cpu/access_parts.hpp"

namespace heddle::cpu {
namespace {

constexpr int line_bytes = 64;

class DenseStore : AccessParts {
 public:
  using AccessParts::AccessParts;

  void run(const Ir& is_regular, const IrWriter::Body& slowly) {
    const std::optional<Ir> streams = wants_streaming();
    if (!streams) emit_fetch_ahead(out_, operation_);
    const Ir all_on = ir_.compare("eq", values_.active(), gang_.all_lanes());
    ir_.when(
        ir_.binary("and", is_regular, can_mask(all_on)), Odds::usual,
        [&] { store_dense(all_on, streams); }, slowly);
  }

 private:
  /// A store of whole cache lines can go past the caches, which saves reading them first. It does
  /// for `st.cs`, and for an output that would not stay in them anyway. Gives the condition.
  std::optional<Ir> wants_streaming() {
    const Streams& streams = out_.plan.streams;
    const int run_bytes = gang_.threads_per_run() * count_ * size_;
    if (!streams.may_pass_caches || step_.form.space() != ptx::Space::global ||
        run_bytes % line_bytes != 0) {
      return std::nullopt;
    }
    if (step_.form.has(ptx::Modifier::cs)) return IrWriter::constant(IrType::integer(1), 1);
    // Single lines far apart are written faster through the caches.
    if (!streams.is_output[out_.number_of(step_)] ||
        (run_bytes < 2 * line_bytes && !out_.plan.goes_by_rows))
      return std::nullopt;
    Ir blocks = IrWriter::i64(1);
    for (std::size_t axis = 0; axis < 3; ++axis) {
      const std::size_t field = offsetof(host::BlockContext, grid) + axis * sizeof(std::uint32_t);
      blocks = ir_.binary("mul", ir_.resize(out_.context(field, IrType::integer(32)), 64), blocks);
    }
    return ir_.compare("uge", blocks, streams.least_blocks_to_stream(gang_.block));
  }

  void store_whole(const std::vector<std::pair<Cell, Ir>>& runs, const std::optional<Ir>& streams) {
    const auto store = [&] {
      for (const auto& [to, data] : runs) ir_.store(to, data);
    };
    if (!streams) return store();
    Ir addresses = IrWriter::i64(0);
    for (const auto& [to, data] : runs)
      addresses = ir_.binary("or", addresses, ir_.cast("ptrtoint", to.pointer, addresses.type));
    const Ir are_aligned = ir_.compare("eq", ir_.binary("and", addresses, line_bytes - 1), 0);
    const auto stream = [&] {
      for (const auto& [to, data] : runs) {
        ir_.line(fmt::format("  store {}, {}, align {}, !nontemporal !{{i32 1}}", data.typed(),
                             to.pointer.typed(), line_bytes));
      }
    };
    ir_.when(ir_.binary("and", *streams, are_aligned),
             streams->constant ? Odds::usual : Odds::unknown, stream, [&] {
               emit_fetch_ahead(out_, operation_);
               store();
             });
  }

  /// Few processors can mask less than a word. This many lanes fill whole words.
  [[nodiscard]] int lanes_masked_together() const {
    return step_.window ? 1 : 4 / std::gcd(4, count_ * size_);
  }

  /// Whether the active lanes can be given to a masked store.
  Ir can_mask(const Ir& all_on) {
    const int together = lanes_masked_together();
    if (together == 1 || all_on.constant == 1) return IrWriter::constant(all_on.type, 1);
    if (together > gang_.run_length) return all_on;
    const std::uint64_t group = host::low_bits(together);
    const Ir firsts = ir_.binary("and", values_.active(), host::low_bits(gang_.width) / group);
    return ir_.binary("or", all_on,
                      ir_.compare("eq", ir_.binary("mul", firsts, group), values_.active()));
  }

  void store_dense(const Ir& all_on, const std::optional<Ir>& streams) {
    std::vector<Ir> vectors = stored_vectors();
    vectors.resize(std::bit_ceil(vectors.size()), Ir(vectors[0]));
    const Ir all_values = ir_.concatenate(vectors);
    const auto store_runs = [&](bool every_lane) {
      std::vector<std::pair<Cell, Ir>> whole_runs;
      const int length = every_lane ? gang_.threads_per_run() : gang_.run_length;
      const std::int64_t start = std::min<std::int64_t>(address_.stride * (length - 1), 0);
      for (int run = 0; run < gang_.runs(); ++run) {
        const auto lane_at = [&](int place) {
          return run * gang_.run_length +
                 (address_.stride > 0 ? place / count_ : length - 1 - place / count_);
        };
        const Ir data = ir_.shuffle(all_values, length * count_, [&](int place) {
          return place % count_ * gang_.width + lane_at(place);
        });
        const Cell to = cell(pointer_of_run(run, every_lane), start, data.type);
        if (every_lane) {
          whole_runs.emplace_back(to, data);
        } else {
          store_masked(to, data, lane_at);
        }
      }
      if (every_lane) store_whole(whole_runs, streams);
    };
    if (lanes_masked_together() > gang_.run_length) return store_runs(true);
    ir_.when(
        all_on, step_.window ? Odds::unknown : Odds::usual, [&] { store_runs(true); },
        [&] { store_runs(false); });
  }

  void store_masked(const Cell& to, const Ir& data, const std::function<int(int)>& lane_at) {
    // No other host thread can see a block's own memory, so there the old values may be put back.
    if (step_.window) {
      const Ir mask = ir_.spread_bits(values_.active(), data.type.lanes, lane_at);
      return ir_.store_blended(to, mask, data);
    }
    const int in_a_word = std::max(4 / size_, 1);
    const Ir words =
        size_ < 4 ? ir_.as(data, IrType::integer(32, data.type.lanes / in_a_word)) : data;
    const Ir mask = ir_.spread_bits(values_.active(), words.type.lanes,
                                    [&](int word) { return lane_at(word * in_a_word); });
    ir_.call(std::nullopt, fmt::format("@llvm.masked.store.{}.p0", IrWriter::suffix_of(words.type)),
             {words, to.pointer, IrWriter::i32(1), mask});
  }
};

}  // namespace

void emit_dense_store(Emission& out, const Operation& operation, const Ir& is_regular,
                      const IrWriter::Body& slowly) {
  DenseStore(out, operation).run(is_regular, slowly);
}

}  // namespace heddle::cpu
