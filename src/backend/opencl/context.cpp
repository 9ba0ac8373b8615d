#include "backend/opencl/context.hpp"

#include <fmt/format.h>

#include <array>

namespace heddle::opencl {

ContextHandle Context::handle() {
  api_.require_usable();
  const std::scoped_lock lock(mutex_);
  if (handle_ != nullptr) return handle_;
  const std::array<std::intptr_t, 3> properties = {
      cl::context_platform, reinterpret_cast<std::intptr_t>(description_.platform), 0};
  Result result = cl::success;
  ContextHandle made =
      api_.clCreateContext(properties.data(), 1, &description_.device, nullptr, nullptr, &result);
  check(result, "opening " + info_.id);
  return handle_ = made;
}

OwnedQueue Context::make_queue() {
  Result result = cl::success;
  QueueHandle queue =
      api_.clCreateCommandQueue(handle(), description_.device, cl::queue_profiling_enable, &result);
  check(result, "making a queue");
  return {queue, {&api_}};
}

OwnedMemory Context::make_memory(std::size_t bytes, const void* contents) {
  const Flags flags = cl::mem_read_write | (contents != nullptr ? cl::mem_copy_host_ptr : 0);
  Result result = cl::success;
  MemoryHandle memory =
      api_.clCreateBuffer(handle(), flags, bytes, const_cast<void*>(contents), &result);
  if (result != cl::success)
    check(result, fmt::format("allocating {} bytes on {}", bytes, info_.id));
  return {memory, {&api_}};
}

void Context::read(MemoryHandle from, std::size_t offset, std::span<std::byte> to) {
  std::unique_lock lock(mutex_);
  if (!own_queue_) {
    lock.unlock();
    OwnedQueue made = make_queue();
    lock.lock();
    if (!own_queue_) own_queue_ = std::move(made);
  }
  lock.unlock();
  check(api_.clEnqueueReadBuffer(own_queue_.get(), from, 1, offset, to.size(), to.data(), 0,
                                 nullptr, nullptr),
        "reading a kernel's report");
}

}  // namespace heddle::opencl
