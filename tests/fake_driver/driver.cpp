// The fake driver's devices and contexts. Handles are pointers in the real one, and pass as these
// integers do. Only the versions that Heddle should use exist, so that asking for another one
// fails.

#include <cstdio>

#include "fake_driver/books.hpp"

using namespace heddle::fake;

namespace {

std::size_t used_bytes() {
  std::size_t used = 0;
  for (const auto& [handle, object] : state.objects) {
    if (object.device == current_device() && object.kind == Kind::memory)
      used += object.bytes.size();
  }
  return used;
}

}  // namespace

extern "C" {

State* fake_state() { return &state; }
std::vector<Handle>* fake_context_stack() { return &context_stack; }

int cuInit(unsigned flags) {
  return call(__func__, [&] {
    require(flags == 0, "flags for cuInit");
    state.is_initialised = true;
  });
}

int cuDriverGetVersion(int* version) {
  return call(__func__, [&] { *version = state.version; });
}

int cuDeviceGetCount(int* count) {
  return call(__func__, [&] { *count = state.device_count; });
}

int cuDeviceGet(int* device, int ordinal) {
  return call(__func__, [&] {
    require(ordinal >= 0 && ordinal < state.device_count, "no such device");
    *device = ordinal;
  });
}

int cuDeviceGetName(char* name, int room, int device) {
  return call(__func__, [&] { std::snprintf(name, room, "Fake GPU %d", device); });
}

int cuDeviceGetAttribute(int* value, int attribute, int device) {
  // Each differs from the others, so that a mix-up shows.
  const std::map<int, int> values = {
      {1, 1024},       {2, 1000},  {3, 900},     {4, 64},   {5, 2147483647},
      {6, 65535},      {7, 65000}, {97, 101376}, {16, 108}, {75, state.compute_capability_major},
      {76, 6 + device}};
  return call(__func__, [&] {
    require(values.contains(attribute), "an unknown device attribute");
    *value = values.at(attribute);
  });
}

int cuDevicePrimaryCtxRetain(Handle* context, int device) {
  return call(__func__, [&] {
    ++state.retains[device];
    *context = first_context + device;
  });
}

#ifndef FAKE_OLD_DRIVER
int cuDevicePrimaryCtxRelease_v2(int device) {
  return call(__func__, [&] {
    require(state.retains[device] > 0, "a release of a context that is not retained");
    require(!state.is_hung, "a reset that would wait for ever");
    --state.retains[device];
  });
}

int cuMemAlloc_v2(Handle* address, std::size_t bytes) {
  return call_in_context(__func__, [&] {
    require(bytes > 0, "an allocation of nothing");
    if (bytes > state.memory_bytes - used_bytes()) throw Failure{2};
    *address = create({.kind = Kind::memory, .bytes = std::vector(bytes, std::byte{0xCD})});
  });
}
#else
// The forms that came before, which must not be taken for those above.
int cuDevicePrimaryCtxRelease(int /*device*/) { return 999; }
int cuMemAlloc(unsigned* /*address*/, unsigned /*bytes*/) { return 999; }
#endif

int cuCtxPushCurrent_v2(Handle context) {
  return call(__func__, [&] { context_stack.push_back(context); });
}

int cuCtxPopCurrent_v2(Handle* context) {
  return call(__func__, [&] {
    current_device();
    *context = context_stack.back();
    context_stack.pop_back();
  });
}

int cuDeviceCanAccessPeer(int* can, int device, int peer) {
  return call(__func__, [&] { *can = state.has_peer_access && device != peer ? 1 : 0; });
}

int cuCtxEnablePeerAccess(Handle peer, unsigned flags) {
  return call_in_context(__func__, [&] {
    require(flags == 0 && state.has_peer_access, "peer access that cannot be had");
    if (!state.peers.emplace(current_device(), peer - first_context).second) throw Failure{704};
  });
}

int cuMemGetInfo_v2(std::size_t* free, std::size_t* total) {
  return call_in_context(__func__, [&] {
    *total = state.memory_bytes;
    *free = state.memory_bytes - used_bytes();
  });
}

int cuMemFree_v2(Handle address) {
  return call_in_context(__func__, [&] { destroy(address, Kind::memory); });
}

}  // extern "C"
