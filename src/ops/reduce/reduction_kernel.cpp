// One pass. A block's rows are warps, and each works alone, so there is no shared memory.

#include <fmt/core.h>

#include <memory>

#include "heddle/dsl/warp.hpp"
#include "ops/reduce/reduction.hpp"
#include "ops/reduce/with_type.hpp"

namespace heddle::ops {
namespace {

using std::int64_t;

constexpr int64_t lanes = warp_size;

/// A `State` that can be assigned.
class Accumulator {
 public:
  explicit Accumulator(const State& initial) {
    for (const AnyVal& value : initial) {
      with_type(value.type(), [&]<class T>(T) {
        const auto variable = std::make_shared<Var<T>>(value.to<T>());
        readers_.emplace_back(
            [variable, type = value.type()] { return AnyVal(*variable).to(type); });
        writers_.emplace_back([variable](const AnyVal& next) { *variable = next.to<T>(); });
      });
    }
  }

  [[nodiscard]] State get() const {
    State state;
    state.reserve(readers_.size());
    for (const auto& read : readers_) state.push_back(read());
    return state;
  }

  void set(const State& state) {
    for (std::size_t i = 0; i < writers_.size(); ++i) writers_[i](state[i]);
  }

 private:
  std::vector<std::function<AnyVal()>> readers_;
  std::vector<std::function<void(const AnyVal&)>> writers_;
};

State from_other_lane(State state, int bits) {
  for (AnyVal& value : state) {
    value = with_type(value.type(), [&]<class T>(T) {
              return AnyVal(shuffle_xor(value.to<T>(), bits));
            }).to(value.type());
  }
  return state;
}

/// The elements of one thread.
struct Share {
  Index line;    ///< in [outer][inner]
  Index target;  ///< in [outer][parts][inner]
  Index first, step;
  Index steps;         ///< that every lane takes
  Val<bool> has_more;  ///< one more
  Index position, position_step;
};

void leave_if(const Val<bool>& condition) {
  when(condition, [] { exit_thread(); });
}

Share share_of_row(const Operands& in, const Index& warp) {
  const int64_t length = in.constant("chunk") * lanes;
  const Index line = warp / in.size("chunks");
  const Index start = (warp - line * in.size("chunks")) * length;
  const Index count = is_ragged(in, "n", length) ? min(in.size("n") - start, length) : length;
  const Index position = start + thread_number();
  return {
      line,     warp,          line * in.size("n") + position,
      lanes,    count / lanes, is_ragged(in, "n", lanes) ? thread_number() < count % lanes : false,
      position, lanes};
}

/// The [n][inner] of one outer index is taken as rows of `ways` times `inner`.
Share share_of_columns(const Operands& in, const Index& warp) {
  const Index inner = in.size("inner");
  const Index ways = in.size("ways");
  const Index chunk = in.size("chunk");
  const Index width = inner * ways;
  const Index part = warp / tiles_of(width, lanes);
  const Index column = (warp - part * tiles_of(width, lanes)) * lanes + thread_number();
  const bool is_folded = in.constant("ways") > 1;
  if (!is_folded && is_ragged(in, "inner", lanes)) leave_if(column >= width);

  const Index outer = part / in.size("chunks");
  const Index start = (part - outer * in.size("chunks")) * chunk * ways;
  const Index count = min(in.size("n") - start, chunk * ways);
  const Index way = is_folded ? cast<int64_t>(cast<int>(column) / cast<int>(inner)) : 0;
  return {outer * inner + (column - way * inner),
          part * width + column,
          (outer * in.size("n") + start) * inner + column,
          width,
          count / ways,
          is_folded ? way < count % ways : false,
          start + way,
          ways};
}

Share share_of_line(const Operands& in, const Index& warp) {
  const Index inner = in.size("inner");
  const Index line = warp * lanes + thread_number();
  leave_if(line >= in.size("outer") * inner);
  const Index outer = line / inner;
  return {line, line, outer * (in.size("n") - 1) * inner + line, inner, in.size("n"), false, 0, 1};
}

class PassKernel {
 public:
  PassKernel(const Operands& in, const Share& share, MakeReducer* make)
      : in_(in),
        share_(share),
        type_(static_cast<ElementType>(in.constant("type"))),
        reducer_(make(in, type_,
                      in.has("centre") ? std::optional((in.array("centre") + share.line).load())
                                       : std::nullopt)),
        total_(reducer_.identity) {}

