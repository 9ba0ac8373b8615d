#include "heddle/dsl/control.hpp"

#include <fmt/core.h>

#include "dsl/tracer.hpp"

namespace heddle {
namespace detail {
namespace {

using ptx::Label;
using ptx::Type;

void branch(Tracer& tracer, Label label) { tracer.code().branch(label, tracer.site()); }

/// Goes to `label` in the threads where `condition` equals `wanted`.
void branch_on(Tracer& tracer, Value condition, bool wanted, Label label) {
  if (condition.is_constant()) {
    if ((condition.payload != 0) == wanted) branch(tracer, label);
    return;
  }
  const ptx::Guard guard{tracer.in_register(condition), !wanted};
  tracer.code().branch_if(guard, label, tracer.site());
}

void place(Tracer& tracer, Label label) { tracer.code().place(label, tracer.site()); }

Tracer::Loop enclosing_loop(const Tracer& tracer, std::string_view statement) {
  const auto loop = tracer.innermost_loop();
  if (!loop) {
    tracer.refuse(fmt::format("{} is not inside a for_range or a while_loop", statement),
                  "A C++ loop is unrolled while tracing, and is no loop in the kernel.");
  }
  return *loop;
}

/// A counted loop's bounds in rising order, and the size of its step.
struct Span {
  Value low, high, stride;
};

Span span_of(Tracer& tracer, Value begin, Value end, Value step) {
  if (!is_signed(step.type)) return {begin, end, step};
  if (step.is_constant()) {
    if (static_cast<std::int64_t>(step.payload) > 0) return {begin, end, step};
    return {end, begin, {step.type, 0, 0 - step.payload}};
  }
  const Value down = operate(tracer, Operation::less, {step, Value{step.type}});
  return {operate(tracer, Operation::select, {down, end, begin}),
          operate(tracer, Operation::select, {down, begin, end}),
          operate(tracer, Operation::abs, {step})};
}

}  // namespace

Branch trace_when(const Source& condition, Callback<void> body) {
  Tracer& tracer = Tracer::at(condition.site);
  const Value predicate = read(tracer, condition);
  const Label skip = tracer.code().make_label("skip");
  branch_on(tracer, predicate, false, skip);
  tracer.trace_block(body);
  tracer.place_later(skip);
  return {tracer.serial(), skip.index};
}

void trace_otherwise(Branch taken, Callback<void> body, CallSite site) {
  Tracer& tracer = Tracer::at(site);
  const Label skip{taken.label};
  if (taken.kernel != tracer.serial() || !tracer.take_back(skip)) {
    tracer.refuse("this otherwise does not directly follow its when",
                  "Write when(...).otherwise(...) as one statement.");
  }
  const Label join = tracer.code().make_label("join");
  branch(tracer, join);
  place(tracer, skip);
  tracer.trace_block(body);
  place(tracer, join);
}

Value short_circuit(const Source& first, bool decisive, Callback<Value> second) {
  Tracer& tracer = Tracer::at(first.site);
  const Value left = read(tracer, first);
  const Value result = tracer.make_value(Type::pred);
  tracer.copy(result, left);
  const Label decided = tracer.code().make_label("decided");
  branch_on(tracer, result, decisive, decided);
  tracer.trace_block([&] { tracer.copy(result, second()); });
  place(tracer, decided);
  return result;
}

void trace_while(Callback<Value> condition, Callback<void> body, CallSite site) {
  Tracer& tracer = Tracer::at(site);
  const Tracer::Loop loop{tracer.code().make_label("loop"), tracer.code().make_label("done")};
  place(tracer, loop.next);
  const auto turn = [&] {
    branch_on(tracer, condition(), false, loop.end);
    body();
  };
  tracer.trace_block(turn, loop);
  branch(tracer, loop.next);
  place(tracer, loop.end);
}

void trace_range(const Source& begin, const Source& end, const Source& step,
                 Callback<void, Value> body) {
  const Value first = snapshot(begin);
  const Value limit = snapshot(end);
  const Value increment = snapshot(step);
  Tracer& tracer = Tracer::at(begin.site);
  if (increment.is_constant() && increment.payload == 0) tracer.refuse("a loop's step is zero");
  const Type type = limit.type;
  const Label top = tracer.code().make_label("loop");
  const Tracer::Loop loop{tracer.code().make_label("next"), tracer.code().make_label("done")};

  const Span span = span_of(tracer, first, limit, increment);
  branch_on(tracer, operate(tracer, Operation::less, {span.low, span.high}), false, loop.end);

  // A step of one meets the limit exactly. Any other could pass it and overflow, so the loop then
  // counts the distance that is left, which always fits an unsigned integer.
  const bool meets_limit = span.stride.is_constant() && span.stride.payload == 1;
  const Type distance = ptx::type_of(ptx::TypeKind::unsigned_integer, ptx::bits_of(type));
  const Value left =
      meets_limit ? Value{} : tracer.compute(distance, typed("sub", type), {span.high, span.low});

  // The counter changes only between turns, so within its block it serves as a value.
  const auto turns = [&] {
    const Value counter = tracer.make_value(type);
    tracer.copy(counter, first);
    place(tracer, top);
    tracer.trace_block([&] { body(counter); }, loop);
    place(tracer, loop.next);
    tracer.compute_into(counter, typed("add", type), {counter, increment});
    if (meets_limit) {
      const auto before = increment.payload == 1 ? Operation::less : Operation::greater;
      branch_on(tracer, operate(tracer, before, {counter, limit}), true, top);
      return;
    }
    const Value again = operate(tracer, Operation::greater, {left, span.stride});
    tracer.compute_into(left, typed("sub", distance), {left, span.stride});
    branch_on(tracer, again, true, top);
  };
  tracer.trace_block(turns);
  place(tracer, loop.end);
}

}  // namespace detail

void break_loop(CallSite site) {
  auto& tracer = detail::Tracer::at(site);
  detail::branch(tracer, detail::enclosing_loop(tracer, "break_loop").end);
}

void continue_loop(CallSite site) {
  auto& tracer = detail::Tracer::at(site);
  detail::branch(tracer, detail::enclosing_loop(tracer, "continue_loop").next);
}

void exit_thread(CallSite site) { detail::Tracer::at(site).emit("ret"); }

void comment(std::string_view text, CallSite site) {
  detail::Tracer::at(site).code().comment(text);
}

}  // namespace heddle
