// The reads and writes of matrix steps and asynchronous copies.

#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <utility>

#include "backend/check/launch_run.hpp"

namespace heddle::check {
namespace {

/// A bit for each of the first `bytes` that the word at `offset` has.
std::uint32_t bytes_in_word(int offset, int bytes) {
  return (1U << std::min(bytes - offset, 4)) - 1;
}

}  // namespace

void LaunchRun::record_words(const Spot& spot, int bytes, Access access,
                             const std::byte* new_value) {
  if (spot.region->kind > Region::Kind::shared) return;
  bool has_raced = false;
  for (int offset = 0; offset < bytes; offset += 4) {
    access.bytes = bytes_in_word(offset, bytes) & 0xfU;
    const bool keeps_value =
        new_value != nullptr &&
        std::memcmp(spot.data + offset, new_value + offset, std::min(bytes - offset, 4)) == 0;
    const Access rival = races_->add(*spot.region, spot.cells[offset / 4], access, keeps_value);
    if (rival.bytes != 0 && !std::exchange(has_raced, true)) report_race(spot, access, rival);
  }
  if (!moment_.limits.empty()) look_for_transfers(spot, access, bytes);
}

LaunchRun::Parcel LaunchRun::read_parcel(const Spot& spot, int bytes, std::uint32_t index,
                                         std::uint32_t thread, const Access* access) {
  if (access != nullptr) record_words(spot, bytes, *access, nullptr);
  Parcel parcel;
  std::memcpy(parcel.data.data(), spot.data, bytes);
  for (int offset = 0; offset < bytes; offset += 4) {
    if (spot.cells[offset / 4].undefined == 0) continue;
    const Taint taint = taint_at(spot, offset, std::min(bytes - offset, 4), index, thread);
    parcel.undefined[offset / 4] = static_cast<std::uint32_t>(taint.undefined);
    if (taint.undefined != 0) parcel.origin = taint.origin;
  }
  return parcel;
}

void LaunchRun::write_parcel(const Spot& spot, int bytes, const Parcel& parcel,
                             const Access& access) {
  record_words(spot, bytes, access, parcel.data.data());
  if (std::memcmp(spot.data, parcel.data.data(), bytes) != 0) ++changes_;
  std::memcpy(spot.data, parcel.data.data(), bytes);
  for (int offset = 0; offset < bytes; offset += 4) {
    const std::uint32_t written = bits_of_bytes(bytes_in_word(offset, bytes));
    const std::uint32_t undefined = parcel.undefined[offset / 4] & written;
    if (spot.region->kind == Region::Kind::host) {
      if (const Taint taint{undefined, parcel.origin}; taint.is_computed())
        report_use(taint, access.step, access.thread(), "reaches the host in a result");
      continue;
    }
    Cell& cell = spot.cells[offset / 4];
    cell.undefined = (cell.undefined & ~written) | undefined;
    if (undefined != 0) cell.origin = parcel.origin;
  }
}

void LaunchRun::reduce_parcel(const Spot& spot, int bytes, const Parcel& parcel,
                              const Access& access, const ptx::Form& form) {
  const Parcel old = read_parcel(spot, bytes, access.step, access.thread(), &access);
  for (const OriginId origin : {parcel.origin, old.origin}) {
    if (origin != 0)
      report_use({UINT32_MAX, origin}, access.step, access.thread(), "feeds an atomic");
  }
  const int size = size_of(form.type());
  for (int offset = 0; offset < bytes; offset += size) {
    host::AtomicValues values{};
    std::memcpy(values.data(), &parcel.data[offset], size);
    host::update_atomically(form, spot.data + offset, values);
  }
  ++changes_;
}

/// Any thread's fence since the write will do.
void LaunchRun::require_proxy_fence(const Spot& spot, const Access& read) {
  if (spot.region->kind != Region::Kind::shared) return;
  for (const Access& write : spot.region->shadow.accesses_of(*spot.cells)) {
    if (write.bytes == 0) return;
    if (!is_write(write.kind()) || write.is_asynchronous() || write.block != read.block ||
        write.time < block_->proxy_fence_time || !block_->order.precedes(write, read.thread()))
      continue;
    return report_.add(FindingKind::race, read.step, write.step, [&] {
      const FindingMemory memory = memory_of(record_, *spot.region, spot.address);
      Finding finding =
          race_between(site_of(record_, read), site_of(record_, write), memory, false);
      finding.message = fmt::format("{} at {}, with no 'fence.proxy.async' since a thread wrote it",
                                    finding.site.action, to_string(memory));
      return finding;
    });
  }
}

}  // namespace heddle::check
