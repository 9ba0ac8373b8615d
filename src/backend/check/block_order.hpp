#pragma once

// Happens-before, as the threads of one block know it.
//
// A block has one clock, which ticks whenever any of its threads synchronises. Barriers of the
// whole block and of a whole warp are just times on it. Only finer order needs a thread's own
// knowledge.
//
// An asynchronous access is made when it is issued, but by an agent of its own. It precedes only
// what follows a wait that has learnt of its end.

#include <array>
#include <unordered_map>
#include <vector>

#include "backend/check/knowledge.hpp"
#include "backend/check/shadow.hpp"
#include "backend/host/meaning_warp.hpp"

namespace heddle::check {

using host::Lanes;

struct ThreadOrder {
  /// For the block's own threads, and for all.
  struct Scoped {
    Knowledge near;
    Knowledge wide;
  };

  Knowledge known;
  Scoped fenced;    ///< what it knew at its last fence, which a later strong write releases
  Scoped observed;  ///< what its strong reads have seen released, which a later fence acquires

  void join(const ThreadOrder& other);
};

/// What the writes to one place have released.
struct Release {
  Knowledge wide;
  std::unordered_map<std::uint32_t, Knowledge> near;  ///< by block
};

/// By address.
using Releases = std::unordered_map<std::uint64_t, Release>;

class BlockOrder {
 public:
  void reset(std::uint32_t block, std::uint32_t warps, bool is_in_cluster);

  [[nodiscard]] std::uint32_t block() const { return block_; }
  [[nodiscard]] std::uint32_t now() const { return now_; }
  /// Whether the access happens before what `thread` does next, leaving aside the order of
  /// launches.
  [[nodiscard]] bool precedes(const Access& access, std::uint32_t thread) const {
    if (access.is_asynchronous()) return has_ended(access, threads_[thread].known);
    if (access.block == block_) {
      if (access.time < block_time_ || access.thread() == thread) return true;
      if (access.warp == thread / 32 && access.time < warp_times_[access.warp]) return true;
    }
    return has_learnt_ && is_known(access, thread);
  }
  /// Whether a barrier of the whole block has come after it.
  [[nodiscard]] bool precedes_all(const Access& access) const {
    if (access.is_asynchronous()) return has_ended(access, known_to_all_);
    return access.block == block_ && access.time < block_time_;
  }
  [[nodiscard]] bool has_fenced(std::uint32_t thread) const {
    return !threads_[thread].fenced.near.empty();
  }

  // A thread that has exited counts as having come.
  void synchronize_block();
  void synchronize_warp(std::uint32_t warp);
  /// The two halves of any other barrier.
  [[nodiscard]] ThreadOrder gather(std::uint32_t warp, Lanes lanes);
  void spread(const ThreadOrder& gathered, std::uint32_t warp, Lanes lanes);

  void fence(const ptx::Form& form, std::uint32_t thread);
  /// A strong read.
  void observe(const ptx::Form& form, std::uint32_t thread, const Releases& releases,
               std::uint64_t address);
  /// A strong write. An atomic update adds to what earlier writes released.
  void publish(const ptx::Form& form, std::uint32_t thread, Releases& releases,
               std::uint64_t address, bool is_update);

  /// Gives the new time.
  std::uint32_t tick();
  /// All that happens before what the thread does next.
  [[nodiscard]] Knowledge past_of(std::uint32_t thread);
  /// What an arrival at an `mbarrier` or a cluster's barrier passes on.
  [[nodiscard]] Knowledge released_by(const ptx::Form& form, std::uint32_t thread);
  /// The other half. A relaxed wait leaves it to a later fence.
  void learn(const Knowledge& news, std::uint32_t warp, Lanes lanes, bool is_relaxed = false);
  /// That the accesses like this asynchronous one, up to its time, are over.
  [[nodiscard]] static Knowledge end_of(const Access& access);

 private:
  [[nodiscard]] bool is_known(const Access& access, std::uint32_t thread) const;
  [[nodiscard]] static bool has_ended(const Access& access, const Knowledge& known);
  [[nodiscard]] bool is_wide(const ptx::Form& form) const;
  void share(std::size_t first, std::size_t count);

  std::uint32_t block_ = 0;
  std::uint32_t now_ = 0;
  std::uint32_t block_time_ = 0;
  std::array<std::uint32_t, 32> warp_times_{};
  std::vector<ThreadOrder> threads_;
  Knowledge known_to_all_;  // at the last barrier of the whole block
  bool is_in_cluster_ = false;
  bool has_learnt_ = false;  // some thread's order is not empty
  bool has_news_ = false;    // and they may differ
};

}  // namespace heddle::check
