#include "backend/opencl/batch.hpp"

#include <algorithm>
#include <thread>

#include "base/fail.hpp"

namespace heddle::opencl {
namespace {

/// Above `cl::complete` while it has not finished, and below if it has failed.
Result status_of(const Api& api, EventHandle event) {
  return ask<Result>(api.clGetEventInfo, event, cl::event_command_execution_status);
}

}  // namespace

Batch::Batch(const Api& api, QueueHandle queue, Contents& contents, std::shared_ptr<Batch> previous)
    : api_(api), previous_(std::move(previous)) {
  EventHandle marker = nullptr;
  check(api.clEnqueueMarkerWithWaitList(queue, 0, nullptr, &marker), "recording an event");
  marker_ = {marker, {&api}};
  if (contents.report) report_read_ = contents.report->fetch(queue);
  check(api.clFlush(queue), "starting queued work");
  contents_ = std::exchange(contents, {});
}

bool Batch::is_done() {
  if (is_settled_) return true;
  api_.require_usable();
  return status_of(api_, (report_read_ ? report_read_ : marker_).get()) <= cl::complete;
}

bool Batch::ends_within(std::chrono::duration<double> limit) {
  using std::chrono::steady_clock;
  const steady_clock::time_point start = steady_clock::now();
  while (!is_done()) {
    const steady_clock::duration waited = steady_clock::now() - start;
    if (waited >= limit) return false;
    // In proportion, so that a short kernel is not waited for much too long.
    std::this_thread::sleep_for(
        std::min<steady_clock::duration>(waited / 16, std::chrono::milliseconds(1)));
  }
  return true;
}

void Batch::synchronize() {
  settle();
  if (failure_ && !failure_->was_thrown.exchange(true)) std::rethrow_exception(failure_->error);
}

double Batch::milliseconds_since(backend::Event& start) {
  api_.require_usable();
  const auto nanoseconds = [&](const Batch& batch) {
    return ask<std::uint64_t>(api_.clGetEventProfilingInfo, batch.marker(),
                              cl::profiling_command_end);
  };
  const std::uint64_t between = nanoseconds(*this) - nanoseconds(static_cast<Batch&>(start));
  return static_cast<double>(static_cast<std::int64_t>(between)) / 1e6;
}

void Batch::settle() {
  if (is_settled_) return;
  api_.require_usable();
  // A batch locks only older ones while it holds this, so no two wait for each other.
  const std::scoped_lock lock(mutex_);
  if (is_settled_) return;
  if (previous_) {
    previous_->settle();
    if (previous_->failure_ && !previous_->failure_->was_thrown) failure_ = previous_->failure_;
  }
  for (const backend::Command& command : contents_.commands) {
    const auto* wait = std::get_if<backend::Wait>(&command);
    if (wait == nullptr) continue;
    auto& awaited = static_cast<Batch&>(*wait->event);
    awaited.settle();
    if (awaited.failure_) note_failure(awaited.failure_->error);
  }
  try {
    wait_and_deliver();
  } catch (const Error&) {
    note_failure(std::current_exception());
  }
  contents_ = {};
  previous_.reset();
  is_settled_ = true;
}

void Batch::note_failure(const std::exception_ptr& error) {
  if (failure_) return;
  failure_ = std::make_shared<Failure>();
  failure_->error = error;
}

void Batch::wait_and_deliver() {
  EventHandle last = (report_read_ ? report_read_ : marker_).get();
  if (Result result = api_.clWaitForEvents(1, &last); result != cl::success) {
    if (result == cl::exec_status_error_for_events_in_wait_list) result = status_of(api_, last);
    fail(ErrorCode::kernel_failed, "queued work failed, and OpenCL gave " + name_of_result(result),
         {.remedy = "A kernel may have used an illegal address. To find it, run it on 'check'."});
  }
  if (contents_.report) contents_.report->deliver();
}

}  // namespace heddle::opencl
