#pragma once

// What the device remembers from one command to the next. One command at a time uses it.

#include <deque>
#include <list>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "backend/check/analysis.hpp"
#include "backend/check/block_order.hpp"
#include "backend/host/arena.hpp"
#include "heddle/check.hpp"

namespace heddle::check {

/// Names a command.
struct Turn {
  std::uint64_t queue = 0;
  std::uint64_t number = 0;  ///< among those of all queues, from 1
};

/// A command's place in the order that queues, events and the host's waits give.
struct Moment {
  Turn turn;
  /// For each queue with earlier commands that this one does not follow, the last that it does.
  std::vector<Turn> limits;
  /// This and all later commands follow those before this number.
  std::uint64_t settled = 0;

  [[nodiscard]] bool follows(Turn earlier) const;
};

/// An upload, a download, a copy or a fill, on one range of addresses.
struct Transfer {
  Turn turn;
  std::uint64_t start;
  std::uint64_t bytes;
  bool writes;
};

/// A buffer or a variable.
struct Region {
  enum class Kind : std::uint8_t {
    device,
    host,  ///< the host may read and write it unseen
    heap,
    shared,
    local,
    constant,
    parameter,
  };

  /// Each of `threads` has a copy of its own, `copy_stride` bytes after the last.
  Region(Kind region_kind, std::string region_name, std::uint64_t address, std::uint64_t size,
         std::byte* first_byte, std::uint32_t threads = 1, std::uint64_t copy_stride = 0);

  [[nodiscard]] bool holds(std::uint64_t address, std::uint64_t size) const {
    return address - start < bytes && size <= bytes - (address - start);
  }
  [[nodiscard]] std::uint64_t shadow_offset(std::uint64_t address, std::uint32_t thread = 0) const {
    return address - start / Shadow::sector_bytes * Shadow::sector_bytes + thread * shadow_stride;
  }
  [[nodiscard]] bool is_global() const { return kind <= Kind::heap; }
  [[nodiscard]] bool is_read_only() const { return kind >= Kind::constant; }

  Kind kind;
  bool is_freed = false;
  std::string name;  ///< none for a buffer
  std::uint64_t start;
  std::uint64_t bytes;
  std::byte* data;
  std::uint64_t data_stride;
  std::uint64_t shadow_stride;
  Shadow shadow;
  std::vector<Transfer> transfers;  ///< the latest that may yet meet a launch
  Releases releases;                ///< of shared memory
};

/// What it takes to tell of a launch's accesses.
struct LaunchRecord {
  std::shared_ptr<const AnalysedKernel> kernel;
  Dim3 grid;
  Dim3 block;
  std::vector<std::byte> arguments;
  Turn turn;
  std::uint32_t first_block = 0;
};

/// Where an undefined value came from.
struct Origin {
  Finding finding;  ///< with all but its use
  std::shared_ptr<const Sources> sources;
  bool has_raced = false;  ///< with the write that it was to read, which is the finding to give
};

class World {
 public:
  /// It takes the place of any freed region that it overlaps.
  Region& add(Region region);
  /// The user's own memory, which may overlap other such. `key` is a number of its own.
  void borrow(std::uint64_t key, Region region);
  void give_back(std::uint64_t key);
  /// It is remembered for a while, to tell a late access from a stray one.
  void free(std::uint64_t start);
  /// The one that has the address, or else one that lies near it; null if there is none.
  [[nodiscard]] Region* region_near(std::uint64_t address);

  /// For a kernel's `malloc` and `free`. The address is 0 where there is no room.
  [[nodiscard]] std::uint64_t allocate_from_heap(std::uint64_t bytes, std::uint64_t alignment);
  void free_to_heap(std::uint64_t start);

  /// Forgets the launches that nothing can race with any more.
  void settle(const Moment& moment);
  const LaunchRecord& add_launch(LaunchRecord launch);
  /// The blocks before this one are of launches that have been forgotten.
  [[nodiscard]] std::uint32_t first_unsettled_block() const;
  [[nodiscard]] const LaunchRecord& launch_of(std::uint32_t block) const;

  /// One for each step of each kernel.
  [[nodiscard]] OriginId add_origin(const AnalysedKernel& kernel, std::uint32_t step,
                                    Origin origin);
  [[nodiscard]] const Origin& origin(OriginId id) const { return origins_[id / 2 - 1]; }
  void note_race(OriginId id) { origins_[id / 2 - 1].has_raced = true; }

  /// Zeroed and untouched, for a cooperative launch.
  [[nodiscard]] std::uint64_t grid_workspace();

  /// Of global memory.
  [[nodiscard]] Releases& releases() { return releases_; }

 private:
  std::map<std::uint64_t, Region> regions_;
  std::list<std::pair<std::uint64_t, Region>> borrowed_;
  std::deque<std::uint64_t> freed_;
  std::deque<std::uint64_t> quarantine_;  // of the heap, so that addresses are not soon used again
  std::deque<LaunchRecord> launches_;
  std::uint32_t next_block_ = 0;
  std::vector<Origin> origins_;
  std::map<std::pair<const AnalysedKernel*, std::uint32_t>, std::size_t> origin_places_;
  Releases releases_;
  std::optional<host::Allocation> workspace_;
};

}  // namespace heddle::check
