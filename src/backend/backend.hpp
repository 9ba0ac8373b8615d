#pragma once

// What a device must provide. The runtime has checked every argument before it calls any of this.
// Each object keeps alive what it needs, and any of them may be used from any thread.

#include <array>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "heddle/device_info.hpp"
#include "heddle/element_type.hpp"
#include "heddle/program.hpp"
#include "heddle/ptx/signature.hpp"
#include "heddle/swizzle.hpp"

namespace heddle::backend {

class Pool;

/// Throws: for what only a device with a native API has.
[[noreturn]] void fail_without_native_handles();

enum class MemoryKind : std::uint8_t {
  device,
  pinned,  ///< on the host, where the device reaches it too
};

/// One allocation. Whoever holds it keeps it from being freed or used for anything else.
class Memory {
 public:
  virtual ~Memory() = default;
  [[nodiscard]] virtual std::uint64_t address() const = 0;
  /// Null unless it is pinned or registered.
  [[nodiscard]] virtual std::byte* host_address() const { return nullptr; }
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
  [[nodiscard]] virtual void* native_handle() { fail_without_native_handles(); }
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
  Dim3 cluster;                                 ///< in blocks, 8 at most; it divides the grid
};

/// A view, and the box of it that one bulk tensor copy moves.
struct TensorLayout {
  struct Axis {
    std::uint64_t extent;        ///< 1 to 2³²
    std::uint64_t stride_bytes;  ///< the element's size; on outer axes a multiple of 16 below 2⁴⁰
    std::uint32_t box;           ///< 1 to 256, counting the elements that `step` leaves out
    std::uint32_t step;          ///< 1 to 8; 1 on the innermost axis
  };

  std::uint64_t address = 0;  ///< a multiple of 16
  ElementType type{};
  std::vector<Axis> axes;  ///< 1 to 5, the innermost first, as PTX orders coordinates
  Swizzle swizzle = Swizzle::none;
  bool fill_with_nan = false;
  bool round_to_tf32 = false;
};

using EncodedTensorMap = std::array<std::byte, 128>;

/// A point in a queue.
class Event {
 public:
  virtual ~Event() = default;
  [[nodiscard]] virtual bool is_done() = 0;
  virtual void synchronize() = 0;
  /// Both events are done, and are of one device.
  [[nodiscard]] virtual double milliseconds_since(Event& start) = 0;
  [[nodiscard]] virtual void* native_handle() { fail_without_native_handles(); }
};

/// Runs of adjacent bytes, one for each index of the axes. Nothing is written twice, or both read
/// and written. With axes, both places are of the queue's device; without, one may be a peer's.
struct Copy {
  struct Axis {
    std::size_t extent;       ///< at least 2
    std::size_t from_stride;  ///< in bytes
    std::size_t to_stride;
  };

  Place from;
  Place to;
  std::size_t run_bytes = 0;
  std::vector<Axis> axes;  ///< by rising `to_stride`
};

/// Adjacent, aligned words of 1, 2 or 4 bytes.
struct Fill {
  Place to;
  std::size_t words = 0;
  std::size_t word_bytes = 0;
  std::uint32_t word = 0;
};

/// Later work waits for an event of this device or a peer, and fails if the event's work did.
struct Wait {
  std::shared_ptr<Event> event;
};

/// Keeps memory until the earlier work has finished, which may know it only by its address.
struct Hold {
  std::shared_ptr<Memory> memory;
};

class Graph;

struct Replay {
  std::shared_ptr<const Graph> graph;
};

/// All that a queue does, as values, so that it can be recorded or inspected. None is empty.
using Command = std::variant<Launch, Copy, Fill, Wait, Hold, Replay>;

/// Commands that run in order, none a `Wait` or a `Replay`, and whatever a device has made of them.
class Graph {
 public:
  explicit Graph(std::vector<Command> commands) : commands_(std::move(commands)) {}
  virtual ~Graph() = default;

  [[nodiscard]] const std::vector<Command>& commands() const { return commands_; }

 private:
  std::vector<Command> commands_;
};

/// Work that runs in order. A kernel's failure is thrown by the next call that waits for the
/// queue. Destroying a queue waits for its work.
class Queue {
 public:
  virtual ~Queue() = default;
  /// Does not wait for earlier work, and keeps the command until it has finished.
  virtual void submit(Command command) = 0;
  /// Makes the copy now, if that takes no wait. Otherwise the runtime stages it.
  [[nodiscard]] virtual bool try_upload(const Place& /*to*/, std::span<const std::byte> /*from*/) {
    return false;
  }
  /// Waits for the queue, then fills `to`.
  virtual void download(std::span<std::byte> to, const Place& from) = 0;
  [[nodiscard]] virtual std::shared_ptr<Event> record() = 0;
  /// Past `limit`, stops the work if the device can, and fails with `ErrorCode::time_limit`.
  virtual void synchronize(std::optional<std::chrono::duration<double>> limit) = 0;
  /// Waits for the commands, and leaves a failure to the next `synchronize`.
  virtual void drain() noexcept = 0;
  [[nodiscard]] virtual void* native_handle() { fail_without_native_handles(); }
};

/// No size that it is given is 0.
class Device {
 public:
  virtual ~Device() = default;
  [[nodiscard]] virtual const DeviceInfo& info() const = 0;

  [[nodiscard]] virtual MemoryInfo memory() = 0;
  /// Aligned to 256 bytes, and not cleared.
  [[nodiscard]] virtual std::shared_ptr<Memory> allocate(MemoryKind kind, std::size_t bytes) = 0;
  [[nodiscard]] virtual Pool& pool() = 0;
  [[nodiscard]] virtual std::shared_ptr<Memory> register_memory(std::span<std::byte> memory) = 0;
  [[nodiscard]] virtual std::shared_ptr<Memory> adopt_memory(std::uint64_t address,
                                                             std::size_t bytes) = 0;

  [[nodiscard]] virtual std::shared_ptr<Module> load(const Program& program,
                                                     const LoadOptions& options) = 0;
  [[nodiscard]] virtual std::shared_ptr<Queue> make_queue() = 0;
  [[nodiscard]] virtual std::shared_ptr<const Graph> make_graph(std::vector<Command> commands) = 0;
  /// What a kernel takes for a tensor map. By default this refuses.
  [[nodiscard]] virtual EncodedTensorMap encode(const TensorLayout& layout);

  /// Whether its queues can wait for the events of another device, and copy its memory.
  [[nodiscard]] virtual bool is_peer(const Device& /*other*/) const { return false; }
  /// Comes before each copy to or from a peer.
  virtual void connect(Device& /*peer*/) {}

  [[nodiscard]] virtual void* native_handle() { fail_without_native_handles(); }
  [[nodiscard]] virtual std::shared_ptr<Queue> adopt_queue(void* /*handle*/) {
    fail_without_native_handles();
  }
  [[nodiscard]] virtual std::shared_ptr<Event> adopt_event(void* /*handle*/) {
    fail_without_native_handles();
  }
};

}  // namespace heddle::backend
