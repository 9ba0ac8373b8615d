#pragma once

#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <map>
#include <string>
#include <string_view>
#include <type_traits>
#include <typeinfo>
#include <utility>
#include <vector>

#include "heddle/device_info.hpp"
#include "heddle/program.hpp"

namespace heddle {

struct CudaOptions {
  /// The name that messages give for the source. `#include "..."` looks in its folder first.
  std::string file = "source.cu";
  /// Templates to instantiate, such as `scale<float>`, and variables, such as `&table<int>`.
  std::vector<std::string> names;
  std::vector<std::string> defines;  ///< `NAME` or `NAME=VALUE`
  std::vector<std::string> include_paths;
  /// From a name, as `#include` spells it, to its text. These come before any file.
  std::map<std::string, std::string> headers;
  /// Such as `sm_90a`. Where it is empty, each device gets its own.
  std::string architecture;
  std::vector<std::string> options;  ///< NVRTC's own, such as `--use_fast_math` or `-std=c++20`
  bool line_information = true;      ///< so that a kernel's fault names a line of the source
};

/// CUDA C++ that is compiled when it is loaded on a device, or on request. Headers are read then.
///
/// Compiling throws `InputError`, with the compiler's log, for a source or options that are wrong,
/// and `UnavailableError` where there is no NVRTC.
class CudaProgram {
 public:
  /// What `Device::load` would load on that device.
  [[nodiscard]] Program compile(const DeviceInfo& device) const;
  /// `compute_80` gives PTX. `sm_80` gives a cubin too, so NVIDIA's assembler has accepted the PTX.
  [[nodiscard]] Program compile(std::string_view architecture) const;

 private:
  friend CudaProgram compile_cuda(std::string source, CudaOptions options);
  CudaProgram(std::string source, CudaOptions options)
      : source_(std::move(source)), options_(std::move(options)) {}

  std::string source_;
  CudaOptions options_;
};

[[nodiscard]] CudaProgram compile_cuda(std::string source, CudaOptions options = {});

namespace detail {

template <class T>
struct Named {};

[[nodiscard]] std::string name_inside(const std::type_info& named);
[[nodiscard]] std::string integer_literal(std::string_view type, bool negative, std::uint64_t bits);
[[nodiscard]] std::string instantiation(std::string_view name,
                                        std::initializer_list<std::string> arguments);

}  // namespace detail

/// As CUDA C++ spells it: `const float*`, or `__half` for `Half`.
template <class T>
[[nodiscard]] std::string cuda_type_name() {
  return detail::name_inside(typeid(detail::Named<T>));
}

namespace detail {

inline std::string template_argument(std::string_view text) { return std::string(text); }

template <class T>
  requires((std::integral<T> || std::is_enum_v<T>) && sizeof(T) <= 8)
std::string template_argument(T value) {
  using Integer = typename std::conditional_t<std::is_enum_v<T>, std::underlying_type<T>,
                                              std::type_identity<T>>::type;
  const auto bits = static_cast<std::uint64_t>(+static_cast<Integer>(value));
  return integer_literal(cuda_type_name<T>(), std::is_signed_v<Integer> && bits >> 63 != 0, bits);
}

}  // namespace detail

/// `name_expression<float>("scan", 256)` is `scan<float, 256>`. After the types come integers,
/// booleans, enumerators, and text such as `cuda_type_name` gives, in any order.
template <class... Types, class... Values>
[[nodiscard]] std::string name_expression(std::string_view name, const Values&... values) {
  return detail::instantiation(name,
                               {cuda_type_name<Types>()..., detail::template_argument(values)...});
}

}  // namespace heddle
