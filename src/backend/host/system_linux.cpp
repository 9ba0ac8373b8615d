#include <sched.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csetjmp>
#include <csignal>
#include <cstdlib>
#include <fstream>
#include <mutex>
#include <thread>

#include "backend/host/system.hpp"

namespace heddle::host {
namespace {

constexpr int reserve_flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;

void* pointer_to(AddressRange range) { return reinterpret_cast<void*>(range.start); }

/// What follows the colon on the first line of `file` that starts with `key`.
std::string field_of(const char* file, std::string_view key) {
  std::ifstream in(file);
  for (std::string line; std::getline(in, line);) {
    const std::size_t value = line.find_first_not_of(": \t", key.size());
    if (line.starts_with(key) && value != std::string::npos) return line.substr(value);
  }
  return {};
}

AddressRange watched_range;
struct sigaction earlier_segmentation_action;
struct sigaction earlier_bus_action;
// Initial-exec, because the general model may allocate, which a signal handler must not.
[[gnu::tls_model("initial-exec")]] thread_local sigjmp_buf* escape = nullptr;

void on_fault(int signal, siginfo_t* info, void* context) {
  const auto address = reinterpret_cast<std::uint64_t>(info->si_addr);
  const bool from_hardware = info->si_code > 0;
  if (escape != nullptr && from_hardware && address - watched_range.start < watched_range.size) {
    // ThreadSanitizer blocks every signal in a handler, and the thread's next fault would be fatal.
    pthread_sigmask(SIG_SETMASK, &static_cast<const ucontext_t*>(context)->uc_sigmask, nullptr);
    siglongjmp(*escape, 1);
  }
  const struct sigaction& earlier =
      signal == SIGSEGV ? earlier_segmentation_action : earlier_bus_action;
  if (earlier.sa_handler == SIG_DFL || earlier.sa_handler == SIG_IGN) {
    // The faulting instruction runs again, and meets the default action.
    sigaction(signal, &earlier, nullptr);
    if (!from_hardware) raise(signal);
  } else if ((earlier.sa_flags & SA_SIGINFO) != 0) {
    earlier.sa_sigaction(signal, info, context);
  } else {
    earlier.sa_handler(signal);
  }
}

void watch(AddressRange range) {
  watched_range = range;
  struct sigaction action{};
  action.sa_sigaction = on_fault;
  // Not deferred, in case an earlier handler jumps out without restoring the signal mask.
  action.sa_flags = SA_SIGINFO | SA_NODEFER | SA_ONSTACK;
  sigaction(SIGSEGV, &action, &earlier_segmentation_action);
  sigaction(SIGBUS, &action, &earlier_bus_action);
}

}  // namespace

std::uint64_t page_size() { return sysconf(_SC_PAGESIZE); }

std::optional<AddressRange> reserve_addresses(std::uint64_t most) {
  constexpr std::uint64_t least = std::uint64_t{64} << 20;
  rlimit limit{};
  if (getrlimit(RLIMIT_AS, &limit) == 0) most = std::min<std::uint64_t>(most, limit.rlim_cur / 2);
  for (std::uint64_t size = most / least * least; size >= least; size = size / 2 / least * least) {
    void* start = mmap(nullptr, size, PROT_NONE, reserve_flags, -1, 0);
    if (start != MAP_FAILED) return AddressRange{reinterpret_cast<std::uint64_t>(start), size};
  }
  return std::nullopt;
}

bool commit_pages(AddressRange pages) {
  constexpr std::uint64_t huge_page = std::uint64_t{2} << 20;
  if (mprotect(pointer_to(pages), pages.size, PROT_READ | PROT_WRITE) != 0) return false;
  // A block's rows are often a page or more apart, which small pages make slow.
  if (pages.size >= 2 * huge_page) madvise(pointer_to(pages), pages.size, MADV_HUGEPAGE);
  return true;
}

void release_pages(AddressRange pages) {
  if (mmap(pointer_to(pages), pages.size, PROT_NONE, reserve_flags | MAP_FIXED, -1, 0) ==
      MAP_FAILED) {
    madvise(pointer_to(pages), pages.size, MADV_DONTNEED);  // the process has too many mappings
  }
}

MemoryInfo host_memory() {
  const std::uint64_t total = sysconf(_SC_PHYS_PAGES) * page_size();
  const std::string kibibytes = field_of("/proc/meminfo", "MemAvailable");
  const std::uint64_t available = kibibytes.empty()
                                      ? sysconf(_SC_AVPHYS_PAGES) * page_size()
                                      : std::strtoull(kibibytes.c_str(), nullptr, 10) * 1024;
  return {.free_bytes = std::min(available, total), .total_bytes = total};
}

int usable_processors() {
  std::array<cpu_set_t, 8> allowed{};  // one holds only 1,024 processors
  const std::uint64_t count = sched_getaffinity(0, sizeof allowed, allowed.data()) == 0
                                  ? CPU_COUNT_S(sizeof allowed, allowed.data())
                                  : std::thread::hardware_concurrency();
  return std::max(static_cast<int>(std::min(count, processor_quota().value_or(count))), 1);
}

std::string processor_name() {
  const std::string name = field_of("/proc/cpuinfo", "model name");
  return name.empty() ? "CPU" : name;
}

std::size_t cache_bytes(int level) {
  return std::max(sysconf(level == 1 ? _SC_LEVEL1_DCACHE_SIZE : _SC_LEVEL2_CACHE_SIZE), 0L);
}

bool run_catching_faults(AddressRange range, void (*body)(void*), void* argument) {
  static std::once_flag once;
  std::call_once(once, watch, range);
  struct Disarm {
    ~Disarm() { escape = nullptr; }
  } const disarm;
  sigjmp_buf here;
  if (sigsetjmp(here, 0) != 0) return false;
  escape = &here;
  body(argument);
  return true;
}

}  // namespace heddle::host
