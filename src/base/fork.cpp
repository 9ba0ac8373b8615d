#include "base/fork.hpp"

#include <pthread.h>

#include <algorithm>
#include <thread>
#include <unordered_set>

namespace heddle {
namespace {

struct Registry {
  std::mutex mutex;
  std::unordered_set<std::mutex*> members;
  int depth = 0;
};

Registry& registry();

/// All or none, so that the order in which other threads take them does not matter.
void lock_all() {
  Registry& all = registry();
  while (true) {
    all.mutex.lock();
    const auto busy = std::ranges::find_if(all.members, [](auto* one) { return !one->try_lock(); });
    if (busy == all.members.end()) return;
    std::for_each(all.members.begin(), busy, [](auto* one) { one->unlock(); });
    all.mutex.unlock();
    std::this_thread::yield();
  }
}

void unlock_all() {
  for (std::mutex* one : registry().members) one->unlock();
  registry().mutex.unlock();
}

Registry& registry() {
  static Registry* const instance = [] {
    pthread_atfork(lock_all, unlock_all, [] {
      ++registry().depth;
      unlock_all();
    });
    return new Registry;  // never destroyed, for static destructors' sake
  }();
  return *instance;
}

}  // namespace

ForkSafeMutex::ForkSafeMutex() {
  const std::scoped_lock guard(registry().mutex);
  registry().members.insert(this);
}

ForkSafeMutex::~ForkSafeMutex() {
  const std::scoped_lock guard(registry().mutex);
  registry().members.erase(this);
}

int fork_depth() { return registry().depth; }

void call_after_fork(void (*action)()) {
  registry();  // its handler must come first
  pthread_atfork(nullptr, nullptr, action);
}

}  // namespace heddle
