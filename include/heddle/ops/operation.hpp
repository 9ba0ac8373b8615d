#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "heddle/ops/plan.hpp"
#include "heddle/stream.hpp"

namespace heddle::detail {
struct BoundPlan;
}  // namespace heddle::detail

namespace heddle::ops {

/// An operation with its arguments checked and its kernels compiled. It keeps its views alive.
class Call {
 public:
  /// Queues the work. It never waits, so a `Graph` can record it.
  void dispatch(const Stream& stream, CallSite site = CallSite::here()) const;

  /// In the order of their launches.
  [[nodiscard]] std::vector<AnyKernel> kernels() const;
  [[nodiscard]] const std::string& variant() const;
  /// What a dispatch takes from the pool.
  [[nodiscard]] std::size_t scratch_bytes() const;

 private:
  friend class Operation;
  explicit Call(std::shared_ptr<const detail::BoundPlan> plan) : plan_(std::move(plan)) {}

  detail::Handle<const detail::BoundPlan> plan_;
};

/// An entry of the registry, or a specialisation of one.
class Operation {
 public:
  /// One that is in no registry.
  explicit Operation(Definition definition, CallSite site = CallSite::here());

  [[nodiscard]] const std::string& name() const { return definition_->name; }
  [[nodiscard]] const std::string& summary() const { return definition_->summary; }
  [[nodiscard]] const std::vector<Parameter>& parameters() const { return definition_->parameters; }
  /// An unknown name throws, and suggests the nearest.
  [[nodiscard]] const Parameter& parameter(std::string_view name,
                                           CallSite site = CallSite::here()) const;

  /// With `dtype`, dimensions and other values as constants of its kernels. It then refuses
  /// arguments that contradict them.
  [[nodiscard]] Operation specialize(const Bindings& values,
                                     CallSite site = CallSite::here()) const;
  [[nodiscard]] const Bindings& fixed_values() const { return fixed_; }

  /// The type and shape that the output must have, for these inputs and values.
  [[nodiscard]] Layout result(const Bindings& arguments, CallSite site = CallSite::here()) const;

  [[nodiscard]] Call bind(const Device& device, const Bindings& arguments,
                          CallSite site = CallSite::here()) const;
  /// Binds and dispatches.
  void dispatch(const Stream& stream, const Bindings& arguments,
                CallSite site = CallSite::here()) const;

  // The rest is about the *example*: contiguous arrays of the fixed type and dimensions, with
  // fallbacks for those that are not fixed.

  struct ExampleArray {
    std::string name;
    Layout layout;
  };
  /// The required inputs, and then the output.
  [[nodiscard]] std::vector<ExampleArray> example(CallSite site = CallSite::here()) const;
  [[nodiscard]] std::vector<std::string> variants(const DeviceInfo& device,
                                                  CallSite site = CallSite::here()) const;

  /// One module with every kernel that a GPU of that architecture would run. It needs no device.
  [[nodiscard]] std::string ptx(ptx::Target target = {80}, CallSite site = CallSite::here()) const;
  [[nodiscard]] std::string ptx_for(const DeviceInfo& device,
                                    CallSite site = CallSite::here()) const;

 private:
  detail::Handle<const Definition> definition_;
  Bindings fixed_;
};

/// The library's operations and then the users', in the order of their registration.
[[nodiscard]] std::vector<Operation> list();
/// An unknown name throws, and suggests the nearest.
[[nodiscard]] Operation find(std::string_view name, CallSite site = CallSite::here());
/// Adds to the process's registry. A name that it has already is refused.
Operation add(Definition definition, CallSite site = CallSite::here());

}  // namespace heddle::ops
