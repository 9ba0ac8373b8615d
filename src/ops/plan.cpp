#include <fmt/core.h>

#include <algorithm>
#include <limits>

#include "ops/arrays.hpp"
#include "ops/draft.hpp"
#include "ops/nearest.hpp"
#include "ops/recent.hpp"
#include "ops/tune/records.hpp"

namespace heddle::ops {
namespace {

/// Never destroyed, so that a static destructor may still call an operation.
Recent<AnyView>& tables() {
  constexpr std::size_t most_bytes = std::size_t{256} << 20;
  static auto* const cache = new Recent<AnyView>(most_bytes);
  return *cache;
}

/// Keeps every product of extents, in bytes, far from overflow.
void check_size(const Request& request, const std::string& name, const Layout& layout) {
  std::int64_t room = std::int64_t{1} << 56;
  for (const std::int64_t extent : layout.shape) {
    if (extent < 0 || extent > room) {
      request.refuse(fmt::format("{} cannot have the shape {}", name, to_string(layout.shape)), {},
                     ErrorCode::limit_exceeded);
    }
    room /= std::max<std::int64_t>(extent, 1);
  }
}

}  // namespace

Array add_array(detail::PlanDraft& draft, std::string name, Layout layout) {
  check_size(Request(draft), name, layout);
  Array array;
  array.type = layout.type;
  array.strides = contiguous_strides(layout.shape);
  array.shape = std::move(layout.shape);
  array.name = std::move(name);
  array.memory = draft.memories.size();
  array.memory_alignment = best_alignment;
  draft.memories.push_back({.type = array.type});
  return array;
}

Size Plan::dimension(std::string_view name, std::int64_t actual) {
  const detail::Slot& slot = draft_->slots[parameter_index(draft_->definition, name, draft_->site)];
  if (slot.value && integer(name) != actual) {
    std::string arrays;
    for (const detail::Slot& other : draft_->slots) {
      for (const Array& array : other.arrays) arrays.append(", ").append(array.to_string());
    }
    refuse(fmt::format("{} {} = {}, but that is {} for{}",
                       slot.is_fixed ? "it is specialised for" : "it was given", name,
                       integer(name), actual, arrays.erase(0, 1)),
           draft_->device == nullptr
               ? "That is the example, which gets such an axis from `axis` or `rank`."
               : "");
  }
  draft_->dimensions.reserve(4);
  draft_->dimensions.emplace_back(name, actual);
  return slot.is_fixed ? Size::fixed(actual) : Size::variable(actual);
}

std::string Plan::variant(std::string_view heuristic) {
  if (!draft_->variant.empty()) return draft_->variant;
  const Definition& definition = draft_->definition;
  draft_->variant = heuristic;
  if (!definition.variants) return draft_->variant;
  std::optional<std::string> wanted;
  if (has("variant")) {
    wanted = text("variant");
  } else if (draft_->device != nullptr) {
    wanted = tuned_variant(device(), definition.name, type(), draft_->dimensions);
  }
  if (!wanted) return draft_->variant;
  const std::vector<std::string> known = definition.variants(*this);
  if (std::ranges::find(known, *wanted) != known.end()) {
    draft_->variant = *wanted;
  } else if (has("variant")) {
    refuse(
        fmt::format("it has no variant '{}' for {} on {}", *wanted, name_of(type()), device().id),
        suggest(*wanted, known));
  }
  return draft_->variant;
}

Array Plan::scratch(Layout layout) {
  Array array = add_array(*draft_, "scratch", std::move(layout));
  draft_->memories.back().scratch_count = array.size();
  return array;
}

Array Plan::table(std::string_view key, Layout layout,
                  const std::function<void(Plan&, const Array&)>& fill) {
  Array array = add_array(*draft_, "table", std::move(layout));
  if (draft_->device == nullptr) {
    fill(*this, array);
    return array;
  }
  std::string whole_key = fmt::format("{} {} {}", device().id, array.to_string(), key);
  std::optional<AnyView>& row = draft_->memories[array.memory].row;
  row = tables().find(whole_key);
  if (row) return array;

  const AnyView table = AnyView::allocate(*draft_->device, array.type, array.size(), draft_->site);
  row = table;
  detail::PlanDraft filling = *draft_;
  filling.launches.clear();
  for (detail::PlanMemory& memory : filling.memories) memory.scratch_count = 0;
  Plan filler(filling);
  fill(filler, array);
  // On a stream of its own and waited for, so that every stream and graph may use it.
  const Stream stream(*draft_->device);
  run(compile(filling), stream, draft_->site);
  stream.synchronize();
  tables().add(std::move(whole_key), table, std::max<std::size_t>(table.size_bytes(), 64 << 10));
  return array;
}

Dim3 Plan::grid(Size blocks) const {
  if (blocks.value() > std::numeric_limits<std::int32_t>::max()) {
    refuse(fmt::format("it would need {} blocks, which is more than a grid has", blocks.value()),
           "Split the work.", ErrorCode::limit_exceeded);
  }
  return {static_cast<std::uint32_t>(blocks.value())};
}

void Plan::launch(Launch launch) {
  if (launch.kernel == nullptr) refuse(fmt::format("the launch '{}' has no kernel", launch.name));
  if (launch.shape.grid.count() == 0) return;
  ptx::LaunchBounds& bounds = launch.options.bounds;
  if (!bounds.max_threads && !bounds.required_threads) bounds.max_threads = launch.shape.block;
  launch.shape.site = draft_->site;
  draft_->launches.push_back(std::move(launch));
}

}  // namespace heddle::ops
