#pragma once

// Guesses which global accesses pass once through a large array. A wrong guess only costs time.

#include <cstdint>
#include <vector>

#include "backend/cpu/cut_into_chunks.hpp"
#include "heddle/dim3.hpp"

namespace heddle::cpu {

struct Streams {
  /// By step: the next block in x will access what follows, and this block will not come back.
  std::vector<bool> is_continued;
  /// By step: a store to an array that the kernel never reads.
  std::vector<bool> is_output;
  std::int64_t output_bytes = 0;  ///< at least, for each thread
  /// Only a locked instruction orders a store that goes past the caches. The end of a launch has
  /// one, but a fence may not.
  bool may_pass_caches = false;

  /// From how many blocks on the outputs outgrow the last cache.
  [[nodiscard]] std::uint64_t least_blocks_to_stream(Dim3 block) const;
};

[[nodiscard]] Streams find_streams(const host::Code& code);

/// Marks the short grid-stride loops. A gang that ran one to its end would touch a line or two in
/// each page.
void mark_sweeps(const host::Code& code, Chunks& chunks);

}  // namespace heddle::cpu
