#include "backend/host/processor.hpp"

#include <bit>

#if defined(__x86_64__)
#include <xmmintrin.h>
#endif

namespace heddle::host {

static_assert(std::endian::native == std::endian::little && sizeof(void*) == 8,
              "PTX is little-endian, with 64-bit addresses");

namespace {

/// A quick test, because saving the whole environment takes longer than an empty launch.
bool surely_standard() {
#if defined(__x86_64__)
  constexpr unsigned flags = 0x3f;
  return (_mm_getcsr() & ~flags) == 0x1f80;
#else
  return false;
#endif
}

}  // namespace

int vector_bytes() {
#if defined(__x86_64__)
  if (__builtin_cpu_supports("avx512f")) return 64;
  if (__builtin_cpu_supports("avx")) return 32;
#endif
  return 16;
}

int vector_register_count() {
#if defined(__x86_64__)
  if (vector_bytes() < 64) return 16;
#endif
  return 32;
}

bool converts_halves() {
#if defined(__x86_64__)
  return __builtin_cpu_supports("f16c");
#elif defined(__aarch64__)
  return true;
#else
  return false;
#endif
}

void relax() {
#if defined(__x86_64__)
  _mm_pause();
#elif defined(__aarch64__)
  asm volatile("yield");
#endif
}

#if defined(__x86_64__)
[[gnu::target("cx16")]]
#endif
WordPair compare_and_swap(void* address, WordPair expected, WordPair desired) {
  __extension__ using Wide = unsigned __int128;
  return std::bit_cast<WordPair>(__sync_val_compare_and_swap(
      static_cast<Wide*>(address), std::bit_cast<Wide>(expected), std::bit_cast<Wide>(desired)));
}

StandardFloatingPoint::StandardFloatingPoint() : changed_(!surely_standard()) {
  if (!changed_) return;
  std::fegetenv(&saved_);
  std::fesetenv(FE_DFL_ENV);
}

StandardFloatingPoint::~StandardFloatingPoint() {
  if (changed_) std::fesetenv(&saved_);
}

}  // namespace heddle::host
