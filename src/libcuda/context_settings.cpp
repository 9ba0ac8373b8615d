// What can be asked of a context, and set in it.

#include "backend/host/code.hpp"
#include "backend/host/heap.hpp"
#include "libcuda/api.hpp"
#include "libcuda/context.hpp"

namespace heddle::libcuda {
namespace {

/// What the device has, whatever is set. It prints with no buffer.
std::size_t capacity_of(Limit limit) {
  switch (limit) {
    case Limit::stack_size: return host::stack_bytes;
    case Limit::printf_fifo_size: return std::size_t{1} << 30;
    case Limit::malloc_heap_size: return host::Heap::bytes;
  }
  refuse(Result::unsupported_limit, "the device has no such limit");
}

}  // namespace

void get_context_device(Ordinal* device, ContextHandle handle) {
  static_cast<void>(open_context(handle));
  at(device) = 0;
}

void get_current_device(Ordinal* device) { get_context_device(device, nullptr); }

void get_context_id(ContextHandle handle, unsigned long long* id) {
  at(id) = open_context(handle)->id;
}

void get_context_version(ContextHandle handle, unsigned* version) {
  static_cast<void>(open_context(handle));
  at(version) = 3020;  // since which addresses have 64 bits
}

void get_context_flags(unsigned* flags) { at(flags) = open_context()->flags; }

void set_context_flags(unsigned flags) {
  check_context_flags(flags);
  current_context()->flags = flags;
}

void get_limit(std::size_t* value, Limit limit) {
  at(value) = current_context()->limits.try_emplace(limit, capacity_of(limit)).first->second;
}

void set_limit(Limit limit, std::size_t value) {
  const std::shared_ptr<Context> context = current_context();
  if (value > capacity_of(limit)) refuse(Result::out_of_memory, "the device has less than that");
  context->limits[limit] = value;
}

void get_cache_preference(CachePreference* preference) {
  at(preference) = current_context()->cache_preference;
}

void set_cache_preference(CachePreference preference) {
  require(preference <= CachePreference::equal, "there is no such preference");
  current_context()->cache_preference = preference;
}

void get_priority_range(int* least, int* greatest) {
  accept_context_hint();
  offer(least, 0);
  offer(greatest, 0);
}

void accept_context_hint() { static_cast<void>(current_context()); }

}  // namespace heddle::libcuda
