#include "heddle/dsl/dynamic.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>

#include "dsl/memory.hpp"

namespace heddle {
namespace {

using detail::Tracer;
using detail::Value;
using ptx::Type;

/// In the order of `ElementType`.
constexpr std::array traced_types{Type::s8,  Type::s16,  Type::s32, Type::s64,
                                  Type::u8,  Type::u16,  Type::u32, Type::u64,
                                  Type::f16, Type::bf16, Type::f32, Type::f64};

Type traced(ElementType type) { return traced_types.at(static_cast<std::size_t>(type)); }

/// PTX's vectors have at most four elements, so eight go as four pairs.
constexpr int most_elements = 4;

void check_vector(const Tracer& tracer, Type type, std::size_t count) {
  const std::size_t most = ptx::size_of(type) == 1 ? most_elements : 16 / ptx::size_of(type);
  if (std::has_single_bit(count) && count <= most) return;
  tracer.refuse(fmt::format("one access cannot move {} numbers of {}", count, ptx::name_of(type)));
}

}  // namespace

ElementType AnyVal::type() const {
  return static_cast<ElementType>(std::ranges::find(traced_types, handle_.type) -
                                  traced_types.begin());
}

AnyVal AnyVal::to(ElementType wanted, CallSite site) const {
  const Type type = traced(wanted);
  return AnyVal(
      convert(Tracer::at(site), type, handle_,
              detail::is_floating(type) ? Rounding::nearest_even : Rounding::toward_zero));
}

AnyPtr AnyPtr::operator+(detail::AnyInteger count) const {
  return {advance(handle_, count, ptx::size_of(traced(type_))), type_};
}

AnyVal AnyPtr::load(CallSite site) const {
  return AnyVal(load_from(Tracer::at(site), handle_, traced(type_)));
}

void AnyPtr::store(const AnyVal& value, Reuse reuse, CallSite site) const {
  store_vector({&value, 1}, reuse, site);
}

void AnyPtr::prefetch(CallSite site) const {
  Tracer& tracer = Tracer::at(site);
  if (handle_.space == ptx::Space::global)
    tracer.emit("prefetch.global.L2", {address(tracer, handle_, 1)});
}

std::vector<AnyVal> AnyPtr::load_vector(int count, CallSite site) const {
  Tracer& tracer = Tracer::at(site);
  const Type type = traced(type_);
  check_vector(tracer, type, count);
  std::vector<Value> loaded(std::min(count, most_elements));
  load_values(handle_, count > most_elements ? Type::u32 : type, loaded, site);
  std::vector<AnyVal> values;
  values.reserve(count);
  for (const Value value : loaded) {
    if (count <= most_elements) {
      values.emplace_back(value);
      continue;
    }
    for (const Value half : split(tracer, Type::f16, value)) {
      values.emplace_back(detail::is_floating(type) ? Value{type, half.kernel, half.payload}
                                                    : reinterpret(tracer, type, half));
    }
  }
  return values;
}

void AnyPtr::store_vector(std::span<const AnyVal> values, Reuse reuse, CallSite site) const {
  Tracer& tracer = Tracer::at(site);
  check_vector(tracer, traced(type_), values.size());
  const auto element = [&](std::size_t i) {
    return detail::Unwrap::handle(values[i].to(type_, site));
  };
  const auto half = [&](std::size_t i) {
    const Value value = element(i);
    return detail::is_floating(value.type) ? value : reinterpret(tracer, Type::f16, value);
  };
  std::vector<Value> stored(std::min<std::size_t>(values.size(), most_elements));
  for (std::size_t i = 0; i < stored.size(); ++i) {
    if (values.size() == stored.size()) {
      stored[i] = element(i);
    } else {
      const Value low = half(2 * i);
      stored[i] = join(tracer, Type::u32, low, half(2 * i + 1));
    }
  }
  const bool streams = reuse == Reuse::unlikely && handle_.space == ptx::Space::global;
  emit_store(tracer, "st", handle_, stored, streams ? ".cs" : "");
}

AnyVal next_number(std::string_view name, ElementType type, CallSite site) {
  return AnyVal(detail::declare_parameter(name, {traced(type)}, site));
}

AnyPtr next_pointer(std::string_view name, ElementType type, CallSite site) {
  return {detail::Unwrap::handle(next_parameter<Ptr<std::uint8_t>>(name, site)), type};
}

}  // namespace heddle
