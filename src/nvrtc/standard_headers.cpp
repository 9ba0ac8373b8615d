#include "nvrtc/standard_headers.hpp"

#include <fmt/core.h>

#include <array>
#include <limits>

namespace heddle::nvrtc {
namespace {

constexpr std::string_view stddef_header = R"cuda(#pragma once
struct max_align_t { alignas(16) long long aligned; };
namespace std {
using ::size_t; using ::ptrdiff_t; using ::max_align_t;
typedef decltype(nullptr) nullptr_t;
#if __cplusplus >= 201703L
enum class byte : unsigned char {};
#endif
}
#ifndef offsetof
#define offsetof(type, member) ((::size_t)__INTADDR__(&((type*)0)->member))
#endif
)cuda";

// libcu++ declares these names too, in the global namespace, and the types have to agree with its.
// That is why `int64_t` is `long long` here, and not `long` as on the host.
constexpr std::string_view stdint_header = R"cuda(#pragma once
#define HEDDLE_INTEGER(name, type) \
  typedef signed type name; typedef unsigned type u##name; \
  namespace std { using ::name; using ::u##name; }
#define HEDDLE_WIDTH(bits, type) HEDDLE_INTEGER(int##bits##_t, type) \
  HEDDLE_INTEGER(int_least##bits##_t, type) HEDDLE_INTEGER(int_fast##bits##_t, type)
HEDDLE_WIDTH(8, char) HEDDLE_WIDTH(16, short) HEDDLE_WIDTH(32, int) HEDDLE_WIDTH(64, long long)
HEDDLE_INTEGER(intptr_t, long long) HEDDLE_INTEGER(intmax_t, long long)
#undef HEDDLE_WIDTH
#undef HEDDLE_INTEGER
namespace std { using ::size_t; using ::ptrdiff_t; }
)cuda";

constexpr std::string_view stdlib_header = R"cuda(#pragma once
#include <heddle/std/stddef>
typedef unsigned short ushort;
typedef unsigned int uint;
typedef unsigned long ulong;
namespace std { using ::malloc; using ::free; using ::abs; using ::labs; using ::llabs; }
#define EXIT_SUCCESS 0
#define EXIT_FAILURE 1
)cuda";

constexpr std::string_view stdio_header = R"cuda(#pragma once
#include <heddle/std/stddef>
namespace std { using ::printf; }
)cuda";

constexpr std::string_view string_header = R"cuda(#pragma once
#include <heddle/std/stddef>
namespace std { using ::memcpy; using ::memset; }
)cuda";

// No guard: each inclusion looks at NDEBUG anew.
constexpr std::string_view assert_header = R"cuda(#undef assert
#ifdef NDEBUG
#define assert(...) ((void)0)
#else
#define assert(...) \
  ((__VA_ARGS__) ? (void)0 : __assertfail(#__VA_ARGS__, __FILE__, __LINE__, __PRETTY_FUNCTION__, 1))
#endif
)cuda";

// The driver's header is host code, but kernels include it out of habit.
constexpr std::string_view driver_header = R"cuda(#include <heddle/std/stdint>
#include <heddle/std/stdlib>
#ifndef CUDA_VERSION
#define CUDA_VERSION (1000 * __CUDACC_VER_MAJOR__ + 10 * __CUDACC_VER_MINOR__)
#endif
)cuda";

constexpr std::string_view implicit_text = R"cuda(#include <heddle/std/climits>
#include <heddle/std/limits>
#include <heddle/std/math>
#include <heddle/std/stdint>
#include <heddle/std/stdio>
#include <heddle/std/stdlib>
#include <heddle/std/string>
#include <heddle/std/type_traits>
)cuda";

/// libcu++ has most of these macros too, and may have been included first.
std::string macro(std::string_view name, std::string_view value) {
  return fmt::format("#ifndef {}\n#define {} {}\n#endif\n", name.substr(0, name.find('(')), name,
                     value);
}

/// `NAME_MIN`, `NAME_MAX` and `UNAME_MAX`. `suffix` gives a literal the type after promotion.
std::string range_macros(std::string_view name, int bits, std::string_view suffix,
                         std::string_view unsigned_name = "") {
  const unsigned long long most = ~0ULL >> (64 - bits);
  const std::string max = fmt::format("{}{}", most / 2, suffix);
  return macro(fmt::format("{}_MAX", name), max) +
         macro(fmt::format("{}_MIN", name), fmt::format("(-{} - 1)", max)) +
         macro(unsigned_name.empty() ? fmt::format("U{}_MAX", name) : std::string(unsigned_name),
               fmt::format("{}{}{}", most, bits < 32 ? "" : "U", suffix));
}

