#pragma once

#include <exception>
#include <memory>
#include <string>

#include "backend/backend.hpp"

namespace heddle::host {

/// A launch, a copy or a fill, whose parts any number of host threads take.
class Task {
 public:
  virtual ~Task() = default;

  [[nodiscard]] virtual bool has_several_parts() const = 0;
  [[nodiscard]] virtual bool has_unclaimed_parts() const = 0;
  /// Does parts until none is left to claim and those that this thread began have ended.
  virtual void work() noexcept = 0;
  /// Ends it soon with this error, unless it has one.
  virtual void abort(std::exception_ptr error) = 0;
  /// Only once no thread is in `work`.
  [[nodiscard]] virtual std::exception_ptr error() const = 0;
  /// Such as `kernel 'scale'`.
  [[nodiscard]] virtual std::string title() const = 0;
};

[[nodiscard]] std::unique_ptr<Task> make_task(backend::Copy copy);
[[nodiscard]] std::unique_ptr<Task> make_task(backend::Fill fill);

}  // namespace heddle::host
