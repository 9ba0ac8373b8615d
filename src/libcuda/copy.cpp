// Every copy is one of a box of bytes, between two kinds of memory that decide who waits.

#include <cstring>

#include "backend/host/arena.hpp"
#include "backend/pool.hpp"
#include "libcuda/api.hpp"
#include "libcuda/driver.hpp"
#include "libcuda/transfer.hpp"

namespace heddle::libcuda {
namespace {

/// Beyond this, an upload from pageable memory waits for its stream.
constexpr std::size_t most_staged_bytes = std::size_t{64} << 20;

/// One side of a copy.
struct Side {
  backend::Place place;
  std::size_t pitch = 0;
  std::size_t slice_pitch = 0;
  std::size_t span_bytes = 0;  ///< from its first byte to its last
  bool is_pageable = false;
  bool is_on_host = false;
  bool is_awaited = false;  ///< by a call that is not asynchronous
};

Side locate(const Copy3d& box, const Copy3d::End& end) {
  if (end.type != MemoryType::host && end.type != MemoryType::device)
    require(end.type == MemoryType::unified, "the memory is an array, or of no known type");
  Side side = {.pitch = end.pitch, .slice_pitch = stride_sum(end.height, end.pitch, 0)};
  require((box.height == 1 && box.depth == 1) ||
              end.pitch >= stride_sum(1, end.x_bytes, box.width_bytes),
          "a row goes past its pitch");
  require(box.depth == 1 || end.height >= stride_sum(1, end.y, box.height),
          "a slice has too few rows");
  side.span_bytes = stride_sum(box.depth - 1, side.slice_pitch,
                               stride_sum(box.height - 1, end.pitch, box.width_bytes));
  const Address base =
      end.type == MemoryType::host ? reinterpret_cast<Address>(end.host) : end.device;
  require(base != 0, "an address is null");
  const Address address = stride_sum(
      end.z, side.slice_pitch, stride_sum(end.y, end.pitch, stride_sum(1, end.x_bytes, base)));

  const Allocation* known = driver().addresses.find(address);
  const host::AddressRange own = host::Arena::instance().reservation();
  if (end.type != MemoryType::device && known == nullptr && address - own.start >= own.size) {
    side.place = {std::make_shared<backend::BorrowedMemory>(address, nullptr)};
    side.is_pageable = side.is_on_host = side.is_awaited = true;
    return side;
  }
  const Allocation& allocation = driver().addresses.holding(address, side.span_bytes);
  side.place = {allocation.memory, address - allocation.start()};
  side.is_on_host = allocation.is_on_host();
  side.is_awaited = allocation.is_seen_by_host() || allocation.has_synchronous_copies;
  return side;
}

Side dense_in(std::shared_ptr<backend::Memory> memory, const Copy3d& box) {
  return {{std::move(memory)}, box.width_bytes, box.width_bytes * box.height};
}

backend::Copy command_for(const Copy3d& box, const Side& from, const Side& to) {
  backend::Copy command = {from.place, to.place, box.width_bytes};
  if (box.height > 1) command.axes.push_back({box.height, from.pitch, to.pitch});
  if (box.depth > 1) command.axes.push_back({box.depth, from.slice_pitch, to.slice_pitch});
  return command;
}

Side stage(const Copy3d& box, const Side& from, std::size_t bytes) {
  const auto staging = std::make_shared<Staging>(bytes);
  const auto* source = reinterpret_cast<const std::byte*>(from.place.address());
  for (std::size_t row = 0; row < box.height * box.depth; ++row) {
    std::memcpy(staging->host_address() + row * box.width_bytes,
                source + row / box.height * from.slice_pitch + row % box.height * from.pitch,
                box.width_bytes);
  }
  return dense_in(staging, box);
}

bool may_overlap(const Side& one, const Side& other) {
  return one.place.address() < other.place.address() + other.span_bytes &&
         other.place.address() < one.place.address() + one.span_bytes;
}

void copy(const Copy3d& box, AsyncStream async) {
  const std::shared_ptr<Stream> stream = usable_stream(async.value_or(nullptr));
  if (box.width_bytes == 0 || box.height == 0 || box.depth == 0) return;
  Side from = locate(box, box.from);
  const Side to = locate(box, box.to);
  const std::size_t bytes = box.width_bytes * box.height * box.depth;
  if (!async) stream->forbid_capture();

  bool waits = async ? to.is_pageable || (from.is_on_host && to.is_on_host)
                     : from.is_awaited || to.is_awaited;
  if (stream->capture) {
    waits = false;  // each replay reads and writes the program's memory anew
  } else if (from.is_pageable && !waits) {
    // The program may use that memory again as soon as the call returns.
    const auto* source = reinterpret_cast<const std::byte*>(from.place.address());
    if (bytes == box.width_bytes && stream->next_turn()->try_upload(to.place, {source, bytes}))
      return;
    stream->staged_bytes += bytes;
    waits = stream->staged_bytes > most_staged_bytes;
    if (!waits) from = stage(box, from, bytes);
  }
  if (may_overlap(from, to)) {
    const Side between =
        dense_in(driver().backend().pool().allocate(backend::MemoryKind::device, bytes), box);
    stream->issue(command_for(box, from, between), NodeType::memcpy);
    from = between;
  }
  stream->issue(command_for(box, from, to), NodeType::memcpy);
  if (waits) stream->synchronize();
}

Copy3d::End on_device(Address address) { return {.type = MemoryType::device, .device = address}; }

Copy3d::End on_host(const void* start) { return {.type = MemoryType::host, .host = start}; }

Copy3d::End anywhere(Address address) { return {.type = MemoryType::unified, .device = address}; }

Copy3d row(const Copy3d::End& to, const Copy3d::End& from, std::size_t bytes) {
  return {from, to, bytes, 1, 1};
}

Copy3d as_box(const Copy2d& rows) {
  const auto widen = [](const Copy2d::End& end) {
    return Copy3d::End{.x_bytes = end.x_bytes,
                       .y = end.y,
                       .type = end.type,
                       .host = end.host,
                       .device = end.device,
                       .pitch = end.pitch};
  };
  return {widen(rows.from), widen(rows.to), rows.width_bytes, rows.height, 1};
}

void check_contexts(ContextHandle one, ContextHandle other) {
  for (ContextHandle handle : {one, other}) open_context(handle)->check_usable();
}

}  // namespace

void copy_any(Address to, Address from, std::size_t bytes) {
  copy(row(anywhere(to), anywhere(from), bytes), {});
}

void copy_any_in(Address to, Address from, std::size_t bytes, StreamHandle stream) {
  copy(row(anywhere(to), anywhere(from), bytes), stream);
}

void upload(Address to, const void* from, std::size_t bytes) {
  copy(row(on_device(to), on_host(from), bytes), {});
}

void upload_in(Address to, const void* from, std::size_t bytes, StreamHandle stream) {
  copy(row(on_device(to), on_host(from), bytes), stream);
}

void download(void* to, Address from, std::size_t bytes) {
  copy(row(on_host(to), on_device(from), bytes), {});
}

void download_in(void* to, Address from, std::size_t bytes, StreamHandle stream) {
  copy(row(on_host(to), on_device(from), bytes), stream);
}

void copy_on_device(Address to, Address from, std::size_t bytes) {
  copy(row(on_device(to), on_device(from), bytes), {});
}

void copy_on_device_in(Address to, Address from, std::size_t bytes, StreamHandle stream) {
  copy(row(on_device(to), on_device(from), bytes), stream);
}

void copy_peer(Address to, ContextHandle to_context, Address from, ContextHandle from_context,
               std::size_t bytes) {
  check_contexts(to_context, from_context);
  // It follows all work of both contexts, and their later work follows it.
  for (ContextHandle handle : {to_context, from_context}) synchronize_context(handle);
  copy_on_device(to, from, bytes);
  synchronize_stream(nullptr);
}

void copy_peer_in(Address to, ContextHandle to_context, Address from, ContextHandle from_context,
                  std::size_t bytes, StreamHandle stream) {
  check_contexts(to_context, from_context);
  copy_on_device_in(to, from, bytes, stream);
}

void copy_2d(const Copy2d* rows) { copy(as_box(at(rows)), {}); }

void copy_2d_in(const Copy2d* rows, StreamHandle stream) { copy(as_box(at(rows)), stream); }

void copy_3d(const Copy3d* box) { copy(at(box), {}); }

void copy_3d_in(const Copy3d* box, StreamHandle stream) { copy(at(box), stream); }

}  // namespace heddle::libcuda
