// Barriers and warp steps. host/meaning_warp.cpp says what they mean.

#include <fmt/format.h>

#include <utility>

#include "backend/opencl/emit.hpp"
#include "backend/opencl/exchange.hpp"

namespace heddle::opencl {
namespace {

using host::Step;
using ptx::Modifier;
using ptx::Opcode;

/// A thread that others went on without must not come to such a meeting again.
std::string missed_name(const Step& step) {
  return step.action == host::Action::barrier ? "missed_block" : "missed_warp";
}

class Meeting {
 public:
  Meeting(const Step& step, std::string_view on, Parting parting, KernelWriter& out)
      : step_(step),
        form_(step.form),
        on_(on),
        parting_(parting),
        may_part_(parting.any()),
        out_(out) {}

  void emit() {
    if (step_.action == host::Action::barrier && step_.results.empty()) return emit_barrier();
    out_.open("");
    step_.action == host::Action::barrier ? emit_reducing_barrier() : emit_warp_step();
    out_.close();
  }

 private:
  [[nodiscard]] std::string on() const { return on_.empty() ? "true" : std::string(on_); }
  [[nodiscard]] std::string lane() const { return fmt::format("({} & 31)", out_.thread()); }

  /// A thread that is off may not have written the register.
  [[nodiscard]] std::string source(std::size_t index) const {
    const Operand operand = out_.operand(step_.sources[index]);
    if (on_.empty() || operand.constant) return operand.text;
    return fmt::format("({} ? {} : 0)", on_, operand.text);
  }

  void give(std::initializer_list<std::string> values) const {
    if (!on_.empty()) out_.open(fmt::format("if ({})", on_));
    for (std::size_t i = 0; i < step_.results.size(); ++i)
      out_.assign(step_.results[i], values.begin()[i]);
    if (!on_.empty()) out_.close();
  }

  /// Without a branch, which PoCL 3.1 miscompiles here.
  void note_if_missed(const std::string& was_wanted) const {
    const std::string missed = fmt::format("(!({}) & {})", on_, was_wanted);
    if (parting_.meets) out_.line(fmt::format("{} |= {};", missed_name(step_), missed));
    if (parting_.accesses) {
      out_.line(fmt::format("unordered_since = max(unordered_since, {} * {}U);", missed,
                            &step_ - out_.code().steps.data() + 1));
    }
  }

  void emit_barrier() const {
    if (!may_part_) return out_.line(fmt::format("barrier({});", all_memory));
    note_if_missed(any_in_block(on_, all_memory, out_));
  }

  void emit_reducing_barrier() const {
    if (may_part_) note_if_missed(any_in_block(on_, local_memory, out_));
    const bool wants_all = form_.has(Modifier::and_);
    const std::string vote = fmt::format("{} && {}{}", on(), wants_all ? "!" : "", source(2));
    if (form_.has(Modifier::popc)) return give({count_in_block(vote, out_)});
    give({(wants_all ? "!" : "") + any_in_block(vote, all_memory, out_)});
  }

  void emit_warp_step() {
    const bool wants_all =
        out_.operand(step_.sources[host::member_mask_source]).constant == UINT32_MAX;
    may_part_ = may_part_ && form_.has(Modifier::sync);
    if (may_part_ && !wants_all) note_wanted_lanes();
    if (may_part_ && wants_all) flag_ = on_;
    switch (form_.opcode()) {
      case Opcode::shfl: return shuffle();
      case Opcode::vote: return vote();
      case Opcode::redux: return reduce();
      case Opcode::match: return match();
      case Opcode::activemask: return give({find_lanes("present", on())});
      default: offer({.orders_memory = true});
    }
  }

  void note_wanted_lanes() const {
    const std::string members = fmt::format("{} ? {} : 0", on_, source(host::member_mask_source));
    offer_to_warp({.word = members}, out_);
    for_each_lane("uint wanted = 0;", fmt::format("wanted |= i < {} - ({} & ~31U) ? word : 0;",
                                                  out_.thread_count(), out_.thread()));
    note_if_missed(fmt::format("(wanted >> {} & 1)", lane()));
  }

  /// Runs `body` with each lane's number as `i`, and what it has offered as `word`.
  void for_each_lane(std::string_view before, std::string_view body) const {
    if (!before.empty()) out_.line(before);
    out_.open("for (uint i = 0; i < 32; ++i)");
    out_.line(fmt::format("const uint word = {};", peek("i", out_)));
    out_.line(body);
    out_.close();
  }

  // The first exchange of a step also tells the lanes that are off whether any was on.

  void offer(Offer own) {
    own.flag = flag_;
    offer_to_warp(own, out_);
    note_flag();
  }

