// The fake driver's streams, events and graphs.

#include "fake_driver/books.hpp"

using namespace heddle::fake;

namespace {

int wait_for_stream(const char* symbol, Handle stream, bool is_query) {
  return call_in_context(symbol, [&] {
    const Object& object = find(stream, Kind::stream);
    require(!object.is_capturing, "a wait in a capture");
    advance(stream, is_query, [&] { return object.queue.empty(); });
  });
}

int wait_for_event(const char* symbol, Handle event, bool is_query) {
  return call_in_context(symbol, [&] {
    const Object& object = find(event, Kind::event);
    advance(object.stream, is_query, [&] { return object.stream == 0; });
  });
}

}  // namespace

extern "C" {

int cuStreamCreate(Handle* stream, unsigned flags) {
  return call_in_context(__func__, [&] {
    require(flags == 1, "a stream that waits for other code's default stream");
    *stream = create({.kind = Kind::stream});
  });
}

int cuStreamDestroy_v2(Handle stream) {
  return call_in_context(__func__, [&] { destroy(stream, Kind::stream); });
}

int cuStreamQuery(Handle stream) { return wait_for_stream(__func__, stream, true); }

int cuStreamSynchronize(Handle stream) { return wait_for_stream(__func__, stream, false); }

int cuEventCreate(Handle* event, unsigned flags) {
  return call_in_context(__func__, [&] { *event = create({.kind = Kind::event, .flags = flags}); });
}

int cuEventDestroy_v2(Handle event) {
  return call_in_context(__func__, [&] { destroy(event, Kind::event); });
}

int cuEventRecord(Handle event, Handle stream) {
  return call_in_context(__func__, [&] {
    find(event, Kind::event).stream = stream;
    const Object& queue = find(stream, Kind::stream);
    require(!queue.is_capturing, "an event in a capture");
    state.objects[event].position = queue.position + queue.queue.size() + 1;
    enqueue(stream, {[=] {
              if (!state.objects.contains(event))
                return;  // it may be destroyed before it is reached
              state.objects[event].stream = 0;
              state.objects[event].time = state.clock;
            }});
  });
}

int cuEventQuery(Handle event) { return wait_for_event(__func__, event, true); }

int cuEventSynchronize(Handle event) { return wait_for_event(__func__, event, false); }

int cuEventElapsedTime(float* milliseconds, Handle start, Handle end) {
  return call_in_context(__func__, [&] {
    const Object& first = find(start, Kind::event);
    const Object& last = find(end, Kind::event);
    require(first.flags == 0 && last.flags == 0, "events without timing");
    if (first.stream != 0 || last.stream != 0) throw Failure{not_ready};
    *milliseconds = static_cast<float>(last.time - first.time);
  });
}

int cuStreamGetCtx(Handle stream, Handle* context) {
  return call_in_context(__func__, [&] {
    require(stream == 0 || state.objects.contains(stream), "a dead stream");
    *context = first_context + (stream == 0 ? current_device() : state.objects[stream].device);
  });
}

int cuStreamWaitEvent(Handle stream, Handle event, unsigned flags) {
  return call_in_context(__func__, [&] {
    require(flags == 0 && state.objects.contains(event), "a wait for a dead event");
    const Handle other = state.objects[event].stream;
    if (other == 0) return enqueue(stream, {[] {}});
    // The event may be destroyed first, and so may its stream once that has got there.
    const std::size_t position = state.objects[event].position;
    enqueue(stream, {[=] {
              advance(other, false, [=] {
                return !state.objects.contains(other) || state.objects[other].position >= position;
              });
            }});
  });
}

int cuStreamBeginCapture_v2(Handle stream, int mode) {
  return call_in_context(__func__, [&] {
    require(mode == 2, "a capture that forbids other threads' calls");
    require(find(stream, Kind::stream).queue.empty(), "a capture on a stream that is in use");
    state.objects[stream].is_capturing = true;
  });
}

int cuStreamEndCapture(Handle stream, Handle* graph) {
  return call_in_context(__func__, [&] {
    Object& object = find(stream, Kind::stream);
    require(std::exchange(object.is_capturing, false), "no capture to end");
    std::deque<Work> captured = std::exchange(object.queue, {});
    if (state.spoils_captures) throw Failure{901};
    *graph = create({.kind = Kind::graph, .queue = std::move(captured)});
  });
}

int cuGraphInstantiateWithFlags(Handle* executable, Handle graph, unsigned long long flags) {
  return call_in_context(__func__, [&] {
    require(flags == 0, "flags for a graph");
    *executable = create({.kind = Kind::executable_graph, .queue = find(graph, Kind::graph).queue});
  });
}

int cuGraphLaunch(Handle executable, Handle stream) {
  return call_in_context(__func__, [&] {
    for (const Work& work : find(executable, Kind::executable_graph).queue) enqueue(stream, work);
  });
}

int cuGraphDestroy(Handle graph) {
  return call_in_context(__func__, [&] { destroy(graph, Kind::graph); });
}

int cuGraphExecDestroy(Handle executable) {
  return call_in_context(__func__, [&] { destroy(executable, Kind::executable_graph); });
}

}  // extern "C"
