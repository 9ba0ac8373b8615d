// Finding entry points by name and version, and noticing the CUDA runtime as it does so.

#include <utility>

#include "libcuda/api.hpp"
#include "libcuda/call.hpp"
#include "libcuda/entry_points.hpp"
#include "libcuda/messages.hpp"

namespace heddle::libcuda {
namespace {

/// The latest look-ups that a thread has made with no other call between them.
struct Run {
  std::uint64_t first_call = 0;
  std::uint64_t last_call = 0;
};

thread_local Run lookups;

/// The CUDA runtime looks up the whole API, and then at once asks for a table. NVRTC looks up
/// nothing, and other clients ask for no table.
bool is_cuda_runtime_asking() {
  constexpr std::uint64_t least_lookups = 100;
  return lookups.last_call + 1 == call_count() &&
         lookups.last_call - lookups.first_call >= least_lookups;
}

}  // namespace

void look_up(const char* name, void** function, int version, std::uint64_t flags, Lookup* status) {
  if (lookups.last_call + 1 != call_count()) lookups.first_call = call_count();
  lookups.last_call = call_count();

  const std::string_view wanted = &at(name);
  at(function) = nullptr;
  offer(status, Lookup::symbol_not_found);
  require(version <= api_version, "the driver is older than that version");
  require(flags <= static_cast<unsigned>(Flag::get_proc_address_per_thread_default_stream),
          "there is no such flag");
  const bool per_thread = has(flags, Flag::get_proc_address_per_thread_default_stream);

  std::pair best = {0, false};
  for (const EntryPoint& entry : entry_points()) {
    if (entry.name != wanted || (entry.has_per_thread_default && !per_thread)) continue;
    const std::pair rank = {entry.version, entry.has_per_thread_default};
    if (entry.version <= version && rank > best) {
      best = rank;
      *function = entry.function;
    }
    offer(status, *function != nullptr ? Lookup::success : Lookup::version_not_sufficient);
  }
}

void look_up_or_fail(const char* name, void** function, int version, std::uint64_t flags) {
  look_up(name, function, version, flags, nullptr);
  if (*function == nullptr) refuse(Result::not_found, "there is no such entry point");
}

Result refuse_export_table(const void** table, const Uuid* /*id*/) {
  if (is_cuda_runtime_asking()) {
    say_once(
        "this program uses the CUDA runtime library (cudart), which is not supported: only calls "
        "of the driver API (cu*) work here");
  }
  offer(table, nullptr);
  return Result::not_supported;
}

}  // namespace heddle::libcuda
