#include "backend/cpu/gang_block.hpp"

#include <algorithm>
#include <bit>
#include <cstring>

#include "backend/host/interpreter.hpp"
#include "backend/host/library_calls.hpp"
#include "backend/host/run_in_block.hpp"

namespace heddle::cpu {
namespace {

using host::Bits;
using host::Outcome;

/// A loop that waits for another block may have a barrier in it, so a kernel that polls yields
/// after this many barriers.
constexpr int patience_with_barriers = 256;

/// Takes a block's strands from point to point.
class GangBlock final : public host::Block, Services {
 public:
  /// `hand_over_step` is where to note a step at which the interpreter had to take over.
  GangBlock(const host::Code& code, const CompiledKernel& kernel,
            std::atomic<const host::Step*>& hand_over_step)
      : Block(code, kernel.gang.block),
        Services{.compute = compute_step,
                 .update = update_memory,
                 .exchange = exchange_lanes,
                 .matrix = run_matrix,
                 .async = run_async,
                 .fork = fork_strand,
                 .clock = [](Services*) { return host::read_clock(); }},
        code_(code),
        kernel_(kernel),
        gang_(kernel.gang),
        polls_(std::ranges::any_of(code.steps, &host::Step::polls)),
        hand_over_step_(hand_over_step) {
    // While a segment runs, each lane may be in a strand that has ended and in one forked from it.
    const std::size_t frames = std::size_t{gang_.count()} * (kernel.may_fork ? 2 * gang_.width : 1);
    frame_memory_ = std::make_unique_for_overwrite<CacheLine[]>(frames * kernel.frame.bytes /
                                                                sizeof(CacheLine));
    for (std::size_t i = 0; i < frames; ++i) {
      std::byte* frame = reinterpret_cast<std::byte*>(frame_memory_.get()) + i * kernel.frame.bytes;
      const auto gang = static_cast<std::uint32_t>(i);
      if (gang < gang_.count()) {
        initial_strands_.push_back({.lanes = gang_.lanes_of(gang), .gang = gang, .frame = frame});
      } else {
        initial_spare_frames_.push_back(frame);
      }
    }
    // Compiled code cannot unwind, so nothing that it calls may throw.
    forked_.reserve(frames);
    spare_frames_.reserve(frames);
    strands_.reserve(frames);
  }

  Outcome start() override {
    if (strands_.empty() || kernel_.points.size() > 1) {
      strands_ = initial_strands_;
      if (kernel_.may_fork) spare_frames_ = initial_spare_frames_;
      forked_.clear();
    }
    interpreting_ = false;
    failed_step = UINT32_MAX;

    // While all strands go from point to point together, there is nothing to decide.
    PointId point = 0;
    int patience = patience_with_barriers;
    const auto may_pass = [&](PointId at) {
      if (kernel_.points[at].kind == Point::Kind::pause) return true;
      return is_plain_barrier(at) && (!polls_ || --patience > 0);
    };
    do {
      point = run_segment(point, strands_);
      if (point == Verdict::exited && forked_.empty()) return Outcome::finished;
    } while (point < Verdict::exited && forked_.empty() && !is_stopped() && may_pass(point));
    return point >= Verdict::stopped ? outcome_of(point) : resume();
  }

  [[nodiscard]] std::uint32_t most_blocks_at_once() const override {
    constexpr std::uint32_t in_a_row = 32;  // a few rows of that many still fit the first cache
    return kernel_.goes_by_rows ? in_a_row : 1;
  }

  Outcome resume() override {
    if (interpreting_) return interpreter_->run();
    for (int patience = patience_with_barriers; !is_stopped();) {
      gather_strands();
      if (strands_.empty()) return Outcome::finished;
      if (std::ranges::any_of(strands_, [&](const Strand& s) { return is_stuck(s); }))
        return hand_over();
      if (const std::span<Strand> behind = at_earliest_pause(); !behind.empty()) {
        const PointId verdict = run_segment(behind[0].point, behind);
        if (verdict >= Verdict::stopped) return outcome_of(verdict);
        continue;
      }
      const bool at_barrier = std::ranges::all_of(
          strands_, [&](const Strand& s) { return kind_of(s) == Point::Kind::barrier; });
      if (patience <= 0) return Outcome::yielded;
      if (polls_) patience -= at_barrier ? 1 : patience_with_barriers / 4;
      if (at_barrier) open_barrier();
      for (auto first = strands_.begin(); first != strands_.end();) {
        const PointId point = first->point;
        const auto end =
            std::find_if(first, strands_.end(), [&](const Strand& s) { return s.point != point; });
        // A strand whose members have not all come to a meeting only stops there again.
        if (at_barrier || kind_of(*first) != Point::Kind::barrier) {
          const PointId verdict = run_segment(point, {first, end});
          if (verdict >= Verdict::stopped) return outcome_of(verdict);
        }
        first = end;
      }
    }
    return Outcome::stopped;
  }

  [[nodiscard]] host::Whereabouts whereabouts() const override {
    if (interpreting_) return interpreter_->whereabouts();
    return {.step = failed_step < code_.steps.size() ? &code_.steps[failed_step] : nullptr};
  }

