#include <algorithm>
#include <cstring>
#include <span>

#include "libcuda/api.hpp"
#include "libcuda/driver.hpp"
#include "libcuda/module.hpp"
#include "libcuda/stream.hpp"
#include "runtime/launch_shape.hpp"

namespace heddle::libcuda {
namespace {

constexpr std::uint32_t most_cluster_blocks = 8;

std::span<const LaunchAttribute> attributes_of(const LaunchConfiguration& launch) {
  if (launch.attribute_count == 0) return {};
  return {&at(launch.attributes), launch.attribute_count};
}

void check_cluster(Dim3 cluster, const Function& function) {
  if (cluster == Dim3{}) return;
  const Dim3 required = function.required_cluster();
  const bool is_possible = std::min({cluster.x, cluster.y, cluster.z}) > 0 &&
                           std::max({cluster.x, cluster.y, cluster.z}) <= most_cluster_blocks &&
                           cluster.count() <= most_cluster_blocks;
  if (!driver().is_hopper_or_later() || !is_possible || (required != Dim3{} && required != cluster))
    refuse(Result::invalid_cluster_size, "the device or the kernel cannot have that cluster");
}

/// The other form of arguments: a list of keys and values, which names a block of bytes.
std::span<const std::byte> block_in(void** extra) {
  const std::byte* start = nullptr;
  std::size_t bytes = 0;
  for (; *extra != nullptr; extra += 2) {
    const auto key = reinterpret_cast<std::uintptr_t>(extra[0]);
    if (key == static_cast<unsigned>(ExtraKey::buffer_pointer_as_int)) {
      start = static_cast<const std::byte*>(extra[1]);
    } else {
      require(key == static_cast<unsigned>(ExtraKey::buffer_size_as_int), "there is no such key");
      bytes = at(static_cast<const std::size_t*>(extra[1]));
    }
  }
  return {start, start == nullptr ? 0 : bytes};
}

std::vector<std::byte> pack(const ptx::Signature& signature, void** arguments, void** extra) {
  require(arguments == nullptr || extra == nullptr || *extra == nullptr,
          "the arguments are given in both forms");
  std::vector<std::byte> packed(signature.argument_bytes);
  if (arguments == nullptr && extra != nullptr) {
    const std::span<const std::byte> block = block_in(extra);
    const ptx::Parameter* last = packed.empty() ? nullptr : &signature.parameters.back();
    require(last == nullptr || block.size() >= last->offset + last->size,
            "the block of arguments is too short");
    std::copy_n(block.begin(), std::min(block.size(), packed.size()), packed.begin());
    return packed;
  }
  for (std::size_t i = 0; i < signature.parameters.size(); ++i) {
    const ptx::Parameter& parameter = signature.parameters[i];
    const void* value = (&at(arguments))[i];
    require(value != nullptr, "the pointer to an argument is null");
    std::memcpy(packed.data() + parameter.offset, value, parameter.size);
  }
  return packed;
}

void check_shape(const Function& function, const LaunchShape& shape) {
  const Dim3 grid = shape.grid;
  const Dim3 cluster = shape.cluster;
  if (grid.x % cluster.x != 0 || grid.y % cluster.y != 0 || grid.z % cluster.z != 0)
    refuse(Result::invalid_cluster_size, "the cluster does not divide the grid");
  require(shape.shared_bytes <= function.dynamic_shared_limit(),
          "the kernel's attribute does not allow so much dynamic shared memory");
  LaunchShape plain = shape;
  plain.cooperative = false;
  runtime::check_shape(function.loaded, plain);
  if (!shape.cooperative) return;
  const int most = processors * resident_blocks(function, shape.block.count(), shape.shared_bytes);
  if (grid.count() > static_cast<std::uint64_t>(most))
    refuse(Result::cooperative_launch_too_large, "the blocks cannot all be resident");
}

}  // namespace

LaunchShape shape_of(const LaunchConfiguration& launch, const Function& function) {
  LaunchShape shape = {
      launch.grid, launch.block, launch.shared_bytes, false, function.required_cluster(), {}};
  for (const LaunchAttribute& attribute : attributes_of(launch)) {
    const auto& value = attribute.value;
    using enum LaunchAttributeId;
    require(attribute.id <= nvlink_util_centric_scheduling, "there is no such attribute");
    switch (attribute.id) {
      case cooperative: shape.cooperative = value[0] != 0; break;
      case cluster_dimension: shape.cluster = {value[0], value[1], value[2]}; break;
      case device_updatable_kernel_node:
        if (value[0] != 0) refuse_unsupported("for a node that kernels update");
        break;
      default: break;  // a hint, or an event
    }
  }
  check_cluster(shape.cluster, function);
  return shape;
}

void launch_configured(const LaunchConfiguration* launch, FunctionHandle handle, void** arguments,
                       void** extra) {
  const std::shared_ptr<Stream> stream = usable_stream(at(launch).stream);
  const std::shared_ptr<Function> function = function_in(handle, stream->context);
  if (function->context != stream->context)
    refuse(Result::invalid_handle, "the function and the stream are of different contexts");
  const LaunchShape shape = shape_of(*launch, *function);
  check_shape(*function, shape);
  std::vector<std::byte> packed = pack(function->loaded.signature, arguments, extra);
  stream->issue(backend::Launch{.kernel = function->loaded.kernel,
                                .grid = shape.grid,
                                .block = shape.block,
                                .dynamic_shared_bytes = shape.shared_bytes,
                                .cooperative = shape.cooperative,
                                .arguments = std::move(packed),
                                .cluster = runtime::cluster_of(function->loaded, shape)},
                NodeType::kernel);

  // These may fire as late as the kernel's end.
  for (const LaunchAttribute& attribute : attributes_of(*launch)) {
    if (attribute.id != LaunchAttributeId::programmatic_event &&
        attribute.id != LaunchAttributeId::launch_completion_event) {
      continue;
    }
    std::uintptr_t event = 0;
    std::memcpy(&event, attribute.value.data(), sizeof event);
    record_event(reinterpret_cast<EventHandle>(event), launch->stream);
  }
}

void launch_kernel(FunctionHandle handle, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                   unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes,
                   StreamHandle stream, void** arguments, void** extra) {
  const LaunchConfiguration launch = {
      {grid_x, grid_y, grid_z}, {block_x, block_y, block_z}, shared_bytes, stream};
  launch_configured(&launch, handle, arguments, extra);
}

void launch_cooperative(FunctionHandle handle, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                        unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes,
                        StreamHandle stream, void** arguments) {
  LaunchAttribute cooperative = {LaunchAttributeId::cooperative, {1}};
  const LaunchConfiguration launch = {
      {grid_x, grid_y, grid_z}, {block_x, block_y, block_z}, shared_bytes, stream, &cooperative, 1};
  launch_configured(&launch, handle, arguments, nullptr);
}

}  // namespace heddle::libcuda
