#pragma once

#include <mutex>
#include <span>

#include "backend/backend.hpp"
#include "backend/opencl/programs.hpp"

namespace heddle::opencl {

/// Where bytes start: on the host, or else in a buffer.
struct Side {
  std::byte* host = nullptr;
  MemoryHandle memory = nullptr;
  std::size_t offset = 0;
};

/// Copies and fills, of any layout, in buffers and on the host.
class Transfers {
 public:
  Transfers(Context& context, Programs& programs) : context_(context), programs_(programs) {}

  void enqueue(const backend::Copy& copy, QueueHandle queue);
  void enqueue(const backend::Fill& fill, QueueHandle queue);
  /// From a buffer. It returns when the bytes are there.
  void download(std::span<std::byte> to, const backend::Place& from, QueueHandle queue);

 private:
  [[nodiscard]] Side side_of(const backend::Place& place) const;
  /// One side at least is a buffer.
  void copy_run(Side from, Side to, std::size_t bytes, QueueHandle queue) const;
  /// Both sides are buffers.
  void copy_strided(Side from, Side to, std::size_t run_bytes,
                    std::vector<backend::Copy::Axis> axes, QueueHandle queue);

  Context& context_;
  Programs& programs_;
  std::mutex mutex_;  // the arguments are part of the kernel object
  OwnedKernel strided_copy_;
};

}  // namespace heddle::opencl
