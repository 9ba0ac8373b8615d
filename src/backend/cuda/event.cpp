#include "backend/cuda/event.hpp"

#include "backend/cuda/results.hpp"

namespace heddle::cuda {

bool Event::is_done() {
  const bool done = check_done(event_.context()->enter()->cuEventQuery(event_.get()), waiting);
  if (done && when_seen_done_) when_seen_done_();
  return done;
}

void Event::synchronize() {
  check(event_.context()->enter()->cuEventSynchronize(event_.get()), waiting);
  if (when_seen_done_) when_seen_done_();
}

double Event::milliseconds_since(backend::Event& start) {
  float milliseconds = 0;
  check(event_.context()->enter()->cuEventElapsedTime(
            &milliseconds, static_cast<Event&>(start).event_.get(), event_.get()),
        "timing two events");
  return milliseconds;
}

OwnedEvent record_event(const std::shared_ptr<Context>& context, StreamHandle stream,
                        unsigned flags) {
  const Context::Current driver = context->enter();
  EventHandle handle = nullptr;
  check(driver->cuEventCreate(&handle, flags), "creating an event");
  OwnedEvent event(context, handle);
  check(driver->cuEventRecord(handle, stream), "recording an event");
  return event;
}

}  // namespace heddle::cuda
