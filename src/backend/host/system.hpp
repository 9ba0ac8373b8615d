#pragma once

// What the host devices need from the operating system. A port replaces system_*.cpp.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>

#include "heddle/device_info.hpp"

namespace heddle::host {

struct AddressRange {
  std::uint64_t start = 0;
  std::uint64_t size = 0;
};

[[nodiscard]] std::uint64_t page_size();
/// As much address space as can be had, up to `most`, all of it inaccessible.
[[nodiscard]] std::optional<AddressRange> reserve_addresses(std::uint64_t most);
/// Makes reserved pages readable and writable, full of zeros.
[[nodiscard]] bool commit_pages(AddressRange pages);
/// Frees the pages and makes them inaccessible again.
void release_pages(AddressRange pages);

[[nodiscard]] MemoryInfo host_memory();
/// The processors that this process may use.
[[nodiscard]] int usable_processors();
/// How many processors' time this process's container allows it, rounded up; none for no limit.
/// `root` is where the system's files are.
[[nodiscard]] std::optional<std::uint64_t> processor_quota(const std::string& root = "/");
[[nodiscard]] std::string processor_name();
/// Of the data cache at level 1 or 2; 0 where it is not known.
[[nodiscard]] std::size_t cache_bytes(int level);

/// Calls `body(argument)`. If that touches an inaccessible page of `range`, abandons it and gives
/// false. No destructor runs then, so what `body` has on its stack must need none. `range` is the
/// same in every call; other faults go to the handler that was there before.
[[nodiscard]] bool run_catching_faults(AddressRange range, void (*body)(void*), void* argument);

}  // namespace heddle::host
