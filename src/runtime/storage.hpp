#pragma once

#include <memory>
#include <utility>

#include "backend/backend.hpp"

namespace heddle::detail {

class StreamState;

/// What the views of one allocation share. Queued work holds the memory and not this, so its
/// destructor runs when the user lets go, whether or not the device has.
class Storage : public std::enable_shared_from_this<Storage> {
 public:
  explicit Storage(std::shared_ptr<backend::Memory> memory) : memory_(std::move(memory)) {}
  Storage(const Storage&) = delete;
  Storage& operator=(const Storage&) = delete;
  virtual ~Storage() = default;

  [[nodiscard]] const std::shared_ptr<backend::Memory>& memory() const { return memory_; }
  /// Whether the memory is not Heddle's own.
  [[nodiscard]] virtual bool is_users() const { return false; }
  /// Comes before each command that uses the memory.
  virtual void note_use(StreamState& /*stream*/) {}

 protected:
  [[nodiscard]] std::shared_ptr<backend::Memory> take_memory() { return std::move(memory_); }

 private:
  std::shared_ptr<backend::Memory> memory_;
};

}  // namespace heddle::detail