  std::string find_lanes(std::string name, const std::string& condition) {
    ballot(name, {condition, flag_}, out_);
    note_flag();
    return name;
  }

  void note_flag() {
    if (!std::exchange(flag_, {}).empty()) note_if_missed(any_flag(out_));
  }

  void find_members() {
    find_lanes("present", on());
    out_.line(fmt::format("const uint members = (present & {}) | 1U << {};",
                          source(host::member_mask_source), lane()));
  }

  void shuffle() {
    out_.line(fmt::format("const int lane = {}, distance = {} & 31;", lane(), source(1)));
    out_.line(fmt::format(
        "const int segment = {0} >> 8 & 31, bound = (lane & segment) | ({0} & 31 & ~segment);",
        source(2)));
    const bool is_up = form_.has(Modifier::up);
    const std::string_view from = is_up                       ? "lane - distance"
                                  : form_.has(Modifier::down) ? "lane + distance"
                                  : form_.has(Modifier::bfly)
                                      ? "lane ^ distance"
                                      : "(lane & segment) | (distance & ~segment)";
    out_.line(fmt::format("const int from = {};", from));
    out_.line(fmt::format("const bool valid = from {} bound;", is_up ? ">=" : "<="));
    offer({.word = source(0)});
    out_.line(fmt::format("const uint word = {};", peek("valid ? from : lane", out_)));
    give({"word", "valid"});
  }

  void vote() {
    const std::string members =
        fmt::format("({} | 1U << {})", source(host::member_mask_source), lane());
    const auto lanes_that = [&](std::string name, std::string_view negation) {
      const std::string condition = fmt::format("{} && {}{}", on(), negation, source(0));
      return fmt::format("({} & {})", find_lanes(std::move(name), condition), members);
    };
    if (form_.has(Modifier::all)) return give({lanes_that("noes", "!") + " == 0"});
    const std::string ayes = lanes_that("ayes", "");
    if (form_.has(Modifier::ballot)) return give({ayes});
    if (form_.has(Modifier::any)) return give({ayes + " != 0"});
    give({fmt::format("{} == 0 || {} == 0", ayes, lanes_that("noes", "!"))});
  }

  [[nodiscard]] std::string combination() const {
    if (form_.has(Modifier::add)) return "total + word";
    if (form_.has(Modifier::and_)) return "total & word";
    if (form_.has(Modifier::or_)) return "total | word";
    if (form_.has(Modifier::xor_)) return "total ^ word";
    return fmt::format("{0}(({1})total, ({1})word)", form_.has(Modifier::min) ? "min" : "max",
                       form_.type() == ptx::Type::s32 ? "int" : "uint");
  }

  void reduce() {
    find_members();
    offer({.word = source(0)});
    for_each_lane(
        fmt::format("uint total = {};", source(0)),
        fmt::format("if (i != {} && (members >> i & 1)) total = {};", lane(), combination()));
    give({"total"});
  }

  void match() {
    find_members();
    out_.line("uint equal = members;");
    for (int shift = 0; shift < bits_of(form_.type()); shift += 32) {
      const std::string half = fmt::format("(uint)((ulong){} >> {})", source(0), shift);
      offer({.word = half});
      for_each_lane("", fmt::format("if (word != {}) equal &= ~(1U << i);", half));
    }
    if (form_.has(Modifier::any)) return give({"equal"});
    give({"equal == members ? members : 0", "equal == members"});
  }

  const Step& step_;
  const ptx::Form& form_;
  std::string_view on_;
  Parting parting_;
  bool may_part_;
  KernelWriter& out_;
  std::string_view flag_;
};

}  // namespace

void emit_meeting(const Step& step, std::string_view on, Parting parting, KernelWriter& out) {
  Meeting(step, on, parting, out).emit();
  const std::string missed = missed_name(step);
  if (!out.has_declared(missed) || step.form.opcode() == Opcode::activemask) return;
  out.open(fmt::format("if ({}{}{})", on, on.empty() ? "" : " && ", missed));
  out.report(step, Fault::parted_threads);
  out.close();
}

void expect_parting(const Step& step, Parting parting, KernelWriter& out) {
  const std::string missed = missed_name(step);
  if (parting.meets) out.declare(missed, fmt::format("uint {} = 0;", missed));
  // Each is 0, or one more than the index of a meeting.
  if (parting.accesses) out.declare("late_for", "uint unordered_since = 0, late_for = 0;");
}

void note_access(KernelWriter& out) {
  if (out.has_declared("late_for")) out.line("late_for = unordered_since;");
}

void report_late_accesses(KernelWriter& out) {
  if (!out.has_declared("late_for")) return;
  out.open("if (late_for != 0)");
  out.report("late_for - 1", Fault::late_thread);
  out.close();
}

}  // namespace heddle::opencl
