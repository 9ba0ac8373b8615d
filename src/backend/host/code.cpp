#include "backend/host/code.hpp"

namespace heddle::host {

bool Step::polls() const {
  using enum ptx::Modifier;
  if (action == Action::atomic) return !results.empty();
  return action == Action::load && (is_ordered() || form.has(cv) || form.has(cg));
}

bool Step::is_ordered() const {
  using enum ptx::Modifier;
  if (action != Action::load && action != Action::store) return action == Action::fence;
  return form.has(volatile_) || form.has(relaxed) || form.has(acquire) || form.has(release);
}

Location Code::location_of(const Step& step) const {
  const auto source = source_files.find(step.source.file);
  if (step.source.line == 0 || source == source_files.end()) return Location(file, step.text_line);
  return Location(source->second, step.source.line);
}

}  // namespace heddle::host
