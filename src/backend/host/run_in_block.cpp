#include "backend/host/run_in_block.hpp"

#include <bit>
#include <cstring>

#include "backend/host/async_copy.hpp"
#include "backend/host/cluster.hpp"
#include "backend/host/mbarrier.hpp"

namespace heddle::host {
namespace {

void move_piece(std::byte* to, const std::byte* from, int bytes) {
  // A fixed size is much the faster.
  bytes == 16 ? std::memcpy(to, from, 16) : std::memcpy(to, from, bytes);
}

template <class Change>
void change_barrier(const BlockContext& context, Bits address, Change change) {
  std::byte* place = context.locate(Window::shared, address);
  Mbarrier barrier{};
  std::memcpy(&barrier, place, sizeof barrier);
  change(barrier);
  std::memcpy(place, &barrier, sizeof barrier);
}

void reduce(const ptx::Form& form, std::byte* to, const std::byte* from, int bytes) {
  const int size = size_of(form.type());
  for (int at = 0; at < bytes; at += size) {
    AtomicValues values{};
    std::memcpy(values.data(), from + at, size);
    update_atomically(form, to + at, values);
  }
}

/// One thread's `cp.async`, which is too common to go by way of `AsyncCopy`.
void copy_piece(const BlockContext& context, Bits to, Bits from, Bits size, Bits length) {
  std::byte* place = context.locate(Window::shared, to);
  if (length >= size) return move_piece(place, context.confine(from), static_cast<int>(size));
  AsyncCopy::Data data{};
  if (length != 0) std::memcpy(data.data(), context.confine(from), length);
  move_piece(place, data.data(), static_cast<int>(size));
}

/// A gang's. The source is seldom in a near cache, and the shorter the loop that reads it, the more
/// lines are on their way at once.
void copy_pieces(const BlockContext& context, Lanes lanes, const WarpOperands& operands) {
  constexpr Bits whole = sizeof(AsyncCopy::Data);
  const auto& to = operands.rows[to_source];
  const auto& from = operands.rows[from_source];
  const auto& lengths = operands.rows[length_source];
  const Bits size = operands.rows[size_source][0];
  const Bits base = context.window_base[static_cast<std::size_t>(Window::shared)];
  const Bits limit = context.window_limit[static_cast<std::size_t>(Window::shared)];
  const Bits start = context.arena_start;
  const Bits extent = context.arena_size;
  int lane = 0;
  if (lanes == ~Lanes{0} && size == whole) {
#pragma GCC unroll 32
    for (const Bits address : from) __builtin_prefetch(reinterpret_cast<const void*>(address));
    for (; lane < warp_size && lengths[lane] == whole && to[lane] <= limit &&
           from[lane] - start < extent;
         ++lane) {
      std::memcpy(reinterpret_cast<void*>(base + to[lane]),
                  reinterpret_cast<const void*>(from[lane]), whole);
    }
  }
  for (; lane < warp_size; ++lane) {
    if ((lanes >> lane & 1) != 0) copy_piece(context, to[lane], from[lane], size, lengths[lane]);
  }
}

bool run_copy(const Step& step, const BlockContext& context, std::span<const Bits> sources) {
  if (step.form.opcode() == ptx::Opcode::cp_async) {
    copy_piece(context, sources[to_source], sources[from_source], sources[size_source],
               sources[length_source]);
    return true;
  }
  AsyncCopy copy(step.form, sources);
  if (const std::optional<Bits> address = copy.map_address()) {
    TensorMap map{};
    std::memcpy(&map, context.confine(*address), sizeof map);
    copy.use(map);
  }
  if (const std::optional<std::string_view> fault = copy.fault()) {
    context.library->copy_fault = *fault;
    return false;
  }
  const std::optional<ptx::Form> reduction = copy.reduction();
  const std::uint64_t count = copy.piece_count();
  copy.for_each_block([&](Bits tag) {
    for (std::uint64_t i = 0; i < count; ++i) {
      const AsyncCopy::Piece piece = copy.piece(i);
      if (piece.written == 0) continue;
      AsyncCopy::Data data{};
      if (piece.read != 0)
        move_piece(data.data(), context.locate(copy.from_window(), piece.from), piece.read);
      copy.complete(data, piece.read);
      std::byte* to = context.locate(copy.to_window(), with_tag(piece.to, tag));
      reduction ? reduce(*reduction, to, data.data(), piece.written)
                : move_piece(to, data.data(), piece.written);
    }
    if (!step.form.has(ptx::Modifier::counts_bytes)) return;
    change_barrier(context, with_tag(sources[barrier_source], tag),
                   [&](Mbarrier& barrier) { barrier.receive(copy.bytes()); });
  });
  return true;
}

}  // namespace

void run_matrix_step(const Step& step, const BlockContext& context, std::uint32_t warp,
                     WarpOperands& operands) {
  const MatrixOperation& operation = *step.matrix;
  const int bytes = operation.piece_bytes();
  if (operation.writes_memory()) operation.run(operands);
  for (int i = 0; i < operation.piece_count(); ++i) {
    std::byte* place = context.locate(step.window, operation.address_of_piece(i, operands, warp));
    std::byte* piece = operands.piece(i * bytes);
    operation.writes_memory() ? move_piece(place, piece, bytes) : move_piece(piece, place, bytes);
  }
  if (!operation.writes_memory()) operation.run(operands);
}

std::optional<Bits> run_async_step(const Step& step, const BlockContext& context,
                                   std::uint32_t thread, std::span<const Bits> sources) {
  if (step.only_orders()) return 0;
  if (is_copy(step))
    return run_copy(step, context, sources) ? std::optional<Bits>(0) : std::nullopt;
  if (step.form.opcode() == ptx::Opcode::barrier_cluster) {
    thread += context.first_cluster_thread;
    if (step.form.has(ptx::Modifier::arrive)) return context.cluster_barrier->arrive(thread);
    return context.cluster_barrier->lets_pass(thread) ? 1 : 0;
  }
  Bits result = 0;
  change_barrier(context, sources[0],
                 [&](Mbarrier& barrier) { result = barrier.apply(step.form, sources[1]); });
  return result;
}

bool run_async_step(const Step& step, const BlockContext& context, Lanes lanes,
                    WarpOperands& operands) {
  if (step.form.opcode() == ptx::Opcode::cp_async && is_copy(step)) {
    copy_pieces(context, lanes, operands);
    return true;
  }
  std::array<Bits, WarpOperands::most_rows> sources{};
  for (; lanes != 0; lanes &= lanes - 1) {
    const int lane = std::countr_zero(lanes);
    for (std::size_t i = 0; i < step.sources.size(); ++i) sources[i] = operands.rows[i][lane];
    // Only `barrier.cluster` asks for the thread, and no gang runs that.
    const std::optional<Bits> result =
        run_async_step(step, context, 0, std::span(sources).first(step.sources.size()));
    if (!result) return false;
    operands.rows[0][lane] = *result;
  }
  return true;
}

}  // namespace heddle::host
