#include "runtime/copy.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>

#include "base/fail.hpp"
#include "runtime/allocate.hpp"
#include "runtime/layout.hpp"

namespace heddle::runtime {
namespace {

using detail::Access;
using detail::Region;
using detail::StreamState;

/// Of the pinned memory that one command of an upload or a download goes through.
constexpr std::size_t most_piece_bytes = std::size_t{4} << 20;

[[noreturn]] void refuse(CallSite site, std::string cause, std::string remedy = {}) {
  fail(ErrorCode::invalid_argument, std::move(cause),
       {.location = site, .remedy = std::move(remedy)});
}

void check_device(const StreamState& stream, const Region& view, std::string_view verb,
                  CallSite site, std::string_view remedy = "Use a stream on the buffer's device.") {
  if (view.device() == stream.device()) return;
  refuse(site,
         fmt::format("a stream on {} cannot {} a buffer that is on {}", stream.device().info().id,
                     verb, view.device().info().id),
         std::string(remedy));
}

void check_distinct(const Region& view, std::string_view verb, CallSite site) {
  if (view.empty() || !repeats_elements(view)) return;
  refuse(site, fmt::format("cannot {} a view whose elements overlap", verb));
}

void check_peer(const StreamState& stream, const Region& view, CallSite site) {
  if (view.device() == stream.device()) return;
  backend::Device& own = Access::unwrap(stream.device());
  if (!own.is_peer(Access::unwrap(view.device()))) {
    check_device(stream, view, "copy", site,
                 "Download the data, and upload it to the other device.");
  }
  if (!view.is_contiguous()) {
    refuse(site,
           fmt::format("a stream on {} cannot copy a view on {} that is not contiguous",
                       stream.device().info().id, view.device().info().id),
           "Use a stream on that view's device, or copy through a contiguous buffer there.");
  }
  own.connect(Access::unwrap(view.device()));
}

bool is_row(const Region& view) { return view.rank() == 1 && view.is_contiguous(); }

/// The views have one shape, and do not overlap.
void submit_copy(StreamState& stream, const Region& from, const Region& to) {
  backend::Copy command = plan_copy(from, to);
  command.from = stream.use(from);
  command.to = stream.use(to);
  stream.queue().submit(std::move(command));
}

/// Calls `visit(piece, bytes)` for the parts of a view that fit a piece, in C order.
template <class Byte, class Visit>
void for_pieces(const Region& view, std::span<Byte> host, const Visit& visit) {
  if (host.size() <= most_piece_bytes || view.size() == 1) return visit(view, host);
  const Shape& shape = view.shape();
  const auto axis = static_cast<std::size_t>(
      std::ranges::find_if(shape, [](std::size_t extent) { return extent > 1; }) - shape.begin());
  const std::size_t slab_bytes = host.size() / shape[axis];
  const std::size_t step = std::max<std::size_t>(most_piece_bytes / slab_bytes, 1);
  for (std::size_t begin = 0; begin < shape[axis]; begin += step) {
    const std::size_t end = std::min(begin + step, shape[axis]);
    for_pieces(Access::slice(view, axis, begin, end),
               host.subspan(begin * slab_bytes, (end - begin) * slab_bytes), visit);
  }
}

std::byte* host_address(const Region& staging) {
  return Access::storage(staging).memory()->host_address();
}

/// The widest word that, repeated, makes the view's bytes; 0 where there is none.
std::size_t fill_word_bytes(const Region& view, std::span<const std::byte> value) {
  for (const std::size_t bytes : {4U, 2U, 1U}) {
    if (value.size() % bytes == 0 && view.address() % bytes == 0 &&
        std::ranges::equal(value.subspan(bytes), value.first(value.size() - bytes))) {
      return bytes;
    }
  }
  return 0;
}

}  // namespace

void upload(StreamState& stream, std::span<const std::byte> from, const Region& to, CallSite site) {
  check_device(stream, to, "copy", site);
  check_distinct(to, "upload into", site);
  if (to.empty()) return;

  const auto is_direct = [&](const Region& view, std::span<const std::byte> bytes) {
    return view.is_contiguous() && stream.queue().try_upload(Access::place(view), bytes);
  };
  if (is_direct(to, from)) return;
  for_pieces(to, from, [&](const Region& piece, std::span<const std::byte> bytes) {
    if (is_direct(piece, bytes)) return;
    const Region staging = allocate_staging(piece, site);
    std::memcpy(host_address(staging), bytes.data(), bytes.size());
    submit_copy(stream, staging, piece);
    stream.limit_staging(bytes.size());
  });
}

void download(StreamState& stream, const Region& from, std::span<std::byte> to, CallSite site) {
  check_device(stream, from, "copy", site);
  if (stream.is_recording()) {
    refuse(site, "a stream that records a graph cannot download",
           "Record a copy into a HostBuffer.");
  }
  if (from.empty()) return stream.queue().synchronize(std::nullopt);
  if (from.is_contiguous()) return stream.queue().download(to, stream.use(from));

  for_pieces(from, to, [&](const Region& piece, std::span<std::byte> bytes) {
    const Region staging = allocate_staging(piece, site);
    submit_copy(stream, piece, staging);
    stream.queue().download(bytes, stream.use(staging));
  });
}

void copy(StreamState& stream, const Region& from, const Region& to, CallSite site) {
  if (from.shape() != to.shape()) {
    if (from.size() != to.size() || !(is_row(from) || is_row(to))) {
      refuse(site, fmt::format("cannot copy a view of shape [{}] into one of shape [{}]",
                               fmt::join(from.shape(), ", "), fmt::join(to.shape(), ", ")));
    }
    return is_row(from) ? copy(stream, Access::reshape(from, to.shape()), to, site)
                        : copy(stream, from, Access::reshape(to, from.shape()), site);
  }
  if (from.device() != stream.device()) check_device(stream, to, "copy into", site);
  check_peer(stream, from, site);
  check_peer(stream, to, site);
  check_distinct(to, "copy into", site);
  if (to.empty()) return;

  const bool is_between_peers = from.device() != to.device();
  const bool is_direct =
      is_between_peers ? from.is_contiguous() && to.is_contiguous() : !may_overlap(from, to);
  if (is_direct) return submit_copy(stream, from, to);
  const Region between = allocate_in_order(stream, Access::element_bytes(to), to.shape(), site);
  submit_copy(stream, from, between);
  submit_copy(stream, between, to);
}

void fill(StreamState& stream, const Region& view, std::span<const std::byte> value,
          CallSite site) {
  check_device(stream, view, "fill", site);
  check_distinct(view, "fill", site);
  if (view.empty()) return;

  const std::size_t word_bytes = fill_word_bytes(view, value);
  if (word_bytes != 0 && plan_copy(view, view).axes.empty()) {
    std::uint32_t word = 0;
    std::memcpy(&word, value.data(), word_bytes);
    return stream.queue().submit(
        backend::Fill{stream.use(view), view.size_bytes() / word_bytes, word_bytes, word});
  }
  const Region one = allocate_in_order(stream, value.size(), 1, site);
  upload(stream, value, one, site);
  submit_copy(stream, Access::strided(one, view.shape(), std::vector<std::size_t>(view.rank())),
              view);
}

}  // namespace heddle::runtime
