#pragma once

#include <functional>
#include <memory>
#include <span>

#include "backend/backend.hpp"
#include "backend/opencl/context.hpp"

namespace heddle::opencl {

/// An OpenCL buffer, with the addresses of a slot.
class Buffer final : public backend::Memory {
 public:
  /// Gives a new buffer its contents, which start as zeros and may depend on its address.
  using Initialiser = std::function<void(std::uint64_t address, std::byte* contents)>;

  [[nodiscard]] static std::shared_ptr<Buffer> make(Context& context, std::size_t bytes,
                                                    const Initialiser& initialise = {});
  /// The one of that context in whose slot the address lies; else null.
  [[nodiscard]] static std::shared_ptr<Buffer> at(const Context& context, std::uint64_t address);

  Buffer(const Buffer&) = delete;
  Buffer& operator=(const Buffer&) = delete;
  ~Buffer() override;

  [[nodiscard]] std::uint64_t address() const override;
  [[nodiscard]] std::size_t bytes() const { return bytes_; }
  [[nodiscard]] MemoryHandle handle() const { return memory_.get(); }

 private:
  Buffer(Context& context, std::size_t bytes);

  Context& context_;
  std::size_t bytes_;
  std::uint64_t slot_ = 0;
  OwnedMemory memory_;
};

/// Memory of the host, which copies reach and kernels do not.
[[nodiscard]] std::shared_ptr<backend::Memory> allocate_on_host(std::size_t bytes);
[[nodiscard]] std::shared_ptr<backend::Memory> borrow_from_host(std::byte* start);
[[nodiscard]] bool is_borrowed_from_host(const backend::Memory& memory);

/// Part of one of the context's buffers.
[[nodiscard]] std::shared_ptr<backend::Memory> adopt_memory(const Context& context,
                                                            std::uint64_t address,
                                                            std::size_t bytes);

}  // namespace heddle::opencl
