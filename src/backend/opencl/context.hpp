#pragma once

#include <atomic>
#include <span>

#include "backend/opencl/description.hpp"
#include "base/fork.hpp"

namespace heddle::opencl {

/// A device's OpenCL context. It lasts until the process ends, so others refer to it freely.
class Context {
 public:
  Context(const Api& api, Description description, std::size_t ordinal)
      : api_(api), description_(std::move(description)), info_(description_.info(ordinal)) {}

  [[nodiscard]] const Api& api() const { return api_; }
  [[nodiscard]] const Description& description() const { return description_; }
  [[nodiscard]] const DeviceInfo& info() const { return info_; }
  /// Made on first use, since a list of devices needs none. Throws unless OpenCL is usable.
  [[nodiscard]] ContextHandle handle();

  /// In order, and with times.
  [[nodiscard]] OwnedQueue make_queue();
  /// `contents`, unless it is null, has that many bytes to start with.
  [[nodiscard]] OwnedMemory make_memory(std::size_t bytes, const void* contents = nullptr);
  /// Reads now, in no stream's order.
  void read(MemoryHandle from, std::size_t offset, std::span<std::byte> to);

  /// OpenCL does not tell how much memory is free, and often allocates only at the first use.
  [[nodiscard]] std::atomic<std::size_t>& allocated_bytes() { return allocated_bytes_; }

 private:
  const Api& api_;
  Description description_;
  DeviceInfo info_;
  std::atomic<std::size_t> allocated_bytes_ = 0;
  ForkSafeMutex mutex_;
  ContextHandle handle_ = nullptr;
  OwnedQueue own_queue_;
};

}  // namespace heddle::opencl
