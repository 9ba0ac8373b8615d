#pragma once

// A stand-in for NVIDIA's driver. It runs no kernel, but it keeps the books: what it was given,
// what is alive, and each breach of the driver API's rules. It shares no declaration with Heddle.

#include <cstddef>
#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <set>
#include <string>
#include <vector>

namespace heddle::fake {

enum class Kind : std::uint8_t {
  memory,
  pinned,
  registered,
  module,
  stream,
  event,
  graph,
  executable_graph
};

/// Queued work. It is done as late as the rules allow, which exposes a missing wait.
struct Work {
  std::function<void()> run;
  std::vector<std::uint64_t> uses;  ///< handles, and whatever could be an address
};

struct Object {
  Kind kind;
  int device = 0;
  unsigned flags = 0;
  std::vector<std::byte> bytes;  ///< of memory
  std::deque<Work> queue;        ///< of a stream or a graph
  std::byte* host = nullptr;     ///< of pinned or registered memory
  std::size_t position = 0;      ///< the work that a stream has done, or will have at an event
  bool is_capturing = false;
  std::uint64_t stream = 0;  ///< in which an event is waiting; 0 once it is done
  std::map<std::string, std::uint64_t> variables;  ///< of a module: their addresses
  double time = 0;                                 ///< at which an event was reached
};

struct Launch {
  int device;
  std::string kernel;
  std::vector<unsigned> shape;  ///< grid, block and shared bytes
  std::vector<std::vector<std::byte>> arguments;
  bool cooperative = false;
  std::vector<unsigned> cluster;
};

struct State {
  // Set by a test.
  int device_count = 2;
  int version = 12040;
  int compute_capability_major = 8;
  std::size_t memory_bytes = 1 << 30;
  int kernel_max_threads = 1024;
  int kernel_shared_bytes = 0;
  std::vector<std::size_t> parameter_sizes;      ///< of the kernel that is to be launched
  std::map<std::string, std::size_t> variables;  ///< the sizes of those that each module has
  std::string compiler_log;
  std::map<std::string, int> results;  ///< what a function fails with, by its symbol
  int every_result = 0;                ///< what all fail with: a driver that is shutting down
  int kernel_fault = 0;                ///< the sticky result that running a kernel brings
  bool keeps_up = false;               ///< whether a query finds the work done
  bool has_peer_access = true;
  bool spoils_captures = false;
  bool is_hung = false;  ///< an endless kernel: to wait, or to free, is a breach

  // Kept by the driver.
  bool is_initialised = false;
  int sticky_result = 0;
  double clock = 0;  ///< each kernel takes 1.5 ms
  std::uint64_t next_handle = 1 << 16;
  std::map<std::uint64_t, Object> objects;
  std::map<std::uint64_t, std::pair<std::uint64_t, std::string>> functions;  ///< module and name
  std::map<std::uint64_t, int> dynamic_shared_limits;  ///< of the functions that have opted in
  std::map<int, int> retains;
  std::set<std::pair<int, int>> peers;
  std::map<std::string, int> calls;
  std::vector<std::string> loaded_texts;
  std::vector<Launch> launches;
  std::vector<std::vector<std::uint64_t>> tensor_maps;  ///< the arguments of each, in their order
  std::vector<std::string> breaches;

  [[nodiscard]] std::size_t count(Kind kind) const {
    std::size_t total = 0;
    for (const auto& [handle, object] : objects) total += object.kind == kind ? 1 : 0;
    return total;
  }
};

}  // namespace heddle::fake
