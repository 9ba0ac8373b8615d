#pragma once

// The rules that the fake driver's functions hold their caller to.

#include <algorithm>
#include <mutex>
#include <string_view>
#include <utility>

#include "fake_driver/state.hpp"

namespace heddle::fake {

using Handle = std::uint64_t;

inline State& state = *new State;  // never destroyed, for static destructors' sake
inline std::mutex mutex;
inline thread_local std::vector<Handle> context_stack;

constexpr Handle first_context = 100;
constexpr int not_ready = 600;

struct Failure {
  int result;
};

inline void require(bool rule_is_kept, const char* breach) {
  if (rule_is_kept) return;
  state.breaches.emplace_back(breach);
  throw Failure{1};
}

/// The body of a function that needs no context.
inline int call(const char* symbol, const std::function<void()>& body) {
  const std::lock_guard lock(mutex);
  ++state.calls[symbol];
  if (state.every_result != 0) return state.every_result;
  if (state.results.contains(symbol)) return state.results[symbol];
  try {
    require(state.is_initialised || symbol == std::string_view("cuInit"), "a call before cuInit");
    body();
    return 0;
  } catch (const Failure& failure) {
    return failure.result;
  }
}

inline int current_device() {
  require(!context_stack.empty(), "no context is current");
  const int device = static_cast<int>(context_stack.back() - first_context);
  require(state.retains[device] > 0, "the current context is not retained");
  return device;
}

inline int call_in_context(const char* symbol, const std::function<void()>& body) {
  return call(symbol, [&] {
    current_device();
    if (state.sticky_result != 0) throw Failure{state.sticky_result};
    body();
  });
}

inline Handle create(Object object) {
  const Handle handle = state.next_handle;
  state.next_handle += (object.bytes.size() / 256 + 2) * 256;
  object.device = current_device();
  state.objects.emplace(handle, std::move(object));
  return handle;
}

inline Object& find(Handle handle, Kind kind) {
  const auto found = state.objects.find(handle);
  require(found != state.objects.end() && found->second.kind == kind, "a dead or wrong handle");
  require(found->second.device == current_device(), "a handle of another context");
  return found->second;
}

/// The allocation that has the address, of any context; else the end.
inline auto find_memory(Handle address) {
  auto found = state.objects.upper_bound(address);
  if (found == state.objects.begin()) return state.objects.end();
  --found;
  return address - found->first < found->second.bytes.size() ? found : state.objects.end();
}

inline std::byte* find_bytes(Handle address, std::size_t size) {
  const auto found = find_memory(address);
  require(size > 0 && found != state.objects.end(), "a copy of nothing");
  auto& [start, memory] = *found;
  require(address - start + size <= memory.bytes.size(), "a copy outside an allocation");
  return (memory.host != nullptr ? memory.host : memory.bytes.data()) + (address - start);
}

inline void enqueue(Handle stream, Work work) {
  find(stream, Kind::stream).queue.push_back(std::move(work));
}

inline void destroy(Handle handle, Kind kind) {
  const Object& object = find(handle, kind);
  const Handle end = handle + std::max<std::size_t>(object.bytes.size(), 1);
  require(!state.is_hung || kind == Kind::event, "a release that would wait for ever");
  require(kind != Kind::stream || object.queue.empty(), "a stream was destroyed without a wait");
  for (const auto& [other, stream] : state.objects) {
    for (const Work& work : stream.queue) {
      require(
          std::ranges::none_of(work.uses, [&](Handle use) { return use >= handle && use < end; }),
          "something was released that queued work needs");
    }
  }
  state.objects.erase(handle);
}

/// Does a stream's work until `is_done`. A query does so only if the GPU keeps up.
inline void advance(Handle stream, bool is_query, const std::function<bool()>& is_done) {
  if (is_done()) return;
  if (is_query && (state.is_hung || !state.keeps_up)) throw Failure{not_ready};
  require(!state.is_hung, "a wait that would never end");
  Object& object = state.objects.at(stream);
  while (!is_done()) {
    object.queue.front().run();
    object.queue.pop_front();
    ++object.position;
    if (state.sticky_result != 0) throw Failure{state.sticky_result};
  }
}

}  // namespace heddle::fake
