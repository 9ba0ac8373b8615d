#include "runtime/launch_shape.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "base/fail.hpp"

namespace heddle::runtime {
namespace {

using detail::LoadedKernel;

constexpr std::uint32_t warp_threads = 32;
/// What every GPU with clusters allows.
constexpr std::uint32_t max_cluster_blocks = 8;

std::string to_string(Dim3 extent) { return fmt::format("{}x{}x{}", extent.x, extent.y, extent.z); }

bool has_zero(Dim3 extent) { return extent.x == 0 || extent.y == 0 || extent.z == 0; }

bool fits(Dim3 extent, Dim3 limit) {
  return extent.x <= limit.x && extent.y <= limit.y && extent.z <= limit.z;
}

[[noreturn]] void refuse(const LoadedKernel& kernel, CallSite site, std::string_view what,
                         std::string remedy = {}) {
  fail(ErrorCode::invalid_launch,
       fmt::format("kernel '{}' cannot be launched with {}", kernel.signature.name, what),
       {.location = site, .remedy = std::move(remedy)});
}

void check_threads(const LoadedKernel& kernel, Dim3 block, CallSite site) {
  const DeviceInfo& device = kernel.device.info();
  const ptx::LaunchBounds& bounds = kernel.signature.bounds;
  const auto refuse_block = [&](std::string_view reason) {
    refuse(kernel, site, fmt::format("a block of {} threads: {}", to_string(block), reason));
  };
  if (has_zero(block)) refuse_block("each extent must be at least 1");
  if (!fits(block, device.limits.block)) {
    refuse_block(fmt::format("{} allows at most {}", device.id, to_string(device.limits.block)));
  }
  if (block.count() > device.limits.threads_per_block) {
    refuse_block(
        fmt::format("{} allows at most {} in all", device.id, device.limits.threads_per_block));
  }
  if (bounds.required_threads && block != *bounds.required_threads) {
    refuse_block(fmt::format("its launch bounds require {}", to_string(*bounds.required_threads)));
  }
  const std::uint32_t most = kernel.attributes.max_threads_per_block;
  if (block.count() > most) {
    const bool by_bounds = within_bounds(device.limits.threads_per_block, bounds) == most;
    refuse_block(fmt::format("its {} allow at most {} in all",
                             by_bounds ? "launch bounds" : "registers", most));
  }
}

void check_shared(const LoadedKernel& kernel, std::size_t dynamic_bytes, CallSite site) {
  const DeviceInfo& device = kernel.device.info();
  const std::size_t static_bytes = kernel.attributes.static_shared_bytes;
  const std::size_t room = kernel.attributes.max_dynamic_shared_bytes;
  if (dynamic_bytes <= room) return;
  refuse(kernel, site,
         fmt::format("{} static and {} dynamic bytes of shared memory: {} allows {} in all",
                     static_bytes, dynamic_bytes, device.id, static_bytes + room));
}

void check_blocks_may_wait(const LoadedKernel& kernel, CallSite site, std::string_view what) {
  const DeviceInfo& device = kernel.device.info();
  if (device.features.waiting_blocks) return;
  refuse(kernel, site,
         fmt::format("{}: on {}, blocks cannot wait for one another", what, device.id),
         "Run it on 'cuda' or 'cpu'.");
}

void check_cooperative(const LoadedKernel& kernel, const LaunchShape& shape) {
  check_blocks_may_wait(kernel, shape.site, "a cooperative grid");
  const auto threads = static_cast<std::uint32_t>(shape.block.count());
  const std::uint32_t most = kernel.kernel->occupancy(threads, shape.shared_bytes).resident_blocks;
  if (shape.grid.count() <= most) return;
  refuse(kernel, shape.site,
         fmt::format("a cooperative grid of {} blocks: {} keeps at most {} such blocks resident",
                     shape.grid.count(), kernel.device.info().id, most),
         "Take the grid from the kernel's occupancy, and let each block do more.");
}

void check_cluster(const LoadedKernel& kernel, const LaunchShape& shape) {
  const Dim3 cluster = cluster_of(kernel, shape);
  if (cluster == Dim3{}) {
    const ptx::LaunchBounds& bounds = kernel.signature.bounds;
    if (!bounds.needs_cluster || bounds.required_cluster) return;
    refuse(kernel, shape.site, "no clusters: it is marked .explicitcluster",
           "Give the launch a cluster of several blocks.");
  }
  const auto refuse_cluster = [&](std::string_view reason) {
    refuse(kernel, shape.site,
           fmt::format("clusters of {} blocks: {}", to_string(cluster), reason));
  };
  if (has_zero(cluster)) refuse_cluster("each extent must be at least 1");
  if (const auto& required = kernel.signature.bounds.required_cluster;
      required && cluster != *required) {
    refuse_cluster(fmt::format("it requires {}", to_string(*required)));
  }
  constexpr std::uint32_t most = max_cluster_blocks;
  if (!fits(cluster, {most, most, most}) || cluster.count() > most) {
    refuse_cluster(fmt::format("a cluster has at most {} in all", most));
  }
  const Dim3 grid = shape.grid;
  if (grid.x % cluster.x != 0 || grid.y % cluster.y != 0 || grid.z % cluster.z != 0) {
    refuse_cluster(fmt::format("they do not divide the grid of {}", to_string(grid)));
  }
  check_blocks_may_wait(kernel, shape.site, "clusters");
}

/// Small counts get no smaller block, because `cpu` compiles a kernel anew for each block shape.
Dim3 choose_block(const LoadedKernel& kernel, const std::array<std::int64_t, 3>& elements) {
  if (const auto& required = kernel.signature.bounds.required_threads) return *required;
  Dim3 block = {256};
  if (elements[1] > 1) block = {warp_threads, 8};
  if (elements[2] > 1) block = {warp_threads, 4, 2};

  const std::uint32_t most = std::max(kernel.attributes.max_threads_per_block, 1U);
  block.x = std::min(block.x, most < warp_threads ? most : most - most % warp_threads);
  block.y = std::min(block.y, most / block.x);
  block.z = std::min(block.z, most / (block.x * block.y));
  return block;
}

}  // namespace

std::uint32_t within_bounds(std::uint32_t threads, const ptx::LaunchBounds& bounds) {
  std::uint64_t most = threads;
  for (const std::optional<Dim3>& bound : {bounds.max_threads, bounds.required_threads}) {
    // In two steps, so that no product overflows.
    if (bound) most = std::min(most, std::min(most, std::uint64_t{bound->x} * bound->y) * bound->z);
  }
  return static_cast<std::uint32_t>(most);
}

Dim3 cluster_of(const LoadedKernel& kernel, const LaunchShape& shape) {
  if (shape.cluster != Dim3{}) return shape.cluster;
  return kernel.signature.bounds.required_cluster.value_or(Dim3{});
}

void check_block(const LoadedKernel& kernel, Dim3 block, std::size_t shared_bytes, CallSite site) {
  check_threads(kernel, block, site);
  check_shared(kernel, shared_bytes, site);
}

void check_shape(const LoadedKernel& kernel, const LaunchShape& shape) {
  check_block(kernel, shape.block, shape.shared_bytes, shape.site);
  const DeviceInfo& device = kernel.device.info();
  if (has_zero(shape.grid)) {
    refuse(
        kernel, shape.site,
        fmt::format("a grid of {} blocks: each extent must be at least 1", to_string(shape.grid)));
  }
  if (!fits(shape.grid, device.limits.grid)) {
    refuse(kernel, shape.site,
           fmt::format("a grid of {} blocks: {} allows at most {}", to_string(shape.grid),
                       device.id, to_string(device.limits.grid)));
  }
  check_cluster(kernel, shape);
  if (shape.cooperative) check_cooperative(kernel, shape);
}

LaunchShape shape_for(const LoadedKernel& kernel, const Cover& cover) {
  const auto& [x, y, z] = cover.elements;
  if (std::min({x, y, z}) < 0) {
    refuse(kernel, cover.site, fmt::format("a negative count: {}x{}x{}", x, y, z));
  }
  const Dim3 block = cover.block ? *cover.block : choose_block(kernel, cover.elements);
  check_block(kernel, block, cover.shared_bytes, cover.site);
  if (std::min({x, y, z}) == 0)
    return {{0, 0, 0}, block, cover.shared_bytes, false, {}, cover.site};

  const DeviceInfo& device = kernel.device.info();
  const auto blocks = [&](std::int64_t count, std::uint32_t threads, std::uint32_t limit,
                          char axis) {
    const std::int64_t needed = (count - 1) / threads + 1;
    if (needed > limit) {
      refuse(kernel, cover.site,
             fmt::format("{} elements along {}: they need {} blocks, and {} allows at most {}",
                         count, axis, needed, device.id, limit),
             "Let each thread do several elements.");
    }
    return static_cast<std::uint32_t>(needed);
  };
  const Dim3 limit = device.limits.grid;
  const Dim3 grid = {blocks(x, block.x, limit.x, 'x'), blocks(y, block.y, limit.y, 'y'),
                     blocks(z, block.z, limit.z, 'z')};
  const LaunchShape shape = {grid, block, cover.shared_bytes, false, {}, cover.site};
  check_cluster(kernel, shape);
  return shape;
}

}  // namespace heddle::runtime
