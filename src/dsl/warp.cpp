#include "heddle/dsl/warp.hpp"

#include <fmt/core.h>

#include "dsl/tracer.hpp"

namespace heddle {
namespace detail {
namespace {

using ptx::Type;

Value mask_of(const Tracer& tracer, const Val<unsigned>& members) {
  const Value mask = Unwrap::handle(members);
  if (mask.is_constant() && mask.payload == 0) tracer.refuse("a warp operation has no members");
  return mask;
}

/// `value` in a register of 32 or 64 bits. A narrow integer is in one already.
Value widened(Tracer& tracer, Value value) {
  if (value.type == Type::pred) return to_byte(tracer, value);
  if (value.type == Type::f16 || value.type == Type::bf16) {
    return reinterpret(tracer, Type::u16, value);
  }
  return value;
}

Value vote(std::string_view form, Type type, const Source& condition,
           const Val<unsigned>& members) {
  Tracer& tracer = Tracer::at(condition.site);
  return tracer.compute(type, form, {read(tracer, condition), mask_of(tracer, members)});
}

}  // namespace

Value shuffle_value(Shuffle kind, const Source& value, const Source& lane,
                    const ShuffleOptions& options) {
  Tracer& tracer = Tracer::at(value.site);
  const int width = options.width;
  if (width < 1 || width > warp_size || !std::has_single_bit(static_cast<unsigned>(width))) {
    tracer.refuse(fmt::format("a shuffle cannot have a width of {}", width),
                  "Give a power of two up to 32.");
  }
  const Value own = read(tracer, value);
  const Value other = read(tracer, lane);
  if (kind != Shuffle::from) {
    tracer.check_range(other, 0, (kind == Shuffle::butterfly ? width : warp_size) - 1,
                       "this shuffle's distance");
  }
  // The lane bits that stay, and the lane beyond which nothing is read.
  const Value limits = constant((warp_size - width) << 8 | (kind == Shuffle::up ? 0 : 31));
  constexpr std::array modes{"idx", "up", "down", "bfly"};
  const std::string form = fmt::format("shfl.sync.{}.b32", modes.at(static_cast<int>(kind)));
  const auto exchange = [&](Value word) {
    const ptx::Register source = tracer.in_register(word);
    const Value result = tracer.make_value(word.type);
    tracer.emit(form, {tracer.in_register(result), source, tracer.operand(other),
                       tracer.operand(limits), tracer.operand(mask_of(tracer, options.members))});
    return result;
  };

  if (ptx::bits_of(own.type) < 64) {
    const Value word = exchange(widened(tracer, own));
    return own.type == Type::pred ? to_predicate(tracer, word)
                                  : reinterpret(tracer, own.type, word);
  }
  const auto [low, high] = split(tracer, Type::u32, own);
  const Value new_low = exchange(low);
  return join(tracer, own.type, new_low, exchange(high));
}

Value match_value(bool all, const Source& value, const Val<unsigned>& members) {
  Tracer& tracer = Tracer::at(value.site);
  const Value word = widened(tracer, read(tracer, value));
  const Type bits = bits_type(promoted(word.type));
  const Value lanes =
      tracer.compute(Type::u32, typed(all ? "match.all.sync" : "match.any.sync", bits),
                     {word, mask_of(tracer, members)});
  return all ? to_predicate(tracer, lanes) : lanes;
}

Value reduce_value(Operation operation, const Source& value, const Val<unsigned>& members) {
  Tracer& tracer = Tracer::at(value.site);
  const Value word = read(tracer, value);
  return tracer.compute(word.type, "redux.sync." + form_of(operation, word.type),
                        {word, mask_of(tracer, members)});
}

}  // namespace detail

Val<int> lane_index(CallSite site) {
  return Val<int>(detail::Tracer::at(site).special(ptx::Special::laneid));
}

Val<unsigned> active_lanes(CallSite site) {
  return Val<unsigned>(detail::Tracer::at(site).compute(ptx::Type::u32, "activemask.b32", {}));
}

void warp_barrier(const Val<unsigned>& members, CallSite site) {
  auto& tracer = detail::Tracer::at(site);
  tracer.emit("bar.warp.sync", {tracer.operand(detail::mask_of(tracer, members))});
}

Val<bool> warp_any(detail::In<bool> condition, const Val<unsigned>& members) {
  return Val<bool>(detail::vote("vote.sync.any.pred", ptx::Type::pred, condition, members));
}

Val<bool> warp_all(detail::In<bool> condition, const Val<unsigned>& members) {
  return Val<bool>(detail::vote("vote.sync.all.pred", ptx::Type::pred, condition, members));
}

Val<unsigned> warp_ballot(detail::In<bool> condition, const Val<unsigned>& members) {
  return Val<unsigned>(detail::vote("vote.sync.ballot.b32", ptx::Type::u32, condition, members));
}

}  // namespace heddle
