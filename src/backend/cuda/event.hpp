#pragma once

#include <functional>
#include <memory>

#include "backend/backend.hpp"
#include "backend/cuda/context.hpp"

namespace heddle::cuda {

using OwnedEvent = Owned<EventHandle, &Driver::cuEventDestroy>;

class Event final : public backend::Event {
 public:
  /// `when_seen_done` is called each time that a query or a wait finds it reached.
  explicit Event(OwnedEvent event, std::function<void()> when_seen_done = {})
      : event_(std::move(event)), when_seen_done_(std::move(when_seen_done)) {}

  bool is_done() override;
  void synchronize() override;
  double milliseconds_since(backend::Event& start) override;
  void* native_handle() override { return event_.get(); }

 private:
  OwnedEvent event_;
  std::function<void()> when_seen_done_;
};

/// A new event, at the end of the stream.
[[nodiscard]] OwnedEvent record_event(const std::shared_ptr<Context>& context, StreamHandle stream,
                                      unsigned flags);

}  // namespace heddle::cuda
