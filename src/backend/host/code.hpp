#pragma once

// A kernel as the host devices run it: one flat list of simple steps, with calls inlined,
// variables at addresses, and every operand exactly as wide as its step wants.

#include <array>
#include <cstdint>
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
    shared_bytes,  ///< static and dynamic
  };
  Kind kind = Kind::special;
  ptx::Special special{};
  Window window{};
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
  load,     ///< sources: the address
  store,    ///< sources: the address, then the values
  atomic,   ///< on one element, even of a vector; sources: the address, then the operands
  fence,    ///< or a `nanosleep`
  branch,   ///< to `target` if the predicate sources[0] equals `branch_on`
  barrier,  ///< sources: the barrier, the thread count or 0, and a predicate to reduce
  warp,     ///< sources: three operands, then the mask of members
  call,     ///< of a `LibraryCall`, with up to four sources and one result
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
};

constexpr std::size_t member_mask_source = 3;

struct Step {
  Action action;
  ptx::Form form;
  std::vector<Register> results;
  std::vector<Source> sources;
  Meaning meaning = nullptr;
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
  /// Whether this is a fence, or a load or store that other threads may rely on the order of.
  [[nodiscard]] bool is_ordered() const;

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
  std::vector<Extent> extents;  ///< if its variables are apart
  bool is_debug = false;
  bool has_routines = false;  ///< functions that are not inlined

  std::string file;  ///< of the PTX
  std::map<int, std::string> source_files;

  /// In the user's source where there is line information, else in the PTX.
  [[nodiscard]] Location location_of(const Step& step) const;
};

}  // namespace heddle::host
