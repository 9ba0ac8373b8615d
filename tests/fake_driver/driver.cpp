// Only the versions that the `cuda` back end should use exist, so that asking for another one
// fails.

#include <dlfcn.h>

#include <cstdlib>
#include <filesystem>
#include <mutex>
#include <tuple>

#include "fake_driver/state.hpp"

using namespace heddle::fake;

namespace {

using Word = std::uint64_t;
using Function = int(Word, Word, Word, Word, Word, Word, Word, Word, Word, Word, Word, Word);

constexpr int not_found = 500;
constexpr int not_ready = 600;

State& state = *new State;  // never destroyed, for static destructors' sake
std::mutex mutex;

void* open_library() {
  Dl_info own{};
  dladdr(&mutex, &own);
  const auto top = std::filesystem::canonical(own.dli_fname).parent_path().parent_path();
  setenv("HEDDLE_DRIVER_DEVICE", "cpu", 1);
  setenv("HEDDLE_DRIVER_ARCH", "sm_90", 1);
  return dlopen((top / HEDDLE_DRIVER_FOLDER / "libcuda.so.1").c_str(), RTLD_NOW);
}

}  // namespace

extern "C" {

State* fake_state() { return &state; }

int fake_pass_on(const char* symbol, const Arguments& arguments) {
  static void* const library = open_library();
  if (library == nullptr) std::abort();
  const int result = std::apply(reinterpret_cast<Function*>(dlsym(library, symbol)), arguments);
  const std::scoped_lock lock(mutex);
  if (result != 0 && result != not_found && result != not_ready)
    state.refusals.push_back(std::string(symbol) + " " + std::to_string(result));
  return result;
}

}  // extern "C"

namespace {

int call(const char* symbol, Arguments arguments) {
  std::unique_lock lock(mutex);
  ++state.calls[symbol];
  if (state.every_result != 0) return state.every_result;
  if (state.results.contains(symbol)) return state.results[symbol];
  const auto replacement = state.replacements[symbol];
  lock.unlock();
  const int result = replacement ? replacement(arguments) : fake_pass_on(symbol, arguments);
  lock.lock();
  if (result == 0) ++state.successes[symbol];
  return result;
}

}  // namespace

#ifdef FAKE_OLD_DRIVER
// It has the forms that came before, which must not be taken for these.
#define cuDevicePrimaryCtxRelease_v2 cuDevicePrimaryCtxRelease
#define cuMemAlloc_v2 cuMemAlloc
#endif

#define HEDDLE_CUDA_FUNCTION(name, suffix, parameters)                                        \
  extern "C" int name##suffix(Word a, Word b, Word c, Word d, Word e, Word f, Word g, Word h, \
                              Word i, Word j, Word k, Word l) {                               \
    return call(#name #suffix, {a, b, c, d, e, f, g, h, i, j, k, l});                         \
  }
#include "backend/cuda/api.def"
