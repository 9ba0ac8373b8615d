#include "heddle/stream.hpp"

#include <fmt/format.h>

#include "base/fail.hpp"
#include "runtime/access.hpp"
#include "runtime/arguments.hpp"
#include "runtime/copy.hpp"
#include "runtime/launch_shape.hpp"

namespace heddle {
namespace {

using detail::Access;

/// Longer than this is no limit, and would overflow the clocks that count nanoseconds.
constexpr std::chrono::years longest_limit{100};

void check_copy(const Device& device, const detail::Region& view, std::size_t host_bytes,
                CallSite site) {
  if (view.device() != device) {
    fail(ErrorCode::invalid_argument,
         fmt::format("a stream on {} cannot copy a buffer that is on {}", device.info().id,
                     view.device().info().id),
         {.location = site, .remedy = "Use a stream on the buffer's device."});
  }
  if (view.size_bytes() != host_bytes) {
    fail(ErrorCode::invalid_argument,
         fmt::format("the view has {} elements ({} bytes), but the host memory has {} bytes",
                     view.size(), view.size_bytes(), host_bytes),
         {.location = site});
  }
}

}  // namespace

bool Event::is_done() const { return event_->is_done(); }

void Event::synchronize() const { event_->synchronize(); }

double Event::milliseconds_since(const Event& start, CallSite site) const {
  if (start.device_ != device_) {
    fail(ErrorCode::invalid_argument,
         fmt::format("cannot measure from an event on {} to one on {}", start.device_.info().id,
                     device_.info().id),
         {.location = site});
  }
  start.synchronize();
  synchronize();
  return event_->milliseconds_since(*start.event_);
}

Stream::Stream(Device device)
    : device_(std::move(device)), queue_(Access::unwrap(device_).make_queue()) {}

void Stream::copy_in(std::span<const std::byte> from, const detail::Region& to,
                     CallSite site) const {
  check_copy(device_, to, from.size(), site);
  if (!to.empty()) runtime::upload(*queue_, from, to, site);
}

void Stream::copy_out(const detail::Region& from, std::span<std::byte> to, CallSite site) const {
  check_copy(device_, from, to.size(), site);
  if (from.empty()) return synchronize();
  runtime::download(*queue_, from, to);
}

void Stream::submit(const AnyKernel& kernel, const LaunchShape& shape,
                    std::span<const detail::BorrowedArgument> arguments) const {
  const detail::LoadedKernel& loaded = Access::unwrap(kernel);
  runtime::check_shape(loaded, shape);
  queue_->launch(runtime::pack(device_, loaded, shape, arguments));
}

void Stream::submit(const AnyKernel& kernel, const Cover& cover,
                    std::span<const detail::BorrowedArgument> arguments) const {
  const detail::LoadedKernel& loaded = Access::unwrap(kernel);
  // A mistake in the arguments is reported even where there is nothing to cover.
  backend::Launch launch =
      runtime::pack(device_, loaded, runtime::shape_for(loaded, cover), arguments);
  if (launch.grid.count() != 0) queue_->launch(std::move(launch));
}

void Stream::launch(const AnyKernel& kernel, const LaunchShape& shape,
                    const std::vector<Argument>& arguments) const {
  submit(kernel, shape, runtime::bind(kernel.signature(), arguments, shape.site));
}

void Stream::launch(const AnyKernel& kernel, const Cover& cover,
                    const std::vector<Argument>& arguments) const {
  submit(kernel, cover, runtime::bind(kernel.signature(), arguments, cover.site));
}

Event Stream::record() const { return {device_, detail::Handle(queue_->record())}; }

void Stream::synchronize() const { queue_->synchronize(std::nullopt); }

void Stream::synchronize(std::chrono::duration<double> limit, CallSite site) const {
  if (!(limit.count() >= 0)) {
    fail(ErrorCode::invalid_argument,
         fmt::format("a time limit cannot be {} seconds", limit.count()), {.location = site});
  }
  if (limit > longest_limit) return synchronize();
  queue_->synchronize(limit);
}

}  // namespace heddle
