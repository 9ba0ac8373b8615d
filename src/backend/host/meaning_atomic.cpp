#include <atomic>
#include <bit>
#include <cmath>

#include "backend/host/meaning.hpp"
#include "backend/host/processor.hpp"

namespace heddle::host {
namespace {

using ptx::Form;
using ptx::Modifier;
using ptx::Type;

Bits add_f32(const Form& form, Bits a, Bits b) {
  // The ISA has this flush subnormals in global memory, and keep them in shared memory.
  const auto flush = [&](Bits bits) {
    return form.space() == ptx::Space::shared ? bits : flush_subnormal(bits, f32_format);
  };
  const auto value = [&](Bits bits) {
    return std::bit_cast<float>(static_cast<std::uint32_t>(flush(bits)));
  };
  return flush(std::bit_cast<std::uint32_t>(value(a) + value(b)));
}

Bits update_halves(const Form& form, Bits a, Bits b) {
  const FloatFormat format = format_of(form.type());
  Bits results = 0;
  for (int shift = 0; shift < bits_of(form.type()); shift += 16) {
    const double x = format.decode(a >> shift);
    const double y = format.decode(b >> shift);
    const bool x_is_less = x < y || (x == y && std::signbit(x));
    const bool takes_x = std::isnan(y) || (!std::isnan(x) && x_is_less == form.has(Modifier::min));
    results |= format.encode(form.has(Modifier::add) ? x + y : takes_x ? x : y) << shift;
  }
  return results;
}

Bits updated(const Form& form, Bits old, Bits b, Bits c) {
  using enum Modifier;
  const Type type = form.type();
  if (type == Type::f32) return add_f32(form, old, b);
  if (type == Type::f64)
    return std::bit_cast<Bits>(std::bit_cast<double>(old) + std::bit_cast<double>(b));
  if (form.has(noftz)) return update_halves(form, old, b);
  if (form.has(add)) return old + b;
  if (form.has(cas)) return old == b ? c : old;
  if (form.has(exch)) return b;
  if (form.has(and_)) return old & b;
  if (form.has(or_)) return old | b;
  if (form.has(xor_)) return old ^ b;
  if (form.has(inc)) return old >= b ? 0 : old + 1;
  if (form.has(dec)) return old == 0 || old > b ? b : old - 1;
  const bool less = kind_of(type) == ptx::TypeKind::signed_integer
                        ? sign_extend(old, bits_of(type)) < sign_extend(b, bits_of(type))
                        : old < b;
  return less == form.has(min) ? old : b;
}

template <class T>
Bits update(const Form& form, void* address, Bits b, Bits c) {
  T& cell = *static_cast<T*>(address);
  if (form.space() == ptx::Space::shared) {  // one host thread runs the whole block
    const T old = cell;
    cell = static_cast<T>(updated(form, old, b, c));
    return old;
  }
  const std::atomic_ref<T> atomic(cell);
  T old = atomic.load(std::memory_order_relaxed);
  while (!atomic.compare_exchange_weak(old, static_cast<T>(updated(form, old, b, c)))) {
  }
  return old;
}

WordPair update_pair(const Form& form, void* address, const AtomicValues& values) {
  const WordPair first = {values[0], values[1]};
  if (form.has(Modifier::cas)) return compare_and_swap(address, first, {values[2], values[3]});
  for (WordPair guess{};;) {
    const WordPair old = compare_and_swap(address, guess, first);
    if (old == guess) return old;
    guess = old;
  }
}

}  // namespace

void update_atomically(const Form& form, void* address, AtomicValues& values) {
  switch (bits_of(form.type())) {
    case 16: values[0] = update<std::uint16_t>(form, address, values[0], values[1]); break;
    case 32: values[0] = update<std::uint32_t>(form, address, values[0], values[1]); break;
    case 64: values[0] = update<std::uint64_t>(form, address, values[0], values[1]); break;
    default: {
      const WordPair old = update_pair(form, address, values);
      values = {old[0], old[1]};
    }
  }
}

}  // namespace heddle::host
