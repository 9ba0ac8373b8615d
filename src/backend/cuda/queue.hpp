#pragma once

#include <cstdint>
#include <deque>
#include <memory>

#include "backend/cuda/issuer.hpp"

namespace heddle::cuda {

/// A stream, and what its commands need until they have finished.
class Queue final : public backend::Queue, public std::enable_shared_from_this<Queue> {
 public:
  Queue(std::shared_ptr<Issuer> issuer, OwnedStream stream)
      : issuer_(std::move(issuer)), stream_(std::move(stream)) {}
  Queue(const Queue&) = delete;
  Queue& operator=(const Queue&) = delete;
  ~Queue() override;

  void submit(backend::Command command) override;
  void download(std::span<std::byte> to, const backend::Place& from) override;
  [[nodiscard]] std::shared_ptr<backend::Event> record() override;
  void synchronize(std::optional<std::chrono::duration<double>> limit) override;
  void drain() noexcept override;
  void* native_handle() override { return stream_.get(); }

 private:
  struct Pending {
    backend::Command command;
    std::shared_ptr<backend::Event> marker;  ///< follows the last command of each batch
  };

  [[nodiscard]] Context& context() const { return *stream_.context(); }
  [[nodiscard]] std::uint64_t submitted();
  void poll(std::chrono::duration<double> limit);
  void retire_finished_batches();
  /// Lets go of the commands numbered below `count`.
  void retire(std::uint64_t count);

  std::shared_ptr<Issuer> issuer_;
  OwnedStream stream_;
  ForkSafeMutex mutex_;  // guards what follows; never held while waiting for the GPU
  std::deque<Pending> pending_;
  std::uint64_t submitted_ = 0;
};

}  // namespace heddle::cuda
