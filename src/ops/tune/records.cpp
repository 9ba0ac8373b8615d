#include "ops/tune/records.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <bit>
#include <iterator>
#include <map>
#include <mutex>
#include <tuple>

#include "heddle/ops/tune.hpp"
#include "ops/tune/record_file.hpp"

namespace heddle::ops {
namespace {

thread_local TuningRecord* untuned_question = nullptr;

/// Equal cards share their records. An emulator differs from the card that it imitates in its kind
/// or in its name.
std::string class_of(const DeviceInfo& device) {
  const std::string_view kind = std::string_view(device.id).substr(0, device.id.find(':'));
  return fmt::format("{} ({}, sm_{}{}, {} processors)", kind, device.name,
                     device.compute_capability.major, device.compute_capability.minor,
                     device.processors);
}

std::string class_of(Dimensions dimensions) {
  std::string text;
  for (const auto& [name, extent] : dimensions) {
    text.append(text.empty() ? "" : ", ").append(name).push_back(' ');
    const std::uint64_t most = extent <= 0 ? 0 : std::bit_ceil(static_cast<std::uint64_t>(extent));
    if (most > 2) text.append(fmt::format_int(most / 2 + 1).c_str()).append("..");
    text.append(fmt::format_int(most).c_str());
  }
  return text;
}

TuningRecord question(const DeviceInfo& device, std::string_view operation, ElementType type,
                      Dimensions dimensions) {
  return {class_of(device), std::string(operation), std::string(name_of(type)),
          class_of(dimensions)};
}

class Winners {
 public:
  Winners() {
    for (const TuningRecord& record : tuning_records()) add(record);
  }

  /// Never destroyed, so that a static destructor may still call an operation.
  static Winners& of_process() {
    static auto* const only = new Winners;
    return *only;
  }

  std::optional<std::string> find(const DeviceInfo& device, std::string_view operation,
                                  ElementType type, Dimensions dimensions) {
    if (is_empty_.load(std::memory_order_relaxed)) return std::nullopt;
    const std::scoped_lock lock(mutex_);
    const auto tuned = by_operation_.find(operation);
    if (tuned == by_operation_.end()) return std::nullopt;
    const auto found =
        tuned->second.find({class_of(dimensions), std::string(name_of(type)), class_of(device)});
    return found == tuned->second.end() ? std::nullopt : std::optional(found->second);
  }

  void add(const TuningRecord& record) {
    const std::scoped_lock lock(mutex_);
    by_operation_[record.operation][{record.shape_class, record.type, record.device}] =
        record.variant;
    is_empty_ = false;
  }

  void clear() {
    const std::scoped_lock lock(mutex_);
    by_operation_.clear();
    is_empty_ = true;
  }

 private:
  using Variants = std::map<std::tuple<std::string, std::string, std::string>, std::string>;

  std::atomic<bool> is_empty_ = true;
  std::mutex mutex_;
  std::map<std::string, Variants, std::less<>> by_operation_;
};

}  // namespace

std::optional<std::string> tuned_variant(const DeviceInfo& device, std::string_view operation,
                                         ElementType type, Dimensions dimensions) {
  if (untuned_question == nullptr) {
    return Winners::of_process().find(device, operation, type, dimensions);
  }
  *untuned_question = question(device, operation, type, dimensions);
  return std::nullopt;
}

UntunedScope::UntunedScope(TuningRecord& asked) : outer_(std::exchange(untuned_question, &asked)) {}

UntunedScope::~UntunedScope() { untuned_question = outer_; }

std::string remember(const TuningRecord& record) {
  Winners::of_process().add(record);
  return store_record(record);
}

void forget_tuning(CallSite site) {
  Winners::of_process().clear();
  remove_records(site);
}

}  // namespace heddle::ops
