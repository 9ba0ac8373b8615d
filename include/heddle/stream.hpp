#pragma once

#include <chrono>
#include <concepts>
#include <cstddef>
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

/// A point in a stream.
class Event {
 public:
  /// Whether the work before it has finished.
  [[nodiscard]] bool is_done() const;
  void synchronize() const;

  /// Waits for both events, which must be of one device.
  [[nodiscard]] double milliseconds_since(const Event& start,
                                          CallSite site = CallSite::here()) const;

 private:
  friend class Stream;
  Event(Device device, detail::Handle<backend::Event> event)
      : device_(std::move(device)), event_(std::move(event)) {}

  Device device_;
  detail::Handle<backend::Event> event_;
};

/// Work that runs in order on one device. A kernel's failure is thrown by the next call that
/// waits for the stream. Destroying the last copy of a stream waits for its work.
class Stream {
 public:
  explicit Stream(Device device);

  [[nodiscard]] const Device& device() const { return device_; }

  // Copies go from the first argument to the second. On the host the elements are in C order,
  // whatever the view's strides, and the counts must agree. The host's memory is free on return.

  /// A new buffer with the elements of a vector, an array or a span.
  template <class Range,
            class T = typename decltype(std::span(std::declval<const Range&>()))::value_type>
  [[nodiscard]] Buffer<T> upload(const Range& from, CallSite site = CallSite::here()) const {
    Buffer<T> buffer(device_, std::size(from), site);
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

  [[nodiscard]] Event record() const;

  void synchronize() const;
  /// Past `limit`, stops the work if the device can, and throws with `ErrorCode::time_limit`.
  void synchronize(std::chrono::duration<double> limit, CallSite site = CallSite::here()) const;

 private:
  void copy_in(std::span<const std::byte> from, const detail::Region& to, CallSite site) const;
  void copy_out(const detail::Region& from, std::span<std::byte> to, CallSite site) const;
  void submit(const AnyKernel& kernel, const LaunchShape& shape,
              std::span<const detail::BorrowedArgument> arguments) const;
  void submit(const AnyKernel& kernel, const Cover& cover,
              std::span<const detail::BorrowedArgument> arguments) const;

  Device device_;
  detail::Handle<backend::Queue> queue_;
};

}  // namespace heddle
