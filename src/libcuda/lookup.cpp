// Finding entry points by name and version, and noticing the CUDA runtime as it does so.

#include <dlfcn.h>

#include <utility>

#include "libcuda/api.hpp"
#include "libcuda/call.hpp"
#include "libcuda/entry_points.hpp"
#include "libcuda/messages.hpp"

namespace heddle::libcuda {

void look_up(const char* name, void** function, int version, std::uint64_t flags, Lookup* status) {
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
  offer(table, nullptr);
  return Result::not_supported;
}

}  // namespace heddle::libcuda
