#include "backend/host/grid_run.hpp"

#include <algorithm>
#include <cstdio>

#include "backend/host/cluster.hpp"
#include "backend/host/failure.hpp"
#include "backend/host/processor.hpp"

namespace heddle::host {
namespace {

std::uint64_t next_launch_number() {
  static std::atomic<std::uint64_t> launches = 0;
  return launches.fetch_add(1, std::memory_order_relaxed) + 1;
}

void advance(Dim3& index, std::uint32_t count, Dim3 grid) {
  index.x += count;
  if (index.x < grid.x) return;
  index.x = 0;
  if (++index.y < grid.y) return;
  index.y = 0;
  ++index.z;
}

}  // namespace

/// One host thread's part. It lives outside `run_blocks`, which a fault abandons.
struct GridRun::Share {
  GridRun& run;
  Dim3 next_index;
  std::uint64_t claimed = 0;  // blocks from `next_index` on
  std::unique_ptr<Block> current;
  std::vector<std::unique_ptr<Block>> yielded;
  Outcome outcome = Outcome::finished;
};

GridRun::GridRun(backend::Launch launch, std::shared_ptr<Executable> executable, int threads)
    : launch_(std::move(launch)),
      executable_(std::move(executable)),
      grid_(executable_->code().spans_cluster ? clusters_of(launch_.grid, launch_.cluster)
                                              : launch_.grid),
      block_count_(grid_.count()),
      threads_(threads),
      number_(next_launch_number()) {
  constexpr std::uint64_t workspace_bytes = 64;
  if (launch_.cooperative) workspace_.emplace(workspace_bytes);
}

bool GridRun::has_unclaimed_blocks() const {
  return next_block_.load(std::memory_order_relaxed) < block_count_ &&
         !stop_.load(std::memory_order_relaxed);
}

bool GridRun::claim(Share& share) {
  constexpr std::uint64_t longest_run = 1024;
  if (!has_unclaimed_blocks()) return false;
  // Long runs keep neighbouring blocks on one core; they shrink, so that all threads end together.
  const std::uint64_t left =
      block_count_ - std::min(next_block_.load(std::memory_order_relaxed), block_count_);
  const std::uint64_t length =
      executable_->polls()
          ? 1
          : std::clamp<std::uint64_t>(left / (std::uint64_t{4} * threads_), 1, longest_run);
  const std::uint64_t first = next_block_.fetch_add(length, std::memory_order_relaxed);
  if (first >= block_count_) return false;
  share.next_index = coordinates_of(first, grid_);
  share.claimed = std::min(length, block_count_ - first);
  return true;
}

void GridRun::run_blocks(Share& share) {
  // After a block yields, new blocks and the oldest that yielded take turns.
  bool resume_next = false;
  while (!stop_.load(std::memory_order_relaxed)) {
    const bool may_start =
        (!resume_next || share.yielded.empty()) && share.yielded.size() < most_resident_blocks;
    if (may_start && (share.claimed > 0 || claim(share))) {
      if (!share.current) {
        share.current = executable_->borrow_block();
        share.current->bind(launch_, executable_->module(), stop_);
        share.current->context().launch_number = number_;
        share.current->context().grid_workspace = workspace_ ? workspace_->address() : 0;
      }
      share.current->context().block_index = share.next_index;
      const auto count = static_cast<std::uint32_t>(std::min<std::uint64_t>(
          {share.current->most_blocks_at_once(), grid_.x - share.next_index.x, share.claimed}));
      share.current->context().blocks_at_once = count;
      advance(share.next_index, count, grid_);
      share.claimed -= count;
      share.outcome = share.current->start();
      resume_next = true;
    } else if (!share.yielded.empty()) {
      if (share.current) executable_->return_block(std::move(share.current));
      share.current = std::move(share.yielded.front());
      share.yielded.erase(share.yielded.begin());
      share.outcome = share.current->resume();
      resume_next = share.outcome == Outcome::finished;
    } else {
      return;
    }
    if (share.outcome == Outcome::yielded) {
      share.yielded.push_back(std::move(share.current));
    } else if (share.outcome != Outcome::finished) {
      return;
    }
  }
}

void GridRun::work() noexcept {
  try {
    Share share{*this};
    const StandardFloatingPoint modes;
    const bool faulted = !run_catching_faults(
        Arena::instance().reservation(),
        [](void* state) {
          static_cast<Share*>(state)->run.run_blocks(*static_cast<Share*>(state));
        },
        &share);
    if (faulted) share.outcome = Outcome::strayed;
    if (executable_->prints()) std::fflush(stdout);
    if (share.outcome > Outcome::stopped)
      fail_in_block(executable_->code(), launch_, share.current->context(), share.outcome,
                    share.current->whereabouts());
    if (share.current) executable_->return_block(std::move(share.current));
  } catch (const std::bad_alloc&) {
    abort(std::make_exception_ptr(
        UnavailableError(ErrorCode::out_of_memory,
                         "there is no memory for a block of kernel '" + kernel_name() + "'")));
  } catch (...) {
    abort(std::current_exception());
  }
}

void GridRun::abort(std::exception_ptr error) {
  const std::scoped_lock lock(error_mutex_);
  if (!error_) error_ = std::move(error);
  stop_ = true;
}

}  // namespace heddle::host
