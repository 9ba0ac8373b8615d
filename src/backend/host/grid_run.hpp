#pragma once

#include <atomic>
#include <exception>
#include <memory>
#include <mutex>

#include "backend/host/block.hpp"
#include "heddle/error.hpp"

namespace heddle::host {

/// How many blocks a host thread keeps alive while they wait for one another.
constexpr std::uint32_t most_resident_blocks = 256;

/// One launch, whose blocks any number of host threads take in rising order.
class GridRun {
 public:
  GridRun(backend::Launch launch, std::shared_ptr<Executable> executable, int threads);

  [[nodiscard]] std::uint64_t block_count() const { return block_count_; }
  [[nodiscard]] bool has_unclaimed_blocks() const;
  /// Runs blocks until none is left to claim and those that this thread began have ended.
  void work() noexcept;
  /// Ends the launch soon with this error, unless it has one.
  void abort(std::exception_ptr error);
  /// Only once no thread is in `work`.
  [[nodiscard]] const std::exception_ptr& error() const { return error_; }
  [[nodiscard]] const std::string& kernel_name() const { return executable_->code().name; }

 private:
  struct Share;

  bool claim(Share& share);
  void run_blocks(Share& share);

  backend::Launch launch_;
  std::shared_ptr<Executable> executable_;
  Dim3 grid_;  // of clusters, where each runs as one block
  std::uint64_t block_count_;
  int threads_;
  std::uint64_t number_;
  std::optional<Allocation> workspace_;  // of a cooperative launch
  std::mutex error_mutex_;
  std::exception_ptr error_;
  std::atomic<bool> stop_ = false;
  // Kernels poll `stop_` in their loops, so claims must not disturb its cache line.
  [[maybe_unused]] std::array<std::byte, 64> spacing_{};
  std::atomic<std::uint64_t> next_block_ = 0;
};

}  // namespace heddle::host
