#include "backend/cuda/memory.hpp"

#include <fmt/format.h>

#include "backend/cuda/results.hpp"
#include "base/fail.hpp"

namespace heddle::cuda {
namespace {

class DeviceMemory final : public backend::Memory {
 public:
  explicit DeviceMemory(OwnedMemory memory) : memory_(std::move(memory)) {}

  [[nodiscard]] std::uint64_t address() const override { return memory_.get(); }

 private:
  OwnedMemory memory_;
};

/// Host memory that is mapped for the GPU, perhaps at another address.
template <Result (*Driver::*release)(void*)>
class HostMemory final : public backend::Memory {
 public:
  HostMemory(const std::shared_ptr<Context>& context, void* start) : start_(context, start) {
    check(context->enter()->cuMemHostGetDevicePointer(&address_, start, 0),
          "mapping host memory for the GPU");
  }

  [[nodiscard]] std::uint64_t address() const override { return address_; }
  [[nodiscard]] std::byte* host_address() const override {
    return static_cast<std::byte*>(start_.get());
  }

 private:
  Owned<void*, release> start_;
  Address address_ = 0;
};

void check_pinning(Result result, std::size_t bytes) {
  if (result == Result::out_of_memory) {
    fail(ErrorCode::out_of_memory,
         fmt::format("the system cannot pin {} more bytes of host memory", bytes));
  }
  if (result != Result::success) fail_with(result, fmt::format("pinning {} bytes", bytes));
}

}  // namespace

std::shared_ptr<backend::Memory> own_memory(OwnedMemory memory) {
  return std::make_shared<DeviceMemory>(std::move(memory));
}

std::shared_ptr<backend::Memory> allocate_pinned(const std::shared_ptr<Context>& context,
                                                 std::size_t bytes) {
  void* start = nullptr;
  check_pinning(context->enter()->cuMemHostAlloc(&start, bytes, host_portable | host_mapped),
                bytes);
  return std::make_shared<HostMemory<&Driver::cuMemFreeHost>>(context, start);
}

std::shared_ptr<backend::Memory> register_memory(const std::shared_ptr<Context>& context,
                                                 std::span<std::byte> memory) {
  check_pinning(context->enter()->cuMemHostRegister(memory.data(), memory.size(),
                                                    host_portable | host_mapped),
                memory.size());
  return std::make_shared<HostMemory<&Driver::cuMemHostUnregister>>(context, memory.data());
}

std::shared_ptr<backend::Memory> adopt_memory(const std::shared_ptr<Context>& context,
                                              Address address, std::size_t bytes) {
  const Context::Current driver = context->enter();
  const auto for_kernels = [&](Address given) {
    Address mapped = 0;
    const Result result =
        driver->cuPointerGetAttribute(&mapped, PointerAttribute::device_pointer, given);
    if (result == Result::invalid_value) {
      fail(ErrorCode::invalid_argument,
           fmt::format("the GPU cannot reach {} bytes at {:#x}", bytes, address),
           {.remedy = "For ordinary host memory, use HostBuffer::borrow."});
    }
    check(result, "adopting memory");
    return mapped;
  };
  for_kernels(address + bytes - 1);
  return std::make_shared<backend::BorrowedMemory>(for_kernels(address), context);
}

}  // namespace heddle::cuda
