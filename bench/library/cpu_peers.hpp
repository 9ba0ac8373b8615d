#pragma once

// The peers work on the very buffers that Heddle does, with as many threads.

#include <string>
#include <vector>

#include "contest.hpp"

namespace heddle::bench {

/// Sets the peers' threads, and says which builds and kernels they are.
[[nodiscard]] std::string start_cpu_peers(int threads);

/// The ways in which OpenBLAS, FFTW or a plain copy does the problem, or as much.
[[nodiscard]] std::vector<Contender> cpu_peers(const Stream& stream, const Problem& problem);

}  // namespace heddle::bench
