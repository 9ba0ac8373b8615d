#pragma once

// A kernel as the host devices run it: one flat list of simple steps, with calls inlined,
// variables at addresses, and every operand exactly as wide as its step wants.

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "backend/host/meaning.hpp"
#include "heddle/ptx/module.hpp"

namespace heddle::host {

/// An index into `Code::register_bits`.
using Register = std::uint32_t;

/// The spaces whose addresses are 32-bit offsets from a base. Global addresses are generic ones.
enum class Window : std::uint8_t { shared, local, constant, param };
constexpr std::size_t window_count = 4;

/// Where a window's data starts. Compilers form addresses a little outside an array and mend them
/// with the access's offset; this keeps those positive.
constexpr std::uint32_t window_start = 16 * 1024;

/// Shared memory that CUDA's own headers use. It lies just before the window's data.
constexpr std::uint32_t reserved_shared_bytes = 1024;

/// The top four bits of a shared address are 0 in the block's own memory, and else one more than
/// the rank of the block. A generic address in another block is `remote_base` plus such a one.
constexpr int block_tag_shift = 28;
constexpr std::uint32_t most_cluster_blocks = 14;
constexpr Bits remote_base = Bits{0xff00} << 32;

[[nodiscard]] constexpr Bits block_tag(std::uint32_t rank) {
  return Bits{rank + 1} << block_tag_shift;
}
/// A `tag` of 0 leaves the address as it is.
[[nodiscard]] constexpr Bits with_tag(Bits address, Bits tag) {
  return tag == 0 ? address : address % block_tag(0) + tag;
}

/// Those that PTX can name. Each four warps have another, for `wgmma`.
constexpr std::uint32_t named_barriers = 16;
constexpr std::uint32_t barrier_count = named_barriers + 8;

/// Each thread's, in a kernel with recursion or `alloca`.
constexpr std::uint32_t stack_bytes = 64 * 1024;

/// What a `query` step reads.
struct Query {
  enum class Kind : std::uint8_t {
    special,
    window_base,  ///< the generic address of the window's offset 0
    window_size,
    globals,         ///< the address of the module's global variables
    local_frame,     ///< this thread's offset in the local window
    dynamic_shared,  ///< the offset of dynamic shared memory
    grid_workspace,  ///< where a cooperative launch counts its blocks; 0 in any other
    launch_number,
    shared_bytes,   ///< static and dynamic
    cluster_shape,  ///< along the axis of `special`, which is a `%cluster_nctaid`
  };
  Kind kind = Kind::special;
  ptx::Special special{};
  Window window{};

  [[nodiscard]] int cluster_axis() const {
    return static_cast<int>(special) - static_cast<int>(ptx::Special::cluster_nctaid_x);
  }
};

struct Source {
  bool is_register = false;
  std::uint64_t value = 0;  ///< the register, or the constant's bits

