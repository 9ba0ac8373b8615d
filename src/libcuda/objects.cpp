#include "libcuda/objects.hpp"

#include <vector>

#include "libcuda/driver.hpp"

namespace heddle::libcuda {

std::uintptr_t Object::next_id() {
  // Aligned like a pointer, and clear of the handles of the default streams.
  static std::uintptr_t last = 0x10000;
  return last += 16;
}

void Objects::remove(const Object& object) {
  if (const auto entry = objects_.extract(object.id)) entry.mapped()->retire();
}

void Objects::remove_all_of(const Context& context) {
  std::vector<std::shared_ptr<Object>> own;
  for (const auto& [id, object] : objects_) {
    if (object->context.get() == &context) own.push_back(object);
  }
  for (const std::shared_ptr<Object>& object : own) remove(*object);
}

Objects& objects() { return driver().objects; }

}  // namespace heddle::libcuda
