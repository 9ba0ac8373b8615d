#pragma once

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "base/rounding.hpp"

namespace heddle::test {

/// The user's own memory, which ends at an inaccessible page. One of a whole page starts at one
/// too.
class GuardedWords {
 public:
  explicit GuardedWords(const std::vector<std::uint32_t>& words) {
    const auto page = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
    const std::size_t usable = round_up(4 * words.size(), page);
    const std::size_t bytes = usable + 2 * page;
    void* pages = mmap(nullptr, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages == MAP_FAILED) throw std::bad_alloc();
    mapping_ = {pages, [bytes](void* start) { munmap(start, bytes); }};
    std::uint32_t* first = static_cast<std::uint32_t*>(pages) + page / 4;
    if (mprotect(first, usable, PROT_READ | PROT_WRITE) != 0) throw std::bad_alloc();
    words_ = std::span(first, usable / 4).last(words.size());
    std::ranges::copy(words, words_.begin());
  }

  [[nodiscard]] std::span<std::uint32_t> words() const { return words_; }

 private:
  std::shared_ptr<void> mapping_;
  std::span<std::uint32_t> words_;
};

}  // namespace heddle::test
