#pragma once

#include <memory>
#include <vector>

#include "backend/backend.hpp"
#include "backend/host/block.hpp"

namespace heddle::host {

/// A kernel that a host queue can run.
class Kernel : public backend::Kernel {
 public:
  [[nodiscard]] virtual std::shared_ptr<Executable> executable(Dim3 block, Reach reach) = 0;
};

/// `HEDDLE_THREADS`, or else the processors that this process may use.
[[nodiscard]] int thread_count();

class Scheduler;

/// The one that all host devices share.
[[nodiscard]] Scheduler& scheduler();

/// A queue whose launches must be of `host::Kernel`s.
[[nodiscard]] std::shared_ptr<backend::Queue> make_queue();

/// Compiles the kernels now, so that no replay has to.
[[nodiscard]] std::shared_ptr<const backend::Graph> make_graph(
    std::vector<backend::Command> commands);

}  // namespace heddle::host
