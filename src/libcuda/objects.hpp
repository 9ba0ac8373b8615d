#pragma once

#include <cstdint>
#include <memory>
#include <typeinfo>
#include <unordered_map>

#include "libcuda/call.hpp"

namespace heddle::libcuda {

class Context;

/// What a handle stands for. A derived class names the `Handle` type, and the `invalid` result.
class Object {
 public:
  explicit Object(std::shared_ptr<Context> owner = nullptr) : context(std::move(owner)) {}
  Object(const Object&) = delete;
  Object& operator=(const Object&) = delete;
  virtual ~Object() = default;

  /// Comes when its handle ends, to end whatever depends on it.
  virtual void retire() {}

  /// With which it ends; null for what belongs to no context.
  const std::shared_ptr<Context> context;
  /// The value of its handle, which no other object ever has. So a stale handle is noticed.
  const std::uintptr_t id = next_id();

 private:
  static std::uintptr_t next_id();
};

template <class T>
[[nodiscard]] typename T::Handle handle_of(const T& object) {
  return reinterpret_cast<typename T::Handle>(object.id);
}

/// Those whose handles are valid.
class Objects {
 public:
  template <class T, class... Arguments>
  std::shared_ptr<T> make(Arguments&&... arguments) {
    auto object = std::make_shared<T>(std::forward<Arguments>(arguments)...);
    add(object);
    return object;
  }
  void add(const std::shared_ptr<Object>& object) { objects_.emplace(object->id, object); }

  /// Null where the handle is not one of a `T`.
  template <class T>
  [[nodiscard]] std::shared_ptr<T> look_up(const void* handle) const {
    const auto found = objects_.find(reinterpret_cast<std::uintptr_t>(handle));
    if (found == objects_.end()) return nullptr;
    const Object& object = *found->second;
    return typeid(object) == typeid(T) ? std::static_pointer_cast<T>(found->second) : nullptr;
  }

  void remove(const Object& object);
  void remove_all_of(const Context& context);

 private:
  std::unordered_map<std::uintptr_t, std::shared_ptr<Object>> objects_;
};

/// Refuses before `cuInit`.
[[nodiscard]] Objects& objects();

template <class T>
[[nodiscard]] std::shared_ptr<T> find(const void* handle) {
  std::shared_ptr<T> object = objects().look_up<T>(handle);
  if (!object) refuse(T::invalid, "a handle is null, destroyed or of another kind");
  return object;
}

}  // namespace heddle::libcuda
