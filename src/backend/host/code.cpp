#include "backend/host/code.hpp"

namespace heddle::host {

bool Step::polls() const {
  using enum ptx::Modifier;
  if (action == Action::fence) return true;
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

Location Code::location_of(const Step& step) const {
  const auto source = source_files.find(step.source.file);
  if (step.source.line == 0 || source == source_files.end()) return Location(file, step.text_line);
  return Location(source->second, step.source.line);
}

}  // namespace heddle::host
