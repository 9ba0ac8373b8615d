#pragma once

#include <cstdint>
#include <deque>
#include <memory>
#include <mutex>

#include "backend/backend.hpp"
#include "backend/cuda/context.hpp"

namespace heddle::cuda {

/// A stream, and what its launches need until they have finished.
class Queue final : public backend::Queue {
 public:
  explicit Queue(const std::shared_ptr<Context>& context);
  Queue(const Queue&) = delete;
  Queue& operator=(const Queue&) = delete;
  ~Queue() override;

  void upload(const backend::Place& to, std::span<const std::byte> from) override;
  void download(std::span<std::byte> to, const backend::Place& from) override;
  void launch(backend::Launch launch) override;
  [[nodiscard]] std::shared_ptr<backend::Event> record() override;
  void synchronize(std::optional<std::chrono::duration<double>> limit) override;

 private:
  struct Pending {
    backend::Launch launch;
    std::shared_ptr<backend::Event> marker;  ///< follows the last launch of each batch
  };

  [[nodiscard]] Context& context() const { return *stream_.context(); }
  [[nodiscard]] std::shared_ptr<backend::Event> record(unsigned flags);
  void poll(std::chrono::duration<double> limit);
  void retire_finished_batches();
  /// Lets go of the launches numbered below `count`.
  void retire(std::uint64_t count);

  Owned<StreamHandle, &Driver::cuStreamDestroy> stream_;
  std::mutex mutex_;  // guards what follows; never held while waiting for the GPU
  std::deque<Pending> pending_;
  std::uint64_t launched_ = 0;
};

}  // namespace heddle::cuda
