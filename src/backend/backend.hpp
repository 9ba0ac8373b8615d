#pragma once

// What a device must provide. The runtime has checked every argument before it calls any of this.
// Each object keeps alive what it needs, and any of them may be used from any thread.

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "heddle/device_info.hpp"
#include "heddle/program.hpp"
#include "heddle/ptx/signature.hpp"

namespace heddle::backend {

/// One allocation, aligned to 256 bytes and not cleared.
class Memory {
 public:
  virtual ~Memory() = default;
  [[nodiscard]] virtual std::uint64_t address() const = 0;
};

/// Memory that is part of something else, such as a module.
class BorrowedMemory final : public Memory {
 public:
  BorrowedMemory(std::uint64_t address, std::shared_ptr<const void> owner)
      : address_(address), owner_(std::move(owner)) {}

  [[nodiscard]] std::uint64_t address() const override { return address_; }

 private:
  std::uint64_t address_;
  std::shared_ptr<const void> owner_;
};

/// A place in an allocation.
struct Place {
  std::shared_ptr<Memory> memory;
  std::size_t offset = 0;

  [[nodiscard]] std::uint64_t address() const { return memory->address() + offset; }
};

class Kernel {
 public:
  virtual ~Kernel() = default;
  [[nodiscard]] virtual KernelAttributes attributes() const = 0;
  [[nodiscard]] virtual Occupancy occupancy(std::uint32_t threads,
                                            std::size_t dynamic_shared_bytes) = 0;
  /// Does now whatever the first launch with this block would have to do.
  virtual ExecutionPlan prepare(Dim3 block) = 0;
};

struct Variable {
  std::shared_ptr<Memory> memory;
  std::size_t bytes = 0;
};

class Module {
 public:
  virtual ~Module() = default;
  /// `signature` is one of the program's own.
  [[nodiscard]] virtual std::shared_ptr<Kernel> kernel(const ptx::Signature& signature) = 0;
  /// A global or constant variable that the program defines.
  [[nodiscard]] virtual std::optional<Variable> variable(const std::string& name) = 0;
};

/// A launch of at least one block.
struct Launch {
  std::shared_ptr<Kernel> kernel;
  Dim3 grid;
  Dim3 block;
  std::size_t dynamic_shared_bytes = 0;
  bool cooperative = false;  ///< all blocks are resident at once, and may wait for the whole grid
  bool reaches_host_memory = false;  ///< the user's own, which is not the device's to guard
  std::vector<std::byte> arguments;  ///< laid out as the signature says
  std::vector<std::shared_ptr<Memory>> memory;  ///< to be kept until the kernel has finished
};

/// A point in a queue.
class Event {
 public:
  virtual ~Event() = default;
  [[nodiscard]] virtual bool is_done() = 0;
  virtual void synchronize() = 0;
  /// Both events are done, and are of one device.
  [[nodiscard]] virtual double milliseconds_since(Event& start) = 0;
};

/// Work that runs in order. A kernel's failure is thrown by the next call that waits for the
/// queue. Destroying a queue waits for its work. No copy is empty.
class Queue {
 public:
  virtual ~Queue() = default;
  /// Has finished with `from` when it returns.
  virtual void upload(const Place& to, std::span<const std::byte> from) = 0;
  /// Waits for the queue, then fills `to`.
  virtual void download(std::span<std::byte> to, const Place& from) = 0;
  virtual void launch(Launch launch) = 0;
  [[nodiscard]] virtual std::shared_ptr<Event> record() = 0;
  /// Past `limit`, stops the work if the device can, and fails with `ErrorCode::time_limit`.
  virtual void synchronize(std::optional<std::chrono::duration<double>> limit) = 0;
};

class Device {
 public:
  virtual ~Device() = default;
  [[nodiscard]] virtual const DeviceInfo& info() const = 0;
  [[nodiscard]] virtual MemoryInfo memory() = 0;
  /// `bytes` is not 0.
  [[nodiscard]] virtual std::shared_ptr<Memory> allocate(std::size_t bytes) = 0;
  [[nodiscard]] virtual std::shared_ptr<Module> load(const Program& program,
                                                     const LoadOptions& options) = 0;
  [[nodiscard]] virtual std::shared_ptr<Queue> make_queue() = 0;
};

}  // namespace heddle::backend
