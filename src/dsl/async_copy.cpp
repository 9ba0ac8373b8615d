#include "heddle/dsl/async_copy.hpp"

#include <fmt/core.h>

#include "dsl/operands.hpp"

namespace heddle {
namespace detail {
namespace {

using ptx::Space;
using ptx::Type;

constexpr std::string_view source = "the source of this copy";
constexpr std::string_view destination = "the destination of this copy";

ptx::Operand bulk_size(Tracer& tracer, const Source& bytes) {
  const Value size = read(tracer, bytes);
  tracer.check_range(size, 0, 1 << 20, "the size of a bulk copy");
  if (size.is_constant() && size.payload % 16 != 0) {
    tracer.refuse(fmt::format("a bulk copy cannot have {} bytes", size.payload),
                  "Give a multiple of 16.");
  }
  return tracer.operand(size);
}

ptx::Address map_address(Tracer& tracer, const MappedTensor& tensor) {
  const Value generic = tracer.compute_once(Type::u64, "cvta.param.u64", {Unwrap::handle(tensor)});
  return {tracer.in_register(generic), 0};
}

/// PTX puts the innermost axis first.
ptx::Address box_address(Tracer& tracer, const MappedTensor& tensor,
                         std::span<const In<int>> coordinates) {
  tracer.check_range(constant(coordinates.size()), 1, 5, "the number of coordinates");
  ptx::Address box = map_address(tracer, tensor);
  for (const In<int>& coordinate : coordinates) {
    box.coordinates.emplace(box.coordinates.begin(), tracer.in_register(read(tracer, coordinate)));
  }
  return box;
}

/// Adds what every bulk copy into shared memory ends with.
void emit_bulk_load(Tracer& tracer, std::string form, std::vector<ptx::Operand> operands,
                    const MemoryBarrier& barrier, const BulkOptions& options) {
  form += ".shared::cluster.global.mbarrier::complete_tx::bytes";
  operands.emplace_back(
      address_in(tracer, Unwrap::handle(barrier), Space::shared, 8, "a memory barrier"));
  if (options.multicast) {
    form += ".multicast::cluster";
    const Value mask = Unwrap::handle(*options.multicast);
    tracer.check_range(mask, 1, 0xffff, "a mask of blocks");
    const ptx::Register narrow = tracer.code().make_register(Type::b16);
    tracer.emit("cvt.u16.u32", {narrow, tracer.in_register(mask)});
    operands.emplace_back(narrow);
  }
  tracer.emit(form, std::move(operands));
}

void wait_for_groups(std::string_view form, int pending, CallSite site) {
  Tracer& tracer = Tracer::at(site);
  tracer.emit(form, {pending_groups(tracer, pending)});
}

}  // namespace

void start_copy(const Pointer& to, const Pointer& from, int bytes, const Source& valid_bytes) {
  Tracer& tracer = Tracer::at(valid_bytes.site);
  const Value valid = read(tracer, valid_bytes);
  tracer.check_range(valid, 0, bytes, "the number of valid bytes");
  std::vector<ptx::Operand> operands = {address_in(tracer, to, Space::shared, bytes, destination),
                                        address_in(tracer, from, Space::global, bytes, source),
                                        ptx::Immediate(bytes)};
  if (!valid.is_constant() || std::cmp_not_equal(valid.payload, bytes)) {
    operands.emplace_back(tracer.in_register(valid));
  }
  // Only 16 bytes can pass by the first-level cache.
  tracer.emit(bytes == 16 ? "cp.async.cg.shared.global" : "cp.async.ca.shared.global",
              std::move(operands));
}

void start_bulk_load(const Pointer& to, const Pointer& from, const Source& bytes,
                     const MemoryBarrier& barrier, const BulkOptions& options) {
  Tracer& tracer = Tracer::at(bytes.site);
  emit_bulk_load(tracer, "cp.async.bulk",
                 {address_in(tracer, to, Space::shared, 16, destination),
                  address_in(tracer, from, Space::global, 16, source), bulk_size(tracer, bytes)},
                 barrier, options);
}

void start_bulk_store(const Pointer& to, const Pointer& from, const Source& bytes) {
  Tracer& tracer = Tracer::at(bytes.site);
  tracer.emit("cp.async.bulk.global.shared::cta.bulk_group",
              {address_in(tracer, to, Space::global, 16, destination),
               address_in(tracer, from, Space::shared, 16, source), bulk_size(tracer, bytes)});
}

void start_box_load(const Pointer& to, const MappedTensor& from,
                    std::span<const In<int>> coordinates, const MemoryBarrier& barrier,
                    const BulkOptions& options, CallSite site) {
  Tracer& tracer = Tracer::at(site);
  emit_bulk_load(tracer, fmt::format("cp.async.bulk.tensor.{}d", coordinates.size()),
                 {address_in(tracer, to, Space::shared, 16, destination),
                  box_address(tracer, from, coordinates)},
                 barrier, options);
}

void start_box_store(const MappedTensor& to, std::span<const In<int>> coordinates,
                     const Pointer& from, CallSite site) {
  Tracer& tracer = Tracer::at(site);
  tracer.emit(
      fmt::format("cp.async.bulk.tensor.{}d.global.shared::cta.bulk_group", coordinates.size()),
      {box_address(tracer, to, coordinates), address_in(tracer, from, Space::shared, 16, source)});
}

}  // namespace detail

using detail::Tracer;

void MappedTensor::prefetch(CallSite site) const {
  Tracer& tracer = Tracer::at(site);
  tracer.emit("prefetch.tensormap", {detail::map_address(tracer, *this)});
}

void commit_copies(CallSite site) { Tracer::at(site).emit("cp.async.commit_group"); }

void wait_for_copies(int pending, CallSite site) {
  detail::wait_for_groups("cp.async.wait_group", pending, site);
}

void commit_stores(CallSite site) { Tracer::at(site).emit("cp.async.bulk.commit_group"); }

void wait_for_stores(int pending, CallSite site) {
  detail::wait_for_groups("cp.async.bulk.wait_group", pending, site);
}

void wait_for_store_sources(int pending, CallSite site) {
  detail::wait_for_groups("cp.async.bulk.wait_group.read", pending, site);
}

void fence_async_proxy(CallSite site) { Tracer::at(site).emit("fence.proxy.async.shared::cta"); }

void fence_barrier_initialization(CallSite site) {
  Tracer::at(site).emit("fence.mbarrier_init.release.cluster");
}

}  // namespace heddle
