#pragma once

#include <memory>
#include <vector>

#include "backend/cuda/module.hpp"
#include "base/fork.hpp"

namespace heddle::cuda {

using OwnedStream = Owned<StreamHandle, &Driver::cuStreamDestroy>;

/// Turns the commands for one GPU into the driver's calls. It keeps none of them alive.
class Issuer {
 public:
  Issuer(std::shared_ptr<Context> context, DeviceInfo device)
      : context_(std::move(context)), device_(std::move(device)) {}

  [[nodiscard]] const std::shared_ptr<Context>& context() const { return context_; }

  [[nodiscard]] OwnedStream create_stream() const;
  void issue(const backend::Command& command, StreamHandle stream);
  /// One of the driver's graphs, captured on a stream that nothing else uses. Where the driver
  /// makes none, a replay issues each command.
  [[nodiscard]] std::shared_ptr<const backend::Graph> make_graph(
      std::vector<backend::Command> commands);

 private:
  void copy(const backend::Copy& copy, StreamHandle stream);
  void fill(const backend::Fill& fill, StreamHandle stream) const;
  void replay(const backend::Graph& graph, StreamHandle stream);
  [[nodiscard]] GraphExecHandle capture(const std::vector<backend::Command>& commands);
  [[nodiscard]] Kernel& strided_copy_kernel();

  std::shared_ptr<Context> context_;
  DeviceInfo device_;
  ForkSafeMutex mutex_;
  std::shared_ptr<backend::Kernel> strided_copy_kernel_;  // loaded on first use
};

}  // namespace heddle::cuda