 private:
  struct alignas(frame_alignment) CacheLine {
    std::array<std::byte, frame_alignment> bytes;
  };

  static const host::Step& step_of(Services* services, std::uint32_t step) {
    return static_cast<GangBlock*>(services)->code_.steps[step];
  }

  static Bits compute_step(Services* services, std::uint32_t index, Bits a, Bits b, Bits c,
                           Bits d) {
    const host::Step& step = step_of(services, index);
    if (step.action == host::Action::compute) return step.meaning(step.form, a, b, c, d);
    return host::call_library(step.callee, static_cast<GangBlock*>(services)->context(),
                              {a, b, c, d});
  }

  static void update_memory(Services* services, std::uint32_t step, void* address) {
    host::update_atomically(step_of(services, step).form, address, services->atomic);
  }

  static void exchange_lanes(Services* services, std::uint32_t step, Lanes present) {
    host::exchange_in_warp(step_of(services, step).form, present, services->warp);
  }

  static void run_matrix(Services* services, std::uint32_t step, std::uint32_t warp) {
    host::run_matrix_step(step_of(services, step), static_cast<GangBlock*>(services)->context(),
                          warp, services->operands);
  }

  static std::uint32_t run_async(Services* services, std::uint32_t step, Lanes present) {
    return host::run_async_step(step_of(services, step),
                                static_cast<GangBlock*>(services)->context(), present,
                                services->operands)
               ? 0
               : 1;
  }

  static std::byte* fork_strand(Services* services, const Strand* parent, PointId point,
                                Lanes lanes) {
    GangBlock& block = *static_cast<GangBlock*>(services);
    std::byte* frame = block.spare_frames_.back();
    block.spare_frames_.pop_back();
    std::memcpy(frame, parent->frame, block.kernel_.frame.bytes);
    block.forked_.push_back({.point = point, .lanes = lanes, .gang = parent->gang, .frame = frame});
    return frame;
  }

  static Outcome outcome_of(PointId verdict) {
    if (verdict == Verdict::trapped) return Outcome::trapped;
    if (verdict == Verdict::strayed) return Outcome::strayed;
    return verdict == Verdict::misaligned ? Outcome::misaligned : Outcome::stopped;
  }

  PointId run_segment(PointId point, std::span<Strand> strands) {
    const std::uint64_t arguments =
        context().window_base[static_cast<std::size_t>(host::Window::param)] + host::window_start;
    return kernel_.points[point].segment(&context(), reinterpret_cast<const std::byte*>(arguments),
                                         this, strands.data(),
                                         static_cast<std::uint32_t>(strands.size()));
  }

  [[nodiscard]] bool is_stopped() { return context().stop->load(std::memory_order_relaxed); }

  [[nodiscard]] bool is_plain_barrier(PointId point) const {
    const CompiledPoint& at = kernel_.points[point];
    return at.kind == Point::Kind::barrier && code_.steps[at.step].results.empty();
  }

  [[nodiscard]] Point::Kind kind_of(const Strand& strand) const {
    return kernel_.points[strand.point].kind;
  }

  /// In one lane, a source of the step that the strand stands at.
  [[nodiscard]] Bits source_of(const Strand& strand, std::size_t index, int lane) const {
    const host::Source source = code_.steps[kernel_.points[strand.point].step].sources[index];
    if (!source.is_register) return source.value;
    const std::vector<Slot>& slots = kernel_.frame.slots[strand.point];
    return read_lane(strand.frame, *std::ranges::find(slots, source.reg(), &Slot::reg), lane,
                     gang_);
  }

  [[nodiscard]] bool can_go_on(const Strand& strand) const {
    if (kind_of(strand) != Point::Kind::meeting)
      return kind_of(strand) == Point::Kind::yield || kind_of(strand) == Point::Kind::pause;
    Bits members = 0;
    for (Lanes rest = strand.lanes; rest != 0; rest &= rest - 1)
      members |= source_of(strand, host::member_mask_source, std::countr_zero(rest));
    return (members & strand.siblings) == 0;
  }

  /// Whether it waits at a warp step for lanes that compiled code will not bring there.
  [[nodiscard]] bool is_stuck(const Strand& strand) const {
    if (kind_of(strand) != Point::Kind::meeting) return kind_of(strand) == Point::Kind::hand_over;
    return std::ranges::none_of(strands_, [&](const Strand& other) {
      return other.gang == strand.gang && can_go_on(other);
    });
  }

  /// These run before all others. That starves none, since a loop that may wait has a yield.
  [[nodiscard]] std::span<Strand> at_earliest_pause() {
    const auto first = std::ranges::min_element(strands_, {}, [&](const Strand& s) {
      return kind_of(s) == Point::Kind::pause ? kernel_.points[s.point].turn : UINT32_MAX;
    });
    if (kind_of(*first) != Point::Kind::pause) return {};
    return std::ranges::equal_range(strands_, first->point, {}, &Strand::point);
  }

