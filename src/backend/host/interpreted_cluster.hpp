#pragma once

#include <memory>

#include "backend/host/block.hpp"

namespace heddle::host {

/// All blocks of a cluster as one, for a kernel in which they reach one another. Its
/// `block_index` is that of the cluster.
[[nodiscard]] std::unique_ptr<Block> make_interpreted_cluster(const Code& code, Dim3 shape);

}  // namespace heddle::host
