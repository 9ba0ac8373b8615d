// OpenCL copies at most three axes, and only under rules for their pitches. So a kernel copies
// between buffers, and the host's side of a strided copy goes through a buffer without gaps.

#include "backend/opencl/transfers.hpp"

#include <algorithm>
#include <array>
#include <bit>

#include "backend/opencl/memory.hpp"
#include "base/rounding.hpp"

namespace heddle::opencl {
namespace {

using Axis = backend::Copy::Axis;
using Stride = std::size_t Axis::*;

constexpr std::string_view copying = "copying memory";
constexpr std::size_t most_piece_bytes = std::size_t{4} << 20;

static_assert(sizeof(Axis) == 24);
constexpr std::string_view strided_copy_source = R"(
#define COPY(type) *(__global type*)to = *(__global const type*)from; break
__kernel void heddle_kernel(__global const uchar* from, ulong from_offset, __global uchar* to,
                            ulong to_offset, ulong words, uint word_bytes,
                            __global const ulong* axes, uint rank) {
  ulong rest = get_global_id(1) * get_global_size(0) + get_global_id(0);
  if (rest >= words) return;
  from += from_offset;
  to += to_offset;
  for (; rank > 1; --rank, axes += 3) {
    const ulong quotient = rest / axes[0];
    rest -= quotient * axes[0];
    from += rest * axes[1];
    to += rest * axes[2];
    rest = quotient;
  }
  from += rest * axes[1];
  to += rest * axes[2];
  switch (word_bytes) {
    case 1: COPY(uchar);
    case 2: COPY(ushort);
    case 4: COPY(uint);
    case 8: COPY(uint2);
    default: COPY(uint4);
  }
}
)";

/// One side of a copy, as rows that lie one after another in a buffer.
struct Packing {
  struct Step {
    std::size_t extent;
    std::size_t stride;  ///< on the host
  };

  std::size_t row_bytes = 0;
  Step rows = {1, 0};       ///< those that one command moves
  std::vector<Step> outer;  ///< the fastest first
  std::size_t bytes = 0;
};

/// Changes that side's strides from the host's to the buffer's.
Packing pack(std::size_t run_bytes, std::vector<Axis>& axes, Stride side) {
  Packing packing = {.row_bytes = run_bytes};
  std::ranges::sort(axes, {}, side);
  std::vector<Axis*> apart;
  for (Axis& axis : axes) {
    if (axis.*side == packing.row_bytes) {
      packing.row_bytes *= axis.extent;
    } else if (axis.*side != 0) {
      apart.push_back(&axis);
    }
  }
  const auto as_rows = [&](const Axis* axis) {
    return axis->*side >= packing.row_bytes ? axis->extent : 0;
  };
  std::ranges::sort(apart, std::greater(), as_rows);
  packing.bytes = packing.row_bytes;
  for (Axis* axis : apart) {
    const bool is_rows = axis == apart.front() && as_rows(axis) != 0;
    (is_rows ? packing.rows : packing.outer.emplace_back()) = {axis->extent, axis->*side};
    axis->*side = packing.bytes;
    packing.bytes *= axis->extent;
  }
  return packing;
}

/// `move` is `clEnqueueReadBufferRect` or its opposite.
void move_rows(auto move, const Packing& packing, std::byte* host, MemoryHandle packed,
               QueueHandle queue) {
  const std::array<Size, 3> region = {packing.row_bytes, packing.rows.extent, 1};
  const std::array<Size, 3> host_origin{};
  for (std::size_t part = 0; part * region[0] * region[1] < packing.bytes; ++part) {
    std::byte* start = host;
    std::size_t rest = part;
    for (const Packing::Step& step : packing.outer) {
      start += rest % step.extent * step.stride;
      rest /= step.extent;
    }
    const std::array<Size, 3> origin = {0, part * region[1], 0};
    check(move(queue, packed, 0, origin.data(), host_origin.data(), region.data(), 0, 0,
               packing.rows.stride, 0, start, 0, nullptr, nullptr),
          copying);
  }
}

}  // namespace

Side Transfers::side_of(const backend::Place& place) const {
  if (std::byte* host = place.memory->host_address()) return {.host = host + place.offset};
  const std::shared_ptr<Buffer> buffer = Buffer::at(context_, place.address());
  return {.memory = buffer->handle(), .offset = place.address() - buffer->address()};
}

