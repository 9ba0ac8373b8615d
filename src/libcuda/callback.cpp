// The program's own functions, in a stream's order.

#include <utility>

#include "libcuda/api.hpp"
#include "libcuda/stream.hpp"

namespace heddle::libcuda {
namespace {

/// Is called exactly once: also where a failure makes the queue drop it.
class Callback {
 public:
  Callback(std::shared_ptr<Context> context, std::function<void(Result)> function)
      : context_(std::move(context)), function_(std::move(function)) {}
  Callback(const Callback&) = delete;
  Callback& operator=(const Callback&) = delete;

  ~Callback() {
    const Result status = context_->failure();
    if (!function_ || status == Result::success) return;
    context_->call_late([function = std::move(function_), status] { function(status); });
  }

  void call() { std::exchange(function_, nullptr)(context_->failure()); }

 private:
  std::shared_ptr<Context> context_;
  std::function<void(Result)> function_;
};

}  // namespace

void launch_host_function(StreamHandle stream, HostFunction function, void* data) {
  const std::shared_ptr<Stream> own = usable_stream(stream);
  require(function != nullptr, "the function is null");
  const auto call = [function, data, context = own->context] {
    const InCallback inside;
    if (context->failure() == Result::success) function(data);
  };
  own->issue(call, NodeType::host);
}

void add_callback(StreamHandle stream, StreamCallback callback, void* data, unsigned flags) {
  const std::shared_ptr<Stream> own = usable_stream(stream);
  require(callback != nullptr && flags == 0, "the function is null, or the flags are not 0");
  own->forbid_capture();
  auto pending = std::make_shared<Callback>(own->context, [=](Result status) {
    const InCallback inside;
    callback(stream, status, data);
  });
  own->issue([pending = std::move(pending)] { pending->call(); }, NodeType::host);
}

}  // namespace heddle::libcuda