  void accumulate(bool may_have_more) {
    const int64_t unroll = in_.constant("unroll");
    const Index whole = share_.steps / unroll * unroll;
    for_range(0, whole, unroll, [&](const Index& step) {
      add(in_.constant("width") > 1 ? read_vectors(step) : read(step, unroll));
    });
    for_range(whole, share_.steps, [&](const Index& step) { add(read(step, 1)); });
    if (may_have_more) when(share_.has_more, [&] { add(read(share_.steps, 1)); });
  }

  void store() { write(total_.get()); }

  void store_for_warp() {
    State state = total_.get();
    for (int bits = warp_size / 2; bits > 0; bits /= 2)
      state = reducer_.combine(state, from_other_lane(state, bits));
    when(thread_index().x == 0, [&] { write(state); });
  }

 private:
  void add(const State& state) { total_.set(reducer_.combine(total_.get(), state)); }

  [[nodiscard]] State read(const Index& step, int64_t count) const {
    const Index first = share_.first + step * share_.step;
    const auto load = [&](const std::string& array, int64_t i) {
      return (in_.array(array) + first + share_.step * i).load();
    };
    if (!in_.has("x")) {
      std::vector<State> states(count);
      for (int64_t i = 0; i < count; ++i) {
        for (std::size_t part = 0; part < reducer_.identity.size(); ++part)
          states[i].push_back(load(fmt::format("from{}", part), i));
      }
      return combine_pairwise<State>(states, reducer_.combine);
    }
    std::vector<AnyVal> elements;
    elements.reserve(count);
    for (int64_t i = 0; i < count; ++i) elements.push_back(load("x", i).to(type_));
    return reducer_.start(
        elements, [&](int64_t i) { return share_.position + (step + i) * share_.position_step; });
  }

  /// The same elements for the warp as `unroll` steps, dealt out in vectors.
  [[nodiscard]] State read_vectors(const Index& step) const {
    const int width = in_.constant("width");
    const Index shift = step * lanes + thread_number() * int64_t{width - 1};
    const auto offset = [&](int i) { return i / width * lanes * width + i % width; };
    const AnyPtr first = in_.array("x") + (share_.first + shift);
    std::vector<AnyVal> elements;
    for (int i = 0; i < in_.constant("unroll"); i += width) {
      for (const AnyVal& element : (first + offset(i)).load_vector(width))
        elements.push_back(element.to(type_));
    }
    return reducer_.start(elements, [&](int i) { return share_.position + shift + offset(i); });
  }

  void write(const State& state) const {
    if (in_.has("out")) return (in_.array("out") + share_.target).store(reducer_.finish(state));
    for (std::size_t part = 0; part < state.size(); ++part)
      (in_.array(fmt::format("to{}", part)) + share_.target).store(state[part]);
  }

  const Operands& in_;
  const Share& share_;
  ElementType type_;
  Reducer reducer_;
  Accumulator total_;
};

}  // namespace

void trace_reduction(const Operands& in, MakeReducer* make) {
  const int64_t warps = in.block().y;
  const Index warp =
      warps == 1 ? block_number() : block_number() * warps + cast<int64_t>(thread_index().y);
  if (warps > 1 && is_ragged(in, "warps", warps)) leave_if(warp >= in.size("warps"));
  const auto walk = static_cast<Walk>(in.constant("walk"));
  const Share share = walk == Walk::rows      ? share_of_row(in, warp)
                      : walk == Walk::columns ? share_of_columns(in, warp)
                                              : share_of_line(in, warp);
  PassKernel kernel(in, share, make);
  kernel.accumulate(is_ragged(in, "n", walk == Walk::rows ? lanes : in.constant("ways")) &&
                    (walk == Walk::rows || in.constant("ways") > 1));
  walk == Walk::rows ? kernel.store_for_warp() : kernel.store();
}

}  // namespace heddle::ops
