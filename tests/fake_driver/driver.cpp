// The fake driver's symbols. Handles are pointers in the real one, and pass as these integers do.
// Only the versions that Heddle should use exist, so that asking for another one fails.

#include <cstdio>
#include <cstring>

#include "fake_driver/books.hpp"

using namespace heddle::fake;

namespace {

std::size_t used_bytes() {
  std::size_t used = 0;
  for (const auto& [handle, object] : state.objects) {
    if (object.device == current_device()) used += object.bytes.size();
  }
  return used;
}

bool allows_shared(Handle function, std::size_t dynamic_bytes) {
  const auto limit = state.dynamic_shared_limits.find(function);
  return static_cast<int>(dynamic_bytes) <= (limit == state.dynamic_shared_limits.end()
                                                 ? 49152 - state.kernel_shared_bytes
                                                 : limit->second);
}

int wait_for_stream(const char* symbol, Handle stream, bool is_query) {
  return call_in_context(symbol, [&] {
    const Object& object = find(stream, Kind::stream);
    advance(stream, is_query, [&] { return object.queue.empty(); });
  });
}

int wait_for_event(const char* symbol, Handle event, bool is_query) {
  return call_in_context(symbol, [&] {
    const Object& object = find(event, Kind::event);
    advance(object.stream, is_query, [&] { return object.stream == 0; });
  });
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
  const std::map<int, int> values = {{1, 1024},       {2, 1000},  {3, 900},        {4, 64},
                                     {5, 2147483647}, {6, 65535}, {7, 65000},      {97, 101376},
                                     {16, 108},       {75, 8},    {76, 6 + device}};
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

int cuMemGetInfo_v2(std::size_t* free, std::size_t* total) {
  return call_in_context(__func__, [&] {
    *total = state.memory_bytes;
    *free = state.memory_bytes - used_bytes();
  });
}

int cuMemFree_v2(Handle address) {
  return call_in_context(__func__, [&] { destroy(address, Kind::memory); });
}

int cuMemcpyHtoDAsync_v2(Handle to, const void* from, std::size_t size, Handle stream) {
  return call_in_context(__func__, [&] {
    std::byte* bytes = find_bytes(to, size);
    find(stream, Kind::stream).queue.push_back({[=] { std::memcpy(bytes, from, size); }, {to}});
  });
}

int cuMemcpyDtoHAsync_v2(void* to, Handle from, std::size_t size, Handle stream) {
  return call_in_context(__func__, [&] {
    const std::byte* bytes = find_bytes(from, size);
    find(stream, Kind::stream).queue.push_back({[=] { std::memcpy(to, bytes, size); }, {from}});
  });
}

int cuModuleLoadDataEx(Handle* module, const char* text, unsigned count, const int* options,
                       void** values) {
  std::map<int, void*> given;
  for (unsigned i = 0; i < count; ++i) given[options[i]] = values[i];
  if (given.contains(5)) {
    std::snprintf(static_cast<char*>(given[5]), reinterpret_cast<std::size_t>(given[6]), "%s",
                  state.compiler_log.c_str());
  }
  return call_in_context(__func__, [&] {
    state.loaded_texts.emplace_back(text);
    if (state.loaded_texts.back() == "a cubin for another GPU") throw Failure{209};
    *module = create({.kind = Kind::module});
    for (const auto& [name, size] : state.variables) {
      state.objects[*module].variables[name] =
          create({.kind = Kind::memory, .bytes = std::vector<std::byte>(size)});
    }
  });
}

int cuModuleUnload(Handle module) {
  return call_in_context(__func__, [&] {
    for (const auto& [name, address] : find(module, Kind::module).variables) {
      destroy(address, Kind::memory);
    }
    destroy(module, Kind::module);
  });
}

int cuModuleGetGlobal_v2(Handle* address, std::size_t* size, Handle module, const char* name) {
  return call_in_context(__func__, [&] {
    const auto& variables = find(module, Kind::module).variables;
    if (!variables.contains(name)) throw Failure{500};
    *address = variables.at(name);
    *size = state.objects[*address].bytes.size();
  });
}

int cuModuleGetFunction(Handle* function, Handle module, const char* name) {
  return call_in_context(__func__, [&] {
    find(module, Kind::module);
    *function = state.functions.size() + 1;
    state.functions[*function] = {module, name};
  });
}

int cuFuncGetAttribute(int* value, int attribute, Handle function) {
  return call_in_context(__func__, [&] {
    find(state.functions[function].first, Kind::module);
    require(attribute >= 0 && attribute <= 4, "an unknown function attribute");
    *value =
        std::vector{state.kernel_max_threads, state.kernel_shared_bytes, 200, 300, 40}[attribute];
  });
}

int cuFuncSetAttribute(Handle function, int attribute, int value) {
  return call_in_context(__func__, [&] {
    require(attribute == 8, "an unknown function attribute");
    require(value + state.kernel_shared_bytes <= 101376, "more shared memory than there is");
    state.dynamic_shared_limits[function] = value;
  });
}

int cuOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, Handle function, int threads,
                                                std::size_t shared_bytes) {
  return call_in_context(__func__, [&] {
    const std::size_t by_memory = 102400 / (shared_bytes + state.kernel_shared_bytes + 1024);
    *blocks = allows_shared(function, shared_bytes)
                  ? std::min(1536 / threads, static_cast<int>(by_memory))
                  : 0;
  });
}

int cuLaunchKernel(Handle function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                   unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes,
                   Handle stream, void** arguments, void** extra) {
  return call_in_context(__func__, [&] {
    const auto& [module, name] = state.functions[function];
    require(std::min({grid_x, grid_y, grid_z, block_x, block_y, block_z}) > 0, "an empty launch");
    require(extra == nullptr, "arguments in both forms");
    require(allows_shared(function, shared_bytes), "shared memory without opting in");
    Launch launch = {find(module, Kind::module).device,
                     name,
                     {grid_x, grid_y, grid_z, block_x, block_y, block_z, shared_bytes}};
    Work work = {[] {
                   state.clock += 1.5;
                   state.sticky_result = state.kernel_fault;
                 },
                 {module}};
    for (std::size_t i = 0; i < state.parameter_sizes.size(); ++i) {
      const auto* bytes = static_cast<const std::byte*>(arguments[i]);
      launch.arguments.emplace_back(bytes, bytes + state.parameter_sizes[i]);
      if (state.parameter_sizes[i] == 8) std::memcpy(&work.uses.emplace_back(), bytes, 8);
    }
    find(stream, Kind::stream).queue.push_back(std::move(work));
    state.launches.push_back(std::move(launch));
  });
}

int cuLaunchCooperativeKernel(Handle function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                              unsigned block_x, unsigned block_y, unsigned block_z,
                              unsigned shared_bytes, Handle stream, void** arguments) {
  const int result = cuLaunchKernel(function, grid_x, grid_y, grid_z, block_x, block_y, block_z,
                                    shared_bytes, stream, arguments, nullptr);
  if (result != 0) return result;
  return call_in_context(__func__, [] { state.launches.back().cooperative = true; });
}

int cuStreamCreate(Handle* stream, unsigned flags) {
  return call_in_context(__func__, [&] {
    require(flags == 1, "a stream that waits for other code's default stream");
    *stream = create({.kind = Kind::stream});
  });
}

int cuStreamDestroy_v2(Handle stream) {
  return call_in_context(__func__, [&] { destroy(stream, Kind::stream); });
}

int cuStreamQuery(Handle stream) { return wait_for_stream(__func__, stream, true); }

int cuStreamSynchronize(Handle stream) { return wait_for_stream(__func__, stream, false); }

int cuEventCreate(Handle* event, unsigned flags) {
  return call_in_context(__func__, [&] { *event = create({.kind = Kind::event, .flags = flags}); });
}

int cuEventDestroy_v2(Handle event) {
  return call_in_context(__func__, [&] { destroy(event, Kind::event); });
}

int cuEventRecord(Handle event, Handle stream) {
  return call_in_context(__func__, [&] {
    find(event, Kind::event).stream = stream;
    find(stream, Kind::stream).queue.push_back({[=] {
      if (!state.objects.contains(event)) return;  // it may be destroyed before it is reached
      state.objects[event].stream = 0;
      state.objects[event].time = state.clock;
    }});
  });
}

int cuEventQuery(Handle event) { return wait_for_event(__func__, event, true); }

int cuEventSynchronize(Handle event) { return wait_for_event(__func__, event, false); }

int cuEventElapsedTime(float* milliseconds, Handle start, Handle end) {
  return call_in_context(__func__, [&] {
    const Object& first = find(start, Kind::event);
    const Object& last = find(end, Kind::event);
    require(first.flags == 0 && last.flags == 0, "events without timing");
    if (first.stream != 0 || last.stream != 0) throw Failure{not_ready};
    *milliseconds = static_cast<float>(last.time - first.time);
  });
}

}  // extern "C"
