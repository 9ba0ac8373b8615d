#pragma once

// What the entry points of entry_points.def call, under the driver's lock. Each has the parameters
// of its entry point, and throws for a failure.

#include "libcuda/types.hpp"

namespace heddle::libcuda {

// driver.cpp
void initialise(unsigned flags);
void get_driver_version(int* version);

// results.cpp
void get_error_name(Result result, const char** name);
void get_error_text(Result result, const char** text);

// lookup.cpp
void look_up(const char* name, void** function, int version, std::uint64_t flags, Lookup* status);
void look_up_or_fail(const char* name, void** function, int version, std::uint64_t flags);
Result refuse_export_table(const void** table, const Uuid* id);

// device.cpp
void get_device(Ordinal* device, int ordinal);
void get_device_count(int* count);
void get_device_name(char* name, int room, Ordinal device);
void get_device_uuid(Uuid* uuid, Ordinal device);
void get_total_memory(std::size_t* bytes, Ordinal device);
void get_device_attribute(int* value, DeviceAttribute attribute, Ordinal device);
void get_compute_capability(int* major, int* minor, Ordinal device);
void get_bus_id(char* id, int room, Ordinal device);
void get_device_by_bus_id(Ordinal* device, const char* id);
void can_access_peer(int* can, Ordinal device, Ordinal peer);

// context.cpp
void retain_primary(ContextHandle* handle, Ordinal device);
void release_primary(Ordinal device);
void reset_primary(Ordinal device);
void set_primary_flags(Ordinal device, unsigned flags);
void get_primary_state(Ordinal device, unsigned* flags, int* is_active);
void create_context(ContextHandle* handle, unsigned flags, Ordinal device);
void create_context_with_affinity(ContextHandle* handle, void* affinities, int count,
                                  unsigned flags, Ordinal device);
void create_context_with(ContextHandle* handle, ContextParameters* parameters, unsigned flags,
                         Ordinal device);
void destroy_context(ContextHandle handle);
void push_context(ContextHandle handle);
void pop_context(ContextHandle* handle);
void set_current_context(ContextHandle handle);
void get_current_context(ContextHandle* handle);
void synchronize_context(ContextHandle handle);
void synchronize_current_context();

// context_settings.cpp
void get_context_device(Ordinal* device, ContextHandle handle);
void get_current_device(Ordinal* device);
void get_context_id(ContextHandle handle, unsigned long long* id);
void get_context_version(ContextHandle handle, unsigned* version);
void get_context_flags(unsigned* flags);
void set_context_flags(unsigned flags);
void get_limit(std::size_t* value, Limit limit);
void set_limit(Limit limit, std::size_t value);
void get_cache_preference(CachePreference* preference);
void set_cache_preference(CachePreference preference);
void get_priority_range(int* least, int* greatest);
void accept_context_hint();

// module.cpp
void load_module_file(ModuleHandle* handle, const char* path);
void load_module(ModuleHandle* handle, const void* image);
void load_module_with(ModuleHandle* handle, const void* image, unsigned count, JitOption* options,
                      void** values);
void unload_module(ModuleHandle handle);
void get_loading_mode(LoadingMode* mode);
void get_function(FunctionHandle* function, ModuleHandle handle, const char* name);
void count_functions(unsigned* count, ModuleHandle handle);
void list_functions(FunctionHandle* functions, unsigned room, ModuleHandle handle);
void get_global(Address* address, std::size_t* bytes, ModuleHandle handle, const char* name);

// library.cpp
void load_library(LibraryHandle* handle, const void* image, JitOption* options, void** values,
                  unsigned count, Hint* hints, void** hint_values, unsigned hint_count);
void load_library_file(LibraryHandle* handle, const char* path, JitOption* options, void** values,
                       unsigned count, Hint* hints, void** hint_values, unsigned hint_count);
void unload_library(LibraryHandle handle);
void get_kernel(KernelHandle* kernel, LibraryHandle handle, const char* name);
void count_kernels(unsigned* count, LibraryHandle handle);
void list_kernels(KernelHandle* kernels, unsigned room, LibraryHandle handle);
void get_library_module(ModuleHandle* module, LibraryHandle handle);
void get_library_global(Address* address, std::size_t* bytes, LibraryHandle handle,
                        const char* name);
void get_kernel_function(FunctionHandle* function, KernelHandle handle);
void get_kernel_library(LibraryHandle* library, KernelHandle handle);

// function.cpp
void get_function_attribute(int* value, FunctionAttribute attribute, FunctionHandle handle);
void set_function_attribute(FunctionHandle handle, FunctionAttribute attribute, int value);
void set_function_cache(FunctionHandle handle, CachePreference preference);
void get_function_module(ModuleHandle* module, FunctionHandle handle);
void get_function_name(const char** name, FunctionHandle handle);
void get_function_parameter(FunctionHandle handle, std::size_t index, std::size_t* offset,
                            std::size_t* bytes);
void get_loading_state(LoadingState* state, FunctionHandle handle);
void load_function(FunctionHandle handle);
void get_kernel_attribute(int* value, FunctionAttribute attribute, KernelHandle handle,
                          Ordinal device);
void set_kernel_attribute(FunctionAttribute attribute, int value, KernelHandle handle,
                          Ordinal device);
void set_kernel_cache(KernelHandle handle, CachePreference preference, Ordinal device);
void get_kernel_name(const char** name, KernelHandle handle);
void get_kernel_parameter(KernelHandle handle, std::size_t index, std::size_t* offset,
                          std::size_t* bytes);

// occupancy.cpp
void get_occupancy(int* blocks, FunctionHandle handle, int threads, std::size_t shared_bytes);
void get_occupancy_with(int* blocks, FunctionHandle handle, int threads, std::size_t shared_bytes,
                        unsigned flags);
void suggest_block(int* blocks, int* threads, FunctionHandle handle, SharedBytesOfBlock shared_of,
                   std::size_t shared_bytes, int most_threads);
void suggest_block_with(int* blocks, int* threads, FunctionHandle handle,
                        SharedBytesOfBlock shared_of, std::size_t shared_bytes, int most_threads,
                        unsigned flags);
void get_spare_shared_bytes(std::size_t* bytes, FunctionHandle handle, int blocks, int threads);
void get_largest_cluster(int* blocks, FunctionHandle handle, const LaunchConfiguration* launch);
void count_resident_clusters(int* count, FunctionHandle handle, const LaunchConfiguration* launch);

// launch.cpp
void launch_kernel(FunctionHandle handle, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                   unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes,
                   StreamHandle stream, void** arguments, void** extra);
void launch_cooperative(FunctionHandle handle, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                        unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes,
                        StreamHandle stream, void** arguments);
void launch_configured(const LaunchConfiguration* launch, FunctionHandle handle, void** arguments,
                       void** extra);

// memory.cpp
void get_memory_info(std::size_t* free_bytes, std::size_t* total_bytes);
void allocate_on_device(Address* address, std::size_t bytes);
void allocate_pitched(Address* address, std::size_t* pitch, std::size_t width_bytes,
                      std::size_t height, unsigned element_bytes);
void allocate_managed(Address* address, std::size_t bytes, unsigned flags);
void free_on_device(Address address);
void allocate_pinned(void** start, std::size_t bytes);
void allocate_pinned_with(void** start, std::size_t bytes, unsigned flags);
void free_pinned(void* start);
void register_memory(void* start, std::size_t bytes, unsigned flags);
void unregister_memory(void* start);

// pointer.cpp
void get_address_range(Address* start, std::size_t* bytes, Address address);
void get_device_pointer(Address* address, void* host, unsigned flags);
void get_pinned_flags(unsigned* flags, void* host);
void get_pointer_attribute(void* value, PointerAttribute attribute, Address address);
void get_pointer_attributes(unsigned count, PointerAttribute* attributes, void** values,
                            Address address);
void set_pointer_attribute(const void* value, PointerAttribute attribute, Address address);
void advise(Address address, std::size_t bytes, Advice advice, MemoryLocation location);
void advise_device(Address address, std::size_t bytes, Advice advice, Ordinal device);
void prefetch(Address address, std::size_t bytes, MemoryLocation location, unsigned flags,
              StreamHandle stream);
void prefetch_to_device(Address address, std::size_t bytes, Ordinal device, StreamHandle stream);
void attach_memory(StreamHandle stream, Address address, std::size_t bytes, unsigned flags);

// pool.cpp
void create_pool(PoolHandle* handle, const PoolProperties* properties);
void destroy_pool(PoolHandle handle);
void get_default_pool(PoolHandle* handle, MemoryLocation* location, AllocationType type);
void get_current_pool(PoolHandle* handle, MemoryLocation* location, AllocationType type);
void set_current_pool(MemoryLocation* location, AllocationType type, PoolHandle handle);
void get_default_device_pool(PoolHandle* handle, Ordinal device);
void get_device_pool(PoolHandle* handle, Ordinal device);
void set_device_pool(Ordinal device, PoolHandle handle);
void get_pool_attribute(PoolHandle handle, PoolAttribute attribute, void* value);
void set_pool_attribute(PoolHandle handle, PoolAttribute attribute, void* value);
void get_pool_access(Protection* protection, PoolHandle handle, MemoryLocation* location);
void set_pool_access(PoolHandle handle, const PoolAccess* accesses, std::size_t count);
void trim_pool(PoolHandle handle, std::size_t kept_bytes);
void allocate_from_pool(Address* address, std::size_t bytes, PoolHandle handle,
                        StreamHandle stream);
void allocate_in_order(Address* address, std::size_t bytes, StreamHandle stream);
void free_in_order(Address address, StreamHandle stream);

// copy.cpp
void copy_any(Address to, Address from, std::size_t bytes);
void copy_any_in(Address to, Address from, std::size_t bytes, StreamHandle stream);
void upload(Address to, const void* from, std::size_t bytes);
void upload_in(Address to, const void* from, std::size_t bytes, StreamHandle stream);
void download(void* to, Address from, std::size_t bytes);
void download_in(void* to, Address from, std::size_t bytes, StreamHandle stream);
void copy_on_device(Address to, Address from, std::size_t bytes);
void copy_on_device_in(Address to, Address from, std::size_t bytes, StreamHandle stream);
void copy_peer(Address to, ContextHandle to_context, Address from, ContextHandle from_context,
               std::size_t bytes);
void copy_peer_in(Address to, ContextHandle to_context, Address from, ContextHandle from_context,
                  std::size_t bytes, StreamHandle stream);
void copy_2d(const Copy2d* rows);
void copy_2d_in(const Copy2d* rows, StreamHandle stream);
void copy_3d(const Copy3d* box);
void copy_3d_in(const Copy3d* box, StreamHandle stream);

// fill.cpp, for words of 1, 2 and 4 bytes
template <class Word>
struct Fills {
  static void row(Address to, Word word, std::size_t count);
  static void row_in(Address to, Word word, std::size_t count, StreamHandle stream);
  static void rows(Address to, std::size_t pitch, Word word, std::size_t width, std::size_t height);
  static void rows_in(Address to, std::size_t pitch, Word word, std::size_t width,
                      std::size_t height, StreamHandle stream);
};

// stream.cpp
void create_stream(StreamHandle* handle, unsigned flags);
void create_stream_with_priority(StreamHandle* handle, unsigned flags, int priority);
void destroy_stream(StreamHandle handle);
Result query_stream(StreamHandle handle);
void synchronize_stream(StreamHandle handle);
void get_stream_priority(StreamHandle handle, int* priority);
void get_stream_device(StreamHandle handle, Ordinal* device);
void get_stream_flags(StreamHandle handle, unsigned* flags);
void get_stream_id(StreamHandle handle, unsigned long long* id);
void get_stream_context(StreamHandle handle, ContextHandle* context);
void get_stream_contexts(StreamHandle handle, ContextHandle* context, CUgreenCtx_st** green);

// callback.cpp
void launch_host_function(StreamHandle stream, HostFunction function, void* data);
void add_callback(StreamHandle stream, StreamCallback callback, void* data, unsigned flags);

// event.cpp
void create_event(EventHandle* handle, unsigned flags);
void destroy_event(EventHandle handle);
void record_event(EventHandle handle, StreamHandle stream);
void record_event_with(EventHandle handle, StreamHandle stream, unsigned flags);
Result query_event(EventHandle handle);
void synchronize_event(EventHandle handle);
Result get_elapsed_time(float* milliseconds, EventHandle start, EventHandle end);
void wait_for_event(StreamHandle stream, EventHandle handle, unsigned flags);

// capture.cpp
void begin_capture(StreamHandle stream, CaptureMode mode);
void begin_global_capture(StreamHandle stream);
void end_capture(StreamHandle stream, GraphHandle* graph);
void exchange_capture_mode(CaptureMode* mode);
void get_capture_status(StreamHandle stream, CaptureStatus* status);
void get_capture_id(StreamHandle stream, CaptureStatus* status, std::uint64_t* id);
void get_capture_nodes(StreamHandle stream, CaptureStatus* status, std::uint64_t* id,
                       GraphHandle* graph, const NodeHandle** nodes, std::size_t* count);
void get_capture_edges(StreamHandle stream, CaptureStatus* status, std::uint64_t* id,
                       GraphHandle* graph, const NodeHandle** nodes, const EdgeData** edges,
                       std::size_t* count);

// graph.cpp
void destroy_graph(GraphHandle handle);
void list_nodes(GraphHandle handle, NodeHandle* nodes, std::size_t* count);
void get_node_type(NodeHandle handle, NodeType* type);
void instantiate(ReplayHandle* replay, GraphHandle handle, unsigned long long flags);
void instantiate_with_log(ReplayHandle* replay, GraphHandle handle, NodeHandle* failed_node,
                          char* log, std::size_t room);
void instantiate_with(ReplayHandle* replay, GraphHandle handle,
                      InstantiationParameters* parameters);
void get_replay_flags(ReplayHandle handle, std::uint64_t* flags);
void upload_replay(ReplayHandle handle, StreamHandle stream);
void launch_replay(ReplayHandle handle, StreamHandle stream);
void destroy_replay(ReplayHandle handle);

// user_object.cpp
void create_user_object(UserObjectHandle* handle, void* data, HostFunction destroy, unsigned count,
                        unsigned flags);
void retain_user_object(UserObjectHandle handle, unsigned count);
void release_user_object(UserObjectHandle handle, unsigned count);
void attach_user_object(GraphHandle graph, UserObjectHandle handle, unsigned count, unsigned flags);
void detach_user_object(GraphHandle graph, UserObjectHandle handle, unsigned count);

// tensor_map.cpp
void encode_tensor_map(TensorMapBytes* map, TensorType type, std::uint32_t rank, void* start,
                       const std::uint64_t* extents, const std::uint64_t* strides,
                       const std::uint32_t* box, const std::uint32_t* steps,
                       TensorInterleave interleave, TensorSwizzle swizzle, Hint promotion,
                       TensorFill fill);
void replace_tensor_address(TensorMapBytes* map, void* start);

}  // namespace heddle::libcuda
