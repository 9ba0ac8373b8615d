#pragma once

// What lies behind a `Request`, a `Plan` and a `Call`.

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "heddle/ops/operation.hpp"

namespace heddle::detail {

/// What a parameter has been given.
struct Slot {
  std::optional<ops::Value> value;  ///< none for arrays, and where the fallback stands
  bool is_fixed = false;
  bool has_arrays = false;
  std::vector<ops::Array> arrays;
};

/// What the offsets of arrays count from.
struct PlanMemory {
  std::optional<AnyView> row;  ///< none for scratch, and for the example
  ElementType type{};
  std::int64_t scratch_count = 0;
};

struct PlanDraft {
  const ops::Definition& definition;
  const DeviceInfo& info;
  CallSite site;
  const Device* device = nullptr;  ///< none, where only PTX is wanted
  std::vector<Slot> slots;         ///< one for each parameter
  std::vector<PlanMemory> memories;
  std::vector<std::pair<std::string, std::int64_t>> dimensions;
  std::string variant;
  std::vector<ops::Launch> launches;
};

struct BoundPlan {
  /// An argument that has to wait for the scratch memory.
  struct Late {
    std::size_t position = 0;
    ops::Derived source;
  };
  struct Step {
    AnyKernel kernel;
    LaunchShape shape;
    std::vector<Argument> arguments;
    std::vector<Late> late;
  };

  Device device;
  std::string name;
  std::string variant;
  std::vector<PlanMemory> memories;
  std::vector<Step> steps;
};

}  // namespace heddle::detail

namespace heddle::ops {

/// The index of a parameter. An unknown name throws, and suggests the nearest.
[[nodiscard]] std::size_t parameter_index(const Definition& definition, std::string_view name,
                                          CallSite site);
[[nodiscard]] std::size_t output_index(const Definition& definition);
[[nodiscard]] bool is_array(Parameter::Kind kind);

/// Checks each binding against its parameter, and against the values that are fixed already.
void take_bindings(detail::PlanDraft& draft, const Bindings& bindings, bool are_fixed);
/// Refuses where something that is required is missing, or `dtype` is not the inputs' type.
void check_complete(detail::PlanDraft& draft);
/// Refuses an output that repeats an element, or shares one with an input.
void check_overlap(detail::PlanDraft& draft);

/// A contiguous array in new memory of the plan.
[[nodiscard]] Array add_array(detail::PlanDraft& draft, std::string name, Layout layout);

/// Compiles the draft's launches for its device.
[[nodiscard]] detail::BoundPlan compile(detail::PlanDraft& draft);
void run(const detail::BoundPlan& plan, const Stream& stream, CallSite site);

}  // namespace heddle::ops
