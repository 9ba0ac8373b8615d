#include "backend/host/code.hpp"

#include <algorithm>

namespace heddle::host {

bool only_orders(const ptx::Form& form) {
  using enum ptx::Modifier;
  return form.has(commit_group) || form.has(wait_group) || form.has(wait_all) ||
         form.has(fence_registers) || form.has(async) || form.has(async_generic);
}

bool Step::polls() const {
  using enum ptx::Modifier;
  if (action == Action::fence) return true;
  if (action == Action::async) return form.has(test_wait) || form.has(try_wait) || form.has(wait);
  if (action == Action::atomic) return !results.empty();
  return action == Action::load && (is_ordered() || form.has(cv) || form.has(cg));
}

bool Step::is_ordered() const {
  using enum ptx::Modifier;
  if (action != Action::load && action != Action::store) return action == Action::fence;
  return form.has(volatile_) || form.has(relaxed) || form.has(acquire) || form.has(release);
}

ptx::Type Step::element_type() const {
  return form.type() == ptx::Type::b128 ? ptx::Type::b64 : form.type();
}

int Step::element_count() const {
  if (form.type() == ptx::Type::b128) return 2;
  return action == Action::atomic ? 1 : form.vector_size();
}

bool Step::is_indivisible() const {
  using enum ptx::Modifier;
  const bool passes_caches = is_ordered() || form.has(cg) || form.has(cv) || form.has(wt);
  return passes_caches && !window && element_count() > 1 &&
         element_count() * size_of(element_type()) <= 16;
}

bool Code::polls_memory() const {
  using enum ptx::Modifier;
  return std::ranges::any_of(steps, [](const Step& step) {
    return step.polls() && step.action != Action::async && !step.form.has(mbarrier_init) &&
           !step.form.has(proxy);
  });
}

Location Code::location_of(const Step& step) const {
  const auto source = source_files.find(step.source.file);
  if (step.source.line == 0 || source == source_files.end()) return Location(file, step.text_line);
  return Location(source->second, step.source.line);
}

}  // namespace heddle::host
