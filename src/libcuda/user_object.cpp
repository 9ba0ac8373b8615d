// What a program keeps alive for as long as a graph needs it.

#include <algorithm>
#include <climits>
#include <thread>

#include "base/fork.hpp"
#include "libcuda/api.hpp"
#include "libcuda/graph.hpp"

namespace heddle::libcuda {
namespace {

class Payload {
 public:
  Payload(void* data, HostFunction destroy) : data_(data), destroy_(destroy) {}
  Payload(const Payload&) = delete;
  Payload& operator=(const Payload&) = delete;

  /// The last owner may hold any lock, so the program's function gets a thread of its own.
  ~Payload() {
    if (fork_depth() != fork_depth_) return;
    const auto destroy = [data = data_, function = destroy_] {
      const InCallback inside;
      function(data);
    };
    try {
      std::thread(destroy).detach();
    } catch (const std::exception&) {
      destroy();
    }
  }

 private:
  void* data_;
  HostFunction destroy_;
  int fork_depth_ = fork_depth();
};

/// The program's own references. Graphs hold the payload.
class UserObject final : public Object {
 public:
  using Handle = UserObjectHandle;
  static constexpr Result invalid = Result::invalid_value;

  explicit UserObject(const std::shared_ptr<const void>& made) : payload(made) {}

  [[nodiscard]] std::shared_ptr<const void> alive() const {
    std::shared_ptr<const void> strong = payload.lock();
    require(strong != nullptr, "the object has been destroyed");
    return strong;
  }

  void retain(unsigned count) {
    held = alive();
    references += count;
  }

  void release(unsigned count) {
    require(count <= references, "the program has fewer references");
    references -= count;
    if (references == 0) held.reset();
  }

  std::weak_ptr<const void> payload;
  std::shared_ptr<const void> held;
  std::uint64_t references = 0;
};

unsigned checked(unsigned count) {
  require(count > 0 && count <= INT_MAX, "the count is out of range");
  return count;
}

/// Ends the handles of those that have been destroyed, each time that their number has doubled.
void remember(const std::shared_ptr<UserObject>& object) {
  static auto& all = *new std::vector<std::shared_ptr<UserObject>>;
  if (all.size() == all.capacity()) {
    std::erase_if(all, [](const std::shared_ptr<UserObject>& old) {
      if (!old->payload.expired()) return false;
      objects().remove(*old);
      return true;
    });
    all.reserve(2 * all.size());
  }
  all.push_back(object);
}

}  // namespace

void create_user_object(UserObjectHandle* handle, void* data, HostFunction destroy, unsigned count,
                        unsigned flags) {
  Objects& all = objects();
  require(
      destroy != nullptr && flags == static_cast<unsigned>(Flag::user_object_no_destructor_sync),
      "the destructor is null, or the flags are wrong");
  UserObjectHandle& made = at(handle);
  checked(count);
  const auto payload = std::make_shared<const Payload>(data, destroy);
  const auto object = all.make<UserObject>(payload);
  object->retain(count);
  remember(object);
  made = handle_of(*object);
}

void retain_user_object(UserObjectHandle handle, unsigned count) {
  find<UserObject>(handle)->retain(checked(count));
}

void release_user_object(UserObjectHandle handle, unsigned count) {
  find<UserObject>(handle)->release(checked(count));
}

void attach_user_object(GraphHandle graph, UserObjectHandle handle, unsigned count,
                        unsigned flags) {
  Attachments& attachments = find<Graph>(graph)->attachments;
  const auto object = find<UserObject>(handle);
  require(ends_at(flags, Flag::graph_user_object_move), "there is no such flag");
  const std::shared_ptr<const void> payload = object->alive();
  if (has(flags, Flag::graph_user_object_move)) object->release(checked(count));
  attachments.insert(attachments.end(), checked(count), payload);
}

void detach_user_object(GraphHandle graph, UserObjectHandle handle, unsigned count) {
  Attachments& attachments = find<Graph>(graph)->attachments;
  const std::shared_ptr<const void> payload = find<UserObject>(handle)->alive();
  require(checked(count) <= std::ranges::count(attachments, payload),
          "the graph has fewer references");
  for (unsigned i = 0; i < count; ++i) attachments.erase(std::ranges::find(attachments, payload));
}

}  // namespace heddle::libcuda