void Transfers::enqueue(const backend::Copy& copy, QueueHandle queue) {
  const Api& api = context_.api();
  Side from = side_of(copy.from);
  const Side to = side_of(copy.to);
  std::vector<Axis> axes = copy.axes;
  OwnedMemory packed_from;
  if (from.host != nullptr && (to.host != nullptr || !axes.empty())) {
    const Packing packing = pack(copy.run_bytes, axes, &Axis::from_stride);
    packed_from = context_.make_memory(packing.bytes);
    move_rows(api.clEnqueueWriteBufferRect, packing, from.host, packed_from.get(), queue);
    from = {.memory = packed_from.get()};
  }
  if (axes.empty()) return copy_run(from, to, copy.run_bytes, queue);
  if (to.host == nullptr) return copy_strided(from, to, copy.run_bytes, std::move(axes), queue);

  const Packing packing = pack(copy.run_bytes, axes, &Axis::to_stride);
  const OwnedMemory packed_to = context_.make_memory(packing.bytes);
  copy_strided(from, {.memory = packed_to.get()}, copy.run_bytes, std::move(axes), queue);
  move_rows(api.clEnqueueReadBufferRect, packing, to.host, packed_to.get(), queue);
}

void Transfers::enqueue(const backend::Fill& fill, QueueHandle queue) {
  const auto fill_buffer = [&](Side side, std::size_t bytes) {
    check(context_.api().clEnqueueFillBuffer(queue, side.memory, &fill.word, fill.word_bytes,
                                             side.offset, bytes, 0, nullptr, nullptr),
          "filling memory");
  };
  const Side to = side_of(fill.to);
  const std::size_t bytes = fill.words * fill.word_bytes;
  if (to.host == nullptr) return fill_buffer(to, bytes);

  const std::size_t piece_bytes = std::min(bytes, most_piece_bytes);
  const OwnedMemory piece = context_.make_memory(piece_bytes);
  fill_buffer({.memory = piece.get()}, piece_bytes);
  for (std::size_t at = 0; at < bytes; at += piece_bytes) {
    copy_run({.memory = piece.get()}, {.host = to.host + at}, std::min(piece_bytes, bytes - at),
             queue);
  }
}

void Transfers::download(std::span<std::byte> to, const backend::Place& from, QueueHandle queue) {
  const Side side = side_of(from);
  check(context_.api().clEnqueueReadBuffer(queue, side.memory, 1, side.offset, to.size(), to.data(),
                                           0, nullptr, nullptr),
        copying);
}

void Transfers::copy_run(Side from, Side to, std::size_t bytes, QueueHandle queue) const {
  const Api& api = context_.api();
  if (from.host != nullptr) {
    check(api.clEnqueueWriteBuffer(queue, to.memory, 0, to.offset, bytes, from.host, 0, nullptr,
                                   nullptr),
          copying);
  } else if (to.host != nullptr) {
    check(api.clEnqueueReadBuffer(queue, from.memory, 0, from.offset, bytes, to.host, 0, nullptr,
                                  nullptr),
          copying);
  } else {
    check(api.clEnqueueCopyBuffer(queue, from.memory, to.memory, from.offset, to.offset, bytes, 0,
                                  nullptr, nullptr),
          copying);
  }
}

void Transfers::copy_strided(Side from, Side to, std::size_t run_bytes, std::vector<Axis> axes,
                             QueueHandle queue) {
  constexpr std::size_t widest_word = 16;
  constexpr std::size_t most_row_words = 1 << 15;
  std::size_t multiples = widest_word | from.offset | to.offset | run_bytes;
  for (const Axis& axis : axes) multiples |= axis.from_stride | axis.to_stride;
  const Word word_bytes = 1U << std::countr_zero(multiples);
  if (run_bytes > word_bytes)
    axes.insert(axes.begin(), {run_bytes / word_bytes, word_bytes, word_bytes});
  std::uint64_t words = 1;
  for (const Axis& axis : axes) words *= axis.extent;
  const OwnedMemory table = context_.make_memory(axes.size() * sizeof(Axis), axes.data());

  const Api& api = context_.api();
  const std::scoped_lock lock(mutex_);
  if (!strided_copy_) strided_copy_ = programs_.make_kernel(strided_copy_source, "strided_copy");
  Word index = 0;
  const auto set = [&]<class... T>(T... values) {
    (check(api.clSetKernelArg(strided_copy_.get(), index++, sizeof(T),
                              static_cast<const void*>(&values)),
           copying),
     ...);
  };
  set(from.memory, std::uint64_t{from.offset}, to.memory, std::uint64_t{to.offset}, words,
      word_bytes, table.get(), static_cast<Word>(axes.size()));
  // Always one size, since some implementations compile a kernel anew for each.
  const std::array<Size, 2> group = {std::min<Size>(64, context_.description().threads), 1};
  const Size row = round_up(std::min(words, most_row_words), group[0]);
  const std::array<Size, 2> all = {row, divide_up(words, row)};
  check(api.clEnqueueNDRangeKernel(queue, strided_copy_.get(), 2, nullptr, all.data(), group.data(),
                                   0, nullptr, nullptr),
        copying);
}

}  // namespace heddle::opencl
