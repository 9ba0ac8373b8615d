#pragma once

// The handles and structures of the driver API. A test compares them with cuda.h.

#include <array>
#include <cstddef>
#include <cstdint>

#include "heddle/dim3.hpp"
#include "libcuda/constants.hpp"

// With the API's own tags, the types can be compared.
// NOLINTBEGIN(readability-identifier-naming)
struct CUctx_st;
struct CUevent_st;
struct CUfunc_st;
struct CUgraphExec_st;
struct CUgraphNode_st;
struct CUgraph_st;
struct CUgreenCtx_st;
struct CUkern_st;
struct CUlib_st;
struct CUmemPoolHandle_st;
struct CUmod_st;
struct CUstream_st;
struct CUuserObject_st;
// NOLINTEND(readability-identifier-naming)

namespace heddle::libcuda {

using ContextHandle = CUctx_st*;
using EventHandle = CUevent_st*;
using FunctionHandle = CUfunc_st*;
using GraphHandle = CUgraph_st*;
using KernelHandle = CUkern_st*;
using LibraryHandle = CUlib_st*;
using ModuleHandle = CUmod_st*;
using NodeHandle = CUgraphNode_st*;
using PoolHandle = CUmemPoolHandle_st*;
using ReplayHandle = CUgraphExec_st*;
using StreamHandle = CUstream_st*;
using UserObjectHandle = CUuserObject_st*;
using Ordinal = int;
using Address = unsigned long long;

/// The handles that name a default stream.
inline constexpr std::uintptr_t legacy_stream = 1;
inline constexpr std::uintptr_t per_thread_stream = 2;

using HostFunction = void (*)(void* data);
using StreamCallback = void (*)(StreamHandle stream, Result status, void* data);
using SharedBytesOfBlock = std::size_t (*)(int threads);

/// An enumeration whose values make no difference here.
enum class Hint : unsigned {};

struct Uuid {
  std::array<char, 16> bytes;
};

struct ContextParameters {
  void* affinities;
  int affinity_count;
  void* graphics;
};

struct LaunchAttribute {
  LaunchAttributeId id;
  alignas(8) std::array<unsigned, 16> value;
};

struct LaunchConfiguration {
  Dim3 grid;
  Dim3 block;
  unsigned shared_bytes;
  StreamHandle stream;
  LaunchAttribute* attributes;
  unsigned attribute_count;
};

struct Copy2d {
  struct End {
    std::size_t x_bytes;
    std::size_t y;
    MemoryType type;
    const void* host;
    Address device;
    void* array;
    std::size_t pitch;
  };

  End from;
  End to;
  std::size_t width_bytes;
  std::size_t height;
};

struct Copy3d {
  struct End {
    std::size_t x_bytes;
    std::size_t y;
    std::size_t z;
    std::size_t level;
    MemoryType type;
    const void* host;
    Address device;
    void* array;
    void* context;
    std::size_t pitch;
    std::size_t height;
  };

  End from;
  End to;
  std::size_t width_bytes;
  std::size_t height;
  std::size_t depth;
};

struct MemoryLocation {
  LocationType type;
  int id;
};

struct PoolAccess {
  MemoryLocation location;
  Protection protection;
};

struct PoolProperties {
  AllocationType type;
  unsigned handle_types;
  MemoryLocation location;
  void* security;
  std::size_t most_bytes;
  std::array<std::uint8_t, 56> unused;
};

struct EdgeData {
  std::array<std::uint8_t, 8> bytes;
};

struct InstantiationParameters {
  std::uint64_t flags;
  StreamHandle upload_stream;
  NodeHandle failed_node;
  Instantiation result;
};

struct TensorMapBytes {
  std::array<std::byte, 128> bytes;
};

}  // namespace heddle::libcuda
