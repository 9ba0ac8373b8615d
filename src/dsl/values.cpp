// Reading and writing operands.

#include "dsl/tracer.hpp"

namespace heddle::detail {

Value read(Tracer& tracer, const Source& source) {
  if (source.place != nullptr) return load(tracer, *source.place);
  tracer.check(source.value);
  return source.value;
}

std::vector<Value> read(Tracer& tracer, std::initializer_list<Source> sources) {
  std::vector<Value> values;
  values.reserve(sources.size());
  for (const Source& source : sources) values.push_back(read(tracer, source));
  return values;
}

Value snapshot(const Source& source) {
  Tracer& tracer = Tracer::at(source.site);
  const Value value = read(tracer, source);
  if (!tracer.is_variable(value)) return value;
  const Value copy = tracer.make_value(value.type);
  tracer.copy(copy, value);
  return copy;
}

Value make_variable(const Source& initial) {
  Tracer& tracer = Tracer::at(initial.site);
  const Value value = read(tracer, initial);
  const Value variable = tracer.make_variable(value.type);
  tracer.copy(variable, value);
  return variable;
}

void assign(const Source& target, const Source& source) {
  Tracer& tracer = Tracer::at(target.site);
  const Value value = read(tracer, source);
  if (target.place != nullptr) {
    store(tracer, *target.place, value);
  } else {
    tracer.copy(target.value, value);
  }
}

Value index_of(const Source& source) { return read(Tracer::at(source.site), source); }

}  // namespace heddle::detail