  static Source of(Register reg) { return {true, reg}; }
  static Source constant(std::uint64_t bits) { return {false, bits}; }
  [[nodiscard]] Register reg() const { return static_cast<Register>(value); }
};

enum class Action : std::uint8_t {
  compute,  ///< results[0] = meaning(sources)
  query,
  load,      ///< sources: the address
  store,     ///< sources: the address, then the values
  atomic,    ///< on one element, even of a vector; sources: the address, then the operands
  fence,     ///< or a `nanosleep`
  prefetch,  ///< sources: a global address, which may be any
  branch,    ///< to `target` if the predicate sources[0] equals `branch_on`
  barrier,   ///< sources: the barrier, the thread count or 0, and a predicate to reduce
  warp,      ///< sources: three operands, the mask of members, and a matrix step's fragments
  async,     ///< a copy (see `CopySource`), a test or change of an `mbarrier` (sources: its address
             ///< and a number), a half of `barrier.cluster`, or a step that `only_orders`
  call,      ///< of a `LibraryCall`, with up to four sources and one result
  trap,
  exit,
};

/// The functions that CUDA gives to every kernel.
enum class LibraryCall : std::uint8_t {
  print,           ///< the format and the arguments' address
  note_assertion,  ///< the text, the file, the line and the thread; a trap follows
  allocate,        ///< the size, and perhaps an alignment
  release,         ///< gives whether the address was one of the heap's
};

/// Why a kernel stops at a trap.
enum class Trap : std::uint8_t {
  instruction,
  assertion,
  stack_overflow,
  unknown_function,
  unknown_branch,
  unknown_allocation,
  bulk_copy,
};

constexpr std::size_t member_mask_source = 3;

class MatrixOperation;

/// Whether it groups asynchronous operations, waits for such groups, or is a fence between proxies.
/// Where each operation ends before the next step, these have nothing to do.
[[nodiscard]] bool only_orders(const ptx::Form& form);

struct Step {
  Action action;
  ptx::Form form;
  std::vector<Register> results;
  std::vector<Source> sources;
  Meaning meaning = nullptr;
  std::shared_ptr<const MatrixOperation> matrix;  ///< of a warp step on fragments
  Query query;
  std::optional<Window> window;  ///< of an access; none for a generic address
  std::int64_t offset = 0;       ///< added to an access's address
  std::uint32_t target = 0;
  bool branch_on = true;
  LibraryCall callee{};
  Trap trap{};
  std::uint32_t parameter =
      0;  ///< from 1: the call parameter that it accesses or takes the address of
  bool begins_instruction = false;  ///< the first step of a PTX instruction
  bool is_own_branch = false;       ///< a `bra` or a `ret` of the PTX
  int text_line = 0;
  ptx::SourceLine source;

  /// Whether a loop with it may be waiting for another thread's store.
  [[nodiscard]] bool polls() const;
  [[nodiscard]] bool only_orders() const { return host::only_orders(form); }
  /// Whether this is a fence, or a load or store that other threads may rely on the order of.
  [[nodiscard]] bool is_ordered() const;

  /// Of a barrier step whose first source is `name`.
  [[nodiscard]] std::size_t barrier_named(Bits name) const {
    return name % (form.opcode() == ptx::Opcode::wgmma ? barrier_count : named_barriers);
  }

  // Of an access. A `.b128` is two elements.
  [[nodiscard]] ptx::Type element_type() const;
  [[nodiscard]] int element_count() const;
  /// Whether another thread must see all of its elements change or none. The ISA promises that only
  /// for `.b128`, but GPUs give it for 16 bytes, and CUB's scans between blocks count on it.
  [[nodiscard]] bool is_indivisible() const;
};

/// How variables are laid out.
enum class Packing : std::uint8_t {
  dense,
  apart,  ///< so that an address tells which variable it has strayed from
};

/// Where variables are apart, each of a window has 2^20 addresses to itself.
constexpr int slot_bits = 20;

/// A shared or local variable, or a kernel's parameter, that has a slot of its own.
struct Extent {
  std::string name;
  Window window;
  std::uint32_t address;
  std::uint32_t dense_offset;  ///< from the start of the window's data, were they not apart
  std::uint32_t bytes;
};

struct Code {
  std::string name;
  std::vector<Step> steps;  ///< the last is an exit
  std::vector<std::uint8_t> register_bits;
  std::uint32_t static_shared_bytes = 0;  ///< up to the start of dynamic shared memory
  std::uint32_t frame_bytes = 0;          ///< local memory, for each thread
  std::uint32_t argument_bytes = 0;
  std::vector<Extent> extents;           ///< if its variables are apart
  std::vector<Register> known_pointers;  ///< those that a `cvta` of global memory reads
  bool is_debug = false;
  bool has_routines = false;          ///< functions that are not inlined
  bool has_remote_addresses = false;  ///< its module can make those of other blocks' shared memory
  bool spans_cluster = false;         ///< the blocks of a cluster reach, or wait for, one another

  std::string file;  ///< of the PTX
  std::map<int, std::string> source_files;

  /// Whether it may wait for something other than the barriers of its own cluster.
  [[nodiscard]] bool polls_memory() const;
  /// In the user's source where there is line information, else in the PTX.
  [[nodiscard]] Location location_of(const Step& step) const;
};

}  // namespace heddle::host
