// Through local memory, an exchange is a write, one barrier, and a read. Exchanges are numbered,
// and odd and even ones use different words, so the next one's barrier protects this one's reads.
// A flag is set by writing the exchange's number, and so never has to be cleared.

#include "backend/opencl/exchange.hpp"

#include <fmt/format.h>

namespace heddle::opencl {
namespace {

// Indices of words, each with one for odd exchanges after it.
constexpr int block_flag = 0;
constexpr int block_count = 2;
constexpr int warp_flags = 4;
constexpr int head_words = warp_flags + 2 * 32;
static_assert(4 * head_words + 16 <= most_own_local_bytes);

std::string room(KernelWriter& out) {
  const std::string shared = out.argument(Argument::Kind::shared);
  return out.declare("room",
                     fmt::format("__local uint* const room = (__local uint*)({} + (({} + 15) "
                                 "& ~15U));\n  uint exchange = 0;",
                                 shared, out.shared_bytes()));
}

std::string head_word(std::string_view index, KernelWriter& out) {
  std::string word = fmt::format("{}[{} + (exchange & 1)]", room(out), index);
  out.declare("head", fmt::format("for (uint i = {}; i < {}; i += {}) room[i] = 0;\n  barrier({});",
                                  out.thread(), head_words, out.thread_count(), local_memory));
  return word;
}

std::string warp_flag(KernelWriter& out) {
  return head_word(fmt::format("{} + {} / 32 * 2", warp_flags, out.thread()), out);
}

/// Each warp has 32 words for even exchanges, and then 32 for odd ones.
std::string lane_word(std::string_view lane, KernelWriter& out) {
  const std::string words =
      out.declare("words", fmt::format("__local uint* const words = {} + {} + {} / 32 * 64;",
                                       room(out), head_words, out.thread()));
  return fmt::format("{}[32 * (exchange & 1) + ({})]", words, lane);
}

void enable_sub_groups(KernelWriter& out) {
  out.prelude().define("#pragma OPENCL EXTENSION cl_intel_subgroups : enable");
}

}  // namespace

std::string any_in_block(std::string_view condition, std::string_view fence, KernelWriter& out) {
  const std::string flag = head_word(std::to_string(block_flag), out);
  out.line("++exchange;");
  out.line(fmt::format("if ({}) {} = exchange;", condition, flag));
  out.line(fmt::format("barrier({});", fence));
  return fmt::format("({} == exchange)", flag);
}

/// The counters only grow, and each thread remembers how far they were.
std::string count_in_block(std::string_view condition, KernelWriter& out) {
  const std::string counter = head_word(std::to_string(block_count), out);
  out.declare("counted", "uint counted = 0, even_total = 0, odd_total = 0;");
  out.line("++exchange;");
  out.line(fmt::format("if ({}) atomic_inc(&{});", condition, counter));
  out.line(fmt::format("barrier({});", all_memory));
  out.line(fmt::format("counted = {} - (exchange & 1 ? odd_total : even_total);", counter));
  out.line("if (exchange & 1) odd_total += counted; else even_total += counted;");
  return "counted";
}

std::string any_in_sub_group(std::string_view condition, KernelWriter& out) {
  enable_sub_groups(out);
  return fmt::format("(sub_group_any({}) != 0)", condition);
}

void offer_to_warp(const Offer& offer, KernelWriter& out) {
  if (out.is_flat()) {
    enable_sub_groups(out);
    out.declare("offered", "uint offered = 0;\n  bool flagged = false;");
    if (!offer.word.empty()) out.line(fmt::format("offered = {};", offer.word));
    if (!offer.flag.empty()) out.line("flagged = " + any_in_sub_group(offer.flag, out) + ";");
    if (offer.orders_memory) out.line(fmt::format("sub_group_barrier({});", all_memory));
    return;
  }
  if (!offer.word.empty() || !offer.flag.empty()) out.line("++exchange;");
  if (!offer.word.empty())
    out.line(fmt::format("{} = {};", lane_word(out.thread() + " & 31", out), offer.word));
  if (!offer.flag.empty())
    out.line(fmt::format("if ({}) {} = exchange;", offer.flag, warp_flag(out)));
  out.line(fmt::format("barrier({});", offer.orders_memory ? all_memory : local_memory));
}

std::string peek(std::string_view lane, KernelWriter& out) {
  if (out.is_flat()) return fmt::format("intel_sub_group_shuffle(offered, (uint)({}))", lane);
  return lane_word(lane, out);
}

std::string any_flag(KernelWriter& out) {
  return out.is_flat() ? "flagged" : fmt::format("({} == exchange)", warp_flag(out));
}

void ballot(std::string_view name, const Offer& condition, KernelWriter& out) {
  const std::string bit = fmt::format("({}) ? 1U << ({} & 31) : 0", condition.word, out.thread());
  offer_to_warp({bit, condition.flag}, out);
  if (out.is_flat())
    return out.line(fmt::format("const uint {} = sub_group_reduce_add(offered);", name));
  out.line(fmt::format("uint {} = 0;", name));
  out.line(fmt::format("for (uint i = 0; i < 32; ++i) {} |= {} & 1U << i;", name, peek("i", out)));
  out.line(fmt::format("if ({0} - ({1} & ~31U) < 32) {2} &= (1U << ({0} & 31)) - 1;",
                       out.thread_count(), out.thread(), name));
}

ExchangeRoom exchange_room(const KernelWriter& out) {
  if (!out.has_declared("room")) return {};
  return {4 * head_words + 16, out.has_declared("words") ? most_local_bytes_per_thread : 0};
}

}  // namespace heddle::opencl