std::string stdint_macros() {
  std::string text = range_macros("INTPTR", 64, "LL") + range_macros("INTMAX", 64, "LL") +
                     range_macros("PTRDIFF", 64, "L", "SIZE_MAX") + macro("INTMAX_C(n)", "n##LL") +
                     macro("UINTMAX_C(n)", "n##ULL");
  for (const int bits : {8, 16, 32, 64}) {
    const std::string_view suffix = bits == 64 ? "LL" : "";
    for (const char* kind : {"INT", "INT_LEAST", "INT_FAST"}) {
      text += range_macros(fmt::format("{}{}", kind, bits), bits, suffix);
    }
    text += macro(fmt::format("INT{}_C(n)", bits), bits == 64 ? "n##LL" : "n");
    text +=
        macro(fmt::format("UINT{}_C(n)", bits), bits < 32 ? "n" : fmt::format("n##U{}", suffix));
  }
  return text;
}

std::string climits_macros() {
  return macro("CHAR_BIT", "8") + range_macros("SCHAR", 8, "", "UCHAR_MAX") +
         range_macros("SHRT", 16, "") + range_macros("INT", 32, "") +
         range_macros("LONG", 64, "L") + range_macros("LLONG", 64, "LL") +
         macro("CHAR_MIN", "('\\377' < 0 ? -128 : 0)") +
         macro("CHAR_MAX", "('\\377' < 0 ? 127 : 255)");
}

template <class T>
std::string float_macros(std::string_view prefix, std::string_view suffix) {
  using Limits = std::numeric_limits<T>;
  const auto whole = [&](std::string_view name, int value) {
    return macro(fmt::format("{}_{}", prefix, name), fmt::format("({})", value));
  };
  const auto real = [&](std::string_view name, double value) {
    return macro(fmt::format("{}_{}", prefix, name), fmt::format("{:.16e}{}", value, suffix));
  };
  return whole("MANT_DIG", Limits::digits) + whole("DIG", Limits::digits10) +
         whole("DECIMAL_DIG", Limits::max_digits10) + whole("HAS_SUBNORM", 1) +
         whole("MIN_EXP", Limits::min_exponent) + whole("MIN_10_EXP", Limits::min_exponent10) +
         whole("MAX_EXP", Limits::max_exponent) + whole("MAX_10_EXP", Limits::max_exponent10) +
         real("MAX", Limits::max()) + real("MIN", Limits::min()) +
         real("EPSILON", Limits::epsilon()) + real("TRUE_MIN", Limits::denorm_min());
}

std::string cfloat_macros() {
  return macro("FLT_RADIX", "2") + macro("FLT_ROUNDS", "1") + macro("FLT_EVAL_METHOD", "0") +
         float_macros<float>("FLT", "F") + float_macros<double>("DBL", "");
}

struct Header {
  std::string_view own_name;
  std::array<std::string_view, 2> names;
  std::string text;
};

}  // namespace

std::map<std::string, std::string> standard_headers() {
  const std::array<Header, 12> all = {{
      {"assert", {"cassert", "assert.h"}, std::string(assert_header)},
      {"climits", {"climits", "limits.h"}, climits_macros()},
      {"driver", {"cuda.h"}, std::string(driver_header)},
      {"float", {"cfloat", "float.h"}, cfloat_macros()},
      {"limits", {"limits"}, std::string(limits_header)},
      {"math", {"cmath", "math.h"}, std::string(math_header)},
      {"stddef", {"cstddef", "stddef.h"}, std::string(stddef_header)},
      {"stdint", {"cstdint", "stdint.h"}, std::string(stdint_header) + stdint_macros()},
      {"stdio", {"cstdio", "stdio.h"}, std::string(stdio_header)},
      {"stdlib", {"cstdlib", "stdlib.h"}, std::string(stdlib_header)},
      {"string", {"cstring", "string.h"}, std::string(string_header)},
      {"type_traits", {"type_traits"}, std::string(type_traits_header)},
  }};
  // They include each other by names of their own, since a user may have a "math.h" too.
  std::map<std::string, std::string> headers;
  headers.emplace(implicit_header, implicit_text);
  for (const Header& header : all) {
    const std::string own_name = fmt::format("heddle/std/{}", header.own_name);
    headers.emplace(own_name, header.text);
    for (const std::string_view name : header.names) {
      if (!name.empty()) headers.emplace(name, fmt::format("#include <{}>\n", own_name));
    }
  }
  return headers;
}

}  // namespace heddle::nvrtc
