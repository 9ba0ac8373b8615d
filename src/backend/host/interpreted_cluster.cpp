#include "backend/host/interpreted_cluster.hpp"

#include "backend/host/cluster.hpp"
#include "backend/host/interpreter.hpp"

namespace heddle::host {
namespace {

class InterpretedCluster final : public Block {
 public:
  InterpretedCluster(const Code& code, Dim3 shape)
      : Block(code, shape), code_(code), shape_(shape), polls_memory_(code.polls_memory()) {}

  void bind(const backend::Launch& launch, const ModuleMemory& module,
            const std::atomic<bool>& stop) override {
    cluster_ = launch.cluster;
    members_.resize(cluster_.count());
    PeerBases bases{};
    for (std::size_t rank = 0; rank < members_.size(); ++rank) {
      std::unique_ptr<InterpretedBlock>& member = members_[rank];
      if (!member) member = std::make_unique<InterpretedBlock>(code_, shape_, true);
      member->bind(launch, module, stop);
      BlockContext& own = member->context();
      own.cluster_barrier = &barrier_;
      own.first_cluster_thread = static_cast<std::uint32_t>(rank * shape_.count());
      bases[rank] = own.window_base[static_cast<std::size_t>(Window::shared)];
    }
    for (const auto& member : members_) member->context().peer_bases = bases;
    context() = members_.front()->context();
  }

  Outcome start() override {
    barrier_.reset(members_.size() * shape_.count());
    const BlockContext given = context();
    running_.clear();
    running_.reserve(members_.size());
    for (std::uint32_t rank = 0; rank < members_.size(); ++rank) {
      BlockContext& own = running_.emplace_back(members_[rank].get())->context();
      own.block_index = block_of_cluster(given.block_index, cluster_, rank);
      own.launch_number = given.launch_number;
      own.grid_workspace = given.grid_workspace;
      members_[rank]->reset();
    }
    return resume();
  }

  Outcome resume() override {
    do {
      for (InterpretedBlock*& member : running_) {
        // For the report of a failure, which may leave by a signal.
        current_ = member;
        context().block_index = member->context().block_index;
        context().library = member->context().library;
        const Outcome outcome = member->resume();
        if (outcome > Outcome::yielded) return outcome;
        if (outcome == Outcome::finished) member = nullptr;
      }
      std::erase(running_, nullptr);
    } while (!running_.empty() && !polls_memory_);
    return running_.empty() ? Outcome::finished : Outcome::yielded;
  }

  [[nodiscard]] Whereabouts whereabouts() const override { return current_->whereabouts(); }

 private:
  const Code& code_;
  Dim3 shape_;
  bool polls_memory_;
  Dim3 cluster_;
  std::vector<std::unique_ptr<InterpretedBlock>> members_;
  std::vector<InterpretedBlock*> running_;
  const InterpretedBlock* current_ = nullptr;
  ClusterBarrier barrier_;
};

}  // namespace

std::unique_ptr<Block> make_interpreted_cluster(const Code& code, Dim3 shape) {
  return std::make_unique<InterpretedCluster>(code, shape);
}

}  // namespace heddle::host
