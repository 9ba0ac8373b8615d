#include "heddle/error.hpp"
#include "libcuda/api.hpp"
#include "libcuda/capture.hpp"

namespace heddle::libcuda {
namespace {

class Event final : public Object {
 public:
  using Handle = EventHandle;
  static constexpr Result invalid = Result::invalid_handle;

  Event(std::shared_ptr<Context> owner, unsigned flags)
      : Object(std::move(owner)), has_timing(!has(flags, Flag::event_disable_timing)) {}

  /// Where it was last recorded, which must be in no capture; null if it never was.
  [[nodiscard]] std::shared_ptr<backend::Event> point() const {
    if (capture && capture->is_open()) capture->spoil(Result::captured_event);
    if (capture) refuse(Result::captured_event, "the event was last recorded in a capture");
    return recorded;
  }

  const bool has_timing;
  std::shared_ptr<backend::Event> recorded;
  std::shared_ptr<Capture> capture;
  std::vector<NodeHandle> nodes;  ///< of the capture
};

}  // namespace

void create_event(EventHandle* handle, unsigned flags) {
  const std::shared_ptr<Context> context = current_context();
  require(ends_at(flags, Flag::event_interprocess), "there is no such flag");
  if (has(flags, Flag::event_interprocess)) refuse_unsupported("for other processes");
  EventHandle& made = at(handle);
  made = handle_of(*objects().make<Event>(context, flags));
}

void destroy_event(EventHandle handle) { objects().remove(*find<Event>(handle)); }

void record_event(EventHandle handle, StreamHandle stream) { record_event_with(handle, stream, 0); }

void record_event_with(EventHandle handle, StreamHandle stream, unsigned flags) {
  const auto event = find<Event>(handle);
  const std::shared_ptr<Stream> own = usable_stream(stream);
  require(ends_at(flags, Flag::event_record_external), "there is no such flag");
  if (event->context != own->context)
    refuse(Result::invalid_handle, "the event and the stream are of different contexts");
  if (own->capture) {
    if (has(flags, Flag::event_record_external)) refuse_unsupported("as a node of a graph");
    own->capture->check_unspoilt();
  }
  event->recorded = own->capture ? nullptr : own->next_turn()->record();
  event->capture = own->capture;
  event->nodes = own->last_nodes;
}

Result query_event(EventHandle handle) {
  const auto event = find<Event>(handle);
  const std::shared_ptr<backend::Event> point = event->point();
  const bool is_done = !point || point->is_done();
  event->context->check_usable();
  return is_done ? Result::success : Result::not_ready;
}

void synchronize_event(EventHandle handle) {
  const auto event = find<Event>(handle);
  event->context->check_usable();
  try {
    if (const std::shared_ptr<backend::Event> point = event->point()) {
      const Unlocked unlocked;
      point->synchronize();
    }
  } catch (const Error&) {
    event->context->check_usable();  // which has the same failure, as a result
    throw;
  }
  event->context->check_usable();
}

Result get_elapsed_time(float* milliseconds, EventHandle start, EventHandle end) {
  const auto first = find<Event>(start);
  const auto last = find<Event>(end);
  float& time = at(milliseconds);
  if (!first->has_timing || !last->has_timing || !first->point() || !last->point())
    refuse(Result::invalid_handle, "an event has no timing, or was never recorded");
  if (query_event(start) != Result::success || query_event(end) != Result::success)
    return Result::not_ready;
  time = static_cast<float>(last->recorded->milliseconds_since(*first->recorded));
  return Result::success;
}

void wait_for_event(StreamHandle stream, EventHandle handle, unsigned flags) {
  const std::shared_ptr<Stream> own = usable_stream(stream);
  const auto event = find<Event>(handle);
  require(ends_at(flags, Flag::event_wait_external), "there is no such flag");
  if (own->capture && has(flags, Flag::event_wait_external))
    refuse_unsupported("as a node of a graph");
  if (event->capture) {
    require(event->capture->is_open(), "the event was recorded in a capture that has ended");
    return event->capture->join(own, event->nodes);
  }
  if (!event->recorded) return;
  if (own->capture) own->capture->spoil(Result::stream_capture_isolation);
  if (event->context != own->context) own->context->follows_others = true;
  own->next_turn()->submit(backend::Wait{event->recorded});
}

}  // namespace heddle::libcuda
