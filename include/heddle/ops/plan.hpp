#pragma once

// How an operation is defined. Planning touches no device and no data: it turns shapes and values
// into launches. So a refusal writes nothing, and the same plan gives PTX without a device.

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "heddle/device_info.hpp"
#include "heddle/error.hpp"
#include "heddle/launch_shape.hpp"
#include "heddle/ops/operands.hpp"

namespace heddle::detail {
struct PlanDraft;
}  // namespace heddle::detail

namespace heddle::ops {

/// What an operation has been asked to do. Each value is of its parameter's kind.
class Request {
 public:
  explicit Request(detail::PlanDraft& draft) : draft_(&draft) {}

  [[nodiscard]] const DeviceInfo& device() const;
  /// Whether it was given, or has a fallback.
  [[nodiscard]] bool has(std::string_view name) const;

  [[nodiscard]] const Array& array(std::string_view name) const;
  [[nodiscard]] std::vector<Array> arrays(std::string_view name) const;
  [[nodiscard]] Number number(std::string_view name, ElementType type = ElementType::f64) const;
  /// Of an integer or a flag, or of a dimension of the example.
  [[nodiscard]] std::int64_t integer(std::string_view name) const;
  [[nodiscard]] const std::vector<std::int64_t>& integers(std::string_view name) const;
  [[nodiscard]] const std::string& text(std::string_view name) const;
  [[nodiscard]] const Function& function(std::string_view name) const;
  /// That of the first input; for the example, `dtype`.
  [[nodiscard]] ElementType type() const;

  /// Throws `InputError`, with the operation's name before `cause`, and the caller's line.
  [[noreturn]] void refuse(std::string_view cause, std::string remedy = {},
                           ErrorCode code = ErrorCode::invalid_argument) const;

 protected:
  detail::PlanDraft* draft_;
};

struct Launch {
  std::string name;  ///< of the kernel
  void (*kernel)(const Operands&) = nullptr;
  LaunchShape shape;
  std::vector<Operand> operands;
  TraceOptions options;  ///< the block is its `max_threads`, unless this bounds the threads itself
  int gang_width = 0;    ///< as in `LoadOptions`
};

class Plan : public Request {
 public:
  using Request::Request;

  /// `actual`, fixed if the specialisation has that dimension. It refuses where the two differ.
  [[nodiscard]] Size dimension(std::string_view name, std::int64_t actual);

  /// The variant that was asked for; else the one that tuning found best for the dimensions so far;
  /// else `heuristic`.
  [[nodiscard]] std::string variant(std::string_view heuristic);

  /// A contiguous array from the pool, not cleared, that lasts for one dispatch.
  [[nodiscard]] Array scratch(Layout layout);
  /// A contiguous array that `fill` computes once for each device, by launches of its own plan.
  /// `key` names the contents, among all tables of that layout.
  [[nodiscard]] Array table(std::string_view key, Layout layout,
                            const std::function<void(Plan&, const Array&)>& fill);

  /// A grid along x. It refuses more blocks than a grid has; with 0, nothing is launched.
  [[nodiscard]] Dim3 grid(Size blocks) const;
  void launch(Launch launch);
};

struct Definition {
  std::string name;
  std::string summary;
  /// With one `output` or `update`. `dtype` is added, and `variant` where there are variants.
  std::vector<Parameter> parameters;

  /// Checks the inputs, and gives the output's layout. The output need not be there yet.
  std::function<Layout(const Request&)> result;
  /// Called once the output is known to have that layout, and to overlap no input.
  std::function<void(Plan&)> plan;
  /// The layouts of the required inputs, in order, from `type()` and the dimensions. With these, a
  /// specialisation gives PTX and is tuned.
  std::function<std::vector<Layout>(const Request&)> example;
  /// Those that serve this type on this device, each at any shape. Tuning checks the others against
  /// the first.
  std::function<std::vector<std::string>(const Request&)> variants;
};

}  // namespace heddle::ops