  /// Drops the strands that have exited, takes in the forked ones, joins those that can run as one
  /// again, and sorts them by point.
  void gather_strands() {
    strands_.insert(strands_.end(), forked_.begin(), forked_.end());
    forked_.clear();
    std::ranges::sort(strands_, {},
                      [](const Strand& s) { return std::tuple(s.point, s.gang, s.lanes); });
    std::size_t kept = 0;
    for (const Strand& strand : strands_) {
      Strand* last = kept > 0 ? &strands_[kept - 1] : nullptr;
      if (strand.point == Verdict::exited) {
        if (kernel_.may_fork) spare_frames_.push_back(strand.frame);
      } else if (last != nullptr && last->point == strand.point && last->gang == strand.gang &&
                 merge_frames(last->frame, strand.frame, strand.lanes,
                              kernel_.frame.slots[strand.point], gang_)) {
        last->lanes |= strand.lanes;
        spare_frames_.push_back(strand.frame);
      } else {
        strands_[kept++] = strand;
      }
    }
    strands_.resize(kept);
    if (!kernel_.may_fork) return;
    live_lanes_.assign(gang_.count(), 0);
    for (const Strand& strand : strands_) live_lanes_[strand.gang] |= strand.lanes;
    for (Strand& strand : strands_) strand.siblings = live_lanes_[strand.gang] & ~strand.lanes;
  }

  /// Gives `bar.red` its result.
  void open_barrier() {
    std::uint32_t votes = 0;
    std::uint32_t voters = 0;
    for (const Strand& strand : strands_) {
      if (is_plain_barrier(strand.point)) continue;
      for (Lanes rest = strand.lanes; rest != 0; rest &= rest - 1, ++voters)
        votes += static_cast<std::uint32_t>(source_of(strand, 2, std::countr_zero(rest)));
    }
    for (const Strand& strand : strands_) {
      if (is_plain_barrier(strand.point)) continue;
      const Bits result =
          host::barrier_result(code_.steps[kernel_.points[strand.point].step].form, votes, voters);
      const Slot& slot = kernel_.frame.slots[strand.point].back();
      std::memcpy(strand.frame + slot.offset, &result, slot.bytes());
    }
  }

  Outcome hand_over() {
    if (!interpreter_) interpreter_.emplace(code_, gang_.block, context());
    interpreter_->clear();
    for (const Strand& strand : strands_) {
      const CompiledPoint& point = kernel_.points[strand.point];
      if (is_stuck(strand)) hand_over_step_ = &code_.steps[point.step];
      for (Lanes rest = strand.lanes; rest != 0; rest &= rest - 1) {
        const int lane = std::countr_zero(rest);
        const std::span<Bits> registers =
            interpreter_->adopt(*gang_.thread_of(strand.gang, lane), point.step);
        for (const Slot& slot : kernel_.frame.slots[strand.point]) {
          registers[slot.reg] = read_lane(strand.frame, slot, lane, gang_);
        }
      }
    }
    interpreting_ = true;
    return interpreter_->run();
  }

  const host::Code& code_;
  const CompiledKernel& kernel_;
  const Gang& gang_;
  bool polls_;
  std::atomic<const host::Step*>& hand_over_step_;
  std::unique_ptr<CacheLine[]> frame_memory_;  // not a vector, which would touch every page
  std::vector<Strand> initial_strands_;
  std::vector<std::byte*> initial_spare_frames_;
  std::vector<Strand> strands_;
  std::vector<Strand> forked_;
  std::vector<std::byte*> spare_frames_;
  std::vector<Lanes> live_lanes_;
  std::optional<host::Interpreter> interpreter_;
  bool interpreting_ = false;
};

class CompiledExecutable final : public host::Executable {
 public:
  CompiledExecutable(std::shared_ptr<const host::Code> code,
                     std::shared_ptr<const host::ModuleMemory> module, CompiledKernel kernel)
      : Executable(std::move(code), std::move(module), kernel.gang.block),
        kernel_(std::move(kernel)) {}

  [[nodiscard]] ExecutionPlan plan() const override {
    ExecutionPlan plan{.path = ExecutionPlan::Path::vector, .gang_width = kernel_.gang.width};
    if (const host::Step* step = hand_over_step_) {
      plan.reason =
          code().location_of(*step).to_string() +
          ": the interpreter finished blocks whose lanes came to this warp instruction apart";
    }
    return plan;
  }

  [[nodiscard]] const std::vector<Note>& notes() const { return kernel_.notes; }

 private:
  [[nodiscard]] std::unique_ptr<host::Block> make_block() const override {
    return std::make_unique<GangBlock>(code(), kernel_, hand_over_step_);
  }

  CompiledKernel kernel_;
  mutable std::atomic<const host::Step*> hand_over_step_ = nullptr;
};

}  // namespace

std::shared_ptr<host::Executable> make_compiled(std::shared_ptr<const host::Code> code,
                                                std::shared_ptr<const host::ModuleMemory> module,
                                                CompiledKernel kernel) {
  return std::make_shared<CompiledExecutable>(std::move(code), std::move(module),
                                              std::move(kernel));
}

const std::vector<Note>& notes_of(const host::Executable& compiled) {
  return dynamic_cast<const CompiledExecutable&>(compiled).notes();
}

}  // namespace heddle::cpu
