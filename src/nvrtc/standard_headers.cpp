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

std::string stdint_header(Integers integers) {
  const bool is_host = integers == Integers::host;
  const std::string_view long_suffix = is_host ? "L" : "LL";
  const std::map<int, std::string_view> types = {
      {8, "char"}, {16, "short"}, {32, "int"}, {64, is_host ? "long" : "long long"}};
  std::string text = "#pragma once\nnamespace std { using ::size_t; using ::ptrdiff_t; }\n" +
                     range_macros("PTRDIFF", 64, "L", "SIZE_MAX");
  const auto add_type = [&](std::string name, int bits) {
    text += fmt::format(
        "typedef signed {0} {1}_t; typedef unsigned {0} u{1}_t;\n"
        "namespace std {{ using ::{1}_t; using ::u{1}_t; }}\n",
        types.at(bits), name);
    for (char& c : name) c = c >= 'a' ? static_cast<char>(c - 'a' + 'A') : c;
    text += range_macros(name, bits, bits == 64 ? long_suffix : "");
  };
  const auto add_literals = [&](std::string_view name, int bits) {
    text +=
        macro(fmt::format("{}_C(n)", name), bits < 64 ? "n" : fmt::format("n##{}", long_suffix));
    text += macro(fmt::format("U{}_C(n)", name),
                  bits < 32 ? "n" : fmt::format("n##U{}", bits == 64 ? long_suffix : ""));
  };
  for (const int bits : {8, 16, 32, 64}) {
    add_type(fmt::format("int{}", bits), bits);
    add_type(fmt::format("int_least{}", bits), bits);
    add_type(fmt::format("int_fast{}", bits), is_host && bits > 8 ? 64 : bits);
    add_literals(fmt::format("INT{}", bits), bits);
  }
  add_type("intptr", 64);
  add_type("intmax", 64);
  add_literals("INTMAX", 64);
  return text;
}

std::string inttypes_header(Integers integers) {
  const std::string_view wide = integers == Integers::host ? "l" : "ll";
  std::string text = "#include <heddle/std/stdint>\n";
  for (const char letter : std::string_view("diouxX")) {
    for (const std::string_view width : {"8", "16", "32", "64", "PTR", "MAX"}) {
      const bool is_wide = width == "64" || width.size() == 3;
      text += macro(fmt::format("PRI{}{}", letter, width),
                    fmt::format("\"{}{}\"", is_wide ? wide : "", letter));
    }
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

std::map<std::string, std::string> standard_headers(Integers integers) {
  const std::array<Header, 13> all = {{
      {"assert", {"cassert", "assert.h"}, std::string(assert_header)},
      {"climits", {"climits", "limits.h"}, climits_macros()},
      {"driver", {"cuda.h"}, std::string(driver_header)},
      {"float", {"cfloat", "float.h"}, cfloat_macros()},
      {"inttypes", {"cinttypes", "inttypes.h"}, inttypes_header(integers)},
      {"limits", {"limits"}, std::string(limits_header)},
      {"math", {"cmath", "math.h"}, std::string(math_header)},
      {"stddef", {"cstddef", "stddef.h"}, std::string(stddef_header)},
      {"stdint", {"cstdint", "stdint.h"}, stdint_header(integers)},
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
