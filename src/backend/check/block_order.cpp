#include "backend/check/block_order.hpp"

#include <bit>
#include <span>

#include "base/fail.hpp"

namespace heddle::check {
namespace {

using ptx::Modifier;

// An agent is a thread, a warp, a block, or what makes asynchronous accesses.
std::uint64_t thread_agent(std::uint32_t block, std::uint32_t thread) {
  return std::uint64_t{block} << 32 | thread;
}
std::uint64_t warp_agent(std::uint32_t block, std::uint32_t warp) {
  return thread_agent(block, 1024 + warp);
}
std::uint64_t block_agent(std::uint32_t block) { return thread_agent(block, 2047); }

/// A bulk copy may have read all before it has written all.
std::uint64_t asynchronous_agent(const Access& access) {
  std::uint32_t which = access.thread();
  if (access.completion() == Completion::bulk_group && is_write(access.kind())) which += 1024;
  if (access.completion() == Completion::mbarrier) which = access.time;
  if (access.completion() == Completion::product_group) which = access.warp / 4U;
  return thread_agent(access.block,
                      static_cast<std::uint32_t>(access.completion()) << time_bits | which);
}

}  // namespace

void ThreadOrder::join(const ThreadOrder& other) {
  known.join(other.known);
  fenced.near.join(other.fenced.near);
  fenced.wide.join(other.fenced.wide);
  observed.near.join(other.observed.near);
  observed.wide.join(other.observed.wide);
}

void BlockOrder::reset(std::uint32_t block, std::uint32_t warps, bool is_in_cluster) {
  if (has_learnt_) threads_.clear();
  threads_.resize(std::size_t{warps} * host::warp_size);
  block_ = block;
  now_ = block_time_ = 0;
  warp_times_ = {};
  known_to_all_ = {};
  is_in_cluster_ = is_in_cluster;
  has_learnt_ = has_news_ = false;
}

/// The scope of a cluster of several blocks is taken for that of the device.
bool BlockOrder::is_wide(const ptx::Form& form) const {
  return !form.has(Modifier::cta) && (is_in_cluster_ || !form.has(Modifier::cluster));
}

bool BlockOrder::has_ended(const Access& access, const Knowledge& known) {
  return access.time < known.time_of(asynchronous_agent(access));
}

Knowledge BlockOrder::end_of(const Access& access) {
  return {asynchronous_agent(access), access.time + 1U};
}

bool BlockOrder::is_known(const Access& access, std::uint32_t thread) const {
  const Knowledge& known = threads_[thread].known;
  return !known.empty() &&
         (access.time < known.time_of(block_agent(access.block)) ||
          access.time < known.time_of(warp_agent(access.block, access.warp)) ||
          access.time < known.time_of(thread_agent(access.block, access.thread())));
}

std::uint32_t BlockOrder::tick() {
  if (++now_ >> time_bits != 0)
    fail(ErrorCode::limit_exceeded,
         "'check' cannot follow a block through over 2^27 barriers and fences");
  return now_;
}

Knowledge BlockOrder::past_of(std::uint32_t thread) {
  tick();
  const std::uint32_t warp = thread / host::warp_size;
  Knowledge past(thread_agent(block_, thread), now_);
  if (warp_times_[warp] > block_time_) past.join({warp_agent(block_, warp), warp_times_[warp]});
  if (block_time_ > 0) past.join({block_agent(block_), block_time_});
  past.join(threads_[thread].known);
  return past;
}

// Fences and observations pass through a barrier too. If every thread fences and one then signals,
// the order of `fence.sc` makes that as good as a fence in the signalling thread.
void BlockOrder::share(std::size_t first, std::size_t count) {
  if (!has_news_) return;
  const std::span<ThreadOrder> members = std::span(threads_).subspan(first, count);
  ThreadOrder all;
  for (const ThreadOrder& member : members) all.join(member);
  std::ranges::fill(members, all);
}

void BlockOrder::synchronize_block() {
  tick();
  block_time_ = now_;
  share(0, threads_.size());
  known_to_all_ = threads_[0].known;
  has_news_ = false;
}

void BlockOrder::synchronize_warp(std::uint32_t warp) {
  tick();
  warp_times_[warp] = now_;
  share(std::size_t{warp} * host::warp_size, host::warp_size);
}

ThreadOrder BlockOrder::gather(std::uint32_t warp, Lanes lanes) {
  ThreadOrder all;
  for (; lanes != 0; lanes &= lanes - 1) {
    const std::uint32_t thread = warp * host::warp_size + std::countr_zero(lanes);
    all.join(threads_[thread]);
    all.known.join(past_of(thread));
  }
  return all;
}

void BlockOrder::spread(const ThreadOrder& gathered, std::uint32_t warp, Lanes lanes) {
  has_learnt_ = has_news_ = true;
  for (; lanes != 0; lanes &= lanes - 1)
    threads_[warp * host::warp_size + std::countr_zero(lanes)].join(gathered);
}

Knowledge BlockOrder::released_by(const ptx::Form& form, std::uint32_t thread) {
  const bool is_relaxed =
      form.has(Modifier::relaxed) || form.opcode() == ptx::Opcode::cp_async_arrive;
  return is_relaxed ? threads_[thread].fenced.near : past_of(thread);
}

void BlockOrder::learn(const Knowledge& news, std::uint32_t warp, Lanes lanes, bool is_relaxed) {
  has_learnt_ = has_news_ = true;
  // Lanes mostly know the same, and one join then serves them all.
  Knowledge before;
  Knowledge after = news;
  for (; lanes != 0; lanes &= lanes - 1) {
    ThreadOrder& own = threads_[warp * host::warp_size + std::countr_zero(lanes)];
    Knowledge& known = is_relaxed ? own.observed.near : own.known;
    if (!known.is_same_as(before)) {
      after = before = known;
      after.join(news);
    }
    known = after;
  }
}

void BlockOrder::fence(const ptx::Form& form, std::uint32_t thread) {
  if (form.has(Modifier::proxy) || form.opcode() == ptx::Opcode::nanosleep) return;
  has_learnt_ = has_news_ = true;
  ThreadOrder& own = threads_[thread];
  if (!form.has(Modifier::release)) {
    own.known.join(own.observed.near);
    if (is_wide(form)) own.known.join(own.observed.wide);
  }
  if (form.has(Modifier::acquire)) return;
  own.fenced.near = past_of(thread);
  if (is_wide(form)) own.fenced.wide = own.fenced.near;
}

void BlockOrder::observe(const ptx::Form& form, std::uint32_t thread, const Releases& releases,
                         std::uint64_t address) {
  const auto release = releases.find(address);
  if (release == releases.end()) return;
  has_learnt_ = has_news_ = true;
  ThreadOrder& own = threads_[thread];
  const bool acquires = form.has(Modifier::acquire) || form.has(Modifier::acq_rel);
  if (const auto near = release->second.near.find(block_); near != release->second.near.end())
    (acquires ? own.known : own.observed.near).join(near->second);
  if (is_wide(form)) (acquires ? own.known : own.observed.wide).join(release->second.wide);
}

void BlockOrder::publish(const ptx::Form& form, std::uint32_t thread, Releases& releases,
                         std::uint64_t address, bool is_update) {
  if (!is_update) releases.erase(address);
  ThreadOrder::Scoped released = threads_[thread].fenced;
  if (form.has(Modifier::release) || form.has(Modifier::acq_rel))
    released.wide = released.near = past_of(thread);
  if (released.near.empty()) return;
  Release& release = releases[address];
  release.near[block_].join(released.near);
  if (is_wide(form)) release.wide.join(released.wide);
}

}  // namespace heddle::check
