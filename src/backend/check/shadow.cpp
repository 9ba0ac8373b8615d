#include "backend/check/shadow.hpp"

namespace heddle::check {

static_assert(sizeof(Cell) == 60, "with its tables, the shadow takes under 16 bytes for a byte");

template <class Visit>
void Shadow::for_each_unwritten(std::uint64_t start, std::uint64_t end, Visit visit) const {
  auto next = written_.upper_bound(start);
  if (next != written_.begin()) start = std::max(start, std::prev(next)->second);
  for (; start < end; ++next) {
    visit(start, next == written_.end() ? end : std::min(end, next->first));
    if (next == written_.end()) return;
    start = next->second;
  }
}

Shadow::Sector& Shadow::add_sector(std::uint64_t offset) {
  constexpr std::size_t in_a_slab = std::tuple_size_v<Slab>;
  std::unique_ptr<Page>& page = pages_[offset / page_bytes];
  if (!page) page = std::make_unique<Page>();
  if (sectors_ == slabs_.size() * in_a_slab)
    slabs_.push_back(std::make_unique_for_overwrite<Slab>());
  Sector& sector = (*slabs_[sectors_ / in_a_slab])[sectors_ % in_a_slab];
  ++sectors_;
  (*page)[offset % page_bytes / sector_bytes] = &sector;

  sector = {};
  const std::uint64_t first = offset / sector_bytes * sector_bytes;
  std::uint64_t unwritten = 0;  // a bit for each byte
  for_each_unwritten(first, first + sector_bytes, [&](std::uint64_t start, std::uint64_t end) {
    unwritten |= (std::uint64_t{1} << (end - first)) - (std::uint64_t{1} << (start - first));
  });
  for (std::size_t i = 0; i < sector.size(); ++i)
    sector[i].undefined = bits_of_bytes(unwritten >> (4 * i) & 0xf);
  return sector;
}

bool Shadow::widen(Cell& cell) {
  const std::size_t allowance = (std::size_t{1} << 20) + sectors_ * sector_bytes / 2;
  if (cell.overflow != 0 || lists_.size() * sizeof(LongList) > allowance) return false;
  std::ranges::copy(cell.accesses, lists_.emplace_back(std::make_unique<LongList>())->begin());
  cell.overflow = static_cast<std::uint32_t>(lists_.size());
  return true;
}

void Shadow::clear() {
  if (sectors_ > 0) std::ranges::fill(pages_, nullptr);
  sectors_ = 0;
  lists_.clear();
  written_.clear();
}

void Shadow::assign(std::uint64_t offset, std::uint64_t bytes, bool is_defined) {
  for_each_cell(offset, bytes, [&](std::uint64_t, Cell& cell, std::uint32_t which) {
    cell.undefined &= ~bits_of_bytes(which);
    if (is_defined) return;
    if (cell.undefined == 0) cell.origin = 0;
    cell.undefined |= bits_of_bytes(which);
  });

  // Takes out the ranges that it touches, and puts back what is left of them.
  const std::uint64_t end = offset + bytes;
  auto first = written_.upper_bound(offset);
  if (first != written_.begin() && std::prev(first)->second >= offset) --first;
  const auto last = written_.upper_bound(end);
  const std::uint64_t lowest = first == last ? offset : std::min(offset, first->first);
  const std::uint64_t highest = first == last ? end : std::max(end, std::prev(last)->second);
  written_.erase(first, last);
  if (is_defined) written_[lowest] = highest;
  if (!is_defined && lowest < offset) written_[lowest] = offset;
  if (!is_defined && end < highest) written_[end] = highest;
}

void Shadow::assign(const UndefinedRun& run) {
  if (run.origin == 0) return assign(run.offset, run.bytes, false);
  for (std::uint64_t byte = run.offset; byte < run.offset + run.bytes; ++byte) {
    Cell& cell = *cells_at(byte);
    cell.undefined |= std::uint32_t{run.bits} << (byte % 4 * 8);
    cell.origin = run.origin;
  }
}

std::vector<UndefinedRun> Shadow::undefined_in(std::uint64_t offset, std::uint64_t bytes) {
  std::vector<UndefinedRun> runs;
  const auto add = [&](const UndefinedRun& run) {
    UndefinedRun* last = runs.empty() ? nullptr : &runs.back();
    if (last != nullptr && last->offset + last->bytes == run.offset && last->bits == run.bits &&
        last->origin == run.origin) {
      last->bytes += run.bytes;
    } else {
      runs.push_back(run);
    }
  };
  std::uint64_t done = offset;
  const auto add_untouched = [&](std::uint64_t limit) {
    if (done >= limit) return;
    for_each_unwritten(done, limit, [&](std::uint64_t start, std::uint64_t end) {
      add({start, end - start, 0xff, 0});
    });
  };
  for_each_cell(offset, bytes, [&](std::uint64_t word, const Cell& cell, std::uint32_t which) {
    add_untouched(word);
    done = word + 4;
    std::uint64_t byte = word;
    for (std::uint32_t rest = cell.undefined & bits_of_bytes(which); rest != 0;
         rest >>= 8, ++byte) {
      if ((rest & 0xff) != 0) add({byte, 1, static_cast<std::uint8_t>(rest), cell.origin});
    }
  });
  add_untouched(offset + bytes);
  return runs;
}

}  // namespace heddle::check
