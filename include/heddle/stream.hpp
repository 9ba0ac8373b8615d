#pragma once

#include <chrono>
#include <concepts>
#include <cstddef>
#include <functional>
#include <initializer_list>
#include <iterator>
#include <span>
#include <type_traits>
#include <utility>
#include <vector>

#include "heddle/argument.hpp"
#include "heddle/buffer.hpp"
#include "heddle/detail/typed_argument.hpp"
#include "heddle/device.hpp"
#include "heddle/kernel.hpp"

namespace heddle {

namespace detail {
struct RecordedGraph;
class StreamState;
}  // namespace detail

class Stream;

/// Launches, copies and fills that are recorded once, and that `Stream::launch` runs in their
/// order any number of times. It keeps their kernels and buffers alive.
class Graph {
 public:
  /// `record` is called once, with a stream that runs nothing, and so cannot be waited for.
  Graph(const Device& device, const std::function<void(const Stream&)>& record);

 private:
  friend Stream;
  detail::Handle<const detail::RecordedGraph> recorded_;
};

/// A point in a stream.
class Event {
 public:
  /// Other code's `CUevent`, which must outlive this one.
  [[nodiscard]] static Event adopt(const Device& device, void* handle);
  /// The `CUevent`.
  [[nodiscard]] void* native_handle() const;

  /// Whether the work before it has finished.
  [[nodiscard]] bool is_done() const;
  void synchronize() const;

  /// Waits for both events, which must be of one device.
  [[nodiscard]] double milliseconds_since(const Event& start,
                                          CallSite site = CallSite::here()) const;

 private:
  friend Stream;
  Event(Device device, detail::Handle<backend::Event> event)
      : device_(std::move(device)), event_(std::move(event)) {}

  Device device_;
  detail::Handle<backend::Event> event_;
};

/// Work that runs in order on one device. A kernel's failure is thrown by the next call that
/// waits for the stream. Destroying the last copy of a stream waits for its work.
class Stream {
 public:
  explicit Stream(const Device& device);

  /// Other code's `CUstream`, which must outlive this one. Null is the default stream.
  [[nodiscard]] static Stream adopt(const Device& device, void* handle);
  /// The `CUstream`.
  [[nodiscard]] void* native_handle() const;

  [[nodiscard]] const Device& device() const;

  /// A buffer from the device's pool, not cleared, that exists from this point of the stream on.
  /// Once its last view is gone, later work of this stream may get the memory without a wait.
  template <Storable T>
  [[nodiscard]] Buffer<T> allocate(const Shape& shape, CallSite site = CallSite::here()) const {
    return Buffer<T>(from_pool(sizeof(T), shape, site));
  }

  [[nodiscard]] AnyView allocate(ElementType type, const Shape& shape,
                                 CallSite site = CallSite::here()) const {
    return {from_pool(size_of(type), shape, site), type};
  }

  // Copies go from the first argument to the second. On the host the elements are in C order,
  // whatever the view's strides, and the counts must agree. The host's memory is free on return.

  /// A new buffer with the elements of a vector, an array or a span.
  template <class Range,
            class T = typename decltype(std::span(std::declval<const Range&>()))::value_type>
  [[nodiscard]] Buffer<T> upload(const Range& from, CallSite site = CallSite::here()) const {
    Buffer<T> buffer(device(), std::size(from), site);
    upload<T>(from, buffer, site);
    return buffer;
  }

  template <Storable T>
  void upload(std::type_identity_t<std::span<const T>> from, const View<T>& to,
              CallSite site = CallSite::here()) const {
    copy_in(std::as_bytes(from), to, site);
  }

  void upload_bytes(std::span<const std::byte> from, const AnyView& to,
                    CallSite site = CallSite::here()) const {
    copy_in(from, to, site);
  }

