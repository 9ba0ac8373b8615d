// The lives of contexts, and each thread's stack of them.

#include "libcuda/context.hpp"

#include <thread>

#include "libcuda/api.hpp"
#include "libcuda/driver.hpp"
#include "libcuda/stream.hpp"

namespace heddle::libcuda {
namespace {

/// Of a context that has failed: a kernel may be waiting for the one that did. `check` finds that
/// out itself. To stop a stream is also to stop what it waits for, which must be the context's own.
Result stop_work(const void* state) {
  const Context& context = *static_cast<const Context*>(state);
  if (driver().settings.is_checking || context.follows_others ||
      context.failure() == Result::success)
    return Result::success;
  const std::vector<std::shared_ptr<Stream>> own(context.streams.begin(), context.streams.end());
  const Unlocked unlocked;
  for (const std::shared_ptr<Stream>& stream : own) stream->finish();
  return Result::success;
}

}  // namespace

void Context::open() {
  failure_ = Result::success;
  follows_others = false;
  legacy = make_stream(0);
  driver().open_contexts.push_back(shared_from_this());
}

void Context::close() {
  if (!is_open()) return;
  const std::vector<std::shared_ptr<Stream>> own = std::exchange(streams, {});
  legacy.reset();
  limits.clear();
  std::erase(driver().open_contexts, shared_from_this());
  // First, so that the modules' variables last until the work is done too.
  const std::vector<Allocation> memory = driver().addresses.remove_all_of(*this);
  objects().remove_all_of(*this);
  for (const std::shared_ptr<Stream>& stream : own) stream->retire();

  const Unlocked unlocked;
  for (const std::shared_ptr<Stream>& stream : own) stream->finish();
}

std::shared_ptr<Stream> Context::make_stream(unsigned stream_flags) {
  std::erase_if(streams, [](const std::shared_ptr<Stream>& old) {
    return old.use_count() == 1 && old->is_done();
  });
  return streams.emplace_back(std::make_shared<Stream>(shared_from_this(), stream_flags));
}

void Context::drain() {
  const std::vector<std::shared_ptr<Stream>> own = streams;
  const Unlocked unlocked;
  for (const std::shared_ptr<Stream>& stream : own) {
    if (failure_ == Result::success) stream->queue().drain();
  }
}

void Context::note_failure(Result result) {
  Result none = Result::success;
  if (result == none || !failure_.compare_exchange_strong(none, result)) return;
  try {
    // The caller holds the scheduler's lock, and each thread that waits may be inside a kernel.
    std::thread([self = shared_from_this()] {
      run_call({.symbol = "a failure"}, stop_work, self.get());
    }).detach();
  } catch (const std::exception&) {
    return;  // the work is stopped as the context closes
  }
}

void Context::check_usable() {
  if (!is_open()) refuse(Result::context_is_destroyed, "the context was destroyed or reset");
  const Result result = failure_;
  if (result == Result::success) return;
  {
    const Unlocked unlocked;
    for (unsigned done = 0; (done = finished_late_callbacks_) != late_callbacks_;)
      finished_late_callbacks_.wait(done);
  }
  refuse(result, "earlier work of the context has failed");
}

void Context::call_late(std::function<void()> callback) {
  const auto run = [self = shared_from_this(), callback = std::move(callback),
                    turn = late_callbacks_++] {
    for (unsigned done = 0; (done = self->finished_late_callbacks_) != turn;)
      self->finished_late_callbacks_.wait(done);
    callback();
    ++self->finished_late_callbacks_;
    self->finished_late_callbacks_.notify_all();
  };
  try {
    std::thread(run).detach();
  } catch (const std::exception&) {
    run();
  }
}

std::shared_ptr<Context> open_context(ContextHandle handle) {
  const std::vector<std::shared_ptr<Context>>& stack = this_thread().contexts;
  if (handle == nullptr && stack.empty()) refuse(Result::invalid_context, "no context is current");
  std::shared_ptr<Context> context = handle == nullptr ? stack.back() : find<Context>(handle);
  if (!context->is_open()) context->check_usable();
  return context;
}

std::shared_ptr<Context> current_context() {
  std::shared_ptr<Context> context = open_context();
  context->check_usable();
  return context;
}

void check_context_flags(unsigned flags) {
  require(flags <= static_cast<unsigned>(Flag::ctx_flags_mask), "there is no such flag");
}

void retain_primary(ContextHandle* handle, Ordinal device) {
  check_ordinal(device);
  Context& primary = *driver().primary;
  at(handle) = handle_of(primary);
  if (!primary.is_open()) primary.open();
  ++driver().primary_retains;
}

void release_primary(Ordinal device) {
  check_ordinal(device);
  if (driver().primary_retains == 0)
    refuse(Result::invalid_context, "the primary context is not retained");
  if (--driver().primary_retains == 0) driver().primary->close();
}

void reset_primary(Ordinal device) {
  check_ordinal(device);
  driver().primary->close();
}

void set_primary_flags(Ordinal device, unsigned flags) {
  check_ordinal(device);
  check_context_flags(flags);
  driver().primary->flags = flags;
}

void get_primary_state(Ordinal device, unsigned* flags, int* is_active) {
  check_ordinal(device);
  at(flags) = driver().primary->flags;
  at(is_active) = driver().primary->is_open() ? 1 : 0;
}

void create_context(ContextHandle* handle, unsigned flags, Ordinal device) {
  check_ordinal(device);
  check_context_flags(flags);
  ContextHandle& made = at(handle);
  const auto context = objects().make<Context>();
  context->flags = flags;
  context->open();
  this_thread().contexts.push_back(context);
  made = handle_of(*context);
}

void create_context_with_affinity(ContextHandle* handle, void* /*affinities*/, int count,
                                  unsigned flags, Ordinal device) {
  if (count != 0) refuse(Result::unsupported_exec_affinity, "the device cannot be divided");
  create_context(handle, flags, device);
}

void create_context_with(ContextHandle* handle, ContextParameters* parameters, unsigned flags,
                         Ordinal device) {
  const ContextParameters given = parameters == nullptr ? ContextParameters{} : *parameters;
  if (given.graphics != nullptr) refuse_unsupported("for graphics");
  create_context_with_affinity(handle, given.affinities, given.affinity_count, flags, device);
}

void destroy_context(ContextHandle handle) {
  static_cast<void>(driver());
  require(handle != nullptr, "the context is null");
  const auto context = find<Context>(handle);
  if (context == driver().primary)
    refuse(Result::invalid_context, "the primary context is released, not destroyed");
  std::vector<std::shared_ptr<Context>>& stack = this_thread().contexts;
  if (!stack.empty() && stack.back() == context) stack.pop_back();
  objects().remove(*context);
  context->close();
}

void push_context(ContextHandle handle) {
  std::vector<std::shared_ptr<Context>>& stack = this_thread().contexts;
  require(handle != nullptr, "the context is null");
  stack.push_back(find<Context>(handle));
}

void pop_context(ContextHandle* handle) {
  std::vector<std::shared_ptr<Context>>& stack = this_thread().contexts;
  if (stack.empty()) refuse(Result::invalid_context, "no context is current");
  offer(handle, handle_of(*stack.back()));
  stack.pop_back();
}

void set_current_context(ContextHandle handle) {
  std::vector<std::shared_ptr<Context>>& stack = this_thread().contexts;
  std::shared_ptr<Context> context = handle == nullptr ? nullptr : find<Context>(handle);
  if (!stack.empty()) stack.pop_back();
  if (context) stack.push_back(std::move(context));
}

void get_current_context(ContextHandle* handle) {
  const std::vector<std::shared_ptr<Context>>& stack = this_thread().contexts;
  at(handle) = stack.empty() ? nullptr : handle_of(*stack.back());
}

void synchronize_context(ContextHandle handle) {
  const std::shared_ptr<Context> context = open_context(handle);
  for (const std::shared_ptr<Stream>& stream : context->streams) stream->forbid_capture();
  context->drain();
  context->check_usable();
}

void synchronize_current_context() { synchronize_context(nullptr); }

}  // namespace heddle::libcuda
