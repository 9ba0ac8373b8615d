#include "heddle/stream.hpp"

#include <fmt/format.h>

#include "base/fail.hpp"
#include "runtime/access.hpp"
#include "runtime/allocate.hpp"
#include "runtime/arguments.hpp"
#include "runtime/copy.hpp"
#include "runtime/launch_shape.hpp"

namespace heddle {
namespace {

using detail::Access;

/// Longer than this is no limit, and would overflow the clocks that count nanoseconds.
constexpr std::chrono::years longest_limit{100};

void check_host_size(const detail::Region& view, std::size_t host_bytes, CallSite site) {
  if (view.size_bytes() == host_bytes) return;
  fail(ErrorCode::invalid_argument,
       fmt::format("the view has {} elements ({} bytes), but the host memory has {} bytes",
                   view.size(), view.size_bytes(), host_bytes),
       {.location = site});
}

detail::Handle<detail::StreamState> open(const Device& device,
                                         std::shared_ptr<backend::Queue> queue) {
  return detail::Handle(std::make_shared<detail::StreamState>(device, std::move(queue)));
}

}  // namespace

Event Event::adopt(const Device& device, void* handle) {
  return {device, detail::Handle(Access::unwrap(device).adopt_event(handle))};
}

void* Event::native_handle() const { return event_->native_handle(); }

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

Stream::Stream(const Device& device) : state_(open(device, Access::unwrap(device).make_queue())) {}

Stream Stream::adopt(const Device& device, void* handle) {
  return Stream(open(device, Access::unwrap(device).adopt_queue(handle)));
}

void* Stream::native_handle() const { return state_->queue().native_handle(); }

const Device& Stream::device() const { return state_->device(); }

detail::Region Stream::from_pool(std::size_t element_bytes, const Shape& shape,
                                 CallSite site) const {
  return runtime::allocate_in_order(*state_, element_bytes, shape, site);
}

void Stream::copy_in(std::span<const std::byte> from, const detail::Region& to,
                     CallSite site) const {
  check_host_size(to, from.size(), site);
  runtime::upload(*state_, from, to, site);
}

void Stream::copy_out(const detail::Region& from, std::span<std::byte> to, CallSite site) const {
  check_host_size(from, to.size(), site);
  runtime::download(*state_, from, to, site);
}

void Stream::copy_between(const detail::Region& from, const detail::Region& to,
                          CallSite site) const {
  runtime::copy(*state_, from, to, site);
}

void Stream::fill_with(const detail::Region& view, std::span<const std::byte> value,
                       CallSite site) const {
  runtime::fill(*state_, view, value, site);
}

void Stream::submit(const AnyKernel& kernel, const LaunchShape& shape,
                    std::span<const detail::BorrowedArgument> arguments) const {
  const detail::LoadedKernel& loaded = Access::unwrap(kernel);
  runtime::check_shape(loaded, shape);
  state_->queue().submit(runtime::pack(*state_, loaded, shape, arguments));
}

void Stream::submit(const AnyKernel& kernel, const Cover& cover,
                    std::span<const detail::BorrowedArgument> arguments) const {
  const detail::LoadedKernel& loaded = Access::unwrap(kernel);
  // A mistake in the arguments is reported even where there is nothing to cover.
  backend::Launch launch =
      runtime::pack(*state_, loaded, runtime::shape_for(loaded, cover), arguments);
  if (launch.grid.count() != 0) state_->queue().submit(std::move(launch));
}

void Stream::launch(const AnyKernel& kernel, const LaunchShape& shape,
                    const std::vector<Argument>& arguments) const {
  submit(kernel, shape, runtime::bind(kernel.signature(), arguments, shape.site));
}

void Stream::launch(const AnyKernel& kernel, const Cover& cover,
                    const std::vector<Argument>& arguments) const {
  submit(kernel, cover, runtime::bind(kernel.signature(), arguments, cover.site));
}

Event Stream::record() const { return {device(), detail::Handle(state_->queue().record())}; }

void Stream::wait(const Event& event) const {
  const bool is_native =
      event.device_ == device() || Access::unwrap(device()).is_peer(Access::unwrap(event.device_));
  if (!is_native && !state_->is_recording()) return event.synchronize();
  state_->queue().submit(backend::Wait{event.event_.shared()});
}

void Stream::synchronize() const { state_->queue().synchronize(std::nullopt); }

void Stream::synchronize(std::chrono::duration<double> limit, CallSite site) const {
  if (!(limit.count() >= 0)) {
    fail(ErrorCode::invalid_argument,
         fmt::format("a time limit cannot be {} seconds", limit.count()), {.location = site});
  }
  if (limit > longest_limit) return synchronize();
  state_->queue().synchronize(limit);
}

}  // namespace heddle
