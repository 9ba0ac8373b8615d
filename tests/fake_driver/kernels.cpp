// The fake driver's modules and launches.

#include <array>
#include <cstdio>
#include <cstring>

#include "fake_driver/books.hpp"

using namespace heddle::fake;

namespace {

bool allows_shared(Handle function, std::size_t dynamic_bytes) {
  const auto limit = state.dynamic_shared_limits.find(function);
  return static_cast<int>(dynamic_bytes) <= (limit == state.dynamic_shared_limits.end()
                                                 ? 49152 - state.kernel_shared_bytes
                                                 : limit->second);
}

/// What the back end's own kernel for strided copies does with its parameter.
Work strided_copy(const void* parameter) {
  std::array<std::uint64_t, 196> job{};
  std::memcpy(job.data(), parameter, sizeof job);
  const auto run = [job] {
    const std::uint64_t word_bytes = job[3] & UINT32_MAX;
    for (std::uint64_t word = 0; word < job[2]; ++word) {
      std::uint64_t to = job[0];
      std::uint64_t from = job[1];
      for (std::uint64_t axis = 0, rest = word; axis < job[3] >> 32; ++axis) {
        const std::uint64_t* row = &job[4 + 3 * axis];
        from += rest % row[0] * row[1];
        to += rest % row[0] * row[2];
        rest /= row[0];
      }
      require((to | from) % word_bytes == 0, "a misaligned access");
      std::memcpy(find_bytes(to, word_bytes), find_bytes(from, word_bytes), word_bytes);
    }
  };
  for (const Handle address : {job[0], job[1]}) {
    const Object& memory = find_memory(address)->second;
    require(memory.host != nullptr || memory.device == current_device(), "another GPU's memory");
  }
  return {run, {job[0], job[1]}};
}

}  // namespace

extern "C" {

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
    if (name == "heddle_strided_copy") return enqueue(stream, strided_copy(arguments[0]));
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
    enqueue(stream, std::move(work));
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

int cuLaunchKernelEx(const unsigned* configuration, Handle function, void** arguments,
                     void** extra) {
  Handle stream = 0;
  const unsigned* attributes = nullptr;
  std::memcpy(&stream, configuration + 8, sizeof stream);
  std::memcpy(static_cast<void*>(&attributes), configuration + 10, sizeof attributes);
  const int result = cuLaunchKernel(function, configuration[0], configuration[1], configuration[2],
                                    configuration[3], configuration[4], configuration[5],
                                    configuration[6], stream, arguments, extra);
  if (result != 0) return result;
  return call_in_context(__func__, [&] {
    for (std::size_t i = 0; i < configuration[12]; ++i) {
      const unsigned* attribute = attributes + 18 * i;
      require(attribute[0] == 2 || attribute[0] == 4, "an unknown launch attribute");
      if (attribute[0] == 2) state.launches.back().cooperative = attribute[2] != 0;
      if (attribute[0] == 4) state.launches.back().cluster.assign(attribute + 2, attribute + 5);
    }
    require(state.compute_capability_major >= 9, "clusters on an older GPU");
  });
}

/// The map that it makes is its number, in every byte.
int cuTensorMapEncodeTiled(void* map, unsigned type, unsigned rank, Handle start,
                           const std::uint64_t* extents, const std::uint64_t* strides,
                           const unsigned* box, const unsigned* steps, unsigned interleave,
                           unsigned swizzle, unsigned promotion, unsigned fill) {
  return call_in_context(__func__, [&] {
    require(reinterpret_cast<std::uintptr_t>(map) % 64 == 0, "a misaligned tensor map");
    require(rank >= 1 && rank <= 5 && start % 16 == 0, "a tensor that cannot be mapped");
    for (unsigned i = 0; i + 1 < rank; ++i) require(strides[i] % 16 == 0, "a misaligned stride");
    std::vector<std::uint64_t>& all = state.tensor_maps.emplace_back();
    all = {type, rank, start};
    all.insert(all.end(), extents, extents + rank);
    all.insert(all.end(), strides, strides + rank - 1);
    all.insert(all.end(), box, box + rank);
    all.insert(all.end(), steps, steps + rank);
    all.insert(all.end(), {interleave, swizzle, promotion, fill});
    std::memset(map, static_cast<int>(state.tensor_maps.size()), 128);
  });
}

}  // extern "C"
