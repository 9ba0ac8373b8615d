// Compares Heddle's declarations with NVIDIA's header, at compile time.

#include "nvrtc/library.hpp"
#include "support/suite.hpp"

#if __has_include(<nvrtc.h>)

#include <nvrtc.h>

#include <type_traits>

namespace heddle::nvrtc {
namespace {

template <class... Parameters>
constexpr bool agree(Result (* /*ours*/)(Parameters...),
                     nvrtcResult (* /*theirs*/)(Parameters...)) {
  return sizeof(Result) == sizeof(nvrtcResult);
}

#define HEDDLE_NVRTC_FUNCTION(name, parameters) \
  static_assert(agree(decltype(Library::name){}, decltype(&::name){}), #name);
#include "nvrtc/api.def"
#undef HEDDLE_NVRTC_FUNCTION

static_assert(Result::success == static_cast<Result>(NVRTC_SUCCESS));
static_assert(Result::out_of_memory == static_cast<Result>(NVRTC_ERROR_OUT_OF_MEMORY));
static_assert(Result::invalid_option == static_cast<Result>(NVRTC_ERROR_INVALID_OPTION));
static_assert(Result::compilation == static_cast<Result>(NVRTC_ERROR_COMPILATION));
static_assert(Result::builtin_operation_failure ==
              static_cast<Result>(NVRTC_ERROR_BUILTIN_OPERATION_FAILURE));

}  // namespace
}  // namespace heddle::nvrtc

#else

TEST(NvrtcDeclarations, MatchTheHeader) { HEDDLE_SKIP_UNLESS(false, "nvrtc.h was not found"); }

#endif
