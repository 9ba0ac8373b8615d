// Compares the library's signatures and structures with NVIDIA's headers, while it compiles.

#define __CUDA_API_VERSION_INTERNAL  // for the older forms of functions

#include <cudaProfilerTypedefs.h>
#include <cudaTypedefs.h>

#include <cstddef>
#include <type_traits>

#include "libcuda/api.hpp"

// NVIDIA's pip packages have only the types of these.
std::remove_pointer_t<PFN_cuProfilerStart_v4000> cuProfilerStart, cuProfilerStop;

namespace heddle::libcuda {
namespace {

template <class Ours, class Theirs>
constexpr bool is_like();

template <class R, class... Ours, class S, class... Theirs>
constexpr bool takes_alike(R (*)(Ours...), S (*)(Theirs...)) {
  return (is_like<Ours, Theirs>() && ...);
}

/// Numbers and handles are the very same types. Enumerations and structures are of one size.
template <class Ours, class Theirs>
constexpr bool is_like() {
  using Own = std::remove_pointer_t<Ours>;
  using Other = std::remove_pointer_t<Theirs>;
  if constexpr (std::is_same_v<Ours, Theirs>) {
    return true;
  } else if constexpr (std::is_function_v<Own>) {
    return takes_alike(Ours{}, Theirs{});
  } else if constexpr (std::is_pointer_v<Ours> && std::is_pointer_v<Theirs>) {
    // The options that divide a device are refused unread.
    return is_like<Own,
                   std::conditional_t<std::is_same_v<Other, CUexecAffinityParam>, void, Other>>();
  } else {
    return sizeof(Ours) == sizeof(Theirs) && ((std::is_enum_v<Ours> && std::is_enum_v<Theirs>) ||
                                              (std::is_class_v<Ours> && std::is_class_v<Theirs>));
  }
}

static_assert(!takes_alike(allocate_on_device, PFN_cuMemAlloc_v2000{}));

// The name of a function's type has its version, and the part of its suffix that is no number.
#define STREAM_
#define STREAM__v2
#define STREAM__v3
#define STREAM__v4
#define STREAM__ptsz _ptsz
#define STREAM__v2_ptsz _ptsz
#define STREAM__v3_ptsz _ptsz
#define STREAM__ptds _ptds
#define STREAM__v2_ptds _ptds
#define JOIN(a, b) a##b
#define EXPAND_AND_JOIN(a, b) JOIN(a, b)
#define THEIRS(name, suffix, version) EXPAND_AND_JOIN(PFN_##name##_v##version, STREAM_##suffix)
#define HEDDLE_ENTRY(name, suffix, version, function, count)                            \
  static_assert(takes_alike(function, THEIRS(name, suffix, version){}), #name #suffix); \
  static_assert(takes_alike(function, ::name##suffix), #name #suffix);
#define HEDDLE_REFUSED(name, suffix, version)
#include "libcuda/entry_points.def"

#define SAME(Ours, own, Theirs, other) static_assert(offsetof(Ours, own) == offsetof(Theirs, other))

SAME(ContextParameters, affinity_count, CUctxCreateParams, numExecAffinityParams);
SAME(ContextParameters, graphics, CUctxCreateParams, cigParams);
static_assert(sizeof(LaunchAttribute) == sizeof(CUlaunchAttribute));
SAME(LaunchAttribute, value, CUlaunchAttribute, value);
SAME(LaunchConfiguration, grid.z, CUlaunchConfig, gridDimZ);
SAME(LaunchConfiguration, block.x, CUlaunchConfig, blockDimX);
SAME(LaunchConfiguration, shared_bytes, CUlaunchConfig, sharedMemBytes);
SAME(LaunchConfiguration, stream, CUlaunchConfig, hStream);
SAME(LaunchConfiguration, attributes, CUlaunchConfig, attrs);
SAME(LaunchConfiguration, attribute_count, CUlaunchConfig, numAttrs);
SAME(MemoryLocation, id, CUmemLocation, id);
SAME(PoolAccess, protection, CUmemAccessDesc, flags);
SAME(PoolProperties, handle_types, CUmemPoolProps, handleTypes);
SAME(PoolProperties, location, CUmemPoolProps, location);
SAME(PoolProperties, most_bytes, CUmemPoolProps, maxSize);
SAME(InstantiationParameters, failed_node, CUDA_GRAPH_INSTANTIATE_PARAMS, hErrNode_out);
SAME(InstantiationParameters, result, CUDA_GRAPH_INSTANTIATE_PARAMS, result_out);

#define SAME_COPIES(Ours, Theirs)                \
  SAME(Ours, from.y, Theirs, srcY);              \
  SAME(Ours, from.type, Theirs, srcMemoryType);  \
  SAME(Ours, from.host, Theirs, srcHost);        \
  SAME(Ours, from.device, Theirs, srcDevice);    \
  SAME(Ours, from.pitch, Theirs, srcPitch);      \
  SAME(Ours, to.x_bytes, Theirs, dstXInBytes);   \
  SAME(Ours, to.pitch, Theirs, dstPitch);        \
  SAME(Ours, width_bytes, Theirs, WidthInBytes); \
  SAME(Ours, height, Theirs, Height)

SAME_COPIES(Copy2d, CUDA_MEMCPY2D);
SAME_COPIES(Copy3d, CUDA_MEMCPY3D);
SAME(Copy3d, from.z, CUDA_MEMCPY3D, srcZ);
SAME(Copy3d, to.height, CUDA_MEMCPY3D, dstHeight);
SAME(Copy3d, depth, CUDA_MEMCPY3D, Depth);

}  // namespace
}  // namespace heddle::libcuda