  /// Waits for the stream, like every download.
  template <Storable T>
    requires(!std::same_as<T, bool>)  // std::vector<bool> holds bits
  [[nodiscard]] std::vector<T> download(const View<T>& from,
                                        CallSite site = CallSite::here()) const {
    std::vector<T> result(from.size());
    download(from, std::span(result), site);
    return result;
  }

  template <Storable T>
  void download(const View<T>& from, std::type_identity_t<std::span<T>> to,
                CallSite site = CallSite::here()) const {
    copy_out(from, std::as_writable_bytes(to), site);
  }

  void download_bytes(const AnyView& from, std::span<std::byte> to,
                      CallSite site = CallSite::here()) const {
    copy_out(from, to, site);
  }

  /// Between views of one shape, or a view and a contiguous row of its size. They may overlap.
  /// One may be of a `HostBuffer`, which makes this a download or upload that never waits, or be
  /// contiguous and on another GPU.
  template <Storable T>
  void copy(const View<T>& from, const View<T>& to, CallSite site = CallSite::here()) const {
    copy_between(from, to, site);
  }

  template <std::same_as<AnyView> Untyped>
  void copy(const Untyped& from, const Untyped& to, CallSite site = CallSite::here()) const {
    from.check_type(to.type(), site);
    copy_between(from, to, site);
  }

  template <Storable T>
  void fill(const View<T>& view, const std::type_identity_t<T>& value,
            CallSite site = CallSite::here()) const {
    fill_with(view, std::as_bytes(std::span(&value, 1)), site);
  }

  /// Each argument has exactly its parameter's type, or is an integer constant that the type holds
  /// exactly. A pointer takes a buffer, a contiguous view or `nullptr`.
  template <class... Parameters>
  void launch(const Kernel<Parameters...>& kernel, const LaunchShape& shape,
              const std::type_identity_t<detail::TypedArgument<Parameters>>&... arguments) const {
    submit(kernel, shape, std::initializer_list<detail::BorrowedArgument>{arguments.borrow()...});
  }

  template <class... Parameters>
  void launch(const Kernel<Parameters...>& kernel, const Cover& cover,
              const std::type_identity_t<detail::TypedArgument<Parameters>>&... arguments) const {
    submit(kernel, cover, std::initializer_list<detail::BorrowedArgument>{arguments.borrow()...});
  }

  /// With arguments that are bound and checked now: `{n, x, {"alpha", 2.5f}}`.
  void launch(const AnyKernel& kernel, const LaunchShape& shape,
              const std::vector<Argument>& arguments) const;
  void launch(const AnyKernel& kernel, const Cover& cover,
              const std::vector<Argument>& arguments) const;

  void launch(const Graph& graph, CallSite site = CallSite::here()) const;

  [[nodiscard]] Event record() const;
  /// Later work waits for the event. The caller does not, unless it is of another kind of device.
  void wait(const Event& event) const;

  void synchronize() const;
  /// Past `limit`, stops the work if the device can, and throws with `ErrorCode::time_limit`.
  void synchronize(std::chrono::duration<double> limit, CallSite site = CallSite::here()) const;

 private:
  friend Graph;
  explicit Stream(detail::Handle<detail::StreamState> state) : state_(std::move(state)) {}

  [[nodiscard]] detail::Region from_pool(std::size_t element_bytes, const Shape& shape,
                                         CallSite site) const;
  void copy_between(const detail::Region& from, const detail::Region& to, CallSite site) const;
  void fill_with(const detail::Region& view, std::span<const std::byte> value, CallSite site) const;
  void copy_in(std::span<const std::byte> from, const detail::Region& to, CallSite site) const;
  void copy_out(const detail::Region& from, std::span<std::byte> to, CallSite site) const;
  void submit(const AnyKernel& kernel, const LaunchShape& shape,
              std::span<const detail::BorrowedArgument> arguments) const;
  void submit(const AnyKernel& kernel, const Cover& cover,
              std::span<const detail::BorrowedArgument> arguments) const;

  detail::Handle<detail::StreamState> state_;
};

}  // namespace heddle
