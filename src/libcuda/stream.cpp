#include "libcuda/stream.hpp"

#include <algorithm>

#include "base/fork.hpp"
#include "base/overloaded.hpp"
#include "libcuda/api.hpp"
#include "libcuda/capture.hpp"
#include "libcuda/driver.hpp"
#include "libcuda/messages.hpp"

namespace heddle::libcuda {
namespace {

std::shared_ptr<Stream> own_stream_in(const std::shared_ptr<Context>& context) {
  std::vector<std::shared_ptr<Stream>>& own = this_thread().streams;
  std::erase_if(own, [](const std::shared_ptr<Stream>& stream) { return stream->is_retired; });
  const auto found = std::ranges::find(own, context, &Stream::context);
  return found != own.end() ? *found : own.emplace_back(context->make_stream(0));
}

}  // namespace

Stream::Stream(std::shared_ptr<Context> owner, unsigned stream_flags)
    : Object(std::move(owner)),
      flags(stream_flags),
      queue_(std::dynamic_pointer_cast<host::WatchedQueue>(driver().backend().make_queue())) {
  if (!queue_) refuse(Result::unknown, "the device's queues cannot be watched");
  // The context outlives the queue's work: it waits for that as it closes.
  queue_->watch([own = context.get(), depth = fork_depth()](const std::exception_ptr& failure) {
    // The child of a fork drops all work, which is no failure of the program's.
    if (fork_depth() == depth) own->note_failure(report_failure(failure));
  });
}

void Stream::retire() {
  is_retired = true;
  if (!capture) return;
  if (capture->has_begun_in(*this)) return objects().remove(*capture->close());
  capture->release(*this);
}

void Stream::issue(Operation operation, NodeType type) {
  if (capture) return capture->add(*this, std::move(operation), type);
  host::WatchedQueue& queue = *next_turn();
  std::visit(Overloaded{[&](backend::Command& command) {
                          // Any word of any buffer may point there.
                          if (auto* launch = std::get_if<backend::Launch>(&command))
                            launch->reaches_host_memory = driver().addresses.has_registered();
                          queue.submit(std::move(command));
                        },
                        [&](std::function<void()>& function) { queue.call(std::move(function)); }},
             operation);
}

void Stream::follow(const Stream& other, std::uint64_t& known_turns) {
  if (known_turns == other.turns_) return;
  queue_->submit(backend::Wait{other.queue_->record()});
  known_turns = other.turns_;
}

const std::shared_ptr<host::WatchedQueue>& Stream::next_turn() {
  if (is_legacy()) {
    for (const std::shared_ptr<Stream>& other : awaited_streams())
      follow(*other, other->turns_that_legacy_follows_);
  } else if (is_blocking()) {
    follow(*context->legacy, legacy_turns_followed_);
  }
  ++turns_;
  return queue_;
}

void Stream::forbid_capture() const {
  if (capture) capture->spoil(Result::stream_capture_unsupported);
}

std::vector<std::shared_ptr<Stream>> Stream::awaited_streams() {
  std::vector<std::shared_ptr<Stream>> blocking;
  if (!is_legacy()) return blocking;
  for (const std::shared_ptr<Stream>& other : context->streams) {
    if (other.get() == this || !other->is_blocking()) continue;
    if (other->capture) other->capture->spoil(Result::stream_capture_implicit);
    blocking.push_back(other);
  }
  return blocking;
}

void Stream::synchronize() {
  forbid_capture();
  const std::vector<std::shared_ptr<Stream>> others = awaited_streams();
  staged_bytes = 0;
  {
    const Unlocked unlocked;
    queue_->drain();
    for (const std::shared_ptr<Stream>& other : others) other->queue_->drain();
  }
  context->check_usable();
}

void Stream::finish() noexcept {
  if (context->failure() == Result::success) return queue_->drain();
  try {
    queue_->synchronize(std::chrono::seconds(0));
  } catch (const std::exception&) {
    return;  // the watcher has told of it
  }
}

std::shared_ptr<Stream> find_stream(StreamHandle handle) {
  auto number = reinterpret_cast<std::uintptr_t>(handle);
  if (number == 0)
    number = current_call().has_per_thread_default ? per_thread_stream : legacy_stream;
  if (number == legacy_stream) return open_context()->legacy;
  return number == per_thread_stream ? own_stream_in(open_context()) : find<Stream>(handle);
}

std::shared_ptr<Stream> usable_stream(StreamHandle handle) {
  std::shared_ptr<Stream> stream = find_stream(handle);
  stream->context->check_usable();
  return stream;
}

void create_stream(StreamHandle* handle, unsigned flags) {
  const std::shared_ptr<Context> context = current_context();
  require(ends_at(flags, Flag::stream_non_blocking), "there is no such flag");
  StreamHandle& made = at(handle);
  const std::shared_ptr<Stream> stream = context->make_stream(flags);
  objects().add(stream);
  made = handle_of(*stream);
}

void create_stream_with_priority(StreamHandle* handle, unsigned flags, int /*priority*/) {
  create_stream(handle, flags);
}

void destroy_stream(StreamHandle handle) { objects().remove(*find<Stream>(handle)); }

Result query_stream(StreamHandle handle) {
  const std::shared_ptr<Stream> stream = find_stream(handle);
  stream->forbid_capture();
  const bool is_done =
      std::ranges::all_of(stream->awaited_streams(), &Stream::is_done) && stream->is_done();
  stream->context->check_usable();
  return is_done ? Result::success : Result::not_ready;
}

void synchronize_stream(StreamHandle handle) { usable_stream(handle)->synchronize(); }

void get_stream_priority(StreamHandle handle, int* priority) {
  static_cast<void>(find_stream(handle));
  at(priority) = 0;
}

void get_stream_device(StreamHandle handle, Ordinal* device) {
  get_context_device(device, handle_of(*find_stream(handle)->context));
}

void get_stream_flags(StreamHandle handle, unsigned* flags) {
  at(flags) = find_stream(handle)->flags;
}

void get_stream_id(StreamHandle handle, unsigned long long* id) {
  at(id) = find_stream(handle)->id;
}

void get_stream_context(StreamHandle handle, ContextHandle* context) {
  at(context) = handle_of(*find_stream(handle)->context);
}

void get_stream_contexts(StreamHandle handle, ContextHandle* context, CUgreenCtx_st** green) {
  offer(context, handle_of(*find_stream(handle)->context));
  offer(green, nullptr);
}

}  // namespace heddle::libcuda
