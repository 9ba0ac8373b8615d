#include "backend/cuda/issuer.hpp"

#include "backend/cuda/results.hpp"
#include "backend/cuda/strided_copy.hpp"
#include "base/overloaded.hpp"

namespace heddle::cuda {
namespace {

using OwnedGraphExec = Owned<GraphExecHandle, &Driver::cuGraphExecDestroy>;

class Graph final : public backend::Graph {
 public:
  Graph(std::vector<backend::Command> commands, OwnedGraphExec executable)
      : backend::Graph(std::move(commands)), executable_(std::move(executable)) {}

  /// The driver's graphs are not for several threads at once.
  void launch(StreamHandle stream) const {
    const Context::Current driver = executable_.context()->enter();
    const std::lock_guard lock(mutex_);
    check(driver->cuGraphLaunch(executable_.get(), stream), "launching a graph");
  }

 private:
  OwnedGraphExec executable_;
  mutable std::mutex mutex_;
};

}  // namespace

OwnedStream Issuer::create_stream() const {
  StreamHandle stream = nullptr;
  // Non-blocking, so that it and other code's default stream do not wait for each other.
  check(context_->enter()->cuStreamCreate(&stream, stream_non_blocking), "creating a stream");
  return {context_, stream};
}

void Issuer::issue(const backend::Command& command, StreamHandle stream) {
  std::visit(Overloaded{[&](const backend::Launch& launch) {
                          static_cast<Kernel&>(*launch.kernel).launch(launch, stream);
                        },
                        [&](const backend::Copy& what) { copy(what, stream); },
                        [&](const backend::Fill& what) { fill(what, stream); },
                        [&](const backend::Wait& wait) {
                          auto* const event = static_cast<EventHandle>(wait.event->native_handle());
                          check(context_->enter()->cuStreamWaitEvent(stream, event, 0),
                                "making a stream wait");
                        },
                        [](const backend::Hold& /*hold*/) {},
                        [&](const backend::Replay& what) { replay(*what.graph, stream); }},
             command);
}

void Issuer::copy(const backend::Copy& copy, StreamHandle stream) {
  if (!copy.axes.empty()) return strided_copy_kernel().launch(strided_copy_launch(copy), stream);
  // Addresses are unique across the host and all GPUs, so the driver knows the direction.
  check(context_->enter()->cuMemcpyAsync(copy.to.address(), copy.from.address(), copy.run_bytes,
                                         stream),
        "copying");
}

void Issuer::fill(const backend::Fill& fill, StreamHandle stream) const {
  const Context::Current driver = context_->enter();
  const auto set = [&](auto function, auto word) {
    check(function(fill.to.address(), word, fill.words, stream), "filling memory");
  };
  if (fill.word_bytes == 1)
    return set(driver->cuMemsetD8Async, static_cast<unsigned char>(fill.word));
  if (fill.word_bytes == 2)
    return set(driver->cuMemsetD16Async, static_cast<unsigned short>(fill.word));
  set(driver->cuMemsetD32Async, fill.word);
}

void Issuer::replay(const backend::Graph& graph, StreamHandle stream) {
  if (const auto* native = dynamic_cast<const Graph*>(&graph)) return native->launch(stream);
  for (const backend::Command& command : graph.commands()) issue(command, stream);
}

std::shared_ptr<const backend::Graph> Issuer::make_graph(std::vector<backend::Command> commands) {
  GraphExecHandle executable = capture(commands);
  if (executable == nullptr) return std::make_shared<const backend::Graph>(std::move(commands));
  return std::make_shared<const Graph>(std::move(commands), OwnedGraphExec(context_, executable));
}

GraphExecHandle Issuer::capture(const std::vector<backend::Command>& commands) {
  const Context::Current driver = context_->enter();
  if (driver->cuGraphInstantiateWithFlags == nullptr) return nullptr;
  for (const backend::Command& command : commands) {
    // Loading may wait for the GPU, which a capture forbids.
    const auto* copy = std::get_if<backend::Copy>(&command);
    if (copy != nullptr && !copy->axes.empty()) static_cast<void>(strided_copy_kernel());
  }

  const OwnedStream stream = create_stream();
  // Relaxed, so that other threads and libraries may go on allocating.
  check(driver->cuStreamBeginCapture(stream.get(), CaptureMode::relaxed), "recording a graph");
  std::exception_ptr error;
  try {
    for (const backend::Command& command : commands) issue(command, stream.get());
  } catch (...) {
    error = std::current_exception();
  }
  GraphHandle handle = nullptr;
  const Result ended = driver->cuStreamEndCapture(stream.get(), &handle);
  // Other code spoils a capture by waiting for the whole GPU.
  if (ended == Result::capture_invalidated) return nullptr;
  check(ended, "recording a graph");
  const Owned<GraphHandle, &Driver::cuGraphDestroy> graph(context_, handle);
  if (error) std::rethrow_exception(error);

  GraphExecHandle executable = nullptr;
  check(driver->cuGraphInstantiateWithFlags(&executable, handle, 0), "preparing a graph");
  return executable;
}

Kernel& Issuer::strided_copy_kernel() {
  const std::lock_guard lock(mutex_);
  if (!strided_copy_kernel_) {
    const Program program = strided_copy_program();
    strided_copy_kernel_ =
        load_module(context_, device_, program)->kernel(ptx::outline(program.ptx()).kernels.at(0));
  }
  return static_cast<Kernel&>(*strided_copy_kernel_);
}

}  // namespace heddle::cuda
