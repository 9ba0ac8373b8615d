// Asynchronous copies, and the groups in which they and `wgmma` are waited for.

#include <algorithm>
#include <cstring>

#include "backend/check/launch_run.hpp"
#include "backend/host/failure.hpp"

namespace heddle::check {
namespace {

using host::AsyncCopy;
using host::Step;
using ptx::Modifier;
using ptx::Opcode;

Completion completion_of(const ptx::Form& form) {
  if (form.opcode() == Opcode::cp_async) return Completion::copy_group;
  if (form.opcode() == Opcode::wgmma) return Completion::product_group;
  return form.has(Modifier::counts_bytes) ? Completion::mbarrier : Completion::bulk_group;
}

}  // namespace

void LaunchRun::copy_pieces(const AsyncCopy& copy, Bits tag, Access read,
                            std::array<Traffic, 2>& traffic) {
  const std::optional<ptx::Form> reduction = copy.reduction();
  const bool is_bulk = read.completion() != Completion::copy_group;
  Access write = read;
  write.kind_number =
      static_cast<unsigned>(reduction ? AccessKind::update : AccessKind::write) & 7U;
  Region* hint = nullptr;
  const std::uint64_t count = copy.piece_count();
  for (std::uint64_t i = 0; i < count; ++i) {
    const AsyncCopy::Piece piece = copy.piece(i);
    const int alignment = is_bulk ? static_cast<int>(sizeof(AsyncCopy::Data)) : piece.written;
    Parcel parcel;
    if (piece.read != 0) {
      const Request request{copy.from_window(), piece.from, piece.read, alignment, false};
      if (const std::optional<Spot> from = locate(read.step, read.thread(), request, hint)) {
        if (is_bulk) require_proxy_fence(*from, read);
        if (is_bulk && i == 0) note_lodger(piece.from, *from, read);
        parcel = read_parcel(*from, piece.read, read.step, read.thread(), &read);
        if (!is_bulk) traffic[0].add(read.lane, *from);
      }
    }
    if (piece.written == 0) continue;
    copy.complete(parcel.data, piece.read);
    const Request request{copy.to_window(), host::with_tag(piece.to, tag), piece.written, alignment,
                          true};
    const std::optional<Spot> to = locate(read.step, read.thread(), request, hint);
    if (!to) continue;
    if (is_bulk && i == 0) note_lodger(request.address, *to, write);
    if (!is_bulk) traffic[1].add(read.lane, *to);
    reduction ? reduce_parcel(*to, piece.written, parcel, write, *reduction)
              : write_parcel(*to, piece.written, parcel, write);
  }
}

void LaunchRun::copy(Warp& warp, std::uint32_t index, Lanes lanes) {
  const Step& step = steps_[index];
  const Completion completion = completion_of(step.form);
  ++stores_;
  std::array<Bits, host::WarpOperands::most_rows> sources{};
  std::array<Traffic, 2> traffic;
  for_each_lane(lanes, [&](int lane) {
    const std::uint32_t thread = warp.thread(lane);
    for (std::size_t i = 0; i < step.sources.size(); ++i)
      sources[i] = row_of(warp, step.sources[i])[lane];
    if (completion == Completion::copy_group &&
        sources[host::length_source] > sources[host::size_source]) {
      report_.add(FindingKind::out_of_bounds, index, 1, [&] {
        Finding finding;
        finding.site = site(index, thread, action_of(step));
        finding.message = "'cp.async' is to read more bytes than it copies";
        return finding;
      });
    }
    AsyncCopy copy(step.form, std::span(sources).first(step.sources.size()));
    if (const std::optional<Bits> address = copy.map_address()) {
      std::array<AsyncCopy::Data, sizeof(host::TensorMap) / sizeof(AsyncCopy::Data)> map{};
      const Access access = access_by(warp, lane, index, AccessKind::read);
      Region* hint = nullptr;
      for (std::size_t i = 0; i < map.size(); ++i) {
        if (const std::optional<Spot> spot =
                locate(index, thread, {{}, *address + 16 * i, 16, 16, false}, hint))
          map[i] = read_parcel(*spot, 16, index, thread, &access).data;
      }
      copy.use(std::bit_cast<host::TensorMap>(map));
    }
    if (const std::optional<std::string_view> fault = copy.fault()) {
      block_->library.copy_fault = *fault;
      fail_in_block(kernel_.code, launch_, block_->context, host::Outcome::trapped,
                    {&step, thread});
    }
    copy.for_each_block([&](Bits tag) {
      if (completion == Completion::mbarrier) block_->order.tick();  // its time is its name
      const Access read = access_by(warp, lane, index, AccessKind::read, completion);
      copy_pieces(copy, tag, read, traffic);
      if (completion == Completion::mbarrier)
        count_bytes(host::with_tag(sources[host::barrier_source], tag), copy.bytes(), read);
    });
  });
  for (const Traffic& side : traffic)
    count_traffic(index, side, static_cast<int>(sources[host::size_source]));
}

void LaunchRun::order_groups(Warp& warp, std::uint32_t index, Lanes lanes) {
  const Step& step = steps_[index];
  const ptx::Form& form = step.form;
  BlockOrder& order = block_->order;
  if (form.opcode() == Opcode::fence) block_->proxy_fence_time = order.tick();
  if (form.opcode() == Opcode::fence || form.has(Modifier::fence_registers)) return;

  const Completion completion = completion_of(form);
  const bool of_products = completion == Completion::product_group;
  const std::uint32_t now = order.tick();
  for_each_lane(of_products ? lanes & ~(lanes - 1) : lanes, [&](int lane) {
    Commits::Times& times = of_products                            ? warp.commits.products
                            : completion == Completion::copy_group ? warp.commits.copies[lane]
                                                                   : warp.commits.bulk_copies[lane];
    if (!form.has(Modifier::wait_group)) times.push_back(now);
    const Bits left = step.sources.empty() ? 0 : row_of(warp, step.sources[0])[lane];
    if (form.has(Modifier::commit_group) || times.size() <= left) return;
    const std::size_t ended = times.size() - left;
    if (of_products) warp.commits.ended_products = std::max(warp.commits.ended_products, ended);

    Access last = access_by(warp, lane, index, AccessKind::read, completion);
    last.time = (times[ended - 1] - 1) & ((1U << time_bits) - 1);
    Knowledge news = BlockOrder::end_of(last);
    last.kind_number = static_cast<unsigned>(AccessKind::write);
    if (completion == Completion::bulk_group && !form.has(Modifier::reads_only))
      news.join(BlockOrder::end_of(last));
    order.learn(news, warp.number, of_products ? lanes : Lanes{1} << lane);
  });
}

void LaunchRun::run_async(Warp& warp, std::uint32_t index, Lanes lanes) {
  const Step& step = steps_[index];
  ++era_;
  for (std::size_t i = 0; i < step.sources.size(); ++i)
    require_defined(warp, index, i, lanes, "steers an asynchronous instruction");
  if (step.only_orders()) return order_groups(warp, index, lanes);
  if (is_copy(step)) return copy(warp, index, lanes);
  step.form.opcode() == Opcode::barrier_cluster ? run_cluster_barrier(warp, index, lanes)
                                                : run_mbarrier(warp, index, lanes);
}

}  // namespace heddle::check
