#pragma once

#include <array>
#include <atomic>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "backend/host/arena.hpp"
#include "backend/host/code.hpp"
#include "base/fork.hpp"

namespace heddle::host {

/// An access through a window is refused unless its register is within this of the window's data.
/// Compiled code checks the register alone where its offset, and its lanes' spread, are below this.
constexpr std::uint32_t window_reach = 8 * 1024;
/// Accessible bytes on each side of a window's data: enough for all that the rule above admits.
constexpr std::uint64_t window_padding = std::uint64_t{64} * 1024;

/// The first `assert` that failed in a block.
struct FailedAssertion {
  std::string text;
  Location location;
  std::optional<std::uint32_t> thread;
};

/// What a block's library calls keep. It is not on their stack, which a fault abandons.
struct LibraryState {
  FailedAssertion assertion;
  std::string_view copy_fault;  ///< why a bulk copy has trapped
  // Of the `printf` in hand.
  std::string format;
  std::string specifier;
  std::string text;
  std::string output;
};

/// Which memory a launch may touch.
enum class Reach : std::uint8_t {
  arena,
  anywhere,  ///< the user's own memory too, which has no slack around it
};

[[nodiscard]] Reach reach_of(const backend::Launch& launch);

class ClusterBarrier;

/// The `window_base` of each block's shared memory, by rank; 0 beyond the cluster.
using PeerBases = std::array<std::uint64_t, most_cluster_blocks + 1>;

/// What a running block can see. Compiled code reads its fields by their offsets.
struct BlockContext {
  std::array<std::uint64_t, window_count> window_base{};
  std::array<std::uint64_t, window_count> window_size{};
  std::array<std::uint32_t, window_count> window_limit{};  ///< the highest offset admitted
  std::uint64_t arena_start = 0;
  std::uint64_t arena_size = 0;
  std::uint64_t trap_address = 0;
  std::uint64_t idle_address = 0;  ///< where lanes that are off may read and write
  std::uint64_t globals = 0;
  std::uint64_t grid_workspace = 0;
  std::uint64_t launch_number = 0;
  Dim3 block_index;
  Dim3 grid;
  std::uint32_t dynamic_shared_bytes = 0;
  const std::atomic<bool>* stop = nullptr;
  LibraryState* library = nullptr;
  Dim3 cluster;
  // If the kernel spans its cluster.
  std::uint32_t first_cluster_thread = 0;
  ClusterBarrier* cluster_barrier = nullptr;
  PeerBases peer_bases{};
  std::uint32_t blocks_at_once = 1;  ///< `Block::start` runs so many, which follow one another in x

  void set_window(Window window, std::uint64_t data, std::uint64_t size);
  /// The generic address, or one that faults if the kernel may not touch it.
  [[nodiscard]] std::byte* confine(std::uint64_t address) const {
    return reinterpret_cast<std::byte*>(address - arena_start < arena_size ? address
                                                                           : trap_address);
  }
  /// The same for an address in a window, or a generic one, that may be in another block.
  [[nodiscard]] std::byte* locate(std::optional<Window> window, std::uint64_t address) const {
    if (!window && address >> 32 != remote_base >> 32) return confine(address);
    const auto index = static_cast<std::size_t>(window.value_or(Window::shared));
    std::uint64_t base = window_base[index];
    address &= low_bits(32);
    if (index == static_cast<std::size_t>(Window::shared) && address >= block_tag(0)) {
      base = peer_bases[(address >> block_tag_shift) - 1];
      address %= block_tag(0);
    }
    return reinterpret_cast<std::byte*>(base != 0 && address <= window_limit[index] ? base + address
                                                                                    : trap_address);
  }
};

/// A module's variables.
struct ModuleMemory {
  std::optional<Allocation> allocation;
  std::uint64_t globals = 0;
  std::uint64_t constants = 0;
  std::uint64_t constant_bytes = 0;
};

enum class Outcome : std::uint8_t {
  finished,
  yielded,  ///< it may be waiting for another block
  stopped,
  // The rest are failures.
  trapped,
  misaligned,
  strayed,  ///< to an illegal address
  deadlocked,
};

/// Where a block was when it failed, as far as is known.
struct Whereabouts {
  const Step* step = nullptr;
  std::optional<std::uint32_t> thread;
};

/// The memory and the threads of one resident block. One object serves many blocks in turn.
class Block {
 public:
  Block(const Code& code, Dim3 shape) : code_(code), shape_(shape) {}
  virtual ~Block() = default;

  virtual void bind(const backend::Launch& launch, const ModuleMemory& module,
                    const std::atomic<bool>& stop);
  [[nodiscard]] BlockContext& context() { return context_; }

  /// Runs the block at `context().block_index` from its beginning.
  virtual Outcome start() = 0;
  [[nodiscard]] virtual std::uint32_t most_blocks_at_once() const { return 1; }
  /// Goes on after `Outcome::yielded`.
  virtual Outcome resume() = 0;
  [[nodiscard]] virtual Whereabouts whereabouts() const = 0;

 private:
  const Code& code_;
  Dim3 shape_;
  std::optional<Allocation> memory_;
  std::uint64_t shared_capacity_ = 0;
  BlockContext context_;
  LibraryState library_;
};

/// A kernel that is ready to run at one block shape.
class Executable {
 public:
  Executable(std::shared_ptr<const Code> code, std::shared_ptr<const ModuleMemory> module,
             Dim3 shape);
  virtual ~Executable() = default;

  [[nodiscard]] const Code& code() const { return *code_; }
  [[nodiscard]] const ModuleMemory& module() const { return *module_; }
  [[nodiscard]] Dim3 shape() const { return shape_; }
  /// Whether a block may wait for another.
  [[nodiscard]] bool polls() const { return polls_; }
  [[nodiscard]] bool prints() const { return prints_; }

  /// How it runs, with what its launches so far have shown.
  [[nodiscard]] virtual ExecutionPlan plan() const = 0;

  [[nodiscard]] std::unique_ptr<Block> borrow_block();
  void return_block(std::unique_ptr<Block> block);

 private:
  [[nodiscard]] virtual std::unique_ptr<Block> make_block() const = 0;

  std::shared_ptr<const Code> code_;
  std::shared_ptr<const ModuleMemory> module_;
  Dim3 shape_;
  bool polls_;
  bool prints_;
  ForkSafeMutex mutex_;
  std::vector<std::unique_ptr<Block>> idle_blocks_;
};

/// What a query step gives that thread.
[[nodiscard]] Bits answer(const Query& query, const Code& code, Dim3 shape,
                          const BlockContext& context, std::uint32_t thread);

/// The x, y and z of the `index`th thread or block of `extent`.
[[nodiscard]] Dim3 coordinates_of(std::uint64_t index, Dim3 extent);

/// What `%clock64` and `%globaltimer` read: nanoseconds.
[[nodiscard]] std::uint64_t read_clock();

}  // namespace heddle::host
